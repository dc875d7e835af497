"""Views that keep every element, in another shape or order of dimensions."""

from __future__ import annotations

from rushlight._core import strides
from rushlight._core.layout import strided
from rushlight._core.shapes import infer_size, without, wrap_dim, wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import CONSTANT, Layout, Shape, Tensor, view


def _reshape_back(view: Tensor, self_shape: Shape) -> Tensor:
    return view.reshape(self_shape)


@view("alias(Tensor(a) self) -> Tensor(a)", inverse=lambda view: aten.alias(view), expose="")
def alias(self: Layout) -> Layout:
    """A view of the whole tensor."""
    return self


@view("detach(Tensor(a) self) -> Tensor(a)", inverse=lambda view: aten.alias(view), derivative=CONSTANT)
def detach(self: Layout) -> Layout:
    """The same elements with no history. Writes to either still count in the version of both."""
    return self


@view("view(Tensor(a) self, SymInt[] size) -> Tensor(a)", inverse=_reshape_back, expose="method")
def view_(self: Layout, size: Shape) -> Layout:
    """The same elements in another shape, or as another dtype. One size may be -1. Never a copy."""
    layout = strides.reshaped(self, infer_size(size, self.numel))
    if layout is None:
        raise RuntimeError(
            f"view size {list(size)} is not compatible with the input's shape {list(self.shape)} and strides "
            f"{list(self.strides)}. Use reshape(), which copies when it must."
        )
    return layout


@view("_unsafe_view(Tensor self, SymInt[] size) -> Tensor", inverse=_reshape_back)
def _unsafe_view(self: Layout, size: Shape) -> Layout:
    """`view` for a temporary that nothing else will touch, so autograd need not know that it is one."""
    return view_(self, size)


@view(
    "permute(Tensor(a) self, int[] dims) -> Tensor(a)",
    inverse=lambda view, dims: view.permute(_inverted(dims)),
    dims="dims",
)
def permute(self: Layout, dims: Shape) -> Layout:
    """A view with the dimensions in the order `dims`."""
    if len(dims) != self.ndim:
        raise RuntimeError(f"expected an order of all {self.ndim} dimensions, but got {list(dims)}")
    return self.permuted(wrap_dims(dims, self.ndim))


def _inverted(dims: Shape) -> list[int]:
    return sorted(range(len(dims)), key=lambda place: dims[place] % len(dims))


@view(
    "transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)",
    inverse=lambda view, dim0, dim1: view.transpose(dim0, dim1),
    inplace="default",
    dims="dim0 dim1",
)
def transpose(self: Layout, dim0: int, dim1: int) -> Layout:
    """A view with two dimensions swapped."""
    first, second = wrap_dim(dim0, self.ndim), wrap_dim(dim1, self.ndim)
    return self.permuted([{first: second, second: first}.get(dim, dim) for dim in range(self.ndim)])


@view("t(Tensor(a) self) -> Tensor(a)", inverse=lambda view: view.t(), inplace=True)
def t(self: Layout) -> Layout:
    """The transpose of a matrix. A vector or a scalar is its own."""
    if self.ndim > 2:
        raise RuntimeError(f"expected a tensor with at most 2 dimensions, but got {self.ndim}")
    return transpose(self, 0, -1)


@view("squeeze(Tensor(a) self) -> Tensor(a)", inverse=_reshape_back, inplace=True)
@view(
    "squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)",
    inverse=_reshape_back,
    inplace=True,
    node="SqueezeBackward2",
    dims="dim",
)
@view(
    "squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)",
    inverse=_reshape_back,
    inplace=True,
    node="SqueezeBackward1",
    dims="dim",
)
def squeeze(self: Layout, dim: int | Shape | None = None) -> Layout:
    """A view without the dimensions of size 1, or without those among `dim`."""
    chosen = range(self.ndim) if dim is None else wrap_dims([dim] if isinstance(dim, int) else dim, self.ndim)
    dropped = [each for each in chosen if self.ndim and self.shape[each] == 1]
    return strided(without(self.shape, *dropped), without(self.strides, *dropped), self.dtype)


@view(
    "unsqueeze(Tensor(a) self, int dim) -> Tensor(a)",
    inverse=lambda view, dim: view.squeeze(dim),
    inplace=True,
    dims="dim",
)
def unsqueeze(self: Layout, dim: int) -> Layout:
    """A view with a new dimension of size 1 at `dim`."""
    dim = wrap_dim(dim, self.ndim + 1)
    stride = self.shape[dim] * self.strides[dim] if dim < self.ndim else 1
    return strided(
        (*self.shape[:dim], 1, *self.shape[dim:]), (*self.strides[:dim], stride, *self.strides[dim:]), self.dtype
    )
