"""Pointwise operators where PyTorch's samples do not go: special values, Python numbers and refusals."""

import math
import operator

import numpy as np
import pytest
from scipy import special

import rushlight as rl
from tests.support.oracle import agree, both_refuse, compare

INF, NAN = math.inf, math.nan
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e-10, 1e10, INF, -INF, NAN]
UNARY = """abs acos acosh angle asin asinh atan atanh ceil cos cosh digamma erfc erfinv exp2 expm1 floor frac isfinite
    isinf isnan isneginf isposinf lgamma log10 log1p log2 logical_not logit nan_to_num round sign signbit sin sinc sinh
    tan trunc""".split()  # noqa: SIM905
BINARY = """atan2 clamp_max clamp_min copysign floor_divide fmax fmin fmod heaviside hypot isclose logaddexp logaddexp2
    logical_and logical_or logical_xor nextafter pow remainder xlogy""".split()  # noqa: SIM905
SYMBOLS = "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor".split()  # noqa: SIM905


def grid(torch, values, dtype):
    """Two tensors that broadcast to every pair of the values."""
    row = torch.tensor(values, dtype=getattr(torch, dtype))
    return row[:, None], row


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_special_values(name, dtype):
    agree(lambda torch: getattr(torch, name)(*grid(torch, EDGES, dtype)[: 1 + (name in BINARY)]))


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_empty_zero_dimensional_and_meta_tensors(name):
    def program(torch):
        function, count = getattr(torch, name), 1 + (name in BINARY)
        return [function(*[torch.full(shape, 0.25)] * count) for shape in [(), (0, 3)]]

    agree(program)
    operands = [rl.empty(2, 3, device="meta")] * (1 + (name in BINARY))
    result = getattr(rl, name)(*operands)
    assert (result.device.type, result.shape, result.dtype) == ("meta", (2, 3), program(rl)[0].dtype)


@pytest.mark.parametrize("name", [*BINARY, "add", "bitwise_and", "div", "eq", "maximum", "rsub", "true_divide"])
def test_numbers_are_taken_only_where_pytorch_takes_them(name):
    for operands in [lambda x: (x, 2), lambda x: (2, x), lambda x: (2, 3), lambda x: (np.float32(2), x)]:
        compare(lambda torch, operands=operands: getattr(torch, name)(*operands(torch.tensor([1, 5]))))


@pytest.mark.parametrize("name", SYMBOLS)
def test_python_operators(name):
    plain, augmented = getattr(operator, name), getattr(operator, f"i{name.rstrip('_')}")

    def program(torch):
        x = torch.tensor([1, 2, 7], dtype=torch.float32 if name == "truediv" else torch.int32)
        results = [plain(x, 3), plain(3, x), plain(x, x), +x]
        assert augmented(x, 2) is x
        return results

    agree(program)
    both_refuse(lambda torch: plain(torch.ones(2), None))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -0.5, -1, -2, 2.0, 1.5, True, 1j])
@pytest.mark.parametrize("dtype", ["float64", "int64", "bool"])
def test_powers_of_a_number(exponent, dtype):
    values = EDGES if dtype == "float64" and exponent != 1j else [1, 3]
    compare(lambda torch: grid(torch, values, dtype)[1] ** exponent)


@pytest.mark.parametrize("method", ["pow_", "clamp_", "remainder_", "polygamma_", "xlogy_"])
def test_gradients_through_writes(method):
    def program(torch):
        x = torch.tensor([0.5, 1.5, 4.0], requires_grad=True)
        return torch.autograd.grad(getattr(x.clone(), method)(3), x, torch.tensor([1.0, 2.0, 3.0]))

    agree(program)


