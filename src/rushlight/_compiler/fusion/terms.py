"""A group's members as expressions over the axes of one nest of loops.

An index is an affine function of the axes. A view of a pending value changes only the index at which that is wanted,
so views cost nothing, and end up in the strides of the loads.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from rushlight._backends.expression import Expression
from rushlight._compiler.fusion.nodes import ONE_INDEX, CannotShare, MustStore, Node, Read
from rushlight._compiler.fusion.operations import Number, Reduction, as_arithmetic
from rushlight._core import dtypes
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout

# Stencils on stencils would otherwise grow without bound.
_MOST_INSTANCES = 6


class Axis:
    """A loop's variable. One that has been merged into another has size 1."""

    def __init__(self, name: tuple[Any, ...], size: int, number: int) -> None:
        self.name, self.size, self.number = name, size, number


class Affine(NamedTuple):
    start: int = 0
    steps: tuple[tuple[Axis, int], ...] = ()

    @staticmethod
    def of(start: int, parts: Iterable[tuple[Affine, int]]) -> Affine:
        """`start`, and each part times its factor."""
        steps: dict[Axis, int] = defaultdict(int)
        for part, factor in parts:
            start += part.start * factor
            for axis, step in part.steps:
                steps[axis] += step * factor
        return Affine(
            start, tuple(sorted([each for each in steps.items() if each[1]], key=lambda each: each[0].number))
        )


Index = tuple[Affine, ...]


class Access(NamedTuple):
    """Elements of a node's memory, or with an int for a source one of the batch's numbers."""

    source: Node | int
    dtype: dtype
    offset: int = 0  # in bytes
    strides: tuple[tuple[Axis, int], ...] = ()


class Reducing(NamedTuple):
    how: Reduction
    axes: tuple[Axis, ...]
    free: frozenset[Axis]  # those of its result, on which its terms need not depend
    part: Axis | None
    node: Node


class Term:
    """Equal terms are one object. The detail is an Access, a loop's name, a symbol, a Reducing, or None for a cast."""

    def __init__(
        self,
        kind: Literal["load", "cast", "apply", "arithmetic", "reduce"],
        result: dtype,
        operands: tuple[Term, ...],
        detail: Any,
    ) -> None:
        self.kind, self.dtype, self.operands, self.detail = kind, result, operands, detail


class _Split(Exception):
    """An axis runs across two dimensions of a pending value, and must become two axes."""

    def __init__(self, axis: Axis, inner_size: int) -> None:
        self.axis, self.inner_size = axis, inner_size


