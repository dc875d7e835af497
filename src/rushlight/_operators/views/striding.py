"""Views that set strides freely, and so may repeat elements. Their gradients add up the repeats."""

from __future__ import annotations

from rushlight._autograd.views import multiplicity, restride
from rushlight._core import dtypes
from rushlight._core.layout import contiguous, strided
from rushlight._core.shapes import replaced, wrap_dim
from rushlight._core.storage import check_within
from rushlight._core.tensor import adopt
from rushlight._operators.declare import Layout, Shape, Tensor, composite, view
from rushlight._operators.declare.forms import publish
from rushlight._operators.views.reshaping import view_


@view(
    "expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)",
    derivative={"self": lambda grad: grad},
    expose="method",
)
def expand(self: Layout, size: Shape) -> Layout:
    """A view in which dimensions of size 1, and new leading ones, repeat. A size of -1 stays as it is."""
    added = len(size) - self.ndim
    if added < 0:
        raise RuntimeError(f"expected at least {self.ndim} sizes for shape {list(self.shape)}, but got {list(size)}")
    shape, steps = list(size), [0] * len(size)
    for dim in reversed(range(len(size))):
        if dim >= added:
            old, stride = self.shape[dim - added], self.strides[dim - added]
        else:
            old, stride = 1, shape[dim + 1] * steps[dim + 1] if self.ndim else 0
        if size[dim] == -1 and dim >= added:
            shape[dim] = old
        if shape[dim] < 0 or old not in (1, shape[dim]):
            raise RuntimeError(
                f"shape {list(self.shape)} cannot expand to {list(size)}: the sizes must match at dimension {dim}"
            )
        steps[dim] = stride if shape[dim] == old else 0
    return strided(tuple(shape), tuple(steps), self.dtype)


def _unfold_backward(grad: Tensor, self_shape: Shape, dimension: int, size: int, step: int) -> Tensor:
    """Add whole windows if they are few, and otherwise each place in the window across them all."""
    total = grad.new_zeros(self_shape)
    windows = total.unfold(dimension, size, step)
    if step >= size or not self_shape:
        windows.copy_(grad)
        return total
    dim = wrap_dim(dimension, len(self_shape))
    along = dim if grad.shape[dim] < size else -1
    for index, part in enumerate(grad.unbind(along)):
        windows.select(along, index).add_(part)
    return total


