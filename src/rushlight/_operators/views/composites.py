"""Views that are other views by another name, and the operators that are views only when they can be."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rushlight._backends.planner import planned
from rushlight._core import dtypes, formats, strides
from rushlight._core.shapes import infer_size, wrap_dim, wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import Layout, Shape, Tag, Tensor, composite
from rushlight._operators.views.slicing import piece_count


@planned
def can_view(layout: Layout, shape: Shape) -> bool:
    return strides.reshaped(layout, infer_size(shape, layout.numel)) is not None


@composite("reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a?)")
def reshape(self: Tensor, shape: Shape) -> Tensor:
    """The same elements in another shape: a view if the strides allow one, and otherwise a copy."""
    if self._layout_.is_contiguous or can_view(self._layout_, shape):
        return self.view(shape)
    return aten._unsafe_view(self.clone(memory_format=formats.contiguous_format), shape)


@composite("reshape_as(Tensor(a) self, Tensor other) -> Tensor(a?)", expose="method")
def reshape_as(self: Tensor, other: Tensor) -> Tensor:
    """`reshape` to the shape of `other`."""
    return self.reshape(other.shape)


@composite("view_as(Tensor(a) self, Tensor other) -> Tensor(a)", expose="method")
def view_as(self: Tensor, other: Tensor) -> Tensor:
    """`view` with the shape of `other`."""
    return self.view(other.shape)


@composite("expand_as(Tensor(a) self, Tensor other) -> Tensor(a)", expose="method")
def expand_as(self: Tensor, other: Tensor) -> Tensor:
    """`expand` to the shape of `other`."""
    return self.expand(other.shape)


@composite(
    "flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a?)", dims="start_dim end_dim"
)
def flatten(self: Tensor, start_dim: int, end_dim: int) -> Tensor:
    """`reshape` with the dimensions from `start_dim` to `end_dim` merged."""
    shape = self._layout_.shape
    first, last = wrap_dim(start_dim, len(shape)), wrap_dim(end_dim, len(shape))
    if first > last:
        raise RuntimeError(f"flatten(): start_dim {start_dim} cannot come after end_dim {end_dim}")
    if shape and first == last:
        return self
    return self.reshape((*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


@composite("unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)", dims="dim")
def unflatten(self: Tensor, dim: int, sizes: Shape) -> Tensor:
    """A view with `dim` cut into dimensions of `sizes`, one of which may be -1."""
    shape = self._layout_.shape
    dim = wrap_dim(dim, len(shape))
    if not sizes or not shape or (-1 not in sizes and math.prod(sizes) != shape[dim]):
        raise RuntimeError(
            f"unflatten(): sizes {list(sizes)} don't multiply up to dimension {dim} of shape {list(shape)}"
        )
    return self.view(
        (*shape[:dim], *(sizes if self._layout_.numel else infer_size(sizes, shape[dim])), *shape[dim + 1 :])
    )


@composite("ravel(Tensor(a) self) -> Tensor(a?)")
def ravel(self: Tensor) -> Tensor:
    """The elements in one contiguous dimension: a view if they lie so already."""
    return self.contiguous().view(-1)


@composite("contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a?)", expose="method")
def contiguous(self: Tensor, memory_format: formats.memory_format) -> Tensor:
    """The tensor itself if it is contiguous in `memory_format`, and otherwise a copy that is."""
    if strides.has_format(self._layout_, memory_format):
        return self
    if memory_format is formats.preserve_format:
        raise RuntimeError("contiguous(): preserve_format names no order of dimensions")
    return self.clone(memory_format=memory_format)


@composite(
    "narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)",
    tags=[Tag.data_dependent_output],
    dims="dim",
)
@composite("narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)", dims="dim")
def narrow(self: Tensor, dim: int, start: int | Tensor, length: int) -> Tensor:
    """A view of `length` elements along `dim`, from `start`."""
    if isinstance(start, Tensor):
        if start.ndim or start.dtype._category != dtypes.INTEGRAL:
            raise RuntimeError("narrow(): expected `start` to be an int or a 0-dim integer tensor")
        start = int(start)
    if not self.ndim or length < 0:
        raise RuntimeError(f"narrow(): cannot take {length} elements from a tensor of shape {list(self.shape)}")
    size = self.size(dim)
    if not -size <= start <= size:
        raise IndexError(
            f"narrow(): start out of range (expected to be in range of [{-size}, {size}], but got {start})"
        )
    start += size if start < 0 else 0
    if start + length > size:
        raise RuntimeError(f"narrow(): start ({start}) + length ({length}) exceeds dimension size ({size})")
    return aten.slice(self, dim, start, start + length)


@composite(
    "narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor",
    tags=[Tag.view_copy],
    out=True,
    dims="dim",
)
def narrow_copy(self: Tensor, dim: int, start: int, length: int) -> Tensor:
    """As `narrow`, but a contiguous copy."""
    if dim >= self.ndim:
        raise RuntimeError(f"narrow_copy(): a tensor of shape {list(self.shape)} has no dimension {dim}")
    return self.narrow(dim, start, length).clone(memory_format=formats.contiguous_format)


@composite(
    "split.sizes(Tensor(a -> *) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]",
    dims="dim",
    rank=-1,
    aliases="unsafe_split unsafe_split_with_sizes",
)
def split_sizes(self: Tensor, split_size: Shape, dim: int) -> Sequence[Tensor]:
    """Views of `split_size` elements each along `dim`, the last perhaps fewer; or of the sizes in a list."""
    return self.split_with_sizes(split_size, dim)


@composite("chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]", dims="dim", aliases="unsafe_chunk")
def chunk(self: Tensor, chunks: int, dim: int) -> Sequence[Tensor]:
    """At most `chunks` views along `dim`, all of one size but perhaps the last."""
    if not self.ndim or chunks <= 0:
        raise RuntimeError(f"chunk(): cannot cut a tensor of shape {list(self.shape)} into {chunks} chunks")
    size = self.size(dim)
    return self.split(-(-size // chunks), dim) if size else self.split_with_sizes([0] * piece_count(chunks), dim)


@composite(
    "tensor_split.tensor_indices_or_sections(Tensor(a -> *) self, Tensor tensor_indices_or_sections, "
    "int dim=0) -> Tensor(a)[]",
    tags=[Tag.dynamic_output_shape],
    dims="dim",
)
@composite(
    "tensor_split.sections(Tensor(a -> *) self, SymInt sections, int dim=0) -> Tensor(a)[]",
    "tensor_split.indices(Tensor(a -> *) self, SymInt[] indices, int dim=0) -> Tensor(a)[]",
    dims="dim",
)
def tensor_split(self: Tensor, cuts: int | Sequence[int] | Tensor, dim: int) -> Sequence[Tensor]:
    """Views along `dim`: that many of nearly equal size, or those between the given indices."""
    if isinstance(cuts, Tensor):
        if cuts.ndim > 1 or cuts.dtype is not dtypes.int64:
            raise RuntimeError(
                f"tensor_split(): expected a 0-d or 1-d int64 tensor, but got {cuts.dtype} of shape {list(cuts.shape)}"
            )
        return tensor_split(self, cuts.tolist(), dim)
    if not self.ndim or (isinstance(cuts, int) and cuts <= 0):
        raise RuntimeError(f"tensor_split(): cannot cut a tensor of shape {list(self.shape)} into {cuts}")
    size = self.size(dim)
    if isinstance(cuts, int):
        least, longer = divmod(size, cuts)
        cuts = [index * least + min(index, longer) for index in range(1, piece_count(cuts))]
    return tuple(aten.slice(self, dim, start, end) for start, end in zip((0, *cuts), (*cuts, size), strict=True))


@composite(
    "movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)",
    "movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)",
    aliases="moveaxis",
)
def movedim(self: Tensor, source: int | Shape, destination: int | Shape) -> Tensor:
    """A view with the dimensions `source` moved to `destination`, and the others in their order."""
    sources, places = (
        wrap_dims((each,) if isinstance(each, int) else each, self.ndim) for each in (source, destination)
    )
    if len(sources) != len(places):
        raise RuntimeError(f"movedim(): expected as many sources as destinations, but got {source} and {destination}")
    moved = dict(zip(places, sources, strict=True))
    others = (dim for dim in range(self.ndim) if dim not in sources)
    order = [moved[place] if place in moved else next(others) for place in range(self.ndim)]
    return self.permute(order) if order else aten.alias(self)


@composite(
    "swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)",
    "swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)",
    dims="axis0 axis1 dim0 dim1",
)
def swapdims(self: Tensor, first: int, second: int) -> Tensor:
    """A view with two dimensions swapped, as `transpose` gives."""
    return self.transpose(first, second)


@composite(
    "swapaxes_(Tensor(a!) self, int axis0, int axis1) -> Tensor(a!)",
    "swapdims_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)",
    tags=[Tag.inplace_view],
    dims="axis0 axis1 dim0 dim1",
)
def swapdims_(self: Tensor, first: int, second: int) -> Tensor:
    """Swap two dimensions in place, as `transpose_` does."""
    return self.transpose_(first, second)


@composite("numpy_T(Tensor(a) self) -> Tensor(a)", expose="property", aliases="T")
def numpy_t(self: Tensor) -> Tensor:
    """A view with the dimensions in reverse order."""
    return self.permute(list(reversed(range(self.ndim))))


@composite("mT(Tensor(a) self) -> Tensor(a)", expose="property")
def matrix_transpose(self: Tensor) -> Tensor:
    """A view with the last two dimensions swapped."""
    if self.ndim == 1:
        raise RuntimeError("mT: expected a matrix or a batch of matrices, but got a 1-D tensor")
    return self.transpose(-2, -1) if self.ndim else self


@composite("mH(Tensor(a) self) -> Tensor(a)", expose="property")
@composite("adjoint(Tensor(a) self) -> Tensor(a)")
def adjoint(self: Tensor) -> Tensor:
    """A conjugated view with the last two dimensions swapped."""
    return self.mT.conj()


@composite("matrix_H(Tensor(a) self) -> Tensor(a)", expose="property", aliases="H")
def matrix_h(self: Tensor) -> Tensor:
    """The conjugate transpose of a matrix, as a view."""
    if self.ndim not in (0, 2):
        raise RuntimeError(f"H: expected a matrix, but got a {self.ndim}-D tensor; for a batch use mH")
    return self.mH


@composite("transpose.axes(Tensor(a) self, int[] axes) -> Tensor(a)", dims="axes", rank=1)
def transpose_axes(self: Tensor, axes: Shape) -> Tensor:
    """`permute`, as NumPy spells it. Libraries that take us for an array package of its kind call this."""
    return self.permute(axes)
