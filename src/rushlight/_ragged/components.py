"""The rule that serves every operator: run it on each component, taken as a batch of one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from rushlight._core import keys
from rushlight._core.errors import NAMEABLE
from rushlight._core.keys import with_keys
from rushlight._core.ragged import Integers, Ragged, RaggedError, Sizes, product_of
from rushlight._core.ragged_strides import placed, strides_from
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator
from rushlight._operators.nested.views import joined, untied, with_shape
from rushlight._ragged.forecast import Forecast, forecast, map_arguments, new_results, typical_length
from rushlight.autograd._views import restride
from rushlight.schema import Aliasing


def refuse_batch_dim(operator: Operator) -> NoReturn:
    raise RaggedError(
        f"{operator._name.lstrip('_')}(): it has no meaning along dimension 0 of a ragged batch, "
        "which lists components of different sizes"
    )


def named_dims(operator: Operator, arguments: Sequence[Any]) -> list[int]:
    """The values of the arguments that name dimensions."""
    dims: list[int] = []
    for argument, value in zip(operator.schema.arguments, arguments, strict=True):
        is_dim = argument.name.startswith(("dim", "axis")) or argument.name.endswith("_dim")
        if is_dim and argument.type.base in ("int", "SymInt") and value is not None:
            dims += value if isinstance(value, tuple) else [value]
    return dims


def _ragged_sizes(value: Any) -> Iterator[Ragged]:
    if isinstance(value, Ragged):
        yield value
    elif isinstance(value, Tensor | tuple):
        for each in value._layout.shape if isinstance(value, Tensor) else value:
            yield from _ragged_sizes(each)


class _Batch:
    """One call, and what is known of it before any component has run."""

    def __init__(self, operator: Operator, arguments: tuple[Any, ...]) -> None:
        self.operator, self.arguments = operator, arguments
        self.sizes = list(_ragged_sizes(arguments))
        self.nested = [each for each in tensors_in(arguments) if each.is_nested]
        if not self.sizes or operator._replaces_memory:
            raise RaggedError(f"{operator._name}(): it cannot take these ragged arguments")
        self.count, self.kind = len(self.sizes[0]._values), self.sizes[0]._layout
        for size in self.sizes:
            if len(size._values) != self.count:
                raise RuntimeError(
                    f"expected ragged batches of one size, but got {self.count} and {len(size._values)} components"
                )
        self.typical = int(np.sum([each._values for each in self.sizes], 0).argmax()) if self.count else None
        self.forecast: Forecast | None = forecast(operator, arguments, self.count, self.typical)

        shapes = [*(each.shape for each in self.nested), *(self.forecast.shapes if self.forecast else ())]
        if {0, -max(map(len, shapes), default=0)} & set(named_dims(operator, arguments)):
            refuse_batch_dim(operator)
        if self.forecast and not self.forecast.keeps_batch:
            self.refuse_lost_batch()

    def refuse_lost_batch(self) -> NoReturn:
        raise RaggedError(
            f"{self.operator._name.lstrip('_')}(): its result would not keep dimension 0, which in a ragged batch "
            "lists the components. Call it on each of unbind(), or on values()."
        )

    def is_batched(self, tensor: Tensor) -> bool:
        if tensor.is_nested or self.forecast:
            return tensor.is_nested or id(tensor) in self.forecast.batched  # type: ignore[union-attr]
        return any(tensor.ndim == each.ndim for each in self.nested) and len(tensor) == self.count

    def run(self, parts: dict[int, Sequence[Tensor]]) -> list[Any]:
        results = []
        for index in range(self.count):
            arguments = map_arguments(
                self.arguments,
                lambda tensor: parts[id(tensor)][index] if id(tensor) in parts else tensor,  # noqa: B023
                lambda size: size._values.item(index),  # noqa: B023
            )
            try:
                results.append(dispatch(self.operator, *arguments))
            except NAMEABLE as error:
                if error.args and isinstance(error.args[0], str):
                    vars(error).pop("_unnamed", None)
                    error.args = (f"{error.args[0]} (in component {index} of a ragged batch)", *error.args[1:])
                raise
        return results

    def shape_of(self, position: int, parts: Sequence[Tensor]) -> tuple[Sizes, Integers]:
        """The shape of one result, and a row with the sizes of each of its components."""
        if any(each.ndim != parts[0].ndim or each.shape[:1] != (1,) for each in parts):
            self.refuse_lost_batch()
        sizes = np.array([each._layout.shape[1:] for each in parts], np.int64).reshape(self.count, parts[0].ndim - 1)
        ragged = set((1 + np.flatnonzero((sizes != sizes[0]).any(0))).tolist())
        if self.forecast and position < len(self.forecast.ragged):
            ragged |= self.forecast.ragged[position]
        else:
            for tensor in self.nested:
                if np.array_equal(tensor._layout.sizes, sizes):  # type: ignore[attr-defined]
                    return tensor._layout.shape, sizes
            lengths = [each._values for each in self.sizes]
            ragged |= {
                dim for dim, column in enumerate(sizes.T, 1) if any(np.array_equal(column, each) for each in lengths)
            }
        columns = enumerate(sizes.T, 1)
        return (
            self.count,
            *(Ragged.of(each, self.kind) if dim in ragged else int(each[0]) for dim, each in columns),
        ), sizes

    def merged(self, results: list[Any], merge: Any) -> Any:
        """The first component's result, with `merge(position, parts)` in place of each new tensor."""
        news = [new_results(self.operator, each) for each in results]
        if len({len(each) for each in news}) > 1:
            raise RaggedError(
                f"{self.operator._name}(): the components of a ragged batch give different numbers of results"
            )
        made = iter([merge(position, parts) for position, parts in enumerate(zip(*news, strict=True))])
        returns = self.operator.schema.returns
        columns = [results] if len(returns) == 1 else list(zip(*(each or () for each in results), strict=True))
        named = dict(zip((each.name for each in self.operator.schema.arguments), self.arguments, strict=True))
        merged = []
        for declared, column in zip(returns, columns, strict=True):
            source = self.operator.schema.aliased_argument(declared)
            if source and declared.type.is_written:
                merged.append(named[source.name])
            elif declared.type.is_tensor or all(each == column[0] for each in column):
                merged.append(map_tensors(lambda _: next(made), column[0]))
            else:
                raise RaggedError(f"{self.operator._name}(): it gives another {declared.type} for each component")
        return merged[0] if len(merged) == 1 else tuple(merged) or None


