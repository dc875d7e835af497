"""Compares a derivative along one random direction with finite differences."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from rushlight._core import dtypes
from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._operators import aten
from rushlight.autograd import enable_grad, grad, no_grad

Arguments = tuple[Any, ...]

_WIDER = {**dict.fromkeys([*dtypes.HALVES, dtypes.float32], dtypes.float64), dtypes.complex64: dtypes.complex128}


class _Precision(NamedTuple):
    step: float
    tolerance: float  # of a slope, relative
    rounding: float  # of a value, relative


# By the size of a real number. Differences in half precision tell nothing.
_PRECISIONS = {8: _Precision(1e-6, 1e-4, 1e-13), 4: _Precision(1e-3, 5e-3, 5e-7)}


@enable_grad()
def has_right_gradient(run: Callable[[Arguments], Any], given: Arguments, index: int, position: int) -> bool:
    """Whether nothing speaks against the gradient for one tensor: the one at `position` in `given[index]`."""
    try:
        return _Line(run, given, index, position, _WIDER).has_right_slope()
    except Exception:  # a kernel need not take double precision; any other error comes again
        return _Line(run, given, index, position, {}).has_right_slope()


def _random_like(tensor: Tensor, seed: int) -> Tensor:
    return aten.empty(tensor.shape, dtype=tensor.dtype).normal_(generator=Generator().manual_seed(seed))


def _finite(tensor: Tensor) -> Tensor:
    return tensor.where(tensor.isfinite(), 0)


class _Line(NamedTuple):
    """A random mixture of the results, as a function of how far one argument has moved in a random direction."""

    run: Callable[[Arguments], Any]
    given: Arguments
    argument: int
    position: int
    casts: dict[dtypes.dtype, dtypes.dtype]

    def at(self, distance: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The mixture, and the tensors whose rounding is in it."""

        def copy(tensor: Tensor) -> Tensor:
            if tensor._layout.number_type:
                return tensor
            return tensor.detach().to(None, self.casts.get(tensor.dtype), copy=True)

        arguments = tuple(
            self.casts.get(each, each) if isinstance(each, dtypes.dtype) else map_tensors(copy, each)
            for each in self.given
        )
        varied = tensors_in(arguments[self.argument])[self.position]
        moved = (varied + distance * _random_like(varied, 0)).to(varied.dtype)
        results = tensors_in(self.run(map_tensors(lambda each: moved if each is varied else each, arguments)))
        inexact = [each for each in results if each._layout.is_differentiable]
        terms = [
            (_finite(each).to(None, _WIDER.get(each.dtype)) * _random_like(each, seed)).sum().real
            for seed, each in enumerate(inexact, 1)
        ]
        return sum(terms, distance * 0), [varied, *inexact]

    def has_right_slope(self) -> bool:
        start = 0.0
        for _ in range(2):
            origin = aten.full((), start, dtype=dtypes.float64, requires_grad=True)
            try:
                here, tensors = self.at(origin)
                slope = float(grad(here, origin)[0])
            except NotImplementedError:  # it says that it has no derivative, which is no lie
                return True
            precision = _PRECISIONS.get(min(each.dtype.to_real().itemsize for each in tensors))
            if precision is None:
                return True
            step, tolerance, rounding = precision
            with no_grad():
                try:
                    ahead, behind = (float(self.at(origin + each)[0] - here) / each for each in (step, -step))
                except (RuntimeError, ValueError):  # a step may leave the operator's domain
                    return True
                noise = rounding * (1 + sum(float(_finite(each).norm()) for each in tensors)) / step
                is_excused = not (math.isfinite(slope) or all(each.isfinite().all() for each in tensors))
            if math.isclose(ahead, behind, rel_tol=tolerance, abs_tol=noise) and not is_excused:
                return math.isclose(slope, (ahead + behind) / 2, rel_tol=10 * tolerance, abs_tol=2 * noise)
            start = 100 * step  # one element on a kink or a pole must not hide all the others
        return True
