"""Rules for the operators that no tag or trait describes: indexing, convolution by mapped filters, and a few more."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.shapes import replaced, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.table import Operator, ops
from rushlight._operators import aten
from rushlight._operators.nn.cross_entropy import MEAN, NONE
from rushlight._transforms.vmap import rules
from rushlight._transforms.vmap.batch import Batch, Finished, Rule
from rushlight._transforms.vmap.loop import unseen_by

RULES: dict[Operator, Rule] = {}


def _serves(*operators: Operator) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators, rule))
        return rule

    return register


@_serves(ops.aten.masked_fill.Tensor, ops.aten.masked_fill_.Tensor, ops.aten.fill.Tensor, ops.aten.fill_.Tensor)
def _fill(batch: Batch) -> Any:
    """These take only a 0-d value."""
    if not batch.maps("value"):
        return rules.pointwise(batch)
    self, value = batch.named["self"], batch.named["value"].to(batch.named["self"].dtype)
    filled = aten.where(batch.named["mask"], value, self) if "mask" in batch.named else value.expand(self.shape).clone()
    return Finished(self.copy_(filled) if batch.operator._is_mutable else filled)


@_serves(ops.aten.copy.default, ops.aten._adamw_step_.default)
def _of_one_shape(batch: Batch) -> Any:
    """These are pointwise, but their first operand does not broadcast."""
    ndim = batch.named["self"].ndim
    return batch.call(
        **{name: batch.whole(each, ndim) for name, each in batch.named.items() if isinstance(each, Tensor)}
    )


def _indices(batch: Batch) -> tuple[list[Tensor | None], list[int], int]:
    """Indices of the whole, of which the first picks the example. The result then starts with the indices' dimensions.

    Also gives where those stand in one example's result, and how many they are.
    """
    given: Sequence[Tensor | None] = batch.named["indices"]
    places, ndim = (
        [dim for dim, each in enumerate(given) if each is not None],
        max(each.ndim for each in tensors_in(given)),
    )
    examples = aten.arange(batch.size, device=batch.named["self"].device).view(-1, *[1] * ndim)
    first = places[0] if places[-1] - places[0] == len(places) - 1 else 0
    return (
        [examples, *(each if each is None else batch.whole(each, ndim) for each in given)],
        list(range(first + 1, first + ndim + 1)),
        ndim,
    )


@_serves(ops.aten._index.default)
def _index(batch: Batch) -> Any:
    indices, places, ndim = _indices(batch)
    return aten._index(batch.whole(batch.named["self"]), indices).movedim(list(range(1, ndim + 1)), places)


@_serves(ops.aten._index_put_.default)
def _index_put(batch: Batch) -> Any:
    (indices, places, ndim), self, values = _indices(batch), batch.named["self"], batch.named["values"]
    rank = self.ndim - len(tensors_in(indices[1:])) + ndim
    values = batch.whole(values.reshape(values.shape[max(values.ndim - rank, 0) :]), rank)
    return batch.call(
        self=batch.whole(self), indices=tuple(indices), values=values.movedim(places, list(range(1, ndim + 1)))
    )


@_serves(ops.aten.take.default)
def _take(batch: Batch) -> Any:
    return Finished(aten._index(batch.named["self"].reshape(-1), [batch.named["index"].unsqueeze(0)]).squeeze(0))


def _at_vector(batch: Batch, with_spread_index: Callable[[Tensor, int, Tensor], Tensor]) -> Any:
    """For operators whose `index` is a vector. A mapped one is spread over the other dimensions."""
    self, index = aten.atleast_1d(batch.named["self"]), batch.named["index"].reshape(-1)
    dim = wrap_dim(batch.named["dim"], self.ndim)
    if batch.maps("index"):
        spread = index.long().view(replaced((1,) * self.ndim, dim, -1)).expand(replaced(self.shape, dim, len(index)))
        return batch.whole(with_spread_index(self, dim, spread))
    source = {"source": batch.whole(batch.named["source"], 1)} if "source" in batch.named else {}
    return batch.call(self=batch.whole(self), dim=dim + 1, **source)


@_serves(ops.aten.index_select.default)
def _index_select(batch: Batch) -> Any:
    self, index = batch.named["self"], batch.named["index"]
    if batch.maps("self") or not self.ndim:
        return _at_vector(batch, aten.gather)
    dim = wrap_dim(batch.named["dim"], self.ndim)
    return (
        self.index_select(dim, batch.whole(index).flatten()).unflatten(dim, (batch.size, index.numel())).movedim(dim, 0)
    )


@_serves(ops.aten.index_add.default)
def _index_add(batch: Batch) -> Any:
    source, alpha = aten.atleast_1d(batch.named["source"]), batch.named["alpha"]
    return _at_vector(
        batch, lambda self, dim, index: self.scatter_add(dim, index, source if alpha == 1 else source * alpha)
    )


@_serves(ops.aten.index_copy.default)
def _index_copy(batch: Batch) -> Any:
    return _at_vector(batch, lambda self, dim, index: self.scatter(dim, index, aten.atleast_1d(batch.named["source"])))


@_serves(ops.aten.index_fill.int_Scalar, ops.aten.index_fill.int_Tensor)
def _index_fill(batch: Batch) -> Any:
    self = aten.atleast_1d(batch.named["self"])
    dim = wrap_dim(batch.named["dim"], self.ndim)
    is_picked = self.new_zeros(self.size(dim), dtype=dtypes.bool_).index_put(
        [batch.named["index"].reshape(-1)], self.new_ones((), dtype=dtypes.bool_)
    )
    return batch.whole(self.masked_fill(is_picked.view(replaced((1,) * self.ndim, dim, -1)), batch.named["value"]))


@_serves(ops.aten.embedding.default)
def _embedding(batch: Batch) -> Any:
    weight, indices = batch.named["weight"], batch.named["indices"]
    return (
        batch.whole(weight.index_select(0, indices.reshape(-1)))
        if batch.maps("weight")
        else batch.call(indices=batch.whole(indices))
    )


@_serves(ops.aten._embedding_backward.default)
def _embedding_backward(batch: Batch) -> Any:
    """The examples' tables lie end to end."""
    grads, indices = batch.whole(batch.named["grad_output"]), batch.whole(batch.named["indices"])
    count, padding = batch.named["num_weights"], batch.named["padding_idx"]

    def each() -> Tensor:
        starts = aten.arange(batch.size, device=indices.device).view(-1, *[1] * (indices.ndim - 1)) * count
        tables = aten._embedding_backward(grads, indices + starts, batch.size * count, -1).unflatten(
            0, (batch.size, count)
        )
        return tables.index_fill_(1, starts.new_full((1,), padding), 0) if padding >= 0 else tables

    return batch.deferred(each, lambda: batch.call(grad_output=grads, indices=indices))


