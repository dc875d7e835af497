"""The general rules, each for all the operators that have a tag or a trait.

Autograd has seen the call already, so a rule gives only values. `Batch.finish` gives those their shape and dtype.
"""

from __future__ import annotations

from typing import Any

from rushlight._autograd.mapping import mapped_by_all
from rushlight._backends.reduction import reduces_nothing
from rushlight._core import dtypes
from rushlight._core.mapped import levels_of
from rushlight._core.promotion import common_type
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.table import Operator
from rushlight._transforms.vmap.batch import Batch, Finished, Rule
from rushlight._transforms.vmap.loop import unseen_by


def has_format(operator: Operator) -> bool:
    return any(each.type.base == "MemoryFormat" for each in operator.schema.arguments)


def pointwise(batch: Batch) -> Any:
    tensors = tensors_in(batch.arguments)
    ndim = max(each.ndim for each in tensors)
    common = common_type(each._layout_ for each in tensors) if tensors[1:] else tensors[0].dtype

    def operand(tensor: Tensor) -> Tensor:
        if batch.level not in levels_of(tensor):
            return tensor
        # A 0-d operand gives way in promotion, which its examples do not. Where it must stay exact, the result is cast.
        is_exact = (
            common in dtypes.HALVES
            or tensor.dtype is dtypes.bool_
            or (common._category == dtypes.INTEGRAL and tensor.itemsize > common.itemsize)
        )
        return batch.whole(tensor if tensor.ndim or is_exact else tensor.to(common), ndim)

    changes = {name: map_tensors(operand, value) for name, value in batch.named.items() if tensors_in(value)}
    return batch.call(**changes | ({"memory_format": None} if has_format(batch.operator) else {}))


def _shifted(dim: Any) -> Any:
    return tuple(map(_shifted, dim)) if isinstance(dim, tuple) else dim + 1 if dim >= 0 else dim


def along_dims(batch: Batch) -> Any:
    """For an operator that names its dimensions, and treats the others alike."""
    names, tensors = batch.operator._dim_arguments, tensors_in(batch.arguments)
    if any(batch.named[name] in (None, ()) for name in names) or batch.expected is None:
        return NotImplemented
    # A 0-d tensor has a dimension to name, and a 0-d index goes with a vector.
    least = int(not tensors[0].ndim or isinstance(batch.named.get("index"), Tensor))
    changes = {
        name: map_tensors(lambda each: batch.whole(each, least), value)
        for name, value in batch.named.items()
        if tensors_in(value)
    }
    return batch.call(**changes, **{name: _shifted(batch.named[name]) for name in names})


def reduction(batch: Batch) -> Any:
    """One over everything is one along each example's elements, by the overload that takes a dimension."""
    (first, self), *others = batch.named.items()
    dim = batch.named.get("dim")
    if tensors_in([value for _, value in others]):
        return NotImplemented
    if reduces_nothing(batch.operator, dim):
        return batch.call(**{first: batch.whole(self)})
    if dim not in (None, ()):
        return along_dims(batch)
    results = batch.operator.overloadpacket(
        batch.whole(self).reshape(batch.size, self.numel()), **{**dict(others), "dim": 1}
    )
    return results[0] if isinstance(results, tuple) and len(batch.operator.schema.returns) == 1 else results


def leading(batch: Batch) -> Any:
    """The examples are one more leading dimension."""
    names = [name for name in batch.operator._traits.leading if isinstance(batch.named.get(name), Tensor)]
    if not batch.maps_only(*names):
        return NotImplemented
    ndim = max(batch.named[name].ndim for name in names)
    return batch.call(**{name: batch.whole(batch.named[name], ndim) for name in names})


def samples(batch: Batch) -> Any:
    """The examples are more samples along dimension 0. A shape that is among the names grows likewise."""
    given = {name: batch.named[name] for name in batch.operator._traits.samples if batch.named.get(name) is not None}
    if (
        not batch.maps_only(*given)
        or batch.expected is None
        or not all(each.ndim for each in tensors_in(list(given.values())))
    ):
        return NotImplemented
    results = batch.call(
        **{
            name: batch.folded(each) if isinstance(each, Tensor) else (batch.size * each[0], *each[1:])
            for name, each in given.items()
        }
    )
    expected = iter(batch.expected)
    return map_tensors(lambda each: each.unflatten(0, (batch.size, next(expected).shape[0])), results)


def columns(batch: Batch) -> Any:
    """The examples are one more trailing dimension."""
    names = batch.operator._traits.columns
    if not batch.maps_only(*names):
        return NotImplemented
    results = batch.call(**{name: batch.whole(batch.named[name]).movedim(0, -1) for name in names})
    return map_tensors(lambda each: each.movedim(-1, 0), results)


def in_place(rule: Rule, batch: Batch) -> Any:
    """By the rule of the form that does not write. The run on the meta device has checked the shape and the dtype."""
    assert batch.operator._traits.functional is not None
    functional = Batch(batch.operator._traits.functional, batch.level, batch.arguments)
    if (result := rule(functional)) is NotImplemented:
        return result
    return Finished(batch.arguments[0].copy_(result.results if type(result) is Finished else functional.finish(result)))


def draw(batch: Batch) -> Any:
    """For a fill with random numbers."""
    self, others = batch.arguments[0], [name for name in batch.named if name != "self"]
    if batch.level.randomness == "different":
        changes = {name: batch.whole(each, self.ndim) for name, each in batch.named.items() if isinstance(each, Tensor)}
        with unseen_by(batch.level):
            return batch.call(**changes)
    if batch.maps(*others):
        return NotImplemented
    one = batch.whole(self).new_empty(self.shape)
    for level in levels_of(self).keys() - {batch.level}:  # Other levels may draw apart, or have their own parameters.
        one = mapped_by_all([level], one)
    with unseen_by(batch.level):
        return batch.whole(self).copy_(batch.call(self=one))
