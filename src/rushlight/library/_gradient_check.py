"""opcheck's comparison of a gradient with finite differences, along one random direction.

`gradcheck` expects a smooth point in double precision. opcheck takes whatever arguments it is given, so it widens them
if it can, and accuses an operator only where the differences on the two sides of the point agree with each other.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rushlight._core import dtypes
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight.autograd import enable_grad, no_grad
from rushlight.autograd._jacobian import Jacobian, as_tensor_like, as_vector, random_vector, vector_size

Arguments = tuple[Any, ...]
_Casts = Mapping[dtypes.dtype, dtypes.dtype]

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

    def check(casts: _Casts) -> bool:
        def function(tensor: Tensor) -> list[Tensor]:
            arguments = _copies(given, casts)  # the operator may write to them
            replaced, replacement = tensors_in(arguments[index])[position], tensor.clone()
            if not replaced._layout_.has_strides:  # only its entries move
                replacement = replacement.sparse_mask(replaced)
            return tensors_in(run(map_tensors(lambda each: replacement if each is replaced else each, arguments)))

        with np.errstate(all="ignore"):
            return _agrees_with_differences(function, tensors_in(_copies(given, casts)[index])[position].to_dense())

    try:
        return check(_WIDER)
    except Exception:  # a kernel need not take double precision; any other error comes again
        return check({})


def _copies(arguments: Arguments, casts: _Casts) -> Arguments:
    def copy(tensor: Tensor) -> Tensor:
        return tensor if tensor._layout_.number_type else tensor.detach().to(None, casts.get(tensor.dtype), copy=True)

    return tuple(
        casts.get(each, each) if isinstance(each, dtypes.dtype) else map_tensors(copy, each) for each in arguments
    )


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)


def _agrees_with_differences(function: Callable[[Tensor], list[Tensor]], point: Tensor) -> bool:
    tangent = random_vector(vector_size(point), seed=0)
    for _ in range(2):
        point = point.detach().requires_grad_()
        try:
            jacobian = Jacobian(function, [point])
            values = [as_vector(each) for each in jacobian.outputs]
            # An output that is not finite has no slope, so it gets no weight.
            weights = [random_vector(each.size, seed) * np.isfinite(each) for seed, each in enumerate(values, 1)]
            (gradient,) = jacobian.vjp(dict(enumerate(weights)), [point])
        except NotImplementedError:  # the operator says that it has no derivative, which is no lie
            return True
        precision = _PRECISIONS.get(min(each.dtype.to_real().itemsize for each in (point, *jacobian.outputs)))
        if precision is None:
            return True
        step, tolerance, rounding = precision
        with no_grad():
            try:
                ahead, behind = (
                    _weighted_change(weights, values, jacobian.outputs_after_step(point, each * tangent)) / each
                    for each in (step, -step)
                )
            except (RuntimeError, ValueError):  # a step may leave the operator's domain, or change a result's size
                return True

        slope, rounded = float(gradient @ tangent), [as_vector(point), *values]
        noise = rounding * (1 + sum(float(np.linalg.norm(_finite(each))) for each in rounded)) / step
        is_excused = not (math.isfinite(slope) or all(np.isfinite(each).all() for each in rounded))
        if math.isclose(ahead, behind, rel_tol=tolerance, abs_tol=noise) and not is_excused:
            return math.isclose(slope, (ahead + behind) / 2, rel_tol=10 * tolerance, abs_tol=2 * noise)
        # One element on a kink or a pole must not hide all the others.
        point = point + as_tensor_like(100 * step * tangent, point)
    return True


def _weighted_change(weights: list[Array], before: list[Array], after: list[Array]) -> float:
    triples = zip(weights, before, after, strict=True)
    return sum(float(weight @ (_finite(new) - _finite(old))) for weight, old, new in triples)
