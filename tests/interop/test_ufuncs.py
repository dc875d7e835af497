import itertools
import operator

import numpy as np
import pytest
import scipy.special

import rushlight as rl
from rushlight._api.interop.counterparts import counterpart_of
from rushlight._dispatch.entry import make_special_method
from rushlight._operators import overloads_of
from tests.support.arrays import as_numpy_does, assert_matches, check_gradients


def ufuncs_of(module):
    found = {each.__name__: each for each in vars(module).values() if isinstance(each, np.ufunc)}
    return [found[name] for name in sorted(found)]


def name_of(value):
    return value.__name__


NUMPY = ufuncs_of(np)
SCIPY = [each for each in ufuncs_of(scipy.special) if counterpart_of(each)]
REALS = [-np.inf, -7.5, -2.0, -1.0, -0.3, -0.0, 0.0, 0.5, 1.0, 2.5, 70.0, np.inf, np.nan]
SAMPLES = {
    "bool": [False, True],
    "uint8": [0, 1, 3, 9, 200],
    "uint64": [0, 1, 3, 70, 2**63 + 5],
    "int8": [-128, -3, 0, 1, 2, 9],
    "int64": [-70, -3, -1, 0, 1, 2, 70],
    "float16": REALS,
    "float32": REALS,
    "float64": REALS,
    "complex128": [0.5, 1 + 2j, -0.5 + 0.25j, -3 - 1j, 2j],
}
A = np.array([[0.3, 0.8, 0.55], [0.9, 0.2, 0.45]])
B = np.array([0.7, 0.35, 0.6])
MASK = np.array([[True, False, True], [False, True, True]])


def is_pythons(ufunc):
    return bool(counterpart_of(ufunc) and counterpart_of(ufunc).python_operator)


def operands_for(ufunc, dtype):
    """Every pairing of the samples."""
    values = np.array(SAMPLES[dtype], dtype)
    if ufunc.signature:
        return [np.resize(values[1:5], (3, 3))] * 2
    if ufunc.nin == 1:
        return [values]
    # On integers these follow Python's operators on tensors, as a test below shows.
    if values.dtype.kind in "iu" and ufunc in (np.floor_divide, np.remainder, np.divmod, np.power):
        return [values[:, None], values[values > 0]]
    return [values[:, None], values]


@pytest.mark.parametrize("ufunc", NUMPY + SCIPY, ids=name_of)
@pytest.mark.parametrize("dtype", SAMPLES)
def test_every_ufunc_has_numpys_values_and_dtype(ufunc, dtype):
    arrays = operands_for(ufunc, dtype)
    as_numpy_does(ufunc, *arrays, dtype=ufunc is not np.divide or arrays[0].dtype.kind in "fc")


@pytest.mark.parametrize("ufunc", [each for each in NUMPY + SCIPY if each.nin == 2], ids=name_of)
def test_every_ufunc_mixes_tensors_with_arrays_and_numbers(ufunc):
    for first, second in (("float32", "float64"), ("int16", "uint8"), ("uint32", "int64")):
        left, right = np.array([[1, 2], [5, 3]], first), np.array([3, 2], second)
        options = {"dtype": ufunc is not np.divide}
        as_numpy_does(lambda x, right=right: ufunc(x, right), left, **options)
        as_numpy_does(lambda x, left=left: ufunc(left, x), right, **options)
        as_numpy_does(lambda x: ufunc(x, 2), left, **options)
        as_numpy_does(lambda x: ufunc(2, x), left, **options)
        as_numpy_does(lambda x: ufunc(2.5, x), left, dtype=not is_pythons(ufunc))


