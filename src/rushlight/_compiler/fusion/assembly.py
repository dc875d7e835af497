"""Writes a nest as a launch of native/kernels/fused.cpp, which describes the program's words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight import _native
from rushlight._backends import schedule
from rushlight._backends.native import copy_step
from rushlight._backends.schedule import Launch, Operand, Role, Schedule
from rushlight._compiler.fusion import chains
from rushlight._compiler.fusion.nests import Block, Instruction, Nest
from rushlight._compiler.fusion.nodes import Node
from rushlight._compiler.fusion.operations import loop_address
from rushlight._compiler.fusion.terms import Access, Axis
from rushlight._core.layout import Layout, contiguous, strided

_CODES = (
    "repeat",
    "locate",
    "gather",
    "scatter",
    "spread",
    "cast",
    "apply",
    "fold",
    "accumulate",
    "finish",
    "chain",
    "link",
)
_COMBINERS = ("sum", "max", "min")
_MOST_INPUTS, _DETAIL_WORDS = 6, 7
_LEAST_REGISTER_BYTES = 256  # one turn of a loop, with the widest vectors


class Assembled(NamedTuple):
    """The launch takes a storage and an offset, or a number, for each of `accesses`. It returns the new buffers."""

    launch: Launch
    accesses: list[Access]


def assemble(nest: Nest, fresh: Sequence[Node], written: Sequence[Node]) -> Assembled:
    """`fresh` are the members that get buffers, and `written` the leaves that others overwrite."""
    return _Assembler(nest, fresh, written).finish()


class _Assembler:
    def __init__(self, nest: Nest, fresh: Sequence[Node], written: Sequence[Node]) -> None:
        self._nest, self._written = nest, written
        self._schedule = Schedule()
        self._buffers: dict[Node | int, Operand] = {node: self._schedule.new_buffer(node.home) for node in fresh}
        self._schedule.results = list(self._buffers.values())
        self._arguments: dict[Access, int] = {}
        self._operands: dict[Access, Operand] = {}
        self._aimed: dict[Instruction, Instruction] = {}  # results that take the place of a store
        self._slots: dict[object, int] = {}
        self._registers: list[int] = []  # of each slot
        self._register_count = 0
        self._free: list[int] = []
        for (access, _), packed in nest.packed.items():
            self._pack(access, packed)
        chains.gather_chains(nest.top)
        self._aim(nest.top)
        self._uses: dict[Instruction, list[Instruction]] = defaultdict(list)
        self._last_uses: dict[object, list[Instruction]] = {}
        self._note_uses(nest.top, {})

    # Operands.

    def _operand(self, access: Access, is_written: bool = False) -> Operand:
        layout = _geometry(access)
        if access.source in self._buffers:
            return self._buffers[access.source]._replace(layout=layout, start=access.offset)
        role = Role.NUMBER if isinstance(access.source, int) else Role.WRITE if is_written else Role.READ
        return Operand(role, str(self._arguments.setdefault(access, len(self._arguments))), layout)

    def _operand_number(self, access: Access, is_written: bool) -> int:
        if is_written or access not in self._operands:
            self._operands[access] = self._operand(access, is_written)
        return list(self._operands).index(access)

    def _pack(self, access: Access, packed: Access) -> None:
        strides = dict(access.strides)
        source = self._operand(access._replace(strides=tuple((axis, strides[axis]) for axis, _ in packed.strides)))
        self._buffers[packed.source] = self._schedule.new_buffer(contiguous((source.layout.numel,), access.dtype))
        self._schedule.steps.append(copy_step(source, self._operand(packed)))

    # Stores.

    def _aim(self, block: Block) -> None:
        """Drop each store whose value can be computed in its place. Stores are the last of their block."""
        for each in list(block.body):
            if isinstance(each, Block):
                self._aim(each)
            elif each.code == "scatter":
                (value,), (access, stride) = each.inputs, each.detail
                if value.code == "locate" and value.detail[0].source in self._written:
                    value.code = "gather"  # Another store may come between.
                can_aim = (
                    value.code in ("apply", "arithmetic", "cast") and value in block.body and value not in self._aimed
                )
                if can_aim and stride == 1 and not self._is_read_after(value, access, block):
                    self._aimed[value] = each
                    block.body.remove(each)

    def _is_read_after(self, value: Instruction, access: Access, block: Block) -> bool:
        instructions = list(block.instructions())
        later = instructions[instructions.index(value) + 1 :]
        touched = [*later, *(source for each in later for source in each.inputs)]
        return any(each.code in ("locate", "gather") and each.detail[0].source is access.source for each in touched)

    # Registers.

    def _note_uses(self, block: Block, homes: dict[Instruction, Block]) -> None:
        """A value dies after its last use, or after the loop that holds that use if it was made outside."""
        for each in block.body:
            if isinstance(each, Block):
                self._note_uses(each, homes)
                continue
            homes[each] = block
            for source in each.inputs:
                self._uses[source].append(each)
            if each.code == "finish":  # It carries on in the accumulator's register.
                continue
            for source in each.inputs:
                depth = len(homes[source].path)
                for uses in self._last_uses.values():
                    if source in uses:
                        uses.remove(source)
                self._last_uses.setdefault(block.path[depth] if depth < len(block.path) else each, []).append(source)

    def _new_slot(self, owner: object, has_register: bool = True) -> int:
        if has_register and not self._free:
            self._free.append(self._register_count)
            self._register_count += 1
        self._registers.append(self._free.pop() if has_register else -1)
        self._slots[owner] = len(self._registers) - 1
        return self._slots[owner]

    def _release(self, *owners: object) -> None:
        registers = [self._registers[self._slots[each]] for each in owners]
        self._free += [each for each in registers if each >= 0]

    # Words.

    def _block(self, block: Block) -> list[list[int]]:
        records: list[list[int]] = []
        chain: list[Instruction] = []
        for each in block.body:
            step = each if isinstance(each, Instruction) and each.code == "arithmetic" else None
            if chain and not (step and chains.continues(chain, step)):
                records, chain = records + self._chain(chain), []
            if step:
                chain.append(step)
                continue
            records += self._loop(each, block) if isinstance(each, Block) else self._instruction(each)
            self._release(*self._last_uses.pop(each, ()))
        return records + (self._chain(chain) if chain else [])

    def _chain(self, chain: list[Instruction]) -> list[list[int]]:
        records, stored = [], set()
        for step, following in zip(chain, [*chain[1:], None], strict=True):
            self._release(*self._last_uses.pop(step, ()))
            if step in self._aimed or not chains.is_only_held(step, self._uses[step], following):
                stored.add(step)
            records += self._aiming(step, self._new_slot(step, step in stored and step not in self._aimed))
        links = []
        for name, operand in chains.links_of(chain, stored):
            is_number = operand is not None and operand.is_vector != chain[0].is_vector
            opcode = chains.LINKS.index(name) + len(chains.LINKS) * is_number
            links.append(_record("link", 0, False, self._slots[operand] if operand else 0, (), [opcode]))
        return [*records, _record("chain", chain[0].dtype._code, chain[0].is_vector, 0, (), [len(links)]), *links]

    def _aiming(self, now: Instruction, slot: int) -> list[list[int]]:
        store = self._aimed.get(now)
        return (
            [_record("locate", 0, False, slot, (), [self._operand_number(store.detail[0], True), 1])] if store else []
        )

    def _loop(self, loop: Block, outer: Block) -> list[list[int]]:
        assert loop.axis is not None
        # An accumulator lives through all of its loops, so it must not share a register with anything in them.
        finished = [each.inputs[0] for each in outer.body if isinstance(each, Instruction) and each.code == "finish"]
        for each in loop.instructions():
            if each in finished:
                self._new_accumulator(each)
        body = self._block(loop)
        part, parts = (loop.part[0].number, loop.part[1]) if loop.part else (0, 0)
        detail = [loop.axis.number, loop.axis.size, loop.tile, len(body), loop is self._nest.shared, part, parts]
        return [_record("repeat", 0, loop.tile > 1, 0, (), detail), *body]

    def _new_accumulator(self, accumulate: Instruction) -> None:
        self._new_slot(accumulate)
        self._new_slot((accumulate, "totals"))

    def _instruction(self, now: Instruction) -> list[list[int]]:
        code, detail = now.code, list[Any]()
        inputs = [self._slots[each] for each in now.inputs]
        if code in ("accumulate", "finish"):
            accumulator = now if code == "accumulate" else now.inputs[0]
            if accumulator not in self._slots:  # It is in no loop, as it reduces one element.
                self._new_accumulator(accumulator)
            result = self._slots[now] = self._slots[accumulator]
            how = now.detail.how
            detail = [_COMBINERS.index(how.combiner), self._slots[accumulator, "totals"], how.divisor, how.takes_root]
            if code == "finish":
                self._release((accumulator, "totals"))
        else:
            if code == "apply":  # A loop reads each vector before it writes that, so it can reuse a register at once.
                dying = self._last_uses.get(now, [])
                self._release(*(each for each in dying if each.is_vector))
                dying[:] = [each for each in dying if not each.is_vector]
            result = self._new_slot(now, code not in ("locate", "scatter") and now not in self._aimed)
        records = self._aiming(now, result)
        if code in ("locate", "gather", "scatter"):
            detail = [self._operand_number(now.detail[0], code == "scatter"), now.detail[1]]
        elif code == "spread":
            detail = [now.is_vector]
        elif code == "cast":
            detail = [now.inputs[0].dtype._code]
        elif code == "fold":
            detail = [_COMBINERS.index(now.detail.how.combiner)]
        elif code == "apply":
            detail = [loop_address(now.detail, now.dtype), *(each.is_vector == now.is_vector for each in now.inputs)]
        return [*records, _record(code, now.dtype._code, now.is_vector, result, inputs, detail)]

    def finish(self) -> Assembled:
        nest = self._nest
        records = self._block(nest.top)
        # The totals of an accumulator are doubles.
        itemsize = max(8 if each.code == "accumulate" else each.dtype.itemsize for each in nest.top.instructions())
        register_bytes = max(_LEAST_REGISTER_BYTES, itemsize * _longest_tile(nest.top))
        trips = nest.shared.trips if nest.shared else 1
        words = [
            register_bytes,
            self._register_count,
            len(self._registers),
            len(records),
            trips,
            int(nest.work / trips / 2),
        ]
        words += [max(each, 0) for each in self._registers]
        for access in self._operands:
            axes = [axis.number for axis, _ in _dimensions(access)]
            words += axes + [0] * (_native.runtime.MAX_DIMS - len(axes))
        words += [word for record in records for word in record]
        self._schedule.steps.append(schedule.Step("fused", tuple(words), tuple(self._operands.values())))

        positions, position = {}, 0
        for access, number in self._arguments.items():
            positions[str(number)] = position
            position += 1 if isinstance(access.source, int) else 2
        launch = self._schedule.launch({**positions, "": position}, _declined)
        assert launch is not None
        return Assembled(launch.make(), list(self._arguments))


def _record(
    code: str, dtype: int, is_vector: bool, result: int, inputs: Sequence[int], detail: Sequence[Any]
) -> list[int]:
    padded_inputs, padded_detail = [*inputs, *[0] * _MOST_INPUTS], [*map(int, detail), *[0] * _DETAIL_WORDS]
    return [_CODES.index(code), dtype, is_vector, result, *padded_inputs[:_MOST_INPUTS], *padded_detail[:_DETAIL_WORDS]]


def _dimensions(access: Access) -> list[tuple[Axis, int]]:
    return [each for each in access.strides if each[0].size > 1]


def _geometry(access: Access) -> Layout:
    dimensions = _dimensions(access)
    return strided(tuple(axis.size for axis, _ in dimensions), tuple(stride for _, stride in dimensions), access.dtype)


def _longest_tile(block: Block) -> int:
    return max([block.tile, *(_longest_tile(each) for each in block.body if isinstance(each, Block))])


def _declined(*arguments: object) -> None:
    raise RuntimeError("compile(): an operand of a fused group lies outside its storage, or is read-only")
