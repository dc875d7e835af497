"""The rule that serves every operator: run it on each component, taken as a batch of one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from rushlight._autograd.views import restride
from rushlight._core import keys, slow_log
from rushlight._core.errors import NAMEABLE
from rushlight._core.keys import with_keys
from rushlight._core.ragged import Integers, Ragged, RaggedError, Sizes, check_counts_agree, ragged_dims
from rushlight._core.ragged_layout import as_table
from rushlight._core.ragged_strides import placed, strides_from
from rushlight._core.shapes import Shape
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import by_name, map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator
from rushlight._operators.nested.views import joined, untied, with_shape
from rushlight._transforms.ragged.inference import ABSENT, infer_shapes, map_arguments, new_results
from rushlight.schema import Aliasing

# For the id of each batched argument, a batch of one from each component.
_Parts = dict[int, Sequence[Tensor]]


def refuse_batch_dim(operator: Operator) -> NoReturn:
    raise RaggedError(
        f"{operator._name.lstrip('_')}(): it has no meaning along dimension 0 of a ragged batch, "
        "which lists components of different sizes"
    )


def _named_dims(operator: Operator, arguments: tuple[object, ...], is_batched: Callable[[Tensor], bool]) -> list[int]:
    """Their values, but for one like `dims_other` where `other` is shared by the components."""
    named = by_name(operator, arguments)
    shared = [name for name, each in named.items() if isinstance(each, Tensor) and not is_batched(each)]
    given = [named[name] for name in operator._dim_arguments if name.partition("_")[2] not in shared]
    return [dim for each in given if each is not None for dim in (each if isinstance(each, tuple) else [each])]


def _ragged_sizes(value: object) -> Iterator[Ragged]:
    if isinstance(value, Ragged):
        yield value
    elif isinstance(value, Tensor | tuple):
        for each in value._layout_.shape if isinstance(value, Tensor) else value:
            yield from _ragged_sizes(each)


class _Batch:
    """One call, and what is known of it before any component has run."""

    def __init__(self, operator: Operator, arguments: tuple[Any, ...]) -> None:
        self.operator, self.arguments = operator, arguments
        self.sizes = list(_ragged_sizes(arguments))
        self.nested = [each for each in tensors_in(arguments) if each.is_nested]
        if not self.sizes or operator._replaces_memory:
            raise RaggedError(f"{operator._name}(): it cannot take these ragged arguments")
        self.count, self.kind = len(self.sizes[0]._values), self.sizes[0]._kind
        check_counts_agree(*(len(size._values) for size in self.sizes))
        largest = int(np.sum([each._values for each in self.sizes], 0).argmax()) if self.count else None
        self.inferred = infer_shapes(operator, arguments, self.count, largest)

        shapes = [*(each.shape for each in self.nested), *(self.inferred.shapes if self.inferred else ())]
        if {0, -max(map(len, shapes), default=0)} & set(_named_dims(operator, arguments, self.is_batched)):
            refuse_batch_dim(operator)
        if self.inferred and not self.inferred.keeps_batch:
            self.refuse_lost_batch()

    def refuse_lost_batch(self) -> NoReturn:
        raise RaggedError(
            f"{self.operator._name.lstrip('_')}(): its result would not keep dimension 0, which in a ragged batch "
            "lists the components. Call it on each of unbind(), or on values()."
        )

    def is_batched(self, tensor: Tensor) -> bool:
        if tensor.is_nested:
            return True
        if self.inferred:
            return id(tensor) in self.inferred.batched
        return any(tensor.ndim == each.ndim for each in self.nested) and len(tensor) == self.count

    def parts(self) -> _Parts:
        batched = filter(self.is_batched, tensors_in(self.arguments))
        return {id(tensor): batches_of_one(tensor) for tensor in batched}

    def run(self, parts: _Parts) -> list[Any]:
        return [self._run_one(parts, index) for index in range(self.count)]

    def _run_one(self, parts: _Parts, index: int) -> Any:
        def part(tensor: Tensor) -> Tensor:
            return parts[id(tensor)][index] if id(tensor) in parts else tensor

        try:
            return dispatch(self.operator, *map_arguments(self.arguments, part, lambda size: size._values.item(index)))
        except NAMEABLE as error:
            if error.args and isinstance(error.args[0], str):
                vars(error).pop("_unnamed", None)
                error.args = (f"{error.args[0]} (in component {index} of a ragged batch)", *error.args[1:])
            raise

    def shape_of(self, position: int, parts: Sequence[Tensor]) -> Sizes:
        """The shape of the result at this position among the new ones."""
        if any(each.ndim != parts[0].ndim or each.shape[:1] != (1,) for each in parts):
            self.refuse_lost_batch()
        sizes = _table([each._layout_.shape for each in parts])
        if self.inferred and position < len(self.inferred.ragged):
            expected: Collection[int] = self.inferred.ragged[position]
        else:
            expected = self._guess_ragged_dims(sizes)
        return self.count, *(
            Ragged.of(each, self.kind) if dim in expected or (each != each[0]).any() else int(each[0])
            for dim, each in enumerate(sizes.T, 1)
        )

    def _guess_ragged_dims(self, sizes: Integers) -> Collection[int]:
        """If none were inferred: those of an input with the same sizes, or else those with an input's lengths."""
        for tensor in self.nested:
            if np.array_equal(as_table(tensor.shape[1:], self.count), sizes):
                return ragged_dims(tensor.shape)
        return [dim for dim, column in enumerate(sizes.T, 1) if Ragged.of(column, self.kind) in self.sizes]

    def is_absent(self, position: int, parts: Sequence[Tensor]) -> bool:
        is_expected = self.inferred is not None and self.inferred.shapes[position : position + 1] == [ABSENT]
        return is_expected and all(each.shape == ABSENT for each in parts)

    def merged(self, results: list[Any], merge: Callable[[int, Sequence[Tensor]], Tensor]) -> Any:
        """The first component's result, with `merge(position, parts)` in place of each new tensor."""
        news = [new_results(self.operator, each) for each in results]
        if len({len(each) for each in news}) > 1:
            raise RaggedError(
                f"{self.operator._name}(): the components of a ragged batch give different numbers of results"
            )
        made = iter(
            [
                parts[0] if self.is_absent(position, parts) else merge(position, parts)
                for position, parts in enumerate(zip(*news, strict=True))
            ]
        )
        returns = self.operator.schema.returns
        columns = [results] if len(returns) == 1 else list(zip(*(each or () for each in results), strict=True))
        merged = []
        for declared, column in zip(returns, columns, strict=True):
            source = self.operator.schema.aliased_argument(declared)
            if source and declared.type.is_written:
                merged.append(by_name(self.operator, self.arguments)[source.name])
            elif declared.type.is_tensor or all(each == column[0] for each in column):
                merged.append(map_tensors(lambda _: next(made), column[0]))
            else:
                raise RaggedError(f"{self.operator._name}(): it gives another {declared.type} for each component")
        return merged[0] if len(merged) == 1 else tuple(merged) or None