def _as_channels(batch: Batch, name: str) -> Tensor:
    return batch.whole(batch.named[name]).movedim(0, 1).flatten(1, 2)


def _in_groups(batch: Batch, image: str, **changes: object) -> Tensor:
    """With its own filters, each example is one more set of groups."""
    channels = batch.call(
        **{image: _as_channels(batch, image)},
        weight=batch.folded(batch.named["weight"]),
        groups=batch.named["groups"] * batch.size,
        **changes,
    )
    return channels.unflatten(1, (batch.size, -1)).movedim(1, 0)  # type: ignore[no-any-return]


@_serves(ops.aten.convolution.default)
def _convolution(batch: Batch) -> Any:
    if not batch.maps("weight", "bias") or not batch.size:
        return rules.samples(batch)
    return _in_groups(batch, "input", bias=None if batch.named["bias"] is None else batch.folded(batch.named["bias"]))


@_serves(ops.aten._convolution_input_backward.default)
def _convolution_input_backward(batch: Batch) -> Any:
    if not batch.maps("weight") or not batch.size:
        return rules.samples(batch)
    size = batch.named["input_size"]
    return _in_groups(batch, "grad_output", input_size=replaced(size, 1, batch.size * size[1]))


@_serves(ops.aten._convolution_weight_backward.default)
def _convolution_weight_backward(batch: Batch) -> Any:
    size, names = batch.named["weight_size"], ("grad_output", "input")

    def each() -> Any:
        grouped = {"weight_size": replaced(size, 0, batch.size * size[0]), "groups": batch.named["groups"] * batch.size}
        return batch.call(**{name: _as_channels(batch, name) for name in names}, **grouped).unflatten(
            0, (batch.size, size[0])
        )

    if not batch.size:
        return NotImplemented
    return batch.deferred(each, lambda: batch.call(**{name: batch.folded(batch.named[name]) for name in names}))


