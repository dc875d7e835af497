"""The settings and older spellings that programs touch."""

import importlib
import math

import pytest

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse

PROGRAMS = """
[t.LongTensor([1, 2]), t.FloatTensor(2, 3).shape, t.ones(1).type(t.IntTensor), t.ones(1).long().type()]
[isinstance(t.ones(1), kind) for kind in (t.FloatTensor, t.LongTensor, t.cuda.FloatTensor, t.autograd.Variable)]
["abcd"[t.tensor(1) : t.tensor(3)], t.arange(5)[t.tensor(2) :], f"{t.tensor(1.5):.2f} {t.tensor(3):3d}"]
repr(t.autograd.Variable(t.ones(1, requires_grad=True) * 2))
repr(t.autograd.Variable(t.ones(1), requires_grad=True))
[t.ones(1).is_pinned(), t.ones(1).is_shared(), t.ones(1).is_mps, t.ones(1).to_dense()]
[t.random.initial_seed(), t.random.manual_seed(3).initial_seed(), t.rand(2)]
[t.version.cuda, t.version.hip, t.cpu.is_available(), t.get_float32_matmul_precision()]
list(t.nn.DataParallel(t.nn.Linear(2, 2)).state_dict())
t.nn.DataParallel(t.nn.Linear(2, 2))(t.ones(2))
"""


@pytest.mark.parametrize("program", PROGRAMS.strip().splitlines())
def test_as_in_pytorch(program):
    agree(lambda t: eval(program, {"t": t}))


@pytest.mark.parametrize(
    "program", ["t.autograd.Variable([1])", "t.use_deterministic_algorithms(1)", "t.set_num_interop_threads(0)"]
)
def test_refused_as_in_pytorch(program):
    both_refuse(lambda t: eval(program))


@pytest.mark.parametrize("options", [{}, {"enabled": False}, {"device_type": "meta"}])
def test_fork_rng(options):
    def program(t):
        with t.random.fork_rng(**options):
            inside = t.rand(2)
        return inside, t.rand(2)

    agree(program)


def test_the_default_device_lies_under_with_blocks():
    try:
        with rl.device("cpu"):
            rl.set_default_device("meta")
            assert rl.ones(1).is_cpu
        assert rl.ones(1).is_meta
        with pytest.raises(RuntimeError, match="cuda"):
            rl.set_default_device("cuda")
        assert rl.tensor([1]).is_meta
    finally:
        rl.set_default_device(None)
    assert rl.ones(1).is_cpu


def test_settings_read_back():
    try:
        rl.set_default_tensor_type(rl.DoubleTensor)
        rl.use_deterministic_algorithms(True, warn_only=True)
        rl.set_float32_matmul_precision("high")
        rl.set_num_interop_threads(3)
        with pytest.warns(UserWarning, match="nothing was set"):
            rl.set_float32_matmul_precision("low")
        assert rl.are_deterministic_algorithms_enabled()
        assert rl.is_deterministic_algorithms_warn_only_enabled()
        assert (rl.ones(1).dtype, rl.get_float32_matmul_precision()) == (rl.float64, "high")
        assert rl.get_num_interop_threads() == 3
    finally:
        rl.set_default_dtype(rl.float32)
        rl.use_deterministic_algorithms(False)
        importlib.reload(rl._api.settings)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "complex64", "int8", "int64", "uint64", "bool"])
def test_deterministic_algorithms_leave_no_tensor_uninitialised(dtype):
    def program(t):
        options = {"dtype": getattr(t, dtype)}
        t.use_deterministic_algorithms(True)
        try:
            return [
                t.empty(2, 3, 2, 2, memory_format=t.channels_last, **options),
                t.empty_strided((2, 3), (1, 4), **options),
                t.empty_strided((2, 3), (0, 1), **options),
                t.empty_like(t.ones(2, 3).t(), **options),
                t.ones(1).new_empty((), **options),
                t.empty(0, **options),
            ]
        finally:
            t.use_deterministic_algorithms(False)

    agree(program, strides=True)
    assert rl.empty(2**22, dtype=rl.int64).min() < 2**63 - 1


def test_a_star_import_leaves_the_standard_modules_alone():
    assert {"random", "types", "multiprocessing"}.isdisjoint(rl.__all__)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", rl.special.__all__)
def test_special(name, dtype):
    def program(t):
        edges = [-2.5, 0, 1e-20, 1, 3, math.nan] if name in ("entr", "ndtr", "ndtri", "xlog1py") else []
        x = t.tensor([0.01, 0.3, 0.5, 0.9, *edges], dtype=getattr(t, dtype), requires_grad=True)
        arguments = (1, x) if name == "polygamma" else (x, x.flip(0)) if "xlog" in name else (x,)
        result = getattr(t.special, name)(*arguments, *[0] * name.endswith(("softmax", "sumexp")))
        return result, t.autograd.grad(result, x, t.rand_like(result))

    agree(program)


def test_ndtr_keeps_its_tail():
    x = rl.tensor([-30.0, -9.0], dtype=rl.float64)
    assert_same(rl.special.ndtri(rl.special.ndtr(x)).round(decimals=9).tolist(), x.tolist())
