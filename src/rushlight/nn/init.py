"""Ways to fill a parameter. Each writes in place, outside autograd, and returns the tensor."""

from __future__ import annotations

import math

from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import overridable
from rushlight._operators import aten

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "sparse_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]

_LINEAR = ("linear", *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)))
_GAINS = {**dict.fromkeys(_LINEAR, 1), "sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
_LEAST_MASS_FOR_NORMAL_DRAWS = 0.3  # with less between its bounds, `trunc_normal_` draws evenly between them


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for what a nonlinearity does to the variance. `param` is a leaky ReLU's slope."""
    if nonlinearity == "leaky_relu":
        if isinstance(param, bool) or not isinstance(param, int | float | None):
            raise ValueError(f"calculate_gain(): expected the slope to be a number, but got {param!r}")
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"calculate_gain(): unsupported nonlinearity {nonlinearity!r}")
    return _GAINS[nonlinearity]


@overridable
def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with `val`."""
    tensor.detach().fill_(val)
    return tensor


@overridable
def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return constant_(tensor, 0)


@overridable
def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return constant_(tensor, 1)


@overridable
def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn evenly from [`a`, `b`)."""
    tensor.detach().uniform_(a, b, generator=generator)
    return tensor


@overridable
def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from a normal distribution."""
    tensor.detach().normal_(mean, std, generator=generator)
    return tensor


@overridable
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Fill with numbers drawn from the part of a normal distribution that lies between `a` and `b`."""
    if tensor.is_meta:
        return tensor
    low, high, peak = ((bound - mean) / std for bound in (a, b, min(max(mean, a), b)))
    is_wide = math.erf(high / math.sqrt(2)) - math.erf(low / math.sqrt(2)) > 2 * _LEAST_MASS_FOR_NORMAL_DRAWS

    # Rejection sampling. Each round draws for every element, as PyTorch's does, so that a seed gives its numbers.
    def draw() -> tuple[Tensor, Tensor]:
        if is_wide:
            values = aten.empty_like(tensor).normal_(mean, std, generator=generator)
            return values, (values < a) | (values > b)
        values = aten.empty_like(tensor).uniform_(a, b, generator=generator)
        log_density = ((values - mean) / std).square() * -0.5 + 0.5 * peak**2
        return values, aten.empty_like(tensor).uniform_(generator=generator).log_() > log_density

    values, is_rejected = draw()
    while is_rejected.any():
        fresh, is_rejected_again = draw()
        values, is_rejected = aten.where(is_rejected, fresh, values), is_rejected & is_rejected_again
    tensor.detach().copy_(values)
    return tensor


def _check_rank(name: str, tensor: Tensor, least: int, most: float = math.inf) -> None:
    if not least <= tensor.ndim <= most:
        expected = least if least == most else f"at least {least}" if most == math.inf else f"{least} to {most}"
        raise ValueError(f"{name}: expected a tensor of {expected} dimensions, but got shape {list(tensor.shape)}")


@overridable
def eye_(tensor: Tensor) -> Tensor:
    """Fill a matrix with the identity, as far as it fits."""
    _check_rank("eye_()", tensor, 2, 2)
    tensor.detach().zero_().diagonal().fill_(1)
    return tensor


@overridable
def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Fill a convolution's weight so that, in each group, as many channels as can pass through unchanged."""
    _check_rank("dirac_()", tensor, 3, 5)
    if tensor.size(0) % groups:
        raise ValueError(f"dirac_(): dimension 0 of {list(tensor.shape)} must be divisible by groups, {groups}")
    if tensor.numel():
        centres = tensor.detach().zero_()[(..., *(size // 2 for size in tensor.shape[2:]))]
        centres.unflatten(0, (groups, -1)).diagonal(0, 1, 2).fill_(1)
    return tensor


@overridable
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Fill with a random matrix whose rows, or else columns, are orthogonal. Later dimensions count as columns."""
    _check_rank("orthogonal_()", tensor, 2)
    if tensor.numel():
        matrix = tensor.new_empty(tensor.size(0), tensor.numel() // tensor.size(0)).normal_(generator=generator)
        is_wide = matrix.size(0) < matrix.size(1)
        q, r = aten.linalg_qr(matrix.T if is_wide else matrix)
        q *= r.diagonal().sgn()  # which makes all such matrices equally likely
        tensor.detach().copy_((q.T if is_wide else q).reshape(tensor.shape)).mul_(gain)
    return tensor


@overridable
def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Fill a matrix normally, and then zero the fraction `sparsity` of each column."""
    _check_rank("sparse_()", tensor, 2, 2)
    rows = tensor.size(0)
    for column in tensor.detach().normal_(0, std, generator=generator).T:
        column[aten.randperm(rows, generator=generator)[: math.ceil(sparsity * rows)]] = 0
    return tensor


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    _check_rank("fan in and fan out", tensor, 2)
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"expected mode to be 'fan_in' or 'fan_out', but got {mode!r}")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, slope) / math.sqrt(_calculate_correct_fan(tensor, mode) or 1)


def _uniform_with_std(tensor: Tensor, std: float, generator: Generator | None) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std, generator)


@overridable
def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill evenly, with a variance that balances fan in and fan out."""
    return _uniform_with_std(tensor, _xavier_std(tensor, gain), generator)


@overridable
def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill normally, with a variance that balances fan in and fan out."""
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


@overridable
def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Fill evenly, so that a layer followed by `nonlinearity`, of slope `a`, keeps the variance."""
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


@overridable
def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Fill normally, so that a layer followed by `nonlinearity`, of slope `a`, keeps the variance."""
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


# The older names.
constant, uniform, normal, eye, dirac = constant_, uniform_, normal_, eye_, dirac_
xavier_uniform, xavier_normal, orthogonal = xavier_uniform_, xavier_normal_, orthogonal_
kaiming_uniform, kaiming_normal, sparse = kaiming_uniform_, kaiming_normal_, sparse_


# Libraries call these by PyTorch's private names.
_no_grad_uniform_, _no_grad_normal_, _no_grad_fill_, _no_grad_zero_ = uniform_, normal_, constant_, zeros_