@view(
    "unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)",
    derivative={"self": _unfold_backward},
    single_step=False,
    expose="method",
    dims="dimension",
)
def unfold(self: Layout, dimension: int, size: int, step: int) -> Layout:
    """A view of the windows of `size` elements, `step` apart, along `dimension`. Each is in a new last dimension."""
    dim = wrap_dim(dimension, self.ndim)
    length, stride = (self.shape[dim], self.strides[dim]) if self.ndim else (1, 1)
    if not 0 <= size <= length or step <= 0:
        raise RuntimeError(f"expected a size from 0 to {length} and a positive step, but got {size} and {step}")
    if not self.ndim:
        return strided((size,), (1,), self.dtype)
    shape, steps = replaced(self.shape, dim, (length - size) // step + 1), replaced(self.strides, dim, stride * step)
    return strided((*shape, size), (*steps, stride), self.dtype)


class _Span:
    """The stretch of a storage that two tensors on it cover, as a place to move gradients between them."""

    def __init__(self, *tensors: tuple[Layout, int]) -> None:
        self.itemsize = tensors[0][0].dtype.itemsize
        self.start = min(offset + layout.low for layout, offset in tensors)
        self.length = (max(offset + layout.high for layout, offset in tensors) - self.start) // self.itemsize

    def read(self, memory: Tensor, layout: Layout, offset: int) -> Tensor:
        return memory.as_strided(layout.shape, layout.strides, (offset - self.start) // self.itemsize)

    def summed(self, grad: Tensor, layout: Layout, offset: int) -> Tensor:
        """The memory in which each element holds the sum of the gradients of the indices that name it."""
        if repeated := layout.repeated_dims():
            grad = grad.sum(repeated, keepdim=True)
            layout = strided(grad._layout_.shape, layout.strides, layout.dtype)
        memory = grad.new_zeros(self.length)
        if layout.overlaps_itself():
            places = adopt(layout.places().ravel() + (offset - self.start) // self.itemsize).to(grad.device)
            return memory.index_put((places,), grad.reshape(-1), accumulate=True)
        self.read(memory, layout, offset).copy_(grad)
        return memory

    def shared_out(self, memory: Tensor, layout: Layout, offset: int) -> Tensor:
        """Each index's gradient, where the indices that name one element share it equally."""
        grad = self.read(memory, layout, offset)
        return grad / multiplicity(grad) if layout.overlaps_itself() else grad


def _place(
    self_layout: Layout, self_offset: int, size: Shape, stride: Shape, storage_offset: int | None
) -> tuple[Layout, int]:
    offset = self_offset if storage_offset is None else storage_offset * self_layout.dtype.itemsize
    return strided(size, stride, self_layout.dtype), offset


def _as_strided_backward(
    grad: Tensor, self_layout: Layout, self_offset: int, size: Shape, stride: Shape, storage_offset: int | None = None
) -> Tensor:
    if not (self_layout.numel and grad._layout_.numel):
        return grad.new_zeros(self_layout.shape)
    source, window = (self_layout, self_offset), _place(self_layout, self_offset, size, stride, storage_offset)
    span = _Span(source, window)
    return span.shared_out(span.summed(grad, *window), *source)


@view(
    "as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a)",
    derivative={"self": _as_strided_backward},
    single_step=False,
    absolute=True,
    inplace=True,
)
def as_strided(
    self: Layout, self_offset: int, self_nbytes: int, size: Shape, stride: Shape, storage_offset: int | None = None
) -> tuple[Layout, int]:
    """A view of the tensor's storage with any shape, strides and offset that stay within it."""
    if len(size) != len(stride) or not 0 <= (storage_offset or 0) < 2**59:
        raise RuntimeError(
            f"expected as many strides as sizes and an offset of at least 0, "
            f"but got {list(size)}, {list(stride)} and {storage_offset}"
        )
    layout, offset = _place(self, self_offset, size, stride, storage_offset)
    check_within(layout, offset, self_nbytes)
    return layout, (offset - self_offset) // self.dtype.itemsize


publish("as_strided_", "", {"expose": "function"})


@view(
    "_reshape_alias(Tensor(a) self, SymInt[] size, SymInt[] stride) -> Tensor(a)",
    inverse=lambda view, self_shape: view.reshape(self_shape),
)
def _reshape_alias(self: Layout, size: Shape, stride: Shape) -> Layout:
    """`view`, for a caller that has worked out the strides. They must be ones that `view` could give."""
    viewed = view_(self, size)
    if len(size) != len(stride) or (viewed.numel and not viewed.same_geometry(strided(size, stride, self.dtype))):
        raise RuntimeError(
            f"expected the strides {list(viewed.strides)} for shape {list(size)}, but got {list(stride)}"
        )
    return strided(size, stride, self.dtype)


def _scatter_backward(
    grad: Tensor, self_layout: Layout, self_offset: int, size: Shape, stride: Shape, storage_offset: int | None
) -> tuple[Tensor, Tensor]:
    if not self_layout.numel or 0 in size:
        return grad, grad.new_zeros(size)
    source, window = (self_layout, self_offset), _place(self_layout, self_offset, size, stride, storage_offset)
    span = _Span(source, window)
    memory = span.summed(grad, *source)
    inside = span.shared_out(memory, *window).clone()
    span.read(memory, *window).zero_()
    return span.shared_out(memory, *source), inside


@composite(
    "as_strided_scatter(Tensor self, Tensor src, SymInt[] size, SymInt[] stride, "
    "SymInt? storage_offset=None) -> Tensor",
    derivative={"self, src": _scatter_backward},
)
def as_strided_scatter(self: Tensor, src: Tensor, size: Shape, stride: Shape, storage_offset: int | None) -> Tensor:
    """A copy of `input`, laid out as it is, in which the view that `as_strided` would give holds `src`."""
    if src.shape != size:
        raise RuntimeError(f"as_strided_scatter(): expected src of shape {list(size)}, but got {list(src.shape)}")
    whole = contiguous((self._storage_.nbytes // self.itemsize,), self.dtype)
    result = restride(restride(self, whole, -self._offset_).clone(), self._layout_, self._offset_)
    window = result.as_strided(size, stride, storage_offset)
    if window._layout_.overlaps_itself():  # as a functionalized fill does
        places = adopt(window._layout_.places() + window.storage_offset())
        restride(result, whole, -self._offset_).index_put_((places.to(self.device, dtypes.int64),), src.to(self.dtype))
    else:
        window.copy_(src)
    return result
