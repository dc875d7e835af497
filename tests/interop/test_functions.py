import collections

import numpy as np
import pytest

import rushlight as rl
from rushlight._api.interop.functions import _MIRRORS
from tests.support.arrays import as_numpy_does, assert_matches, check_gradients

X = np.random.default_rng(0).permutation(12).reshape(2, 3, 2) * 0.75 + 0.32
MASK = np.array([[True, False], [True, True], [False, True]])
ARRAYS = {
    **{name: X.astype(name) for name in ("float64", "float32", "float16", "int32", "uint8")},
    "bool": X > 4,
    "complex": X + 1j * X[::-1],
    "nan": np.where(X < 1, np.nan, X),
    "fortran": np.asfortranarray(X),
    "empty": X[:, :0],
    "0-d": np.array(2.5),
}

AXES = [
    *({}, {"axis": 1}, {"axis": -1, "keepdims": True}, {"keepdims": True}),
    *({"axis": (0, 2)}, {"axis": ()}, {"axis": 3}, {"axis": (1, 1)}),
]
SPREADS = [
    *AXES,
    *({"ddof": 1}, {"correction": 1.5, "axis": 1}, {"ddof": 1, "correction": 1}, {"ddof": 20}, {"dtype": complex}),
    *({"where": MASK, "axis": 1}, {"mean": np.full((2, 1, 2), 3, np.int8), "axis": 1}, {"unknown": 1}),
]
ALONG = [{}, {"axis": None}, {"axis": 0}, {"axis": -1}, {"axis": 3}]
TOTALS = [*AXES, {"dtype": complex}, {"initial": 2}, {"where": MASK, "axis": 1}]
EXTREMES = [*AXES, {"initial": 2}, {"where": MASK}, {"where": MASK, "initial": 5, "axis": 0}]
DIAGONALS = [{}, {"offset": 1}, {"offset": -1, "axis1": 2, "axis2": 1}, {"axis2": 0}]
CALLS = {
    **dict.fromkeys((np.sum, np.prod), TOTALS),
    **dict.fromkeys((np.max, np.amax, np.min, np.amin), EXTREMES),
    **dict.fromkeys(
        (np.all, np.any),
        (
            *AXES,
            {"where": MASK},
        ),
    ),
    **dict.fromkeys((np.var, np.std), SPREADS),
    **dict.fromkeys((np.argmax, np.argmin), AXES),
    **dict.fromkeys(
        (np.cumsum, np.cumprod),
        (
            *ALONG,
            {"dtype": complex},
        ),
    ),
    **dict.fromkeys(
        (np.round, np.around),
        (
            {},
            {"decimals": 1},
            {"decimals": -1},
        ),
    ),
    **dict.fromkeys((np.real, np.imag, np.nonzero), ({},)),
    **dict.fromkeys((np.diagonal, np.trace), DIAGONALS),
    np.mean: [*AXES, {"dtype": complex}, {"where": MASK, "axis": 1}, {"where": MASK, "keepdims": True}],
    np.ptp: AXES,
    np.argsort: [{**each, "kind": "stable"} for each in ALONG] + [{"kind": "unknown"}, {"order": "field"}],
    np.clip: [
        *({"a_min": 2, "a_max": 6}, {"a_min": None, "a_max": 4.5}, {"min": -300, "max": 300}, {"min": 6, "max": 2}),
        *({"min": np.array([1, 5])}, {"a_min": 1}, {"min": 2, "dtype": complex}, {"a_min": 1, "a_max": 2, "min": 0}),
    ],
    np.reshape: [
        *({"shape": -1}, {"shape": (3, -1)}, {"shape": 5}, {"shape": (4, 3), "order": "F"}),
        *({"shape": (4, 3), "order": "A"}, {"shape": -1, "order": "K"}, {"shape": -1, "copy": True}),
        {"shape": -1, "copy": False},
    ],
    np.transpose: [{}, {"axes": (1, -1, 0)}, {"axes": (0, 1)}, {"axes": (0, 0, 1)}],
    np.swapaxes: [{"axis1": 0, "axis2": -2}, {"axis1": 0, "axis2": 3}],
    np.squeeze: [{}, {"axis": 0}, {"axis": ()}],
    np.repeat: [
        {"repeats": 2},
        {"repeats": [2, 0], "axis": 0},
        {"repeats": [3], "axis": -1},
        {"repeats": [-1, 1], "axis": 0},
    ],
    np.take: [
        *({"indices": 0}, {"indices": [[1, -1]], "axis": 1}, {"indices": []}, {"indices": [40]}),
        *({"indices": [-7, 40], "mode": mode} for mode in ("wrap", "clip")),
        {"indices": np.array([0.5])},
    ],
}


