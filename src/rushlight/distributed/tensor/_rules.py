"""Where an operator's arguments must lie for it to run on local tensors, and where its results then lie.

A rule sees layouts and placements alone, so all ranks come to the same choice. It gives None if it has no way.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight._backends.reduction import reduced_axes, reduced_shape, reduces_nothing
from rushlight._core import dtypes
from rushlight._core.layout import Layout
from rushlight._core.shapes import broadcast
from rushlight._dispatch.table import Operator, Tag
from rushlight.distributed.tensor._moving import shard_sizes
from rushlight.distributed.tensor.placement_types import Partial, Placement, Replicate, Shard
from rushlight.schema import Kind


class Operand(NamedTuple):
    layout: Layout  # of the whole
    placement: Placement
    is_written: bool


class Choice(NamedTuple):
    operands: list[Placement]
    result: Placement
    weights: Sequence[float] | None = None  # what each rank's result is to be multiplied by


def choose(
    operator: Operator, operands: list[Operand], named: dict[str, Any], results: list[Layout], ranks: int
) -> Choice | None:
    if operator._traits.contracts:
        return _product(operator._traits.contracts, tuple(operands), results[0])
    if Tag.reduction in operator.tags and len(operands) == 1 and operator.schema.kind is Kind.FUNCTIONAL:
        return _reduction(operator, operands[0], named, results, ranks)
    return _pointwise(tuple(operands), tuple(results)) if Tag.pointwise in operator.tags else None


def has_rule(operator: Operator) -> bool:
    if operator.schema.kind is Kind.OUT or Tag.nondeterministic_seeded in operator.tags:
        return False
    return bool(operator._traits.contracts or {Tag.pointwise, Tag.reduction} & set(operator.tags))


@functools.lru_cache(1024)
def _pointwise(operands: tuple[Operand, ...], results: tuple[Layout, ...]) -> Choice | None:
    """All are cut as the one that is written is, or else as the largest that is cut at all."""
    try:
        shape = broadcast(*(each.layout.shape for each in operands))
    except RuntimeError:
        return None
    if any(each.shape != shape for each in results):
        return None

    def along(operand: Operand, dim: int) -> Placement:
        """`dim` counts from the end."""
        is_whole = -dim <= operand.layout.ndim and operand.layout.shape[dim] == shape[dim]
        return Shard(dim + operand.layout.ndim) if is_whole else Replicate()

    leaders = [each for each in operands if each.is_written] or sorted(operands, key=lambda each: -each.layout.numel)
    for leader in leaders:
        if (
            isinstance(leader.placement, Shard)
            and along(leader, dim := leader.placement.dim - leader.layout.ndim).is_shard()
        ):
            return Choice([along(each, dim) for each in operands], Shard(dim + len(shape)))
    return Choice([Replicate()] * len(operands), Replicate())


def _reduction(
    operator: Operator, operand: Operand, named: dict[str, Any], results: list[Layout], ranks: int
) -> Choice | None:
    """A shard that is reduced gives a partial result if the operator says how those combine. Else it is cut anew."""
    shape, placement, dims = operand.layout.shape, operand.placement, named.get("dim")
    if not isinstance(placement, Shard):
        return None
    if reduces_nothing(operator, dims):
        return Choice([placement], placement)
    axes, keeps = reduced_axes(dims, len(shape)), named.get("keepdim", False)
    if any(each.shape != reduced_shape(shape, dims, keeps) for each in results):
        return None
    dim, sizes = placement.dim, shard_sizes(shape[placement.dim], ranks)
    is_rounded = results[0].dtype in dtypes.HALVES and operator._traits.combines not in (
        "max",
        "min",
    )  # once for each rank
    if dim in axes and operator._traits.combines and all(sizes) and not is_rounded:
        is_weighted = operator._traits.combines == "avg" and len(set(sizes)) > 1
        weights = [size * ranks / shape[dim] for size in sizes] if is_weighted else None
        return Choice([placement], Partial(operator._traits.combines), weights)
    if dim in axes:
        if len(axes) == len(shape):
            return None
        dim = max((each for each in range(len(shape)) if each not in axes), key=shape.__getitem__)
    return Choice([Shard(dim)], Shard(dim if keeps else dim - sum(axis < dim for axis in axes)))


@functools.lru_cache(1024)
def _product(equation: str, operands: tuple[Operand, ...], result: Layout) -> Choice | None:
    """All are cut along one index, the one that moves fewest elements. If it is summed over, the result is partial."""
    inputs, _, output = equation.partition("->")
    terms = inputs.split(",")[: len(operands)]  # a bias may be absent
    indices = [_indices(term, each.layout.ndim) for term, each in zip(terms, operands, strict=True)]
    kept = _indices(output, result.ndim)

    def along(index: str) -> Choice:
        placements: list[Placement] = []
        for term, own, operand in zip(terms, indices, operands, strict=True):
            if index not in kept:
                placements.append(Partial() if term.startswith("+") else Shard(own.index(index)))
            elif index in own and operand.layout.shape[own.index(index)] == result.shape[kept.index(index)]:
                placements.append(Shard(own.index(index)))
            else:
                placements.append(Replicate())
        return Choice(placements, Shard(kept.index(index)) if index in kept else Partial())

    def traffic(choice: Choice) -> int:
        pairs = zip(operands, choice.operands, strict=True)
        return sum(each.layout.numel for each, target in pairs if each.placement not in (target, Replicate()))

    pairs = zip(indices, operands, strict=True)
    cuts = [own[each.placement.dim] for own, each in pairs if isinstance(each.placement, Shard)]
    return min(map(along, cuts), key=traffic, default=None)


def _indices(term: str, ndim: int) -> list[str]:
    """One for each dimension. "..." stands for the leading ones, and a term that is added may lack some."""
    letters = list(term.lstrip("+."))
    return [*map(str, range(ndim - len(letters))), *letters[max(0, len(letters) - ndim) :]]
