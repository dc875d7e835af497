"""Views of ragged batches. Most need only their dense rule, since ragged sizes add and multiply."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._autograd.views import restride
from rushlight._backends.planned import KeyForm
from rushlight._backends.view import Pieces, View
from rushlight._core import ragged_strides
from rushlight._core.layout import Layout
from rushlight._core.ragged import (
    Integers,
    Ragged,
    RaggedError,
    Sizes,
    each_of,
    first_ragged,
    longest,
    product_of,
    ragged_dims,
)
from rushlight._core.ragged_layout import RaggedLayout
from rushlight._core.shapes import Size, infer_size, wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import DispatchKey, Function, Operator, declare_kernel, ops
from rushlight._operators import aten
from rushlight._operators.nested.views import untied, with_shape
from rushlight._operators.views.slicing import piece_count
from rushlight._transforms.ragged.registration import decomposed, nested_composite, only_rule, special_case
from rushlight._transforms.ragged.stacked import Stacked

_FARTHEST = 2**62


class RaggedView(View):
    """The rule for built-in views: the dense one. If that moves dimension 0, the layout refuses to be made."""

    def plan(self, form: KeyForm, key: object, backend: int) -> Any:
        facts = form.facts(key)
        made = call_with(self.rule, facts)
        layout, shift = (made, 0) if isinstance(made, Layout) else ragged_strides.shifted(*made)
        return layout, shift * facts["self"].dtype.itemsize


def _own_view(operator: Operator, rule: Function, piece: Function | None = None) -> None:
    declare_kernel(operator, DispatchKey.NestedTensor, Pieces(rule, View(piece)) if piece else RaggedView(rule))


# Reshaping.


def _quotient(old: Sizes, given: Sizes, count: int) -> Any:
    """The size that a -1 stands for. It is ragged if more of the old sizes are than of the given ones."""
    remaining, divisors = list(old), []
    for size in given:
        if isinstance(size, Ragged) and size in remaining:
            remaining.remove(size)
        else:
            divisors.append(size)
    if 0 in divisors:
        raise RuntimeError("a -1 beside a size of 0 is ambiguous")
    stays_ragged = len(ragged_dims(tuple(remaining))) > len(ragged_dims(tuple(divisors)))
    some = first_ragged((*remaining, *divisors))
    if some is None:
        return math.prod(remaining) // math.prod(divisors)
    divisor = product_of(divisors, count)
    quotients = product_of(remaining, count) // np.maximum(divisor, 1)
    distinct = np.unique(quotients[divisor > 0])
    return Ragged.of(quotients, some._kind) if stays_ragged or len(distinct) > 1 else int(distinct.sum())


def _packed_shape(layout: RaggedLayout, size: Sizes) -> Sizes:
    width = math.prod(size[1:])
    if width and len(strays := np.flatnonzero(layout.numels % width)):
        raise RuntimeError(
            f"shape '{list(size)}' would mix components: the {layout.numels[strays[0]]} elements of component "
            f"{strays[0]} do not fill rows of {width}"
        )
    return infer_size(size, layout.numel)


def _rows_shape(layout: Layout, size: Sizes) -> Sizes:
    """For a shape that starts with the batch's size times its lengths, as in `view(batch * length, width)`."""
    count = len(size[0]._values)
    lengths, spare = np.divmod(size[0]._values, max(count, 1))
    if not spare.any() and first_ragged(size[1:]) is None:
        shape = infer_size((int(lengths.sum()), *size[1:]), layout.numel)
        if not isinstance(layout, RaggedLayout) or np.array_equal(lengths * math.prod(shape[1:]), layout.numels):
            return shape
    raise RaggedError(f"dimension 0 lists the components, so it cannot have the ragged size {size[0]}")