@pytest.mark.parametrize("ufunc", [each for each in NUMPY + SCIPY if each is not np.isnat], ids=name_of)
def test_every_ufunc_gives_new_memory_and_a_true_gradient_or_a_refusal(ufunc):
    arrays = [A + (ufunc is np.arccosh), B][: ufunc.nin]
    if ufunc is np.vecmat:
        arrays = [B, A.T]
    if ufunc is np.ldexp or not any(loop.startswith("d") for loop in ufunc.types):
        arrays[-1] = (arrays[-1] * 10).astype(int)
        arrays[0] = arrays[0] if ufunc is np.ldexp else arrays[0].astype(int)
    expected = ufunc(*arrays)
    leaves = [rl.tensor(each, requires_grad=each.dtype.kind == "f") for each in arrays]
    result = ufunc(*leaves)
    assert_matches(result, expected)
    first = result[0] if ufunc.nout > 1 else result
    assert all(first.untyped_storage() != leaf.untyped_storage() and leaf._version == 0 for leaf in leaves)
    assert first.requires_grad == (first.is_floating_point() and leaves[0].requires_grad)
    if first.requires_grad and counterpart_of(ufunc):
        assert rl.autograd.gradcheck(ufunc, leaves)
    elif first.requires_grad:
        with pytest.raises(RuntimeError, match=ufunc.__name__):
            first.sum().backward()


def test_the_ufuncs_that_are_left_to_numpy_and_those_of_scipy_that_are_not():
    lacking = {each.__name__ for each in NUMPY if not counterpart_of(each)}
    assert lacking <= {"bitwise_count", "cbrt", "frexp", "isnat", "modf", "spacing"}
    assert {each.__name__ for each in SCIPY} >= {
        "entr",
        "erf",
        "ndtr",
        "erfinv",
        "expit",
        "gammaln",
        "logit",
        "psi",
        "xlogy",
    }
    assert scipy.special.kl_div not in SCIPY


def test_a_ufunc_that_we_lack_refuses_only_when_it_is_differentiated():
    x = rl.tensor(B, requires_grad=True)
    assert_matches(scipy.special.airy(x), scipy.special.airy(B))
    assert_matches(scipy.special.jv(1, x), scipy.special.jv(1, B))
    with pytest.raises(NotImplementedError, match="jv"):
        (scipy.special.jv(1, x) + x).sum().backward()
    with pytest.raises(NotImplementedError, match="cbrt"):
        rl.func.jvp(np.cbrt, (x,), (x,))
    assert rl.autograd.grad((np.cbrt(x).detach() * x).sum(), x)[0].tolist() == np.cbrt(B).tolist()


def test_a_strangers_ufunc_is_not_known_by_its_name():
    def add(x, y):
        return x - y

    assert np.frompyfunc(add, 2, 1)(rl.tensor([5]), 2).tolist() == [3]
    with pytest.raises(NotImplementedError, match="add"):
        np.frompyfunc(add, 2, 1)(rl.ones(1, requires_grad=True), 2)


BINARY = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "lt",
    "le",
    "eq",
    "ne",
    "gt",
    "ge",
    "and_",
    "or_",
    "xor",
    "lshift",
    "rshift",
]


@pytest.mark.parametrize("name", BINARY)
def test_pythons_operators_take_an_array_on_either_side_and_promote_as_tensors_do(name):
    function = getattr(operator, name)
    kinds = ("int32", "uint8") if name in BINARY[-5:] else ("int64", "float32", "float64")
    for first, second in itertools.product(kinds, repeat=2):
        left, right = np.array([[4, 2], [1, 3]], first), np.array([2, 3], second)
        tensors = [rl.tensor(left), rl.tensor(right)]
        expected = function(*(each.to(rl.result_type(*tensors)) for each in tensors)).numpy()
        assert_matches(function(tensors[0], right), expected)
        assert_matches(function(left, tensors[1]), expected)


def test_numpys_scalars_count_as_pythons():
    t = rl.ones(2)
    results = [np.sqrt(2) * t, t / np.sqrt(2), np.float64(2) ** t, np.maximum(t, np.float64(0)), np.array(2.0) - t]
    assert {each.dtype for each in results} == {rl.float32}
    assert ((np.int64(1) + t.byte()).dtype, (np.float64(1) < t).tolist()) == (rl.uint8, [False, False])
    assert np.sin(t.bfloat16()).dtype is (np.float64(2) * t.bfloat16()).dtype is rl.bfloat16


def test_a_number_is_neither_wrapped_in_a_comparison_nor_rounded_twice_in_a_quotient():
    t = rl.tensor([1, 200], dtype=rl.uint8)
    assert np.less(t, -1).tolist() == np.equal(456, t).tolist() == [False, False]
    assert np.divide(49, rl.tensor(49.0, dtype=rl.float64)).item() == 1