def name_of(function):
    return function.__name__


def test_every_mirror_is_tested_here():
    assert set(_MIRRORS) == {*CALLS, np.ravel, np.shape, np.ndim, np.size}


@pytest.mark.parametrize("function", CALLS, ids=name_of)
@pytest.mark.parametrize("kind", ARRAYS)
def test_a_mirror_has_numpys_meaning(function, kind):
    for options in CALLS[function]:
        as_numpy_does(lambda x, options=options: function(x, **options), ARRAYS[kind])


@pytest.mark.parametrize("function", CALLS, ids=name_of)
def test_a_mirror_keeps_the_gradient(function):
    for options in CALLS[function]:
        try:
            is_smooth = options.get("ddof") != 20 and np.asarray(function(X, **options)).dtype == float
        except (TypeError, ValueError, IndexError):
            continue
        if is_smooth and function not in (np.imag, np.round, np.around) and options.get("indices", 0) != []:
            check_gradients(lambda x, options=options: function(x / 4, **options), X * 4)


@pytest.mark.parametrize(
    "program",
    [
        lambda x: np.sum(x, 1, np.float32, None, True, 2),
        lambda x: np.max(x, 1, None, True, 9),
        lambda x: np.var(x, 1, None, None, 1, True),
        lambda x: np.sum(a=x, axis=0, out=x[0]),
        lambda x: np.mean(x, 0, out=x[0]),
        lambda x: np.mean(x, dtype=int),
        lambda x: np.var(x, dtype=int),
        lambda x: np.mean(x, 0, out=x),
        lambda x: np.cumsum(x, 0, None, x),
        lambda x: np.clip(x, 2, 5, out=x),
        lambda x: np.clip(x, 2, 5, out=x, where=MASK),
        lambda x: np.clip(X, x[0], x[1]),
        lambda x: np.clip(3, x, None),
        lambda x: np.take(x, np.argmax(x, 0)),
        lambda x: np.squeeze(x[:1, :, :1], (0, -1)),
        lambda x: np.sum(x, where=x > 3),
        lambda x: np.sum(x, keepdims=np._NoValue),
    ],
)
def test_arguments_by_position_and_out(program):
    as_numpy_does(program, X)


def test_views_and_copies_are_numpys():
    x, counts = rl.tensor(X), rl.arange(3)
    views = [np.reshape(x, -1), np.transpose(x), np.swapaxes(x, 0, 1), np.squeeze(x), np.diagonal(x), np.real(x)]
    copies = [np.reshape(x, -1, copy=True), np.take(x, 0, 0), np.clip(x, None, None), np.sum(x, ()), np.repeat(x, 1)]
    assert [each.untyped_storage() == x.untyped_storage() for each in views + copies] == [True] * 6 + [False] * 5
    assert np.round(counts).data_ptr() != counts.data_ptr()


def test_what_is_left_out_stays_out_of_the_gradient():
    x = rl.tensor([1.0, np.nan, 3.0], requires_grad=True)
    for function, expected in ((np.mean, [0.5, 0, 0.5]), (np.var, [-1, 0, 1]), (np.std, [-0.5, 0, 0.5])):
        assert rl.autograd.grad(function(x, where=~np.isnan(x)), x)[0].tolist() == expected