def on_each_component(operator: Operator, *arguments: object) -> Any:
    batch = _Batch(operator, arguments)
    if not batch.count:
        return _on_no_component(batch)
    slow_log.report(operator, "loops over the components of a ragged batch", f"{batch.count} components")
    if operator.aliasing is Aliasing.ALWAYS:
        return _view_of_each(batch)
    parts = batch.parts()
    written = [each for each in written_tensors(operator, arguments) if id(each) in parts]
    parts |= {id(each): [part.clone() for part in parts[id(each)]] for each in written}
    results = batch.run(parts)
    for tensor in written:
        tensor.copy_(joined(parts[id(tensor)], tensor._layout_.shape))
    return batch.merged(results, lambda position, each: joined(each, batch.shape_of(position, each)))


def _table(rows: Sequence[Shape]) -> Integers:
    """The shapes or strides of batches of one, without dimension 0."""
    return np.array(rows, np.int64)[:, 1:]


def batches_of_one(tensor: Tensor) -> Sequence[Tensor]:
    return [each.unsqueeze(0) for each in tensor.unbind()]


def _view_of_each(batch: _Batch) -> Any:
    """See where each component's view lies, and name all those places at once."""
    source = batch.arguments[0]
    with with_keys(on=keys.IN_KERNEL):
        results = batch.run(batch.parts())

    def merge(position: int, parts: Sequence[Tensor]) -> Tensor:
        for part in parts:
            is_plain = isinstance(source, Tensor) and source.is_nested and part._storage_ is source._storage_
            if not is_plain or part.dtype is not source.dtype or (part._keys_ ^ source._keys_) & keys.LAZY_BITS:
                raise RaggedError(f"{batch.operator._name}(): no ragged view gives what it does for each component")
        shape = batch.shape_of(position, parts)
        sizes, steps = as_table(shape[1:], batch.count), _table([each._layout_.strides for each in parts])
        starts = np.array([each._offset_ - source._offset_ for each in parts], np.int64) // source.itemsize
        layout, shift = placed(shape, strides_from(steps, sizes, batch.kind), starts, source._layout_)
        return restride(source, layout, shift * source.itemsize)

    return batch.merged(results, merge)


def _on_no_component(batch: _Batch) -> Any:
    """An empty batch runs as an empty dense one, which keeps its result in the graph."""
    if batch.inferred is None:
        raise RaggedError(
            f"{batch.operator._name}(): the shape of its result for an empty ragged batch is unknown, "
            "since it does not run on the meta device"
        )
    ragged, typical, none = batch.inferred.ragged, batch.inferred.typical, Ragged.of([], batch.kind)

    def length(size: object) -> Any:
        return typical(size) if isinstance(size, Ragged) else size

    def dense(tensor: Tensor) -> Tensor:
        return with_shape(tensor, tuple(map(length, tensor.shape))) if tensor.is_nested else tensor

    def merge(position: int, parts: Sequence[Tensor]) -> Tensor:
        shape = tuple(none if dim in ragged[position] else size for dim, size in enumerate(parts[0].shape))
        result = with_shape(parts[0], shape)
        return result if batch.operator.is_view else untied(result)

    return batch.merged([dispatch(batch.operator, *map_arguments(batch.arguments, dense, length))], merge)
