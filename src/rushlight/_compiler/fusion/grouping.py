"""Decides which of a batch's values are stored, and which of those share a pass.

A value that is not stored is computed wherever it is read. At first only those that are asked for are stored. One more
is added whenever a group cannot be built without that, or would repeat more work than a trip through memory costs.
"""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight import _native
from rushlight._backends.planned import launch_positions
from rushlight._backends.schedule import Launch
from rushlight._compiler.fusion.assembly import assemble
from rushlight._compiler.fusion.nests import BYTE_COST, CACHED_BYTES, LAUNCH_COST, Nest, loop_cost
from rushlight._compiler.fusion.nodes import ONE_INDEX, CannotShare, Entry, MustStore, Node, Read, Status
from rushlight._compiler.fusion.operations import Operation, Reduction
from rushlight._compiler.fusion.terms import Lowering
from rushlight._core import strides
from rushlight._core.layout import contiguous
from rushlight._core.lazy import cached_property

_MOST_AXES = 32
_MOST_COST_LEFT_PENDING = 24
_LEAST_ELEMENTS_OF_A_PART, _LEAST_TERMS_OF_A_PART, _MOST_PARTS = 2**16, 512, 16


class Step(NamedTuple):
    """A launch, and where in a batch its arguments come from and its results go."""

    launch: Launch
    arguments: tuple[None, ...]
    tensors: list[tuple[int, int, int, bool]]  # a position, a place, an offset, and whether that counts from its start
    numbers: list[tuple[int, int]]
    results: list[int]
    computes: list[tuple[int, int | None]]  # the places of values, each with that of its buffer
    releases: list[int]
    operations: list[Operation]
    members: list[Operation]