def test_integers_are_divided_and_raised_as_by_pythons_operators():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        np.array([1]) // rl.tensor([0])
    assert np.power(np.array([2]), rl.tensor([-1])).tolist() == [0]


@pytest.mark.parametrize("name", [each.strip("_") for each in BINARY[:7] + BINARY[-5:]])
def test_augmented_assignment_writes_to_whichever_is_on_the_left(name):
    function, array = getattr(operator, f"i{name}"), np.array([6, 5], float if name == "truediv" else int)
    expected = function(array.copy(), np.array([2, 1])).tolist()
    tensor = rl.tensor(array)
    assert function(tensor, np.array([2, 1])) is tensor
    assert function(array, rl.tensor([2, 1])) is array
    assert (tensor.tolist(), tensor._version, array.tolist()) == (expected, 1, expected)


def test_augmented_assignment_between_tensors_runs_the_code_of_any_special_method():
    plain = make_special_method("__iadd__", overloads_of("add_"), is_reflected=False)
    assert rl.Tensor.__iadd__.__code__.co_code == plain.__code__.co_code


def test_an_array_cannot_take_in_a_gradient():
    array = np.ones((2, 2))
    with pytest.raises(RuntimeError, match="detach"):
        array += rl.ones(2, requires_grad=True)
    array @= rl.full((2, 2), 2.0)
    assert (type(array), array.tolist()) == (np.ndarray, [[4, 4], [4, 4]])


def test_backward_does_not_see_a_later_write_to_an_array():
    array, x = np.array([2.0, 3.0]), rl.ones(2, dtype=rl.float64, requires_grad=True)
    y = array * x
    y *= array
    array[:] = 0
    assert rl.autograd.grad(y.sum(), x)[0].tolist() == [4, 9]


def test_predicates_give_masks():
    t = rl.tensor([1.0, np.nan], requires_grad=True)
    assert t[~np.isnan(t)].tolist() == [1]


CALLS = {
    "out": lambda a, b: np.multiply(a, b, out=a * 0),
    "out by position": lambda a, b: np.arctan2(a, b, a * 0),
    "out is an input": lambda a, b: np.multiply(y := a * b, y, out=y),
    "out overlaps an input": lambda a, b: np.multiply((y := a * b)[:, 1:], y[:, :-1], out=y[:, 1:]),
    "out is broadcast to": lambda a, b: np.exp(b, out=a * 0),
    "two outs": lambda a, b: np.divmod(a, b, out=(a * 0, None)),
    "where": lambda a, b: np.divide(b, a * MASK, out=a * 2, where=MASK),
    "where, as a tensor": lambda a, b: np.log(a - 0.5, out=a * b, where=a > 0.5),
    "where, as a list": lambda a, b: np.add(a, b, out=a * 3, where=[True, False, True]),
    "where nowhere": lambda a, b: np.add(a, b, out=a * 3, where=False),
    "dtype": lambda a, b: np.add(a, b, dtype=complex),
    "signature": lambda a, b: np.hypot(a, b, signature="dd->d"),
    "list": lambda a, b: np.maximum(a, [0.1, 0.5, 2]) * b,
    "outer": lambda a, b: np.subtract.outer(a, b),
    "outer with a number": lambda a, b: np.power.outer(2, a) * b,
    "order": lambda a, b: np.add(a, b, order="F"),
}


@pytest.mark.parametrize("program", CALLS.values(), ids=CALLS)
def test_the_options_of_a_call(program):
    as_numpy_does(program, A, B)
    check_gradients(program, A, B)