@pytest.mark.parametrize("bounds", [(0, 1), (1, 0), (1, 1), (0, None), (None, 1), (NAN, 1), (0, NAN)])
@pytest.mark.parametrize("as_tensors", [False, True])
def test_clamp_and_its_gradients_at_the_bounds(bounds, as_tensors):
    def program(torch):
        x = torch.tensor(EDGES, requires_grad=True)
        given = [
            torch.full_like(x, each, requires_grad=True) if as_tensors and each is not None else each for each in bounds
        ]
        result = x.clamp(*given)
        return result, torch.autograd.grad(result.sum(), [x, *filter(torch.is_tensor, given)])

    agree(program)


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_integer_division_and_shifts(dtype):
    def program(torch):
        x, y = grid(torch, [-127, -7, -1, 1, 2, 8, 64, 127], dtype)
        return x // y, x % y, x.fmod(y), x.div(y, rounding_mode="trunc"), x << y, x >> y, x**y, x.gcd(y)

    agree(program)


@pytest.mark.parametrize("size", [4, 5000])
def test_masks(size):
    def program(torch):
        a, b = torch.arange(size) % 2 == 0, torch.arange(size) % 4 < 2
        return a & b, a | b, a ^ b, ~a, a + b, a * True, a < b, a.logical_not(), a.where(b, True), a.masked_fill(b, 5)

    agree(program)


def test_where_with_only_a_condition():
    agree(lambda torch: [torch.where(torch.tensor(each)) for each in (0, 2.5, [], [[0, 1], [2, 0]])])


@pytest.mark.parametrize(
    "program",
    [
        lambda torch: torch.ones(2).clamp(),
        lambda torch: torch.ones(2).clamp(1j),
        lambda torch: torch.ones(2).bool().clamp_max(True),
        lambda torch: torch.ones(2).byte().clamp(max=300),
        lambda torch: torch.ones(2).half().clamp(min=-1e10),
        lambda torch: torch.where(torch.ones(2) > 0, torch.ones(2).byte(), 300),
        lambda torch: torch.ones(2).masked_fill(torch.ones(2) > 0, torch.tensor(1j)),
        lambda torch: torch.ones(2).byte() ** 300,
        lambda torch: torch.ones(2).long() // 0,
        lambda torch: torch.ones(2).div(2, rounding_mode="up"),
        lambda torch: torch.ones(2).long().round(decimals=1),
        lambda torch: torch.ones(2).lerp(torch.ones(2).double(), 0.5),
        lambda torch: torch.ones(2).addcdiv(torch.ones(2).long(), torch.ones(2).long()),
        lambda torch: torch.ones(2).isclose(torch.ones(2), rtol=-1),
        lambda torch: torch.ones(2).polygamma(-1),
        lambda torch: torch.tensor([1j]).abs_(),
        lambda torch: +torch.tensor([True]),
        lambda torch: torch.floor(torch.ones(2), out=torch.ones(2).double()),
    ],
)
def test_refusals(program):
    both_refuse(program)


def test_division_by_zero_writes_nothing():
    x = rl.tensor([7, 8])
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        x %= rl.tensor([2, 0])
    assert x.tolist() == [7, 8]


def test_special_functions_have_nearly_all_the_digits_of_float64():
    x = np.concatenate([np.linspace(-20.03, 30, 301), np.logspace(-200, 200, 41)])
    np.testing.assert_allclose(rl.tensor(x).lgamma().numpy(), special.gammaln(x), 1e-13, 2e-14)
    np.testing.assert_allclose(rl.tensor(x).digamma().numpy(), special.digamma(x), 1e-12, 1e-13)
    for n in (1, 2, 5):
        np.testing.assert_allclose(rl.tensor(x[:301]).polygamma(n).numpy(), special.polygamma(n, x[:301]), 1e-11)
    p = np.concatenate([np.linspace(-0.99, 0.99, 100), 1 - np.logspace(-16, -1, 50), [1e-200]])
    np.testing.assert_allclose(rl.tensor(p).erfinv().numpy(), special.erfinv(p), 1e-14)


def test_gradients_where_pytorch_has_none_or_a_wrong_one():
    x = rl.tensor([-2.0, 0.0, 1e-4], requires_grad=True)

    def gradient(result):
        return rl.autograd.grad(result.sum(), x)[0].tolist()

    assert gradient(x // 0.3) == [0, 0, 0]
    assert gradient(rl.polar(x, rl.zeros(3)).real) == [1, 1, 1]
    assert gradient(x.sinc())[1:] == pytest.approx([0, -1e-4 * math.pi**2 / 3])
