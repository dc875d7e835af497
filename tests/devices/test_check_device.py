"""`rushlight check-device` passes what is right, and names what is wrong."""

import re
import runpy

import numpy as np
import pytest

import rushlight as rl
from rushlight._cli import main
from rushlight.devices._check import kernels
from rushlight.devices._check.findings import Outcome
from rushlight.library import Library
from tests.support.devices import Buffer, BytesOnly, registered
from tests.support.processes import ROOT

EXAMPLE = ROOT / "examples/custom_device.py"


def test_the_example_trains_and_conforms(capsys):
    assert len(EXAMPLE.read_text().splitlines()) < 40
    try:
        runpy.run_path(str(EXAMPLE), run_name="__main__")
    finally:
        rl.devices.unregister("toy")
    printed = capsys.readouterr().out
    losses = [float(each) for each in re.findall(r"loss (\S+)", printed)]
    assert "device='toy:0'" in printed
    assert losses[-1] < losses[0] / 50

    state = rl.get_rng_state()
    assert main(["check-device", f"{EXAMPLE}:Toy", "--dtypes", "float32"]) == 0
    report = capsys.readouterr().out
    assert re.search(r"kernels to write next:\n +\d+  aten\.", report)
    assert report.endswith(" passed, 0 skipped, 0 failed\n")
    assert rl.get_rng_state().equal(state)


class ReadIgnoresOffset(BytesOnly):
    def read(self, buffer, offset, into):
        super().read(buffer, 0, into)


class OffsetsWrap(BytesOnly):
    def write(self, buffer, offset, data):
        super().write(buffer, offset % 2**16, data)


class WritesWholeWords(BytesOnly):
    def allocate(self, nbytes):
        return Buffer(nbytes + 4)

    def write(self, buffer, offset, data):
        super().write(buffer, offset, bytes(data) + bytes(-len(data) % 4))