class Lowering:
    """The first member has the most elements, and gives the nest its outer axes. Nodes that are `stored` are loaded."""

    def __init__(self, members: Sequence[Node], stored: Container[Node]) -> None:
        self._members, self._stored = members, stored
        self._splits: dict[tuple[Any, ...], int] = {}
        self._depths: dict[Node, int] = {}
        while True:
            try:
                self._lower()
                break
            except _Split as split:
                self._splits[split.axis.name] = split.inner_size
        self._merge_axes()

    def _lower(self) -> None:
        self.terms: dict[tuple[Any, ...], Term] = {}
        self.instances: dict[Node, dict[Index, Term]] = defaultdict(dict)
        self.axes: dict[tuple[Any, ...], Axis] = {}
        root = self._members[0]
        layout = root.operation.layout
        index, self.outer_axes = self._loops((), layout, range(layout.ndim))
        self.stores: list[tuple[Node, Term, Access]] = []
        for member in self._members:
            place = tuple(index.values()) if member is root else self._place_of(member, tuple(index.values()))
            access = _access(*(member.target or Read(member, 0, member.home)), place)
            if not _is_nested_in(access, self.outer_axes):
                raise CannotShare
            self.stores.append((member, self._value(member, place), access))

    def _place_of(self, member: Node, outer: Index) -> Index:
        """An index at which a member is computed once for each of its elements."""
        layout, root = member.operation.layout, self._members[0].operation
        if _parts(member) != _parts(self._members[0]):
            raise CannotShare
        if layout.shape == root.layout.shape:
            return outer
        for index in self.instances[member] if member.target is None else ():
            if _covers(_access(member, 0, member.home, index), layout.numel):
                return index
        raise CannotShare

    def _loops(
        self, family: tuple[Any, ...], layout: Layout, dims: Iterable[int]
    ) -> tuple[dict[int, Affine], tuple[Axis, ...]]:
        """An index for each of these dimensions, and its axes in the order of memory."""
        index = dict.fromkeys(dims, Affine())
        ordered = sorted((dim for dim in index if layout.shape[dim] > 1), key=lambda dim: -abs(layout.strides[dim]))
        family += tuple(layout.shape[dim] for dim in ordered)
        index.update((dim, self._axis((family, place), layout.shape[dim])) for place, dim in enumerate(ordered))
        return index, tuple(axis for dim in ordered for axis, _ in index[dim].steps)

    def _axis(self, name: tuple[Any, ...], size: int) -> Affine:
        if inner := self._splits.get(name):
            return Affine.of(0, [(self._axis((*name, 0), size // inner), inner), (self._axis((*name, 1), inner), 1)])
        return Affine(0, ((self.axes.setdefault(name, Axis(name, size, len(self.axes))), 1),))

    def _is_computed_here(self, node: Node) -> bool:
        return not node.is_leaf and (node not in self._stored or node in self._members)

    def _value(self, node: Node, index: Index) -> Term:
        known = self.instances[node]
        if index not in known:
            if len(known) == _MOST_INSTANCES:
                raise MustStore(node)
            term = self._reduced(node, index) if node.operation.reduction else self._applied(node, index)
            known[index] = self._cast(term, node.operation.layout.dtype)
        return known[index]

    def _applied(self, node: Node, index: Index) -> Term:
        operation = node.operation
        given = [self._read(each, _broadcast(index, each.layout)) for each in node.reads]
        given += map(self._number, operation.numbers, node.numbers)
        if operation.arithmetic is None:
            return given[0]
        operands = tuple(self._cast(given[each], operation.arithmetic) for each in operation.operands)
        return self._looped(operation.loop, operands) if operation.loop else operands[0]

    def _looped(self, loop: str, operands: tuple[Term, ...]) -> Term:
        wide, named = operands[0].dtype, {f"x{place}": each for place, each in enumerate(operands)}
        one = self._term("load", wide, (), Access(ONE_INDEX, wide))
        expression = as_arithmetic(loop, frozenset(name for name in named if named[name] is one))
        if expression is None or not wide.is_floating_point:
            return self._term("apply", wide, operands, loop)

        def term_of(node: Expression) -> Term:
            if not node.operands:
                return named.get(node.text, one)
            return self._term("arithmetic", wide, tuple(map(term_of, node.operands)), node.text)

        return term_of(expression)

    def _number(self, number: Number, source: int) -> Term:
        wide = dtypes.arithmetic_type(number.dtype)
        return self._cast(self._term("load", wide, (), Access(source, wide)), number.dtype)

    def _reduced(self, node: Node, index: Index) -> Term:
        (read,), how, wide = node.reads, node.operation.reduction, node.operation.arithmetic
        assert how is not None
        assert wide is not None
        # Reductions of one depth cannot depend on each other, so those over equal sizes can share their loops.
        inner, axes = self._loops((self._depth(node), how.parts), read.layout, how.dims)
        kept = (each for each, size in zip(index, node.operation.layout.shape, strict=True) if size > 1)
        free = frozenset(axis for each in index for axis, _ in each.steps)
        part = next(kept).steps[0][0] if how.parts else None
        whole = [
            inner[dim] if dim in inner else next(kept) if n > 1 else Affine() for dim, n in enumerate(read.layout.shape)
        ]
        term = self._cast(self._read(read, tuple(whole)), wide)
        if how.squares:
            term = self._term("arithmetic", wide, (term, term), "*")
        return self._term("reduce", wide, (term,), Reducing(how, axes, free, part, node))

    def _depth(self, node: Node) -> int:
        if node not in self._depths:
            below = (self._depth(each.source) for each in node.reads if self._is_computed_here(each.source))
            self._depths[node] = max(below, default=0) + (node.operation.reduction is not None)
        return self._depths[node]

    def _read(self, read: Read, index: Index) -> Term:
        source = read.source
        if self._is_computed_here(source):
            if _parts(source):
                raise CannotShare
            return self._value(source, index if read.is_plain else _index_within(source, _access(*read, index)))
        layout = source.home if not source.is_leaf and read.is_plain else read.layout
        return self._term("load", layout.dtype, (), _access(source, read.offset, layout, index))

    def _cast(self, term: Term, wanted: dtype) -> Term:
        if term.kind == "cast" and term.dtype is dtypes.bool_ and str(term.operands[0].detail).startswith("predicate"):
            is_wide = wanted is dtypes.arithmetic_type(wanted) and wanted.itemsize >= 4
            term = term.operands[0] if is_wide else term  # It is 0 or 1 already.
        return term if term.dtype is wanted else self._term("cast", wanted, (term,), None)

    def _term(self, *fields: Any) -> Term:
        return self.terms.get(fields) or self.terms.setdefault(fields, Term(*fields))

    def _merge_axes(self) -> None:
        """Two loops become one where every access steps through them as through one."""
        reductions = [each.detail for each in self.terms.values() if each.kind == "reduce"]
        accesses = [each.detail for each in self.terms.values() if each.kind == "load"]
        all_strides = [dict(each.strides) for each in accesses + [access for _, _, access in self.stores]]
        parts = {each.part for each in reductions}
        free = [each.free for each in reductions]
        for family in {self.outer_axes, *(each.axes for each in reductions)}:
            *outers, inner = family or (None,)
            for outer in reversed(outers):
                assert outer is not None
                assert inner is not None
                is_alike = outer not in parts and all((outer in each) == (inner in each) for each in free)
                if is_alike and all(each.get(outer, 0) == each.get(inner, 0) * inner.size for each in all_strides):
                    inner.size, outer.size = inner.size * outer.size, 1
                else:
                    inner = outer


def _parts(node: Node) -> int:
    return node.operation.reduction.parts if node.operation.reduction else 0


def _broadcast(index: Index, layout: Layout) -> Index:
    trailing = index[len(index) - layout.ndim :]
    return tuple(each if size > 1 else Affine() for each, size in zip(trailing, layout.shape, strict=True))


def _access(source: Node, offset: int, layout: Layout, index: Index) -> Access:
    start, strides = Affine.of(0, zip(index, layout.strides, strict=True))
    return Access(source, layout.dtype, offset + start * layout.dtype.itemsize, strides)


def _covers(access: Access, count: int) -> bool:
    """Whether it meets each of `count` dense elements once."""
    reach = 1
    for axis, stride in sorted(access.strides, key=lambda each: abs(each[1])):
        if abs(stride) != reach:
            return False
        reach *= axis.size
    return reach == count


def _is_nested_in(access: Access, axes: Sequence[Axis]) -> bool:
    """Whether its axes are the outermost of these, so that no loop repeats it."""
    own = {axis for axis, _ in access.strides}
    return own == set(axes[: len(own)]) and bool(own or not axes)


def _index_within(node: Node, access: Access) -> Index:
    """The index of a dense node's elements that lie where the access is."""
    layout = node.operation.layout
    dims = sorted((dim for dim in range(layout.ndim) if layout.shape[dim] > 1), key=lambda dim: -layout.strides[dim])

    def digits(distance: int) -> dict[int, int]:
        found, rest = {}, abs(distance)
        for dim in dims:
            digit, rest = divmod(rest, layout.strides[dim])
            found[dim] = int(math.copysign(1, distance)) * digit
        return found

    if access.offset % layout.dtype.itemsize:
        raise MustStore(node)
    starts = digits(access.offset // layout.dtype.itemsize)
    steps = [(axis, digits(stride)) for axis, stride in access.strides]
    index = [Affine()] * layout.ndim
    for dim in reversed(dims):
        size, own = layout.shape[dim], tuple((axis, each[dim]) for axis, each in steps if each[dim])
        reaches = [step * (axis.size - 1) for axis, step in own]
        if (
            starts[dim] + sum(min(each, 0) for each in reaches) < 0
            or starts[dim] + sum(max(each, 0) for each in reaches) >= size
        ):
            for axis, step in own:
                inner = size // abs(step)
                if 1 < inner < axis.size and not size % step and not axis.size % inner:
                    raise _Split(axis, inner)
            raise MustStore(node)
        index[dim] = Affine(starts[dim], own)
    return tuple(index)
