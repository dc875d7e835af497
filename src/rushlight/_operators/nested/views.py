"""The true views that reshaping, slicing and unbinding a ragged batch come down to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core import formats, keys, ragged_strides
from rushlight._core.keys import modes
from rushlight._core.ragged import Sizes, count_elements, first_ragged, plain
from rushlight._core.ragged_strides import Placed
from rushlight._dispatch.fusion import fuse
from rushlight._dispatch.table import ops
from rushlight._operators import aten
from rushlight._operators.declare import Layout, Shape, Tensor, pieces, view
from rushlight._operators.views.slicing import piece_count, select


def with_shape(tensor: Tensor, shape: Sizes) -> Tensor:
    """The elements in order, in exactly this shape, dense or ragged: a view if there is one, and otherwise a copy."""
    shape = tuple(map(plain, shape))
    if ragged_strides.reshaped(tensor._layout_, shape) is None:
        return untied(with_shape(tensor.clone(memory_format=formats.contiguous_format), shape))
    key_set, operator = (
        tensor._keys_ | modes.keys | (keys.NESTED if first_ragged(shape) is not None else 0),
        ops.aten._nested_view.default,
    )
    result: Tensor = (operator._fused.get(key_set) or fuse(operator, key_set))(tensor, shape)
    return result


def untied(view: Tensor) -> Tensor:
    """A view of a temporary, made a base. It keeps the version, since the temporary may have been saved."""
    view._base = None
    view._keys_ &= ~keys.VIEW
    return view


def joined(components: Sequence[Tensor], shape: Sizes) -> Tensor:
    """A batch of this shape, from one or more tensors that hold its elements in turn."""
    if all(each._layout_.shape[1:] == components[0]._layout_.shape[1:] and each._layout_.ndim for each in components):
        return untied(with_shape(aten.cat(components), shape))
    return untied(with_shape(aten.cat([each.reshape(-1) for each in components]), shape))


@view(
    "_nested_view(Tensor(a) self, SymInt[] size) -> Tensor(a)",
    inverse=lambda view, self_shape: with_shape(view, self_shape),
    derivative={"self": lambda grad, self_shape: with_shape(grad, self_shape)},
    node="ViewBackward0",
)
def _nested_view(self: Layout, size: Sizes) -> Placed:
    """`view` from or to a ragged shape, with no size left to infer and no regard for dimension 0."""
    if count_elements(size) != self.numel:
        raise RuntimeError(f"shape '{list(size)}' is invalid for input of size {self.numel}")
    found = ragged_strides.reshaped(self, size)
    if found is None:
        raise RuntimeError(
            f"view size {list(size)} is not compatible with the input's shape {list(self.shape)} and strides "
            f"{list(self.strides)}. Use reshape(), which copies when it must."
        )
    return found


@view(
    "_nested_slice(Tensor(a) self, int dim, SymInt start, SymInt length, int step) -> Tensor(a)",
    node="SliceBackward0",
    dims="dim",
)
def _nested_slice(self: Layout, dim: int, start: Any, length: Any, step: int) -> Placed:
    """`length` elements along `dim`, where either bound may be ragged."""
    if not 0 <= dim < self.ndim:
        raise IndexError(f"a tensor of shape {list(self.shape)} has no dimension {dim}")
    ragged_strides.check_window(self, dim, start, length, step)
    return ragged_strides.sliced(self, dim, start, length, step)


@view(
    "_nested_expand(Tensor(a) self, SymInt[] size) -> Tensor(a)",
    derivative={"self": lambda grad: grad},
    node="ExpandBackward0",
)
def _nested_expand(self: Layout, size: Sizes) -> Layout:
    """`expand` from or to a ragged shape."""
    return ragged_strides.expanded(self, size)


@pieces(
    "_nested_unbind(Tensor(a -> *) self) -> Tensor(a)[]",
    piece=select,
    derivative={"self": lambda grads, self_shape: joined(grads, self_shape)},
    node="UnbindBackward0",
)
def _nested_unbind(self: Layout) -> list[Shape]:
    """A view of each component."""
    return [(0, index) for index in range(piece_count(self.shape[0] if self.ndim else 0))]
