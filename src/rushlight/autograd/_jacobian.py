"""Products with a function's Jacobian, found in three ways: by finite differences, and by both modes of autograd.

`gradcheck` and `opcheck` compare them. Vectors are flat float64 arrays, in which a complex element takes two places,
so that devices, ragged batches, subclasses and complex numbers matter only to `as_vector` and `as_tensor_like`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rushlight._autograd.backward import grad
from rushlight._core import dtypes, keys
from rushlight._core.keys import with_keys
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, adopt, is_wrapper
from rushlight._dispatch.table import ops
from rushlight.autograd import forward_ad


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def vector_size(tensor: Tensor) -> int:
    return tensor.numel() * (2 if tensor.is_complex() else 1)


def as_vector(tensor: Tensor) -> Array:
    with with_keys(on=keys.NO_SUBCLASSES):
        flat = tensor.detach().to_dense().flatten()
        if is_wrapper(flat):  # a wrapper has no memory, and gives its elements only through operators
            return np.array(flat.tolist(), np.complex128 if flat.is_complex() else np.float64).view(np.float64)
        wide = flat.to("cpu").to(dtypes.complex128 if flat.is_complex() else dtypes.float64)
        return wide.numpy(force=True).copy().view(np.float64)


def as_tensor_like(vector: Array, like: Tensor) -> Tensor:
    values = vector.view(np.complex128) if like.is_complex() else vector
    with with_keys(on=keys.NO_SUBCLASSES):
        if not is_wrapper(like):
            return adopt(values.copy()).to(like).view(like.shape)
        if not values.size:
            return like.new_zeros(like.shape)
        # A wrapper may refuse to meet a plain tensor, so it makes each element itself.
        elements = {value: like.new_full((), value) for value in set(values.tolist())}
        stacked: Tensor = ops.aten.stack([elements[value] for value in values.tolist()])
        return stacked.view(like.shape)


def random_vector(size: int, seed: int) -> Array:
    """Every entry is between 0.5 and 1 in magnitude, so that none hides a fault and none takes a long step."""
    generator = np.random.default_rng(seed)
    vector: Array = generator.uniform(0.5, 1, size) * generator.choice([-1, 1], size)
    return vector


class Jacobian:
    """The derivative of `func` at `inputs`. Its outputs are the floating point and complex tensors that it returns."""

    def __init__(self, func: Callable[..., Any], inputs: Sequence[Any]) -> None:
        self._func, self._inputs = func, inputs
        self.outputs = self._evaluate(inputs)

    def _evaluate(self, inputs: Sequence[Any]) -> list[Tensor]:
        returned = as_tuple(self._func(*inputs))
        return [each for each in returned if isinstance(each, Tensor) and each._layout_.is_differentiable]

    def outputs_after_step(self, tensor: Tensor, step: Array) -> list[Array]:
        """The outputs with one input moved. It moves in place, as `func` may reach it other than as an argument."""
        with with_keys(on=keys.NO_SUBCLASSES):
            memory, original = tensor.data, tensor.detach().clone()
            memory.copy_(original + as_tensor_like(step, tensor))
        try:
            return [as_vector(each) for each in self._evaluate(self._inputs)]
        finally:
            with with_keys(on=keys.NO_SUBCLASSES):
                memory.copy_(original)

    def numerical_jvp(self, tensor: Tensor, tangent: Array, eps: float) -> list[Array]:
        """How fast each output changes as one input moves along `tangent`, by central differences."""
        ahead, behind = (self.outputs_after_step(tensor, step * tangent) for step in (eps, -eps))
        with np.errstate(all="ignore"):
            return [(after - before) / (2 * eps) for after, before in zip(ahead, behind, strict=True)]

    def jvp(self, tangents: Mapping[Tensor, Array]) -> list[Array]:
        """How fast each output changes, by forward mode. The inputs that are not named have an undefined tangent."""
        primals = {tensor: tensor.detach().clone() for tensor in tangents}
        with forward_ad.dual_level():
            duals = {
                id(tensor): forward_ad.make_dual(primal, as_tensor_like(tangents[tensor], tensor))
                for tensor, primal in primals.items()
            }
            outputs = self._evaluate([duals.get(id(each), each) for each in self._inputs])
            return [
                np.zeros(vector_size(primal)) if tangent is None else as_vector(tangent)
                for primal, tangent in map(forward_ad.unpack_dual, outputs)
            ]

    def gradients(self, cotangents: Mapping[int, Array], tensors: Sequence[Tensor]) -> Sequence[Tensor | None]:
        """What reverse mode gives each tensor. The outputs whose index is not named have an undefined gradient."""
        live = {index: self.outputs[index] for index in cotangents if self.outputs[index].requires_grad}
        if not live:
            return [None] * len(tensors)
        weights = [as_tensor_like(cotangents[index], output) for index, output in live.items()]
        found: Sequence[Tensor | None] = grad(
            list(live.values()), tensors, weights, retain_graph=True, allow_unused=True
        )
        return found

    def vjp(self, cotangents: Mapping[int, Array], tensors: Sequence[Tensor]) -> list[Array]:
        """`gradients` as vectors, with zeros for those that are undefined."""
        return [
            np.zeros(vector_size(tensor)) if found is None else as_vector(found)
            for tensor, found in zip(tensors, self.gradients(cotangents, tensors), strict=True)
        ]
