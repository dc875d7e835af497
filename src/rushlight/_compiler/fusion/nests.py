"""Puts a group's terms into loops: each in the outermost that it can be, and what that is likely to cost.

One axis at a time runs in tiles, and the terms that depend on it are vectors. It need not be the innermost: over short
rows the tile runs down the column, and the row is a loop around whole vectors.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rushlight._compiler.fusion.nodes import MustStore, Node
from rushlight._compiler.fusion.terms import Access, Axis, Lowering, Reducing, Term
from rushlight._core.dtypes import dtype

# Costs count cheap operations on one element. These were fitted to a few timings, and only their rough sizes matter.
INSTRUCTION_COST = 120
LAUNCH_COST = 30_000
BYTE_COST = 1  # of memory that is too large for a core's own cache
CACHED_BYTES = 2**18
_NEAR_GATHER_COST, _FAR_GATHER_COST, _PACKING_COST = 7, 24, 8
_FUNCTION_COST = 6
_LINK_COSTS = {"+": 0.4, "-": 0.4, "*": 0.4, "/": 2, "sqrt": 2}

# The tiles of several values must fit the first-level cache. With loops inside, so must all that those read.
_TILE_BYTES, _OUTER_TILE_BYTES, _ROWS_BYTES = 8192, 2048, 16384
_TILE_MULTIPLE = 128
_ENOUGH_TRIPS = 8


def loop_cost(name: str | None) -> int:
    """From a loop's text, in which a call is a letter or a digit before a bracket."""
    text = name or ""
    calls = sum(first.isalnum() and second == "(" for first, second in itertools.pairwise(text))
    return 1 + _FUNCTION_COST * calls + 2 * text.count(" / ") + text.count("?")


class Instruction:
    """It stands for its result too. The codes are those of native/kernels/fused.cpp."""

    def __init__(self, code: str, result: dtype, is_vector: bool, inputs: Sequence[Instruction], detail: Any) -> None:
        self.code, self.dtype, self.is_vector, self.inputs, self.detail = code, result, is_vector, inputs, detail


