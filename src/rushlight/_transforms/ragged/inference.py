"""What an operator does with a batch and with ragged sizes, found by running it on the meta device.

A result's type must not depend on data, so the lengths at hand cannot say which of its dimensions
are ragged: they may happen to be equal. Other lengths can. Likewise another batch size shows which
dense arguments have a part for each component, and which, like a weight, are shared by all.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from rushlight._core import keys
from rushlight._core.layout import contiguous
from rushlight._core.ragged import Ragged
from rushlight._core.shapes import Shape
from rushlight._core.storage import MetaStorage
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.inference import run_on_twins
from rushlight._dispatch.table import Operator

# Each keeps some relation between ragged sizes, such as a ratio or a difference, or finds where a size is clipped.
_VARIATIONS: tuple[Callable[[int], int], ...] = (
    lambda length: length + 1,
    lambda length: length + 64,
    lambda length: length * 2,
    lambda length: length * 64,
    lambda length: 1,
    lambda length: 0,
)
_LENGTH_FOR_AN_EMPTY_BATCH = 64
_MOST_CANDIDATES = 6
ABSENT = (0,)  # the shape of a result that was not asked for, such as the residuals of `lstsq`

# The length that stands for a ragged size.
_Typical = Callable[[Ragged], int]


class InferredShapes(NamedTuple):
    batched: frozenset[int]  # the ids of the dense arguments whose dimension 0 is the batch
    shapes: list[Shape]  # the shapes of the results that are new tensors, for a batch of one
    ragged: list[set[int]]  # the ragged dimensions of those results
    keeps_batch: bool
    typical: _Typical


def map_arguments(value: object, on_tensor: Callable[[Tensor], Any], on_size: Callable[[Ragged], Any]) -> Any:
    if isinstance(value, tuple):
        return tuple([map_arguments(each, on_tensor, on_size) for each in value])
    return on_tensor(value) if isinstance(value, Tensor) else on_size(value) if isinstance(value, Ragged) else value


def new_results(operator: Operator, result: Any) -> list[Tensor]:
    returns = operator.schema.returns
    results = [result] if len(returns) == 1 else result or ()
    return tensors_in([each for each, declared in zip(results, returns, strict=False) if not declared.type.is_written])


def infer_shapes(
    operator: Operator, arguments: tuple[object, ...], count: int, component: int | None
) -> InferredShapes | None:
    """None if the operator cannot run without data. The sizes of `component` are varied, if there is one."""
    if component is not None:
        return _infer_shapes(operator, arguments, count, lambda size: size._values.item(component))
    # With no component, a ragged size agrees with any regular one that it meets.
    regular = [size for size in _sizes_in(arguments) if not isinstance(size, Ragged) and size > 1]
    for length in dict.fromkeys([_LENGTH_FOR_AN_EMPTY_BATCH, *regular]):
        if found := _infer_shapes(operator, arguments, count, _always(length)):
            return found
    return None


def _always(length: int) -> _Typical:
    return lambda size: length


def _sizes_in(arguments: tuple[object, ...]) -> list[Any]:
    return [size for each in tensors_in(arguments) for size in each._layout_.shape]


def _infer_shapes(
    operator: Operator, arguments: tuple[Any, ...], count: int, typical: _Typical
) -> InferredShapes | None:
    def run(batch: int, batched: Collection[int], vary: Callable[[int], int] = int) -> list[Shape] | None:
        def length(size: Any) -> int:
            return vary(typical(size)) if isinstance(size, Ragged) else size

        def without_data(tensor: Tensor) -> Tensor:
            layout = tensor._layout_
            if layout.is_nested or id(tensor) in batched:
                layout = contiguous((batch, *map(length, layout.shape[1:])), layout.dtype)
            return make_tensor(MetaStorage(layout.high - layout.low), -layout.low, layout, keys.META)

        try:
            result = run_on_twins(operator, map_arguments(arguments, without_data, length))
        except Exception:  # The real call will raise the same error, if that error matters.
            return None
        return [each._layout_.shape for each in new_results(operator, result)]

    found, other_count = None, _unlike_any_size(arguments, count, typical)
    for batched in _candidates(arguments, count):
        if (shapes := run(1, batched)) is None or (larger := run(other_count, batched)) is None:
            continue
        pairs = [pair for pair in zip(shapes, larger, strict=False) if pair != (ABSENT, ABSENT)]
        keeps_batch = len(shapes) == len(larger) and all(one[:1] + many[:1] == (1, other_count) for one, many in pairs)
        # A dense argument that shows in another dimension of the result only happens to have the batch's size.
        keeps_batch &= not batched or all(one[1:] == many[1:] for one, many in pairs)
        if found is None or keeps_batch:
            found = InferredShapes(batched, shapes, [set() for _ in shapes], keeps_batch, typical)
        if keeps_batch:
            break
    if found is None:
        return None
    for vary in _VARIATIONS:
        for ragged, shape, varied in zip(found.ragged, found.shapes, run(1, found.batched, vary) or (), strict=False):
            ragged.update(dim for dim, (old, new) in enumerate(zip(shape, varied, strict=False)) if old != new)
    return found


def _unlike_any_size(arguments: tuple[object, ...], count: int, typical: _Typical) -> int:
    """A larger batch, which cannot broadcast against another dimension by chance."""
    taken = {typical(size) if isinstance(size, Ragged) else size for size in _sizes_in(arguments)}
    return next(each for each in itertools.count(count + 2) if each not in taken)


def _candidates(arguments: tuple[object, ...], count: int) -> Iterator[frozenset[int]]:
    """Sets of dense arguments that might be batched, the smallest first."""
    dense = {id(each): None for each in tensors_in(arguments) if not each.is_nested and each.shape[:1] == (count,)}
    sizes = range(len(dense) + 1) if len(dense) <= _MOST_CANDIDATES else (0, len(dense))
    return (frozenset(chosen) for size in sizes for chosen in itertools.combinations(dense, size))