def resolved_shape(layout: Layout, size: Sizes) -> Sizes:
    """The shape that `view` and `reshape` are asked for, by the rule in docs/ragged.md."""
    some = first_ragged(size)
    if any(type(each) is int and each < -1 for each in size):
        raise RuntimeError(f"expected sizes of at least 0, or -1, but got shape {list(size)}")
    if not layout.is_nested and some is None:
        return infer_size(size, layout.numel)
    if size and isinstance(size[0], Ragged):
        return _rows_shape(layout, size)
    if not layout.is_nested:  # Packed rows are being made a batch again.
        assert some is not None
        size = (len(some._values) if size[0] == -1 else size[0], *size[1:])
        known = Size(1 if each == -1 else each for each in size).numel()
        return tuple(layout.numel // (known or 1) if each == -1 else each for each in size)
    assert isinstance(layout, RaggedLayout)
    if size[:1] == (-1,) and some is None and size.count(-1) == 1:
        return _packed_shape(layout, size)
    if size[:1] not in ((-1,), (layout.count,)):
        raise RaggedError(
            f"dimension 0 of a ragged batch must stay {layout.count}, or be a -1 that takes in every ragged "
            f"dimension, but got shape {list(size)}"
        )
    rest, old = list(size[1:]), layout.shape[1:]
    if len(layout.ragged) == 1 and [each for each in rest if isinstance(each, Ragged)] == [old[layout.ragged[0] - 1]]:
        # The lengths are on both sides, so the regular sizes decide.
        regular, width = (
            [each for each in rest if type(each) is int],
            math.prod([each for each in old if type(each) is int]),
        )
        if -1 not in regular and math.prod(regular) == width:
            return layout.count, *rest
    if rest.count(-1) > 1:
        ragged = ragged_dims(layout.shape)
        rest = [layout.shape[dim] if new == -1 and dim in ragged else new for dim, new in enumerate(rest, 1)]
    if rest.count(-1) > 1:
        raise RuntimeError(f"expected at most one -1 besides those at ragged dimensions, but got shape {list(size)}")
    if -1 in rest:
        rest[rest.index(-1)] = _quotient(layout.shape[1:], tuple(each for each in rest if each != -1), layout.count)
    if len(strays := np.flatnonzero(product_of(rest, layout.count) != layout.numels)):
        raise RuntimeError(
            f"shape '{list(size)}' is invalid for component {strays[0]}, which has {layout.numels[strays[0]]} elements"
        )
    return layout.count, *rest


@only_rule(ops.aten.view.default)
def view(self: Tensor, size: Sizes) -> Any:
    shape = resolved_shape(self._layout_, size)
    if self._layout_.keys and not self.is_nested and ragged_strides.reshaped(self._layout_, shape) is None:
        raise RaggedError("the components do not lie evenly")
    return dispatch(ops.aten._nested_view.default, self, shape)


@only_rule(ops.aten._unsafe_view.default)
def _unsafe_view(self: Tensor, size: Sizes) -> Tensor:
    return untied(view(self, size))


@only_rule(ops.aten.reshape.default)
def reshape(self: Tensor, shape: Sizes) -> Tensor:
    return with_shape(self, resolved_shape(self._layout_, shape))


@nested_composite(ops.aten.flatten.using_ints)
def flatten(self: Tensor, start_dim: int, end_dim: int) -> Any:
    last, shape = wrap_dim(end_dim, self.ndim), self.shape
    if wrap_dim(start_dim, self.ndim) or not last:
        return decomposed(ops.aten.flatten.using_ints, self, start_dim, end_dim)
    if first_ragged(shape[last + 1 :]) is not None:
        raise RaggedError("dimension 0 can only be merged with all the ragged dimensions")
    return with_shape(self, (shape[: last + 1].numel(), *shape[last + 1 :]))


@nested_composite(ops.aten.squeeze.default)
def squeeze(self: Tensor) -> Tensor:
    """A batch of one stays a batch, and a ragged dimension stays unless it is named."""
    sizes = list(enumerate(self._layout_.shape))[int(self.is_nested) :]
    return self.squeeze(tuple(dim for dim, size in sizes if size == 1))


@nested_composite(ops.aten.expand.default)
def expand(self: Tensor, size: Sizes, *implicit: bool) -> Tensor:
    if self.is_nested and size[:1] not in ((-1,), (len(self),)):
        # Repeating a batch of one changes its ragged sizes, so it is no broadcast that the engine could undo.
        return restride(self, ragged_strides.expanded(self._layout_, size), 0)
    return aten._nested_expand(self, size)


@special_case(ops.aten.permute.default)
def permute(self: Tensor, dims: Sequence[int]) -> Any:
    order = wrap_dims(dims, self.ndim)
    is_stacked = self.is_nested and len(order) == self.ndim > 3 and order[1] == 0
    if is_stacked and not isinstance(self._layout_.shape[order[0]], Ragged):
        return Stacked(self.permute(0, order[0], *order[2:]))
    return NotImplemented


# Slicing.


def _window(layout: Layout, dim: int, start: Any, end: Any, step: int) -> tuple[Any, Any]:
    """Where a slice starts and how long it is, with Python's rules for bounds that are negative or out of range."""
    some = first_ragged((layout.shape[dim], start, end))
    if some is None:
        picked = range(layout.shape[dim])[start:end:step]
        return max(picked.start, 0), len(picked)
    if dim == 0:
        ragged_strides.refuse_ragged_bound(some)
    size = layout.shape[dim]
    if step == 1 and isinstance(size, Ragged) and first_ragged((start, end)) is None:
        front, back = start or 0, 0 if end is None else -end
        if front >= 0 and (end is None or back > 0) and front + back <= size._shortest:  # No component cuts it short.
            return front, size - (front + back)
    sizes = each_of(size, layout.shape[0])
    lowest, highest = (0, sizes) if step > 0 else (-1, sizes - 1)

    def clipped(bound: Any, default: Any) -> Integers:
        if bound is None:
            return np.broadcast_to(default, sizes.shape)
        bounds = each_of(bound if isinstance(bound, Ragged) else min(max(bound, -_FARTHEST), _FARTHEST), len(sizes))
        return np.clip(np.where(bounds < 0, bounds + sizes, bounds), lowest, highest)

    first, last = clipped(start, lowest if step > 0 else highest), clipped(end, highest if step > 0 else lowest)
    lengths = np.maximum(-((first - last) // step), 0)
    return Ragged.of(first, some._kind) if first.any() else 0, Ragged.of(lengths, some._kind)


def _for_each_component(self: Tensor, *sizes: object) -> Tensor:
    """A dense batch of one, repeated if it is to be cut by ragged bounds."""
    some = first_ragged(sizes)
    if some is None or self._layout_.keys or self.shape[:1] != (1,):
        return self
    return self.expand(len(some._values), *self.shape[1:])


def window_of(self: Tensor, dim: int, start: object, length: object, step: int = 1) -> Tensor:
    result: Tensor = dispatch(ops.aten._nested_slice.default, self, dim, start, length, step)
    return result


@nested_composite(ops.aten.slice.Tensor)
def slice_(self: Tensor, dim: int, start: object, end: object, step: int) -> Tensor:
    if step == 0:
        raise RuntimeError("the step of a slice cannot be zero")
    dim, step = wrap_dim(dim, self.ndim), min(max(step, -(2**31)), 2**31)
    if dim == 0 and not self._layout_.keys and first_ragged((start, end)) is not None:
        self, dim = self.unsqueeze(0), 1  # Each component gets its part of one table.
    self = _for_each_component(self, start, end)
    return window_of(self, dim, *_window(self._layout_, dim, start, end, step), step)


@nested_composite(ops.aten.narrow.default)
def narrow(self: Tensor, dim: int, start: object, length: object) -> Any:
    dim = wrap_dim(dim, self.ndim)
    if first_ragged((self.shape[dim], start, length)) is None:
        return decomposed(ops.aten.narrow.default, self, dim, start, length)
    self = _for_each_component(self, start, length)
    return window_of(self, dim, self.shape[dim] + start if type(start) is int and start < 0 else start, length)


def _select(self: Layout, dim: int, index: object) -> ragged_strides.Placed:
    some: Any = first_ragged((self.strides[0], index))
    return ragged_strides.selected(ragged_strides.as_batch(self, some._kind), dim, index)


def _split(self: Layout, split_size: Any, dim: int) -> list[Sizes]:
    """Along a ragged dimension there are as many pieces as the longest component needs."""
    dim = wrap_dim(dim, self.ndim)
    size = self.shape[dim]
    if split_size < 0 or (split_size == 0 and longest(size)):
        raise RuntimeError(f"expected a positive split_size for a dimension of size {size}, but got {split_size}")
    count = piece_count(-(-longest(size) // split_size) if longest(size) else 1)
    return [(dim, *_window(self, dim, index * split_size, (index + 1) * split_size, 1), 1) for index in range(count)]


def _split_with_sizes(self: Layout, split_sizes: Sizes, dim: int) -> list[Sizes]:
    dim, pieces, start = wrap_dim(dim, self.ndim), [], 0
    for length in split_sizes:
        ragged_strides.check_window(self, dim, start, length, 1)
        pieces.append((dim, start, length, 1))
        start += length
    if start != self.shape[dim]:
        error = RaggedError if isinstance(start, Ragged) != isinstance(self.shape[dim], Ragged) else RuntimeError
        raise error(f"expected sizes that sum to {self.shape[dim]}, but got {list(split_sizes)}")
    return pieces


@nested_composite(ops.aten.chunk.default)
def chunk(self: Tensor, chunks: int, dim: int) -> Any:
    """Along a ragged dimension there are always `chunks` pieces, of which a short component's last are empty."""
    size: Any = self.size(dim)
    if not isinstance(size, Ragged) or chunks <= 0:
        return decomposed(ops.aten.chunk.default, self, chunks, dim)
    ends = [np.minimum(-(-size._values // chunks) * index, size._values) for index in range(piece_count(chunks) + 1)]
    lengths: Sizes = tuple(Ragged.of(each, size._kind) for each in np.diff(ends, axis=0))
    return self.split_with_sizes(lengths, dim)


@nested_composite(ops.aten.unbind.int)
def unbind(self: Tensor, dim: int) -> Sequence[Tensor]:
    dim = wrap_dim(dim, self.ndim)
    if isinstance(self.shape[dim], Ragged):
        raise RuntimeError(f"unbind(): dimension {dim} is ragged, so it has no one number of slices")
    if dim == 0:
        return aten._nested_unbind(self)
    return tuple(each.squeeze(dim) for each in self.split(1, dim)[: self.shape[dim]])


_own_view(ops.aten.select.int, _select)
_own_view(ops.aten.split.Tensor, _split, ragged_strides.sliced)
_own_view(ops.aten.split_with_sizes.default, _split_with_sizes, ragged_strides.sliced)
_own_view(
    ops.aten._nested_unbind.default, lambda self: [(each,) for each in range(self.count)], ragged_strides.component
)