class Block:
    """The body of a loop over `axis`, in steps of `tile`; or with no axis the whole program."""

    def __init__(self, outer: Block | None, axis: Axis | None, tile: int = 1) -> None:
        self.axis, self.tile = axis, tile
        self.trips = -(-axis.size // tile) if axis else 1
        self.path: list[Block] = [*(outer.path if outer else ()), self]
        self.body: list[Instruction | Block] = []
        self.known: dict[object, Instruction] = {}
        self.part: tuple[Axis, int] | None = None  # If set, only this part of so many of its trips runs.

    @property
    def runs(self) -> float:
        """How often the body runs."""
        return math.prod(each.trips / (each.part[1] if each.part else 1) for each in self.path)

    def instructions(self) -> Iterator[Instruction]:
        for each in self.body:
            yield from each.instructions() if isinstance(each, Block) else [each]


class Nest:
    """`lane` is the outer axis that runs in tiles, if any does."""

    def __init__(self, lowering: Lowering, axes_of: dict[Term, frozenset[Axis]], lane: Axis | None) -> None:
        self._axes_of, self._terms = axes_of, list(lowering.terms.values())
        self._itemsize = max(4, *(each.dtype.itemsize for each in self._terms))
        self._accesses = [each.detail for each in self._terms if each.kind == "load"]
        self.packed: dict[tuple[Access, Axis], Access] = {}  # loads that read a transposed copy
        self.evaluations: dict[Term, float] = defaultdict(float)
        self.reductions: Counter[Node] = Counter()  # in how many places each is written out
        self.cost = 0.0
        self.top = Block(None, None)
        blocks = self._open(self.top, lowering.outer_axes, lane)
        self._has_outer_loops = bool(blocks)
        path = (blocks[-1] if blocks else self.top).path
        stores = []
        for _, term, access in lowering.stores:
            block = _innermost(path, _axes_in(access))
            stores.append((block, self._as_tile(self._emit(term, block), block), access))
        for block in reversed(blocks):
            block.path[-2].body.append(block)
        for block, value, access in stores:
            tiled = _tiled(block, _axes_in(access))
            stride = dict(access.strides)[tiled.axis] if tiled and tiled.axis else 1
            self._add(block, "scatter", access.dtype, tiled, [value], (access, stride), _moving_cost(stride, access))
        self.shared = _shared_loop(blocks)
        self.work = self.cost
        self.cost *= max(1, _ENOUGH_TRIPS / 2 / (self.shared.trips if self.shared else 1)) ** 0.5

    @staticmethod
    def cheapest(lowering: Lowering) -> Nest:
        axes_of: dict[Term, frozenset[Axis]] = {}
        for term in lowering.terms.values():
            if term.kind == "reduce":
                axes_of[term] = frozenset(axis for axis in term.detail.free if axis.size > 1)
            elif term.kind == "load":
                axes_of[term] = _axes_in(term.detail)
            else:
                axes_of[term] = frozenset().union(*(axes_of[each] for each in term.operands))
        reductions = [term.detail for term in axes_of if term.kind == "reduce"]
        lanes: list[Axis | None] = [
            axis
            for axis in reversed(lowering.outer_axes)
            if axis.size > 1 and all(axis is not each.part for each in reductions)
        ]
        if reductions or not lanes:
            lanes.append(None)
        return min((Nest(lowering, axes_of, lane) for lane in lanes), key=lambda nest: nest.cost)

    def _open(self, outer: Block, axes: Sequence[Axis], lane: Axis | None) -> list[Block]:
        blocks, axes = [], [axis for axis in axes if axis.size > 1]
        for axis in axes:
            tile = 1
            if axis is lane:
                holds_loops = axis is not axes[-1] or any(
                    each.kind == "reduce" and axis in self._axes_of[each] for each in self._terms
                )
                longest = (_OUTER_TILE_BYTES if holds_loops else _TILE_BYTES) // self._itemsize
                if holds_loops:  # The inner loops come back to the rows that a tile runs across.
                    rows = [abs(dict(each.strides).get(axis, 0)) * each.dtype.itemsize for each in self._accesses]
                    longest = min(longest, max(_TILE_MULTIPLE, _ROWS_BYTES // max(1, *rows)))
                tiles = -(-axis.size // longest)
                tile = -(-axis.size // (tiles * _TILE_MULTIPLE)) * _TILE_MULTIPLE
            blocks.append(outer := Block(outer, axis, tile))
        return blocks

    def _add(
        self,
        block: Block,
        code: str,
        result: dtype,
        tiled: Block | None,
        inputs: Sequence[Instruction],
        detail: Any,
        cost: float,
    ) -> Instruction:
        """`cost` is that of one element."""
        block.body.append(instruction := Instruction(code, result, tiled is not None, inputs, detail))
        self.cost += block.runs * (INSTRUCTION_COST + cost * _elements(tiled) * max(1, result.itemsize / 4))
        return instruction

    def _emit(self, term: Term, within: Block) -> Instruction:
        axes = self._axes_of[term]
        block = _innermost(within.path, axes)
        if term not in block.known:
            tiled = _tiled(block, axes)
            if term.kind == "reduce":
                self._reduce(term, block, tiled)
                return block.known[term]
            self.evaluations[term] += block.runs * _elements(tiled)
            inputs = [self._emit(each, block) for each in term.operands]
            if term.kind == "load":
                block.known[term] = self._load(term.detail, block, tiled)
            elif term.kind == "cast":
                block.known[term] = self._add(block, "cast", term.dtype, tiled, inputs, None, 2)
            elif term.kind == "arithmetic":
                block.known[term] = self._add(
                    block, term.kind, term.dtype, tiled, inputs, term.detail, _LINK_COSTS[term.detail]
                )
            else:
                if tiled:
                    inputs = [self._as_turn(*each, block) for each in zip(inputs, term.operands, strict=True)]
                block.known[term] = self._add(
                    block, "apply", term.dtype, tiled, inputs, term.detail, loop_cost(term.detail)
                )
        return block.known[term]

    def _load(self, access: Access, block: Block, tiled: Block | None) -> Instruction:
        count = math.prod(axis.size for axis in _axes_in(access))
        nbytes, stride = count * access.dtype.itemsize, dict(access.strides)[tiled.axis] if tiled and tiled.axis else 1
        self.cost += nbytes * BYTE_COST * (nbytes > CACHED_BYTES)
        if stride != 1 and tiled and tiled.axis:
            packing = LAUNCH_COST + count * _PACKING_COST + nbytes * BYTE_COST * (nbytes > CACHED_BYTES)
            if packing < _moving_cost(stride, access) * block.runs * _elements(tiled):
                self.cost += packing
                access, stride = self.packed.setdefault((access, tiled.axis), _packed(access, tiled.axis)), 1
        code = "locate" if stride == 1 else "gather"
        return self._add(
            block, code, access.dtype, tiled, (), (access, stride), 0 if stride == 1 else _moving_cost(stride, access)
        )

    def _as_turn(self, value: Instruction, term: Term, within: Block) -> Instruction:
        """A loop takes one element as an operand if it fills a few vectors."""
        if value.is_vector:
            return value
        block = _innermost(within.path, self._axes_of[term])
        if (value, "turn") not in block.known:
            block.known[value, "turn"] = self._add(block, "spread", value.dtype, None, [value], None, 0)
        return block.known[value, "turn"]

    def _as_tile(self, value: Instruction, block: Block, among: Sequence[Block] | None = None) -> Instruction:
        tiled = next((each for each in among or block.path if each.tile > 1), None)
        return (
            value if value.is_vector or not tiled else self._add(block, "spread", value.dtype, tiled, [value], None, 1)
        )

    def _reduce(self, term: Term, block: Block, tiled: Block | None) -> None:
        """Emit a reduction, with all others that can share its loops."""
        axes, first = self._axes_of[term], term.detail
        if block is self.top and self._has_outer_loops:  # Every task would repeat it.
            raise MustStore(first.node)
        alike = (each for each in self._terms if each.kind == "reduce" and self._axes_of[each] == axes)
        siblings = [each for each in alike if each.detail.axes == first.axes] if first.axes else [term]
        bodies = [each.operands[0] for each in siblings]
        loops = self._open(block, first.axes, None if tiled else self._lane_of(first, bodies))
        if first.part:
            parted = max(loops, key=lambda each: min(each.axis.size if each.axis else 0, first.how.parts))
            parted.part = (first.part, first.how.parts)
        inner = loops[-1] if loops else block
        accumulators = []
        for sibling, body in zip(siblings, bodies, strict=True):
            value = self._emit(body, inner)
            if own := next((each for each in loops if each.tile > 1), None):
                value = self._add(
                    inner, "fold", sibling.dtype, own, [self._as_tile(value, inner, loops)], sibling.detail, 1
                )
                value.is_vector = False
                self.cost += inner.runs * INSTRUCTION_COST
            elif tiled:
                value = self._as_tile(value, inner, [tiled])
            accumulators.append(self._add(inner, "accumulate", sibling.dtype, tiled, [value], sibling.detail, 1))
        for loop in reversed(loops):
            loop.path[-2].body.append(loop)
        for sibling, accumulator in zip(siblings, accumulators, strict=True):
            self.reductions[sibling.detail.node] += 1
            self.evaluations[sibling] += block.runs * _elements(tiled)
            block.known[sibling] = self._add(block, "finish", sibling.dtype, tiled, [accumulator], sibling.detail, 1)

    def _lane_of(self, reducing: Reducing, bodies: Sequence[Term]) -> Axis | None:
        """Of a reduction's own axes, a long one along which its loads are contiguous."""
        reached = list(dict.fromkeys(bodies))
        for term in reached:
            reached += [each for each in term.operands if each not in reached]

        def cost(axis: Axis) -> float:
            strides = Counter(dict(each.detail.strides).get(axis, 0) for each in reached if each.kind == "load")
            return INSTRUCTION_COST * len(reached) / axis.size + _NEAR_GATHER_COST * (
                strides.total() - strides[0] - strides[1]
            )

        return min((axis for axis in reducing.axes if axis.size > 1), key=cost, default=None)


def _axes_in(access: Access) -> frozenset[Axis]:
    return frozenset(axis for axis, _ in access.strides if axis.size > 1)


def _innermost(path: Sequence[Block], axes: frozenset[Axis]) -> Block:
    return next((block for block in reversed(path) if block.axis in axes), path[0])


def _tiled(block: Block, axes: frozenset[Axis]) -> Block | None:
    """The loop whose tile a value with these axes spans."""
    return next((each for each in reversed(block.path) if each.tile > 1 and each.axis in axes), None)


def _elements(tiled: Block | None) -> float:
    return tiled.axis.size / tiled.trips if tiled and tiled.axis else 1


def _moving_cost(stride: int, access: Access) -> float:
    """Of each element of a tile that is gathered or scattered."""
    return 1 if stride == 1 else _NEAR_GATHER_COST if abs(stride) * access.dtype.itemsize <= 128 else _FAR_GATHER_COST


def _packed(access: Access, lane: Axis) -> Access:
    """The same elements in a new buffer, with `lane` innermost."""
    others = sorted(
        (each for each in access.strides if each[0].size > 1 and each[0] is not lane), key=lambda each: abs(each[1])
    )
    strides, reach = [], 1
    for axis in (lane, *(axis for axis, _ in others)):
        strides.append((axis, reach))
        reach *= axis.size
    return Access(Node(-1), access.dtype, 0, tuple(strides))


def _shared_loop(blocks: Sequence[Block]) -> Block | None:
    """The outermost loop with trips for many threads. Every task runs what is outside it, so that must only read."""
    allowed = []
    for block in blocks:
        allowed.append(block)
        if block.trips >= _ENOUGH_TRIPS or any(
            getattr(each, "code", "") in ("scatter", "finish") for each in block.body
        ):
            break
    return max(allowed, key=lambda block: min(block.trips, _ENOUGH_TRIPS), default=None)
