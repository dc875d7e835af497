"""What must not loop over components in Python makes as many calls for a large batch as for a small one."""

import gc
import sys
import tracemalloc

import pytest

import rushlight as rl
from rushlight import _native
from rushlight._autograd import engine
from rushlight._backends.planner import Planner
from rushlight._core.caches import clear_tables

F = rl.nn.functional
WEIGHT, VECTOR = rl.ones(4, 4, requires_grad=True), rl.ones(4, requires_grad=True)
SMALL, LARGE = 8, 72


def heads(x):
    return x.unflatten(-1, (2, 2)).transpose(1, 2)


def ids(x):
    return (x[..., 0] > 0).long()


def attention(query, key, **options):
    return F.scaled_dot_product_attention(query, key, key, **options)


WITHOUT_A_LOOP = {
    "pointwise": lambda x: F.gelu(x) * x + VECTOR,
    "broadcast from the batch": lambda x: x * x.new_ones(len(x), 1, 4, requires_grad=True),
    "broadcast between ragged dimensions": lambda x: x[:, None] * x[:, :, None],
    "views": lambda x: heads(x)[1:, :, 1:].mT.flatten(1, 2).chunk(2, -1)[1],
    "reshape": lambda x: x.mT.reshape(len(x), -1),
    "first row": lambda x: x[:, 0] * 2,
    "write": lambda x: x.clone()[:, 1:].mul_(VECTOR),
    "linear": lambda x: F.linear(x, WEIGHT, VECTOR),
    "embedding": lambda x: F.embedding(ids(x), WEIGHT),
    "embedding_bag": lambda x: F.embedding_bag(ids(x), WEIGHT),
    "layer_norm": lambda x: F.layer_norm(x, (4,), VECTOR, VECTOR),
    "rms_norm": lambda x: F.rms_norm(x, (4,), VECTOR),
    "group_norm": lambda x: F.group_norm(x.mT, 2, VECTOR, VECTOR),
    "instance_norm": lambda x: F.instance_norm(x.mT, rl.zeros(4), rl.ones(4), VECTOR, VECTOR),
    "batch_norm": lambda x: F.batch_norm(x.mT, rl.zeros(4), rl.ones(4), VECTOR, VECTOR, training=True),
    "evaluated batch_norm": lambda x: F.batch_norm(x.mT, rl.zeros(4), rl.ones(4), VECTOR, VECTOR),
    "normalize": lambda x: F.normalize(x, dim=1) + F.normalize(x, dim=2),
    "dropout": lambda x: F.dropout(x) + F.dropout1d(x),
    "losses": lambda x: F.mse_loss(x, x.cos()) + F.huber_loss(x, x.cos()) + F.cross_entropy(x.mT, ids(x)),
    "index": lambda x: x[rl.arange(len(x)).flip(0)],
    "ragged indices": lambda x: x[rl.arange(len(x))[:, None], ids(x)] + WEIGHT[ids(x), ids(x), None],
    "mask": lambda x: x[x > 0],
    "cat": lambda x: rl.cat([x, x]),
    "ragged cat": lambda x: rl.cat([x, x], 1),
    "sums": lambda x: x.sum() + x.sum(1) + x.mean(1) + x.nansum(1) + x.std(1) + x.norm(dim=1),
    "extremes": lambda x: x.amax(1) + x.min(1).values + x.argmax(1),
    "truth": lambda x: x.any(1) + x.all(1) + x.count_nonzero(1) + VECTOR,
    "logsumexp with an empty component": lambda x: x[:, 2:].logsumexp(1),
    "softmax": lambda x: x.softmax(1) + x.log_softmax(2) + x.cumsum(1),
    "sort of the rows": lambda x: x.sort(2).values,
    "matmul": lambda x: (x @ x.mT).softmax(-1) @ x,
    "padding": lambda x: x.to_padded_tensor(0),
    "unpadding": lambda x: rl.nested.narrow(x.to_padded_tensor(0), 1, 0, x.offsets().diff()).contiguous(),
    "causal attention": lambda x: attention(heads(x), heads(x), is_causal=True),
    "cross attention": lambda x: attention(heads(x), heads(x[:, 1:])),
    "grouped attention": lambda x: attention(x.mT[..., None], heads(x)[..., :1], enable_gqa=True),
    "masked attention": lambda x: attention(x, x, attn_mask=x @ x.mT > 0, dropout_p=0.1),
}


def batch_of(lengths):
    values = rl.linspace(-1, 1, 4 * int(lengths.sum())).view(-1, 4)
    return rl.nested.nested_tensor_from_jagged(values, lengths=lengths)


@pytest.fixture(autouse=True)
def _the_same_path_at_each_size(monkeypatch):
    """One more plan or trace changes the count by more than a small loop would."""
    monkeypatch.setattr(Planner, "_learn", lambda *arguments: None)
    monkeypatch.setattr(engine, "_ELEMENTS_TO_ADD_IN_PLACE", 0)


def calls_during(function):
    """Of Python functions and of built-in ones."""
    events = []
    gc.disable()  # which could run other tests' finalisers
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        function()
    finally:
        sys.setprofile(None)
        gc.enable()
    return events.count("call") + events.count("c_call")


def extra_calls(function, lay):
    """How many more a large batch takes than a small one, forward and backward, with all the planning."""

    def step(leaf):
        function(leaf).sum().backward()

    def calls(leaf):
        step(leaf)  # dense layouts stay interned
        clear_tables()
        return calls_during(lambda: step(leaf))

    small, large = (lay(batch_of(rl.arange(count) + 2)).detach().requires_grad_() for count in (SMALL, LARGE))
    for _ in range(8):  # until the calls are compiled
        step(small)
    return min(calls(large), calls(large)) - calls(small)


@pytest.mark.skipif(not _native.kernels(), reason="the reference kernels loop over distinct lengths")
@pytest.mark.parametrize("name", WITHOUT_A_LOOP)
def test_calls_do_not_grow_with_the_batch(name, lay):
    assert extra_calls(WITHOUT_A_LOOP[name], lay) < LARGE - SMALL


def test_the_count_would_notice_a_loop(lay):
    assert extra_calls(lambda x: F.interpolate(x.mT, 3), lay) > 10 * (LARGE - SMALL)


def test_taking_a_component_does_no_work_that_grows_with_the_batch(lay):
    def cost(count):
        batch = lay(batch_of(rl.arange(count) % 3 + 1)).detach().requires_grad_()
        for _ in range(20):  # until the call is compiled
            batch[0]
        clear_tables()
        tracemalloc.start()
        calls = calls_during(lambda: batch[7])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return calls, peak

    _, (few_calls, little), (many_calls, much) = cost(10), cost(10), cost(100_000)
    assert many_calls == few_calls
    assert much < little + 10_000  # any pass over the components would make an array of them
