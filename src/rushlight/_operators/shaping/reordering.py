"""Copies with the same elements in another order."""

from __future__ import annotations

from rushlight._core import formats
from rushlight._core.shapes import wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import Shape, Tensor, composite


@composite(
    "flip(Tensor self, int[] dims) -> Tensor",
    derivative={"self": lambda grad, dims: grad.flip(dims)},
    holomorphic=False,
    along="dims",
)
def flip(self: Tensor, dims: Shape) -> Tensor:
    """A copy with the order of the elements reversed along each of `dims`."""
    backwards = self
    for dim in wrap_dims(dims, self.ndim):
        backwards = aten.slice(backwards, dim, None, None, -1) if self.ndim else self
    return aten.empty_like(self).copy_(backwards)


@composite("flipud(Tensor self) -> Tensor")
def flipud(self: Tensor) -> Tensor:
    """A copy with the rows in reverse order: `flip` along dimension 0."""
    if self.ndim < 1:
        raise RuntimeError("flipud(): expected a tensor with at least 1 dimension, but got a 0-dim tensor")
    return self.flip(0)


@composite("fliplr(Tensor self) -> Tensor")
def fliplr(self: Tensor) -> Tensor:
    """A copy with the columns in reverse order: `flip` along dimension 1."""
    if self.ndim < 2:
        raise RuntimeError(f"fliplr(): expected a tensor with at least 2 dimensions, but got shape {list(self.shape)}")
    return self.flip(1)


@composite("rot90(Tensor self, int k=1, int[] dims=[0,1]) -> Tensor", dims="dims")
def rot90(self: Tensor, k: int, dims: Shape) -> Tensor:
    """A copy turned `k` quarter turns, from the first of `dims` towards the second."""
    ndim = self.ndim
    if len(dims) != 2 or not all(-ndim <= dim < ndim for dim in dims) or dims[0] % ndim == dims[1] % ndim:
        raise RuntimeError(
            f"rot90(): expected two different dimensions of shape {list(self.shape)}, but got {list(dims)}"
        )
    first, second = dims
    if k % 2:
        return self.flip(second if k % 4 == 1 else first).transpose_(first, second)
    return self.flip(dims) if k % 4 else self.clone(memory_format=formats.contiguous_format)


@composite(
    "roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor",
    derivative={"self": lambda grad, shifts, dims: grad.roll([-shift for shift in shifts], dims)},
    holomorphic=False,
    along="dims",
)
def roll(self: Tensor, shifts: Shape, dims: Shape) -> Tensor:
    """A copy with the elements moved `shifts` places along `dims`, wrapping round. With no `dims`, as if flattened."""
    if len(shifts) != (len(dims) or 1):
        raise RuntimeError(
            f"roll(): expected a shift for each dimension, or one for none, but got {list(shifts)} for {list(dims)}"
        )
    if not self.numel():
        return self.clone()
    if not dims:
        return roll(self.reshape(-1), shifts, (0,)).view(self.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        cut = -shift % self.size(dim)
        self = aten.cat([aten.slice(self, dim, cut), aten.slice(self, dim, 0, cut)], dim)
    return self