@pytest.mark.parametrize(
    "program",
    [
        lambda a, i: np.add(a, 1, dtype=np.float32),
        lambda a, i: np.add(a, 1, dtype=int),
        lambda a, i: np.add(a, 1, dtype=int, casting="unsafe"),
        lambda a, i: np.add(a, i, casting="no"),
        lambda a, i: np.less(a, i, dtype=bool),
        lambda a, i: np.divide(i, 2, dtype=float),
        lambda a, i: np.sqrt(a, out=i),
        lambda a, i: np.exp(a, out=i, casting="unsafe"),
        lambda a, i: np.sqrt(a, out=a[0]),
        lambda a, i: np.greater(a, 0.5, out=i),
        lambda a, i: np.add(1, 2, out=a),
        lambda a, i: np.add(A, B, out=a),
        lambda a, i: np.modf(a * 9, a, None),
        lambda a, i: np.frexp(a, out=(a, i), where=MASK),
        lambda a, i: np.cbrt(i, out=a, where=i > 4),
        lambda a, i: np.floor_divide(9, i % 2, out=i, where=i % 2 != 0),
        lambda a, i: np.sin(a, out=a, where=i),
        lambda a, i: np.gcd(i, 2**70),
        lambda a, i: np.matmul(a, 2),
        lambda a, i: np.matmul(a, i.T, out=a[:, :2]),
        lambda a, i: np.matmul(a, a, axes=[(0, 1), (1, 0), (0, 1)]),
        lambda a, i: np.vecdot(a, i, axis=0, keepdims=True),
        lambda a, i: np.vecdot(a * 1j, a),
        lambda a, i: np.add.outer(i, i, out=np.multiply.outer(a, a)),
        lambda a, i: np.sin.outer(a, a),
        lambda a, i: np.add(a, 1, order="Z"),
        lambda a, i: np.add(a, np.array(["text"])),
    ],
)
def test_casts_and_refusals_are_numpys(program):
    as_numpy_does(program, A, np.arange(1, 7).reshape(2, 3))


def test_a_write_is_checked_and_counted():
    x, factor = rl.ones(2, requires_grad=True), rl.ones(2)
    for write in (lambda t: np.sin(t, out=t), lambda t: np.cbrt(t, out=t), lambda t: np.add.at(t, [0], 1)):
        y = x * factor
        write(factor)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            y.sum().backward()
        with pytest.raises(RuntimeError, match="leaf"):
            write(x)
        with pytest.warns(UserWarning, match="read-only"):
            write(rl.from_numpy(np.frombuffer(bytes(8), np.float32)))
    assert np.sin(factor, out=factor) is factor


def test_no_out_is_written_unless_all_can_be():
    first = rl.zeros(2)
    with pytest.raises(TypeError, match="cast"):
        np.modf(rl.full((2,), 1.5), out=(first, rl.zeros(2, dtype=rl.int64)))
    assert first.tolist() == [0, 0]


def test_what_a_tensor_cannot_hold_is_left_to_numpy():
    t, masked = rl.tensor([1, 2]), np.ma.array([1, 2], mask=[True, False])
    assert np.add(t, masked).tolist() == [None, 4]
    assert np.multiply(t, np.timedelta64(1, "s")).dtype == "m8[s]"
    assert (t == np.array(["a", "b"])).tolist() == [False, False]
    assert type(np.sin(t, subok=False)) is type(np.sum(B[:2], where=t > 0, keepdims=True)) is np.ndarray
    with pytest.raises(TypeError, match="MaskedArray"):
        t += masked


def test_unknown_operands_answer_for_themselves():
    class Other:
        def __array_ufunc__(self, *args, **kwargs):
            return "theirs"

    class Units(Other, np.ndarray):
        pass

    t = rl.ones(1)
    assert np.add(t, Other()) == np.add(t, np.ones(1).view(Units)) == np.sin(t, out=Other()) == "theirs"
    assert t.__array_ufunc__(np.add, "__call__", t, object()) is NotImplemented


def test_pandas_is_given_an_array():
    class Column:
        __pandas_priority__ = 3000

        def __array_ufunc__(self, ufunc, method, *inputs):
            return [type(each) for each in inputs]

    assert np.maximum(rl.ones(1), Column()) == [np.ndarray, Column]


def test_layout_device_and_forward_mode():
    assert np.sin(rl.ones(2, 3), order="F").stride() == np.sin(rl.ones(3, 2).T).stride() == (1, 2)
    assert np.maximum(rl.ones(2, 3, device="meta"), B).is_meta
    x = rl.tensor(B)
    assert_matches(rl.func.jvp(lambda x: B * np.sin(x), (x,), (x,))[1], B * np.cos(B) * B)
    assert_matches(rl.func.grad(lambda x: np.hypot.reduce(x))(x), B / np.hypot.reduce(B))


