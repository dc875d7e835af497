"""The settings and older spellings that programs touch."""

import copy
import importlib
import io
import math
import pickle
import re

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


# PyTorch lacks the gradients of these, or they take a degree. tests/operators has them.
RARER = re.compile("airy|bessel|polynomial|gammainc|multigamma|zeta")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", [name for name in rl.special.__all__ if not RARER.search(name)])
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


def test_a_star_import_leaves_range_and_torch_alone():
    exec("from rushlight import *", names := {})
    assert "cond" in names
    assert names.keys().isdisjoint({"range", "torch", "signal"})


def test_a_library_of_operators_is_refused_when_it_is_loaded(tmp_path):
    with pytest.raises(OSError, match="_scatter.so was not loaded: it is compiled against PyTorch"):
        rl.ops.load_library(tmp_path / "_scatter.so")


def test_an_optimizer_can_be_lent_to_other_parameters():
    own, other = rl.ones(2, requires_grad=True), rl.ones(2, requires_grad=True)
    own.grad = other.grad = rl.ones(2)
    (optimizer := rl.optim.SGD([own], 0.5, momentum=0.5)).step()
    state = copy.deepcopy(optimizer.state_dict())
    with rl.optim.swap_in_optimizer_params_and_state(optimizer, {"other": other}, state):
        optimizer.step()
    assert (own.tolist(), other.tolist(), state["state"][0]["momentum_buffer"].tolist()) == (
        [0.5] * 2,
        [0.25] * 2,
        [1.5] * 2,
    )
    assert optimizer.state[own]["momentum_buffer"].tolist() == [1, 1]


def test_the_older_form_of_impl_takes_a_library():
    with rl.library.Library("older", "DEF") as library:
        library.define("double(Tensor x) -> Tensor")
        rl.library.impl(library, "double", "CPU")(lambda x: 2 * x)
        rl.library.impl(library, "double", "CUDA")(print)
        assert rl.ops.older.double(rl.ones(1)).item() == 2


def test_a_subclass_may_print_its_own_contents():
    agree(lambda t: t.ones(2, dtype=t.float64, requires_grad=True).__repr__(tensor_contents="two ones"))


def test_the_overridable_functions_are_listed():
    listed, ignored = rl.overrides.get_overridable_functions(), rl.overrides.get_ignored_functions()
    assert {rl.add, rl.einsum} <= set(listed[rl]) - ignored
    assert rl.Tensor.T.__get__ in listed[rl.Tensor]
    assert rl.nn.functional.relu in listed[rl.nn.functional]
    assert rl.manual_seed in ignored


def test_a_typed_storage_comes_back_typed():
    rl.save(storage := rl.arange(3.0).storage(), file := io.BytesIO())
    for loaded in (rl.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(storage))):
        assert loaded.tolist() == [0, 1, 2]
