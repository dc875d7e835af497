"""Each vectorised function keeps the error bound that native/kernels states for it."""

import numpy as np
import pytest
import scipy.special

import rushlight as rl
from tests.native.test_kernels import INSTRUCTION_SETS, SPECIAL, kernels

EXACT = {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "round": np.rint}
WITHIN_FOUR = "expm1 exp2 log2 log1p sinh cosh asinh atanh sin cos tan atan asin acos"
ULPS = {"exp": 2, "log": 2, "tanh": 2, "erf": 8, "log10": 1, **dict.fromkeys(WITHIN_FOUR.split(), 4)}
HAS_WIDER = np.finfo(np.longdouble).eps < np.finfo(np.float64).eps


def samples(dtype, count=2**16):
    """Bit patterns of every magnitude, ordinary numbers, and those near where a range is reduced."""
    random = np.random.default_rng(0)
    patterns = np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)
    ordinary = random.standard_normal(count) * 10.0 ** random.integers(-2, 3, count)
    marks = [*SPECIAL, *(np.arange(-3000, 3000) * np.pi / 2), *np.arange(-1100, 1100, 0.5), 89.4, 710.4, 99_999.9]
    return np.concatenate([patterns, ordinary.astype(dtype), np.array(marks, dtype)])


def assert_within(found, expected, ulps):
    rounded = expected.astype(found.dtype)
    is_finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~is_finite], rounded[~is_finite])
    np.testing.assert_array_equal(np.signbit(found[expected == 0]), np.signbit(rounded[expected == 0]))
    assert (np.abs(found - expected) / np.spacing(np.abs(rounded)))[is_finite].max() <= ulps


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [*ULPS, *EXACT])
@np.errstate(all="ignore")
def test_functions_of_one_number(function, dtype):
    if dtype is np.float64 and (function in ("erf", "log10") or not HAS_WIDER):
        pytest.skip("there is no wider type to compare with, or it is libm's")
    x = samples(dtype)
    exact = scipy.special.erf if function == "erf" else EXACT.get(function) or getattr(np, function)
    expected = exact(x.astype(np.float64 if dtype is np.float32 else np.longdouble))
    bound = 4 if (function, dtype) == ("tanh", np.float64) else ULPS.get(function, 0)
    for name in INSTRUCTION_SETS:
        with kernels(name):
            assert_within(getattr(rl, function)(rl.from_numpy(x)).numpy(), expected, bound)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", ["i0", "i1", "i0e", "i1e"])
@np.errstate(all="ignore")
def test_modified_bessel_functions(function, dtype):
    x = np.concatenate([samples(dtype), np.linspace(-30, 30, 6001, dtype=dtype)])
    x = x[~(np.abs(x) > 709) | function.endswith("e")]  # Beyond that, SciPy overflows too soon.
    expected = np.copysign(getattr(scipy.special, function)(x.astype(np.float64)), x if "1" in function else 1)
    for name in INSTRUCTION_SETS:
        with kernels(name):
            assert_within(getattr(rl.special, function)(rl.from_numpy(x)).numpy(), expected, 16)


@pytest.mark.parametrize(("function", "ulps"), [("pow", 1), ("atan2", 4)])
@np.errstate(all="ignore")
def test_functions_of_two(function, ulps):
    grid = np.meshgrid(*[np.array([*SPECIAL, -3, 3, 2**24 + 2], np.float32)] * 2)
    x = np.concatenate([samples(np.float32), grid[0].ravel()])
    y = np.concatenate([np.random.default_rng(1).permutation(samples(np.float32)), grid[1].ravel()])
    expected = getattr(np, function)(x.astype(np.float64), y.astype(np.float64))
    for name in INSTRUCTION_SETS:
        with kernels(name):
            assert_within(getattr(rl, function)(rl.from_numpy(x), rl.from_numpy(y)).numpy(), expected, ulps)


def test_whole_powers_and_their_logarithms_are_exact():
    n = rl.arange(11.0)
    assert rl.equal((10**n).log10(), n)
    assert rl.equal((n - 5).exp2().log2(), n - 5)
    assert (rl.tensor(3.0) ** n).tolist() == [3**k for k in range(11)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_frexp_and_fmod_are_exact(dtype):
    x = samples(dtype)
    y = np.random.default_rng(1).permutation(x)
    multiples = x * np.rint(np.random.default_rng(2).uniform(1, 2**20, x.size) ** 2).astype(dtype)
    pairs = [(x, y), (x, np.roll(x, 1)), (multiples, x), (np.nextafter(multiples, 0), x), (np.nextafter(x, 0), x)]
    for name in INSTRUCTION_SETS:
        with kernels(name):
            mantissa, exponent = rl.from_numpy(x).frexp()
            assert_within(mantissa.numpy(), np.frexp(x)[0], 0)
            np.testing.assert_array_equal(exponent.numpy(), np.where(np.isfinite(x), np.frexp(x)[1], 0))
            for a, b in pairs:
                assert_within(rl.from_numpy(a).fmod(rl.from_numpy(b)).numpy(), np.fmod(a, b), 0)
