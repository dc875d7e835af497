"""opcheck catches each kind of lie."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.library import Library, OpCheckError, opcheck, register_autograd

PLAIN = "(Tensor x) -> Tensor"
REDUCING = "(Tensor x, int dim=1) -> Tensor"


def raw_memory(x):
    return rl.tensor(np.frombuffer(bytes(x.untyped_storage().tolist()), np.float32)[: x.numel()]).view(x.shape)


def single_only(x):
    assert x.dtype is rl.float32
    return x * 3


LIES = {
    "undeclared write: it": {"schema": PLAIN, "kernel": lambda x: x.unsqueeze_(0).clone()},
    "share memory with each other": {"schema": "(Tensor x) -> (Tensor, Tensor)", "kernel": lambda x: (x * 2,) * 2},
    "depends on layout: on non": {"schema": "(Tensor(a!) x) -> ()", "kernel": lambda x: x.reshape(-1).zero_()},
    "a false pointwise": {"schema": PLAIN, "kernel": lambda x: x - x.max(), "tags": [rl.Tag.pointwise]},
    "a wrong gradient": {"schema": PLAIN, "kernel": single_only, "backward": lambda ctx, grad: grad * 2},
    "a wrong gradient:": {"schema": PLAIN, "kernel": lambda x: (x * 3).float(), "backward": lambda ctx, grad: grad},
    "wrong gradient:": {"schema": PLAIN, "kernel": lambda x: (x - 3).relu(), "backward": lambda ctx, grad: grad * 7},
    "wrong gradient: that": {"schema": PLAIN, "kernel": lambda x: (x - 3).log(), "backward": lambda ctx, grad: grad},
    "gradient: that for": {"schema": PLAIN, "kernel": lambda x: x * 1e-5, "backward": lambda ctx, grad: grad * 0},
    "meta rule disagrees: it raised": {"schema": PLAIN, "kernel": lambda x: x * 3, "fake": lambda x: 1 / 0},
    "meta rule disagrees: undeclared": {"schema": PLAIN, "kernel": lambda x: x * 3, "fake": lambda x: x},
    "not on the meta device": {"schema": PLAIN, "kernel": lambda x: x * 3, "fake": lambda x: rl.empty(3, 4)},
    "undeclared write": {"schema": PLAIN, "kernel": lambda x: x.add_(1).clone()},
    "undeclared alias": {"schema": PLAIN, "kernel": lambda x: x.t()},
    "undeclared alias: result 0": {"schema": PLAIN, "kernel": lambda x: rl.from_numpy(x.numpy()[1:])},
    "a declared view that copied: on non-contiguous": {
        "schema": "(Tensor(a) x) -> Tensor(a)",
        "kernel": lambda x: x.reshape(-1),
    },
    "depends on layout": {"schema": PLAIN, "kernel": raw_memory},
    "depends on layout.*raised": {"schema": PLAIN, "kernel": lambda x: x.view(-1).clone()},
    "false pointwise": {"schema": PLAIN, "kernel": lambda x: x - x.mean(), "tags": [rl.Tag.pointwise]},
    "false pointwise tag": {"schema": PLAIN, "kernel": lambda x: x.flip(-1), "tags": [rl.Tag.pointwise]},
    "false reduction": {"schema": REDUCING, "kernel": lambda x, dim: x.cumsum(dim), "tags": [rl.Tag.reduction]},
    "false reduction tag": {
        "schema": REDUCING,
        "kernel": lambda x, dim: x.sum(dim) / x.sum(),
        "tags": [rl.Tag.reduction],
    },
    "missing tag": {"schema": PLAIN, "kernel": lambda x: x + rl.rand(())},
    "wrong gradient": {"schema": PLAIN, "kernel": lambda x: x * 3, "backward": lambda ctx, grad: grad * 2},
    "meta rule disagrees": {"schema": PLAIN, "kernel": lambda x: x * 3, "fake": lambda x: x.new_empty(3)},
}


def check(schema, kernel, tags=(), backward=None, fake=None, **options):
    with Library("liar", "DEF") as library:
        library.define(f"op{schema}", tags=tags)
        library.impl("op", kernel, "CPU")
        if backward:
            register_autograd("liar::op", backward, lib=library)
        if fake:
            library.impl("op", fake, "Meta")
        x = rl.arange(1.0, 13.0).view(3, 4)
        try:
            return opcheck(rl.ops.liar.op, (x,), **options)
        finally:
            assert x.sum() == 78


@pytest.mark.parametrize("words", LIES)
def test_a_lie_is_reported_in_plain_words(words):
    with pytest.raises(OpCheckError, match=words):
        check(**LIES[words])


def test_an_honest_operator_passes():
    honest = {"backward": lambda ctx, grad: grad * 3, "fake": rl.empty_like, "tags": [rl.Tag.pointwise]}
    assert set(check(PLAIN, lambda x: x * 3, **honest).values()) == {"SUCCESS"}
    assert set(check(REDUCING, lambda x, dim: x.sum(dim), tags=[rl.Tag.reduction]).values()) == {"SUCCESS"}


def test_unusual_operators_are_not_accused():
    check(PLAIN, single_only, backward=lambda ctx, grad: grad * 3)
    check("(Tensor x) -> str", lambda x: "text", rtol=0, atol=0)
    check("(Tensor(a!) x) -> ()", lambda x: x.add_(1))
    opcheck(rl.ops.aten.sin.default, (rl.ones(3, device="meta"),))
    body = lambda x: rl.from_numpy(x.numpy() * 2)  # noqa: E731
    opcheck(rl.library.custom_op("custom::no_fake", body, mutates_args=(), schema=PLAIN), (rl.ones(3),))


def test_faults_can_be_returned_and_checks_chosen():
    report = check(**LIES["undeclared write"], raise_exception=False, test_utils=["test_schema", "test_tags"])
    assert (type(report["test_schema"]), report["test_tags"], len(report)) == (OpCheckError, "SUCCESS", 2)
