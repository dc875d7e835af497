"""One call on mapped tensors, as a rule sees it."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from rushlight._core import formats, keys
from rushlight._core.caches import new_table, remember
from rushlight._core.dtypes import get_default_dtype
from rushlight._core.keys import below_layers, modes
from rushlight._core.layout import Layout, contiguous, strided
from rushlight._core.mapped import Deferred, MappedStorage, VmapLevel, all_levels, levels_of, mapped, whole_of
from rushlight._core.storage import MetaStorage
from rushlight._core.tensor import Tensor, make_tensor, relaid
from rushlight._dispatch.call import by_name, map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.inference import run_on_twins
from rushlight._dispatch.table import Operator, Tag

# A rule gives its results whole, in any shape that has the examples first, or gives NotImplemented.
Rule = Callable[["Batch"], Any]


_LAYOUT = attrgetter("_layout_")
_inferred: dict[object, list[Layout]] = new_table()


class Batch:
    """Of the levels that map the operands, a rule serves the innermost. The calls that it makes serve the others."""

    def __init__(self, operator: Operator, level: VmapLevel, arguments: tuple[Any, ...], infers: bool = True) -> None:
        self.operator, self.level, self.size, self.arguments = operator, level, level.size, arguments
        self.named = by_name(operator, arguments)
        self._mapped = {
            name for name, value in self.named.items() for each in tensors_in(value) if level in levels_of(each)
        }
        self.expected = _layouts_for_one(operator, arguments) if infers else None

    def maps(self, *names: str) -> bool:
        """Whether the level maps any tensor in these arguments."""
        return not self._mapped.isdisjoint(names)

    def maps_only(self, *names: str) -> bool:
        return self._mapped.issubset(names)

    def whole(self, tensor: Tensor, ndim: int = 0) -> Tensor:
        """The examples along dimension 0, each given leading dimensions until it has `ndim`."""
        return with_rank(whole_of(tensor, self.level), ndim)

    def folded(self, tensor: Tensor) -> Tensor:
        """The examples end to end along their dimension 0."""
        return self.whole(tensor).flatten(0, 1)

    def call(self, /, **changes: object) -> Any:
        return dispatch(self.operator, *(self.named | changes).values())

    def finish(self, results: Any) -> Any:
        """A rule's results as mapped tensors, each laid out as one example's would be."""
        expected = iter(self.expected or ())
        return map_tensors(lambda each: mapped(laid_out(each, next(expected, None)), self.level), results)

    def deferred(self, each: Callable[[], Tensor], total: Callable[[], Tensor]) -> Any:
        """The result of `each`, as a rule gives it. In a backward pass from outside the level, the gradient of a shared
        tensor is only summed, and `total` does that in a fraction of the time and memory. So there nothing runs yet.
        """
        tensors = tensors_in(self.arguments)
        is_watched = modes.keys & (keys.FUNCTIONALIZING | keys.PYTHON)
        if (
            is_watched
            or not self.level.resumed_by
            or not self.expected
            or len(all_levels(tensors)) > 1
            or not tensors[0].is_cpu
        ):
            return each()
        (layout,) = self.expected

        def storage_from(function: Callable[[], Tensor]) -> Any:
            with below_layers():
                whole = laid_out(function(), layout)
                return (whole.clone() if whole._offset_ else whole)._storage_

        root = Deferred(lambda: storage_from(each), lambda: storage_from(lambda: total()[None]))
        storage = MappedStorage(root, {self.level: layout.high}, tensors[0].device)
        self.level.deferred.add(storage)
        return Finished(make_tensor(storage, 0, layout, keys.CPU | keys.MAPPED))


class Finished(NamedTuple):
    """What a rule gives if it has worked on the mapped tensors themselves."""

    results: Any


def with_rank(whole: Tensor, ndim: int) -> Tensor:
    layout = whole._layout_
    if (added := ndim + 1 - layout.ndim) <= 0:
        return whole
    (size, *shape), (step, *strides) = layout.shape, layout.strides
    return relaid(whole, strided((size, *[1] * added, *shape), (step, *[step] * added, *strides), layout.dtype))


def laid_out(whole: Tensor, expected: Layout | None) -> Tensor:
    """With the examples one after another, as later views of them may assume."""
    layout, size = whole._layout_, len(whole)
    if expected is None:
        is_in_turn = layout.is_dense and (size < 2 or layout.strides[0] * size == layout.numel)
        return whole if is_in_turn else whole.contiguous()
    if layout.shape[1:] != expected.shape:
        whole = whole.reshape(size, *expected.shape)
    wanted = strided((size, *expected.shape), (expected.numel, *expected.strides), expected.dtype)
    if whole._layout_.same_geometry(wanted):
        return whole
    if not levels_of(whole):
        return whole.new_empty_strided(wanted.shape, wanted.strides, dtype=wanted.dtype).copy_(whole)
    order = sorted(range(1, wanted.ndim), key=lambda dim: -wanted.strides[dim])
    moved = whole.permute(0, *order).to(wanted.dtype, copy=True, memory_format=formats.contiguous_format)
    return relaid(moved, wanted)


def _twin(tensor: Tensor) -> Tensor:
    layout = tensor._layout_
    return (
        tensor
        if layout.number_type
        else make_tensor(MetaStorage(layout.high - layout.low), -layout.low, layout, keys.META)
    )


def _layouts_for_one(operator: Operator, arguments: tuple[Any, ...]) -> list[Layout] | None:
    """The call runs on the meta device first, so that no rule need check arguments or work out shapes and dtypes."""
    if (
        operator.namespace != "aten"
        or Tag.dynamic_output_shape in operator.tags
        or Tag.data_dependent_output in operator.tags
    ):
        return None
    key = (
        operator,
        *[
            each._layout_ if isinstance(each, Tensor) else (type(each), map_tensors(_LAYOUT, each))
            for each in arguments
        ],
        get_default_dtype(),
    )
    if (known := _inferred.get(key)) is not None:
        return known
    try:
        results = run_on_twins(operator, map_tensors(_twin, arguments))
    except NotImplementedError:  # It has no meta kernel, or else the real call will say the same.
        return None
    layouts = [
        each._layout_ if each._layout_.is_dense else contiguous(each.shape, each.dtype) for each in tensors_in(results)
    ]
    return remember(_inferred, key, layouts)
