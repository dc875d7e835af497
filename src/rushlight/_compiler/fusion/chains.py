"""Runs of plain arithmetic, for the accumulator machine of native/kernels/chain.h."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from rushlight._compiler.fusion.nests import Block, Instruction

LINKS = ("load", "+", "-", "from -", "*", "/", "from /", "negate", "square", "sqrt", "store")
MOST_STEPS = 21  # Each takes at most three of the machine's 64 links.


def gather_chains(block: Block) -> None:
    """Bring arithmetic together, by moving what does not need it ahead of it."""
    ordered: list[Instruction | Block] = []
    chain: list[Instruction] = []
    for each in block.body:
        if isinstance(each, Block):
            gather_chains(each)
            ordered, chain = [*ordered, *chain, each], []
        elif each.code == "arithmetic":
            ordered, chain = (ordered, [*chain, each]) if continues(chain, each) else ([*ordered, *chain], [each])
        elif each.code == "scatter" or not set(chain).isdisjoint(each.inputs):
            ordered, chain = [*ordered, *chain, each], []
        else:
            ordered.append(each)
    block.body = ordered + chain


def continues(chain: Sequence[Instruction], step: Instruction) -> bool:
    return not chain or (
        (chain[0].dtype, chain[0].is_vector) == (step.dtype, step.is_vector) and len(chain) < MOST_STEPS
    )


def links_of(chain: Sequence[Instruction], stored: Container[Instruction]) -> Iterator[tuple[str, Instruction | None]]:
    """Each link's name and operand."""
    held: Instruction | None = None
    for step in chain:
        first, *others = step.inputs
        name = step.detail
        if held is not first and others == [held]:
            first, others, name = others[0], [first], name if name in "+*" else f"from {name}"
        if held is not first:
            yield "load", first
        if not others:
            yield "negate" if name == "-" else name, None
        else:
            yield ("square", None) if name == "*" and others == [first] else (name, others[0])
        if (held := step) in stored:
            yield "store", step


def is_only_held(step: Instruction, uses: Sequence[Instruction], following: Instruction | None) -> bool:
    """Whether nothing reads the step's result but the next link, which finds it in the accumulator."""
    return following is not None and set(uses) == {following} and (len(uses) == 1 or following.detail == "*")