@pytest.mark.parametrize("order", "CFAK")
def test_ravel_gives_an_array_unless_there_is_a_gradient_to_keep(order):
    for array in (X, X.T, X.transpose(1, 0, 2)):
        assert type(np.ravel(rl.tensor(array), order)) is np.ndarray
        assert_matches(np.ravel(rl.tensor(array, requires_grad=True), order), np.ravel(array, order))


def test_sizes_need_no_conversion():
    x = rl.ones(2, 3, requires_grad=True)
    assert (np.shape(x), np.ndim(x), np.size(x), np.size(x, -1)) == ((2, 3), 2, 6, 3)


@pytest.mark.parametrize(
    "function",
    [
        *(np.sort, np.median, np.unique, np.linalg.inv, np.zeros_like, np.nanmean, np.fft.fft),
        lambda x: np.concatenate([x, X[0, :2]]),
        lambda x: np.concatenate(collections.deque([x, x])),
        lambda x: np.block([[x], [x]]),
        lambda x: np.average(X[0, :2], weights=x),
        lambda x: np.einsum("ij,jk", x, x),
    ],
)
def test_other_functions_see_an_array(function):
    result = function(rl.tensor(X[1, :2]))
    assert isinstance(result, np.ndarray | np.generic)
    np.testing.assert_array_equal(result, function(X[1, :2]))
    with pytest.raises(RuntimeError, match=r"requires grad.*detach\(\)"):
        function(rl.tensor(X[1, :2], requires_grad=True))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.copyto(x, 5),
        lambda x: np.fill_diagonal(a=x, val=5),
        lambda x: np.put(x, [1], 5),
        lambda x: np.dot(X[0, :2], X[1, :2], out=x),
        lambda x: np.stack([X[0, 0], X[0, 1]], 0, x),
        lambda x: np.sum(X, 1, out=x),
        lambda x: np.nan_to_num(x, copy=False),
        lambda x: np.median(x, overwrite_input=True).fill(0),
    ],
)
def test_a_function_that_writes_to_a_tensor_counts_in_its_version(write):
    tensor, array = rl.ones(2, 2, dtype=rl.float64), np.ones((2, 2))
    assert write(tensor) is (None if write(array) is None else tensor)
    assert (tensor.tolist(), tensor._version) == (array.tolist(), 1)


def test_other_types_have_their_turn():
    class Other:
        def __array_function__(self, func, types, args, kwargs):
            return NotImplemented if rl.Tensor in types else "theirs"

    assert np.concatenate([rl.ones(1), Other()]) == np.clip(rl.ones(1), Other(), 2) == "theirs"
    assert np.ones(2, like=rl.ones(1)).tolist() == [1, 1]


def test_conversion_follows_the_copy_rules():
    x = rl.ones(2, 3).T
    shares = [np.shares_memory(np.array(x, copy=copy), x.numpy()) for copy in (None, False, True)]
    assert shares == [True, True, False]
    assert np.asarray(x, np.float64).dtype == np.float64
    assert np.asarray(rl.tensor([1j]).conj()).tolist() == [-1j]
    for refused in (lambda: np.asarray(x, np.float64, copy=False), lambda: np.asarray((x * 1j).conj(), copy=False)):
        with pytest.raises(ValueError, match="copy"):
            refused()
    with pytest.raises(RuntimeError, match="detach"):
        np.asarray(rl.tensor([1j], requires_grad=True).conj())
    with pytest.raises(TypeError, match="meta"):
        np.asarray(x.to("meta"))


def test_the_range_of_a_tensor_written_into_it_has_a_gradient():
    x = rl.tensor([[1.0], [4.0]], requires_grad=True)
    y = x.clone()
    np.ptp(y, 0, out=y[0]).backward(rl.ones(1))
    assert x.grad.tolist() == [[-1], [1]]
