"""Windows of `M` points, under SciPy's names. Each is symmetric, or if not `sym` periodic, as a spectrum needs.

>>> import rushlight as torch
>>> torch.signal.windows.bartlett(5)
tensor([0.0000, 0.5000, 1.0000, 0.5000, 0.0000])
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypedDict, Unpack

import numpy as np

from rushlight._api.construction import tensor
from rushlight._core import dtypes, formats
from rushlight._core.device import device as Device
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]


class _Options(TypedDict, total=False):
    dtype: dtypes.dtype | None
    layout: formats.layout
    device: Device | str | None
    requires_grad: bool


def _window(M: int, sym: bool, options: _Options, shape: Callable[[Array, int], Array]) -> Tensor:
    """`shape` is given the points' distances from the middle, and the distance between the two ends."""
    dtype = options.get("dtype") or dtypes.get_default_dtype()
    if unknown := options.keys() - _Options.__annotations__.keys():
        raise TypeError(f"a window has no argument {unknown.pop()!r}")
    if (
        M < 0
        or dtype not in (dtypes.float32, dtypes.float64)
        or options.get("layout", formats.strided) is not formats.strided
    ):
        raise ValueError(f"expected a strided window of float32 or float64 and M >= 0, but got {dtype} and M={M}")
    span = M - 1 if sym else M
    values = np.ones(M) if M < 2 else shape(np.arange(M) - span / 2, span)
    return tensor(values, dtype=dtype, device=options.get("device"), requires_grad=options.get("requires_grad", False))


def _check_positive(name: str, value: float) -> None:
    if not value > 0:
        raise ValueError(f"expected a positive {name}, but got {value}")


def general_cosine(M: int, *, a: Iterable[float], sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A sum of cosines, whose `k`th harmonic has the weight `a[k]`."""
    if not (weights := list(a)):
        raise ValueError("expected at least one weight in a")
    return _window(
        M, sym, options, lambda x, span: np.cos(2 * np.pi / span * np.outer(x, range(len(weights)))) @ weights
    )


def general_hamming(M: int, *, alpha: float = 0.54, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """`alpha`, and a cosine that brings the middle to 1."""
    return general_cosine(M, a=[alpha, 1 - alpha], sym=sym, **options)


def hamming(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A raised cosine from 0.08 to 1 and back."""
    return general_hamming(M, sym=sym, **options)


def hann(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A raised cosine from 0 to 1 and back."""
    return general_hamming(M, alpha=0.5, sym=sym, **options)


def blackman(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """As `hann`, with a second harmonic that lowers the side lobes."""
    return general_cosine(M, a=[0.42, 0.5, 0.08], sym=sym, **options)


def nuttall(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """The four-term window with the lowest side lobes."""
    return general_cosine(M, a=[0.3635819, 0.4891775, 0.1365995, 0.0106411], sym=sym, **options)


def bartlett(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A triangle from 0 to 1 and back."""
    return _window(M, sym, options, lambda x, span: 1 - np.abs(2 * x / span))


def cosine(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """Half a period of a sine."""
    return _window(M, sym, options, lambda x, span: np.cos(np.pi * x / (span + 1)))


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A bell whose standard deviation is `std` points."""
    _check_positive("std", std)
    return _window(M, sym, options, lambda x, span: np.exp(-((x / std) ** 2) / 2))


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A bell made of the Bessel function I0, which is narrower for a larger `beta`."""
    if beta < 0:
        raise ValueError(f"expected a beta of at least 0, but got {beta}")
    return _window(M, sym, options, lambda x, span: np.i0(beta * np.sqrt(1 - (2 * x / span) ** 2)) / np.i0(beta))


def exponential(
    M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True, **options: Unpack[_Options]
) -> Tensor:
    """A decay by e in every `tau` points from the middle, or in a periodic window from `center`."""
    _check_positive("tau", tau)
    if center is None:
        return _window(M, sym, options, lambda x, span: np.exp(-np.abs(x) / tau))
    if sym:
        raise ValueError("a symmetric window takes no center")
    return _window(M, sym, options, lambda x, span: np.exp(-np.abs(x + span / 2 - center) / tau))