def on_each_component(operator: Operator, *arguments: Any) -> Any:
    batch = _Batch(operator, arguments)
    if not batch.count:
        return _on_no_component(batch)
    if operator.aliasing is Aliasing.ALWAYS:
        return _view_of_each(batch)
    pairs = zip(operator.schema.arguments, arguments, strict=True)
    written = tensors_in([value for argument, value in pairs if argument.type.is_written])
    parts = {id(each): _batches_of_one(each) for each in tensors_in(arguments) if batch.is_batched(each)}
    written = [each for each in written if id(each) in parts]
    parts |= {id(each): [part.clone() for part in parts[id(each)]] for each in written}
    results = batch.run(parts)
    for tensor in written:
        tensor.copy_(joined(parts[id(tensor)], tensor._layout.shape))
    return batch.merged(results, lambda position, each: joined(each, batch.shape_of(position, each)[0]))


def _batches_of_one(tensor: Tensor) -> Sequence[Tensor]:
    return [each.unsqueeze(0) for each in tensor.unbind()]


def _view_of_each(batch: _Batch) -> Any:
    """See where each component's view lies, and name all those places at once."""
    source = batch.arguments[0]
    with with_keys(on=keys.IN_KERNEL):
        results = batch.run(
            {id(each): _batches_of_one(each) for each in tensors_in(batch.arguments) if batch.is_batched(each)}
        )

    def merge(position: int, parts: Sequence[Tensor]) -> Tensor:
        for part in parts:
            is_plain = isinstance(source, Tensor) and source.is_nested and part._storage is source._storage
            if not is_plain or part.dtype is not source.dtype or (part._keys ^ source._keys) & keys.LAZY_BITS:
                raise RaggedError(f"{batch.operator._name}(): no ragged view gives what it does for each component")
        shape, sizes = batch.shape_of(position, parts)
        steps = np.array([each._layout.strides[1:] for each in parts], np.int64).reshape(sizes.shape)
        starts = np.array([each._offset - source._offset for each in parts], np.int64) // source.itemsize
        layout, shift = placed(shape, strides_from(steps, sizes, batch.kind), starts, source._layout)
        return restride(source, layout, shift * source.itemsize)

    return batch.merged(results, merge)


def _on_no_component(batch: _Batch) -> Any:
    """An empty batch runs as an empty dense one, which keeps its result in the graph."""
    if batch.forecast is None:
        raise RaggedError(
            f"{batch.operator._name}(): the shape of its result for an empty ragged batch is unknown, "
            "since it does not run on the meta device"
        )
    ragged = batch.forecast.ragged

    def length(size: Any) -> Any:
        return typical_length(size, None) if isinstance(size, Ragged) else size

    def dense(tensor: Tensor) -> Tensor:
        return with_shape(tensor, tuple(map(length, tensor.shape))) if tensor.is_nested else tensor

    def merge(position: int, parts: Sequence[Tensor]) -> Tensor:
        none = Ragged.of(product_of((), 0), batch.kind)
        result = with_shape(
            parts[0], tuple(none if dim in ragged[position] else size for dim, size in enumerate(parts[0].shape))
        )
        return result if batch.operator.is_view else untied(result)

    return batch.merged([dispatch(batch.operator, *map_arguments(batch.arguments, dense, length))], merge)