class Group:
    """One pass, which stores its members."""

    def __init__(self, members: Sequence[Node], stored: set[Node]) -> None:
        self.members = sorted(members, key=lambda each: -each.operation.layout.numel)
        reached, self.inputs = list(members), set()
        for node in reached:
            for source in (read.source for read in node.reads):
                if source.is_leaf or (source in stored and source not in members):
                    self.inputs.add(source)
                elif source not in reached:
                    reached.append(source)
        self.nodes, self._stored = reached, frozenset(stored)

    @cached_property
    def lowering(self) -> Lowering:
        lowering = Lowering(self.members, self._stored)
        accesses = [term.detail for term in lowering.terms.values() if term.kind == "load"]
        accesses += [access for _, _, access in lowering.stores]
        runtime = _native.runtime
        tensors = [each for each in accesses if isinstance(each.source, Node)]
        ranks = (sum(axis.size > 1 for axis, _ in each.strides) for each in accesses)
        is_too_large = len(accesses) > runtime.MAX_OPERANDS or len(tensors) > runtime.MAX_BUFFERS
        if is_too_large or len(lowering.axes) > _MOST_AXES or max(ranks) > runtime.MAX_DIMS:
            raise MustStore(self.nodes[len(self.nodes) // 2])
        return lowering

    @cached_property
    def nest(self) -> Nest:
        return Nest.cheapest(self.lowering)

    @property
    def is_one_call(self) -> bool:
        """Whether an operator's own kernel can run it, which knows more tricks than a nest of loops does."""
        node = self.members[0]
        if len(self.nodes) > 1 or node.operation.launch is None:
            return False
        if any(not each.source.is_leaf and each.source.home is not each.source.operation.layout for each in node.reads):
            return False  # The kernel was planned for a view with gaps, and the buffer that stands for it has none.
        if node.operation.destination is None:
            return True
        positions = [position for position, _ in node.operation.tensors]
        reads = [
            read for position, read in zip(positions, node.reads, strict=True) if position == node.operation.destination
        ]
        return node.target is not None and reads in ([], [node.target])

    def clashes(self, write: Node) -> bool:
        """Whether it reads the memory of one of its writes anywhere but at the element that is being written."""
        assert write.target is not None
        if write.target.source not in self.inputs:
            return False
        store = next(access for member, _, access in self.lowering.stores if member is write)
        loads = [term.detail for term in self.lowering.terms.values() if term.kind == "load"]
        return any(each.source is store.source and each != store for each in loads)


class Grouping:
    def __init__(self, entries: Sequence[Entry], statuses: Sequence[Status]) -> None:
        self._nodes = _nodes_of(entries)
        self._next_place = len(entries)
        self._stored: set[Node] = set()
        self._copies: list[Node] = []  # These put a write that had to go to a buffer in its place, after all else.
        self._built: dict[Any, Group] = {}
        self._impossible: set[Group] = set()
        self._choose_first_stored(statuses)
        for node in list(self._nodes):
            self._split_if_few_results(node)
        while True:
            try:
                self.groups = self._grouped()
                self._check_waste()
                self._check_writes()
                break
            except MustStore as refusal:
                self._store(refusal.node)
        self.groups += [Group([each], self._stored) for each in self._copies]

    def _choose_first_stored(self, statuses: Sequence[Status]) -> None:
        """A held value stays pending if it would be as cheap to compute again as to read."""
        footprints: dict[Node, dict[Node, int]] = {}
        costs: dict[Node, float] = {}
        views: dict[Node, set[Read]] = defaultdict(set)
        for node in self._nodes:
            for read in node.reads:
                views[read.source].add(read)
        for node in self._nodes:
            if node.is_leaf:
                continue
            operation, footprint = node.operation, dict[Node, int]()
            costs[node] = math.inf if operation.reduction else loop_cost(operation.loop)
            for read in node.reads:
                source, nbytes = read.source, read.distinct_elements * read.layout.dtype.itemsize
                is_pending = not source.is_leaf and source not in self._stored
                footprint |= (
                    {each: min(n, nbytes) for each, n in footprints[source].items()} if is_pending else {source: nbytes}
                )
                costs[node] += costs[source] if is_pending else 0
            footprints[node] = footprint
            is_dear = costs[node] > _MOST_COST_LEFT_PENDING or sum(footprint.values()) > 1.1 * node.home.high
            is_wanted = statuses[node.place] is Status.REQUIRED or (statuses[node.place] is Status.HELD and is_dear)
            # Finding out that a stencil's source is worth storing would take a nest for each shifted view.
            shifts = {read.offset: read.distinct_elements for read in views[node]}
            if (is_wanted and node.target is None) or sum(shifts.values()) > 2 * operation.layout.numel:
                self._store(node)

    def _store(self, node: Node) -> None:
        assert node not in self._stored
        self._stored.add(node)
        if node.target is not None:
            layout = node.operation.layout
            copy = self._new_node(Operation(node.operation.operator, None, layout, ((0, layout),)), node)
            copy.target, copy.computes, node.target, node.computes = node.target, node.computes, None, None
            self._copies.append(copy)

    def _new_node(self, operation: Operation, source: Node | Read) -> Node:
        node, self._next_place = Node(self._next_place), self._next_place + 1
        node.is_leaf, node.operation, node.home = False, operation, operation.layout
        node.reads = [source if isinstance(source, Read) else Read(source, 0, source.operation.layout)]
        return node

    def _split_if_few_results(self, node: Node) -> None:
        """Threads share a reduction's results. If those are few, or lie side by side, they share its terms."""
        if node.is_leaf or (how := node.operation.reduction) is None:
            return
        operation, (read,) = node.operation, node.reads
        layout, count = read.layout, operation.layout.numel
        outermost = max(
            range(layout.ndim), key=lambda dim: abs(layout.strides[dim]) * (layout.shape[dim] > 1), default=0
        )
        most = min(
            _MOST_PARTS, layout.numel // _LEAST_ELEMENTS_OF_A_PART, layout.numel // count // _LEAST_TERMS_OF_A_PART
        )
        parts = 1 << most.bit_length() >> 1
        has_own_kernel = operation.launch is not None and (read.source.is_leaf or read.source in self._stored)
        if parts < 2 or has_own_kernel or count >= (8192 if outermost in how.dims else 8):
            return
        assert operation.arithmetic is not None
        partials = contiguous((parts, *(size for size in operation.layout.shape if size > 1)), operation.arithmetic)
        first = how._replace(parts=parts, takes_root=False)
        partial = self._new_node(dataclasses.replace(operation, launch=None, layout=partials, reduction=first), read)
        last = Reduction(how.combiner, (0,), takes_root=how.takes_root)
        node.operation = dataclasses.replace(operation, launch=None, tensors=((0, partials),), reduction=last)
        node.reads = [Read(partial, 0, partials)]
        self._nodes.insert(self._nodes.index(node), partial)
        self._stored.add(partial)

    def _grouped(self) -> list[Group]:
        groups: list[Group] = []
        writes = [node for node in self._nodes if node.target is not None]
        for node in [*filter(self._stored.__contains__, self._nodes), *writes]:
            alone = self._group([node])
            # It cannot come before what it reads, nor before what reads the memory that it overwrites.
            overwritten = node.target and node.target.source
            needed = [
                i for i, each in enumerate(groups) if alone.inputs & set(each.members) or overwritten in each.inputs
            ]
            for index in range(max(needed, default=0), len(groups)):
                if joined := self._joined(groups[index], alone):
                    groups[index] = joined
                    break
            else:
                groups.append(alone)
        return groups

    def _group(self, members: Sequence[Node]) -> Group:
        group = Group(members, self._stored)
        return self._built.setdefault((*members, frozenset(group.inputs), *(each.target for each in members)), group)

    def _joined(self, group: Group, alone: Group) -> Group | None:
        if {*group.inputs, *group.nodes}.isdisjoint({*alone.inputs, *alone.nodes}):
            return None
        apart = group.nest.cost + alone.nest.cost + LAUNCH_COST
        joined = self._group([*group.members, *alone.members])
        if joined in self._impossible:
            return None
        try:
            is_exact = all(_places_of_sum(each, joined) < 2 for each in joined.members)
            return joined if is_exact and joined.nest.cost <= apart else None
        except (CannotShare, MustStore):
            self._impossible.add(joined)
            return None

    def _check_waste(self) -> None:
        evaluations: dict[Node, float] = defaultdict(float)
        places: dict[Node, int] = defaultdict(int)
        for group in self.groups:
            for node, instances in group.lowering.instances.items() if len(group.nodes) > 1 else ():
                evaluations[node] += sum(group.nest.evaluations[term] for term in instances.values())
                places[node] += _places_of_sum(node, group)
                if places[node] > 1 and node not in self._stored:
                    raise MustStore(node)
        waste: dict[Node, float] = {}
        savings: dict[Node, float] = {}
        for node in self._nodes:
            if node in evaluations and node not in self._stored:
                operation, sources = node.operation, {read.source: read for read in node.reads}
                loaded = [
                    read.distinct_elements * read.layout.dtype.itemsize
                    for each, read in sources.items()
                    if each not in waste
                ]
                work = operation.size * loop_cost(operation.loop) + sum(map(_memory_cost, loaded))
                repeats = max(0, evaluations[node] / operation.layout.numel - 1)
                waste[node] = repeats * work + min(repeats, 1) * sum(waste.get(each, 0) for each in sources)
                savings[node] = waste[node] - LAUNCH_COST - (2 + min(repeats, 4)) * _memory_cost(node.home.high)
        if savings and savings[worst := max(savings, key=savings.__getitem__)] > 0:
            raise MustStore(worst)

    def _check_writes(self) -> None:
        for index, group in enumerate(self.groups):
            for write in group.members:
                if write.target is not None and (
                    any(write.target.source in later.inputs for later in self.groups[index + 1 :])
                    or group.clashes(write)
                ):
                    raise MustStore(write)


def _places_of_sum(node: Node, group: Group) -> int:
    """A sum may be written out once only. Two loops may add in two orders, and `sums == sums.max()` would fail."""
    how = node.operation.reduction
    return group.nest.reductions[node] if how is not None and how.combiner == "sum" else 0


def _memory_cost(nbytes: int) -> float:
    return nbytes * BYTE_COST * (1 if nbytes > CACHED_BYTES else 0.25)


def _nodes_of(entries: Sequence[Entry]) -> list[Node]:
    nodes, numbers = [Node(place) for place in range(len(entries))], 0
    for node, entry in zip(nodes, entries, strict=True):
        if entry is not None:
            operation, reads, ones, target = entry
            layout = operation.layout
            node.is_leaf, node.operation, node.computes = False, operation, node.place
            node.home = layout if layout.is_dense else strides.like(layout)
            tensors = zip(reads, operation.tensors, strict=True)
            node.reads = [Read(nodes[place], offset, read) for (place, offset), (_, read) in tensors]
            node.numbers = [ONE_INDEX if is_one else numbers + index for index, is_one in enumerate(ones)]
            node.target = target and Read(nodes[target[0]], target[1], layout)
            numbers += len(ones)
    return nodes


def steps_for(entries: Sequence[Entry], statuses: Sequence[Status]) -> list[Step]:
    steps = [_step(group) for group in Grouping(entries, statuses).groups]
    last_steps = {place: step for step in steps for place in (*(each[1] for each in step.tensors), *step.results)}
    for place, step in last_steps.items():
        step.releases.append(place)
    return steps


def _step(group: Group) -> Step:
    fresh = [each for each in group.members if each.target is None]
    tensors, numbers = [], []
    if group.is_one_call:
        node = group.members[0]
        operation = node.operation
        launch, count = operation.launch, launch_positions(operation.operator)[""]
        reads = [(position, read) for (position, _), read in zip(operation.tensors, node.reads, strict=True)]
        if node.target is not None and operation.destination is not None:
            reads.append((operation.destination, node.target))
        tensors = [(position, read.source.place, read.offset, read.source.is_leaf) for position, read in reads]
        numbers = [(number.position, index) for number, index in zip(operation.numbers, node.numbers, strict=True)]
    else:
        written = [each.target.source for each in group.members if each.target is not None]
        launch, accesses = assemble(group.nest, fresh, written)
        count = 0
        for source, _, offset, _ in accesses:
            if isinstance(source, int):
                numbers.append((count, source))
            else:
                tensors.append((count, source.place, offset, source.is_leaf))
            count += 1 if isinstance(source, int) else 2
    assert launch is not None
    return Step(
        launch,
        (None,) * count,
        tensors,
        numbers,
        [each.place for each in fresh],
        [(each.computes, None if each.target else each.place) for each in group.members if each.computes is not None],
        [],
        [each.operation for each in sorted(group.nodes, key=lambda node: node.place)],
        [each.operation for each in group.members],
    )