def _class_rows(batch: Batch) -> dict[str, Any] | None:
    """For a loss of class indices: the examples' rows end to end, each with a loss of its own."""
    self, target = batch.named["self"], batch.named["target"]
    if batch.named["weight"] is not None or self.ndim != 2 or self._layout_.is_half:
        return None
    return {"self": batch.folded(self), "target": batch.folded(target), "reduction": NONE}


def _counted(batch: Batch) -> Tensor:
    return batch.whole(batch.named["target"]).ne(batch.named["ignore_index"]).sum(1)


@_serves(ops.aten._cross_entropy.default)
def _cross_entropy(batch: Batch) -> Any:
    if (rows := _class_rows(batch)) is None:
        return NotImplemented
    losses, reduction = batch.call(**rows).view(batch.size, len(batch.named["self"])), batch.named["reduction"]
    return losses if reduction == NONE else losses.sum(1) / _counted(batch) if reduction == MEAN else losses.sum(1)


@_serves(ops.aten._cross_entropy_backward.default)
def _cross_entropy_backward(batch: Batch) -> Any:
    if (rows := _class_rows(batch)) is None:
        return NotImplemented
    grads = batch.whole(batch.named["grad_output"], 1)
    grads = grads / _counted(batch).clamp(min=1).unsqueeze(1) if batch.named["reduction"] == MEAN else grads
    each = batch.call(**rows, grad_output=grads.expand(batch.size, len(batch.named["self"])).flatten())
    return each.view(batch.size, *batch.named["self"].shape)


@_serves(ops.aten.cat.default)
def _cat(batch: Batch) -> Any:
    """An empty vector may stand beside tensors of any shape."""
    tensors = [each for each in batch.named["tensors"] if each.shape != (0,)] or batch.named["tensors"]
    return aten.cat([batch.whole(each) for each in tensors], wrap_dim(batch.named["dim"], tensors[0].ndim) + 1)


@_serves(ops.aten.roll.default)
def _roll(batch: Batch) -> Any:
    self = batch.named["self"]
    return (
        rules.along_dims(batch)
        if batch.named["dims"]
        else batch.whole(self).reshape(batch.size, self.numel()).roll(batch.named["shifts"], 1)
    )


@_serves(ops.aten.flip.default)
def _flip(batch: Batch) -> Any:
    return rules.along_dims(batch) if batch.named["dims"] else batch.whole(batch.named["self"]).clone()


@_serves(ops.aten.linalg_solve.default)
def _solve(batch: Batch) -> Any:
    """Whether `B` has vectors follows from its rank, which the examples would change."""
    matrices, sides = batch.named["A"], batch.named["B"]
    sides = sides.unsqueeze(-1) if sides.ndim == 1 or sides.shape == matrices.shape[:-1] else sides
    ndim = max(matrices.ndim, sides.ndim)
    return batch.call(A=batch.whole(matrices, ndim), B=batch.whole(sides, ndim))


@_serves(ops.aten.searchsorted.Tensor)
def _searchsorted(batch: Batch) -> Any:
    sequence, values, sorter = (batch.named[name] for name in ("sorted_sequence", "self", "sorter"))
    if sequence.ndim == 1 and batch.maps_only("self"):
        return batch.call(self=batch.whole(values))
    values = values.reshape(-1) if sequence.ndim == 1 else values
    return batch.call(
        sorted_sequence=batch.whole(sequence),
        self=batch.whole(values),
        sorter=sorter if sorter is None else batch.whole(sorter),
    )


@_serves(ops.aten._checked.default)
def _checked(batch: Batch) -> Any:
    return batch.call(self=batch.whole(batch.named["self"]), condition=batch.whole(batch.named["condition"]))


@_serves(ops.aten.multinomial.default)
def _multinomial(batch: Batch) -> Any:
    if batch.level.randomness != "different":
        return NotImplemented
    with unseen_by(batch.level):
        return batch.call(self=batch.whole(batch.named["self"]).flatten(0, -2)).unflatten(0, (batch.size, -1))