FOLDED = [each for each in NUMPY if (each.nin, each.nout, each.signature) == (2, 1, None)]
FOLDS = [
    lambda ufunc, x: ufunc.reduce(x),
    lambda ufunc, x: ufunc.reduce(x, None, keepdims=True),
    lambda ufunc, x: ufunc.reduce(x, -1, initial=2, where=MASK),
    lambda ufunc, x: ufunc.reduce(x, (), where=MASK),
    lambda ufunc, x: ufunc.reduce(x[:0]),
    lambda ufunc, x: ufunc.reduce(x[:0], initial=1),
    lambda ufunc, x: ufunc.reduce(x[:, :0]),
    lambda ufunc, x: ufunc.reduce(x[0, 0, ...]),
    lambda ufunc, x: ufunc.accumulate(x, 1),
    lambda ufunc, x: ufunc.accumulate(x[:0]),
    lambda ufunc, x: ufunc.reduceat(x, [0, 2, 1], 1),
    lambda ufunc, x: (ufunc.at(y := x * 1, ([0, 1, 0], [2, 0, 2]), x[1]), y)[1],
]


@pytest.mark.parametrize("ufunc", FOLDED, ids=name_of)
def test_every_binary_ufunc_folds_as_in_numpy(ufunc):
    for fold, array in itertools.product(FOLDS, (A, (A * 10).astype(np.uint8), A > 0.5, A.astype(np.complex64))):
        as_numpy_does(lambda x, fold=fold: fold(ufunc, x), array, dtype=fold is not FOLDS[-1])


@pytest.mark.parametrize(
    "ufunc", [np.add, np.multiply, np.maximum, np.logaddexp, np.subtract, np.divide, np.hypot, np.fmin], ids=name_of
)
def test_folds_keep_the_gradient(ufunc):
    for fold in FOLDS:
        try:
            is_finite = np.isfinite(fold(ufunc, A)).all()
        except ValueError:
            continue
        if is_finite and fold(ufunc, A).size:
            check_gradients(lambda x, fold=fold: fold(ufunc, x), A)


@pytest.mark.parametrize(
    "program",
    [
        lambda a, i: np.add.reduce(i, dtype=np.int8, out=i[0]),
        lambda a, i: np.add.reduce(a, 1, out=i[:, 0]),
        lambda a, i: np.add.reduce(a, 2),
        lambda a, i: np.add.reduce(a, (0, 0)),
        lambda a, i: np.add.reduce(a, out=a),
        lambda a, i: np.add.reduce(array=a, where=np.ones(4, bool)),
        lambda a, i: np.add.reduce(A, out=a[0]),
        lambda a, i: np.add.reduce(a[:0], initial=None),
        lambda a, i: np.sin.reduce(a),
        lambda a, i: np.multiply.accumulate(i, dtype=np.float32, out=a),
        lambda a, i: np.add.accumulate(a, None),
        lambda a, i: np.add.reduceat(a, i[0, :2], axis=1),
        lambda a, i: np.add.reduceat(a, [5]),
        lambda a, i: (np.add.at(a, i[0] % 2, 1), a)[1],
        lambda a, i: (np.add.at(i, (..., [0, 0]), 1.5), i)[1],
        lambda a, i: (np.add.at(a, a > 0.5, [1, 2, 3]), a)[1],
        lambda a, i: (np.negative.at(a, [0, 1, 1]), a)[1],
        lambda a, i: (np.add.at(a[0, 0, ...], (), 2), a)[1],
        lambda a, i: (np.add.at(a, [], 2), a)[1],
        lambda a, i: np.add.at(a, [2], 1),
        lambda a, i: np.add.at(a, [0], [1, 2]),
        lambda a, i: np.add.at(a, [0]),
    ],
)
def test_the_options_and_refusals_of_folds(program):
    as_numpy_does(program, A, np.arange(1, 7).reshape(2, 3))


def test_at_on_an_array_takes_tensors():
    counts = np.zeros(3)
    np.add.at(counts, rl.tensor([2]), rl.ones(1))
    assert counts.tolist() == [0, 0, 1]


def test_a_numpy_scalar_on_the_left_of_a_comparison_is_a_number():
    pixels = rl.tensor([10, 200], dtype=rl.uint8)
    assert (np.int64(-1) < pixels).tolist() == (np.int64(300) > pixels).tolist() == [True, True]
    assert (np.float64(0.1) == rl.tensor(0.1)).item()