class AllocatesWholeWords(BytesOnly):
    def allocate(self, nbytes):
        return Buffer(nbytes // 4 * 4)


class PoolsLiveBuffers(BytesOnly):
    def __init__(self):
        self.pool = {}

    def allocate(self, nbytes):
        return self.pool.setdefault(nbytes, Buffer(nbytes))


class WritesLater(BytesOnly):
    def write(self, buffer, offset, data):
        vars(buffer).setdefault("queue", []).append((offset, data))

    def read(self, buffer, offset, into):
        for each in vars(buffer).pop("queue", []):
            super().write(buffer, *each)
        super().read(buffer, offset, into)


class RebindsInto(BytesOnly):
    def read(self, buffer, offset, into):
        into = buffer.bytes[offset : offset + len(into)]


@pytest.mark.parametrize(
    ("backend", "failure"),
    [
        (ReadIgnoresOffset, "read starts at its offset"),
        (OffsetsWrap, "write starts at its offset"),
        (WritesWholeWords, "write starts at its offset, and leaves its neighbours"),
        (AllocatesWholeWords, "what is written is read back\n +ValueError.*in write"),
        (PoolsLiveBuffers, "buffers are independent"),
        (WritesLater, "write does not keep its data"),
        (RebindsInto, "what is written is read back"),
    ],
)
def test_a_broken_backend_is_caught(backend, failure, capsys):
    with registered("broken", backend):
        assert main(["check-device", "broken:1"]) == 1
    report = capsys.readouterr().out
    assert re.search(f"FAILED +{failure}", report)
    assert "Nothing more was checked" in report


def array(tensor, strides=None, offset=None):
    size, memory = tensor.itemsize, tensor.untyped_storage().buffer.bytes
    kind, offset = str(tensor.dtype).removeprefix("torch."), tensor.storage_offset() if offset is None else offset
    if not tensor.numel():
        return np.empty(tensor.shape, kind)
    return np.ndarray(tensor.shape, kind, memory, offset * size, [size * n for n in strides or tensor.stride()])


def on_toy(values):
    return rl.tensor(np.asarray(values), device="toy")


def neg(x):
    return on_toy(-array(x))


def neg_in_its_input(x):
    np.negative(array(x), out=array(x))
    return x.clone()


def neg_of_whole_groups(x):
    values = -array(x).flatten()
    values[len(values) // 64 * 64 or len(values) :] = 0
    return on_toy(values.reshape(x.shape))


def neg_without_float64(x):
    if x.dtype is rl.float64:
        raise TypeError("this device has no fp64")
    return neg(x)


def zero_the_storage(x, value):
    if x.numel():
        x.untyped_storage().buffer.bytes[:] = bytes(x.untyped_storage().nbytes())
    array(x)[...] = value


def by_the_cpu(operator, change=lambda result: result):
    def kernel(*args, **kwargs):
        return change(operator(*(x.cpu() if isinstance(x, rl.Tensor) else x for x in args), **kwargs)).to("toy")

    return kernel


@pytest.fixture
def verdict(toy, monkeypatch):
    def verdict(name, kernel, *, records=False):
        if not records:
            monkeypatch.setattr(kernels.programs, "ALL", {})
        with Library("aten", "IMPL", "toy") as library:
            library.impl(name, kernel)
            (finding,) = kernels.check(rl.device("toy:0"), [rl.float32, rl.int64, rl.float64], "")
        return finding

    return verdict


BROKEN_KERNELS = {
    "ignores strides": ("neg", lambda x: on_toy(-array(x, rl.empty(x.shape).stride())), "wrong in.*\n.*strides"),
    "ignores the offset": ("neg", lambda x: on_toy(-array(x, offset=0)), "wrong in.*\n.*offset 3"),
    "takes no negative strides": ("neg", lambda x: on_toy(-array(x, [*map(abs, x.stride())])), r"strides \[-"),
    "takes no zero strides": ("neg", lambda x: neg(x) if 0 not in x.stride() else x.clone(), r"strides \[1, 0\]"),
    "drops the last group": ("neg", neg_of_whole_groups, r"\[67, 131\]"),
    "fails when empty": ("neg", lambda x: neg(x) if 1 / x.numel() else x, "ZeroDivisionError"),
    "gives a 0-d result a dimension": ("neg", lambda x: neg(rl.atleast_1d(x)), r"shape \[1\], not \[\]"),
    "changes its input": ("neg", neg_in_its_input, "changed `self`"),
    "answers on the CPU": ("neg", lambda x: neg(x).cpu(), "is on cpu"),
    "always answers in float32": ("neg", lambda x: neg(x).float(), "has dtype torch.float32"),
    "works in float32": ("exp", lambda x: by_the_cpu(rl.exp)(x.float()).to(rl.result_type(x, 1.0)), "<float64"),
    "returns its input": ("clone", lambda x, memory_format: x, "shares memory"),
    "writes past its elements": ("fill_.Scalar", zero_the_storage, "wrote outside"),
    "forgets alpha": ("add.Tensor", lambda x, y, alpha: by_the_cpu(rl.add)(x, y), "wrong in.*\n.*alpha="),
    "does not broadcast": ("maximum", lambda x, y: by_the_cpu(rl.maximum)(x, y.expand_as(x)), "RuntimeError"),
    "loses NaNs": ("relu", by_the_cpu(rl.relu, lambda y: y.nan_to_num(0, np.inf)), "the CPU's is nan"),
    "approximates": ("gelu", lambda x, approximate: by_the_cpu(rl.ops.aten.gelu)(x, approximate="tanh"), "wrong in"),
    "forgets keepdim": ("amax", lambda x, dim, keepdim: by_the_cpu(rl.amax)(x, dim), "keepdim=True"),
    "multiplies only a tile": ("mm", lambda x, y: by_the_cpu(rl.mm)(x[:, :128], y[:128]), r"\[131, 35\]"),
    "picks by rows alone": ("index_select", lambda x, dim, index: by_the_cpu(rl.index_select)(x, 0, index), "dim="),
}


@pytest.mark.parametrize("fault", BROKEN_KERNELS)
def test_a_broken_kernel_is_caught(verdict, fault):
    name, kernel, words = BROKEN_KERNELS[fault]
    finding = verdict(name, kernel)
    assert finding.outcome is Outcome.FAILED
    assert re.search(words, finding.detail), finding.detail


def test_right_kernels_pass_and_a_refused_dtype_is_only_skipped(verdict):
    assert verdict("neg", neg).outcome is Outcome.PASSED
    assert re.fullmatch(r"\d+ calls; skipped float64", verdict("neg", neg_without_float64).detail)
    assert verdict("neg", lambda x: NotImplemented).outcome is Outcome.SKIPPED


def test_no_guess_asks_for_a_huge_result(verdict):
    def repeat(x, repeats):
        assert x.numel() * np.prod(repeats) < 10**5
        return by_the_cpu(rl.ops.aten.repeat)(x, repeats)

    assert verdict("repeat", repeat).outcome is Outcome.PASSED


def test_calls_that_programs_make_are_checked_too(verdict):
    def shifted_for_tables_of_eleven(weight, indices, *options):
        return by_the_cpu(rl.ops.aten.embedding)(weight, indices - (len(weight) == 11) * (indices > 0).long())

    finding = verdict("embedding", shifted_for_tables_of_eleven, records=True)
    assert finding.outcome is Outcome.FAILED
    assert "[11, 8]" in finding.detail


def test_a_wrong_backward_kernel_fails_itself_the_gradients_and_the_command(toy, capsys):
    with Library("aten", "IMPL", "toy") as library:
        library.impl("threshold_backward", by_the_cpu(rl.ops.aten.threshold_backward, rl.neg))
        library.impl("neg", neg)
        assert main(["check-device", "toy", "--dtypes", "float32", "--only", "backward"]) == 1
    report = capsys.readouterr().out
    assert "aten.neg" not in report
    assert report.endswith("failed: aten.threshold_backward.default; pointwise operators; a perceptron, with SGD\n")
    assert not rl.devices.fallback_counts("toy")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent"], "there is no device 'absent'"),
        (["cpu"], "cpu is built in"),
        (["absent.py:Toy"], "there is no file"),
        (["absent:Toy"], "cannot import absent"),
        (["tests.support.devices:Buffer"], "no subclass of rushlight.devices.Backend"),
        (["rushlight.devices:Backend"], "cannot be registered"),
        (["toy", "--only", "("], "not a regular expression"),
    ],
)
def test_what_is_no_device_gets_a_message(arguments, words, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["check-device", *arguments])
    assert words in capsys.readouterr().err
