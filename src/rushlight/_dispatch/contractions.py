"""What an operator's `contracts` says of its arguments, and of its cost."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import Operator


class Factors(NamedTuple):
    left: tuple[str, str]  # an argument's name, and its indices
    right: tuple[str, str]
    addend: str | None  # the name of the argument that is added to the product
    result: str


@functools.cache
def factors_of(operator: Operator) -> Factors:
    assert operator._traits.contracts is not None
    terms, result = operator._traits.contracts.split("->")
    names = [each.name for each in operator.schema.arguments if each.type.is_tensor]
    given = dict(zip(names, terms.split(","), strict=True))
    left, right = (pair for pair in given.items() if not pair[1].startswith("+"))
    return Factors(left, right, next((name for name, term in given.items() if term.startswith("+")), None), result)


def declared_flops(operator: Operator, named: dict[str, Any]) -> int:
    """The multiplications and additions of a call, from its arguments and its `result`. Most operators declare none."""
    if not (operator._traits.flops or operator._traits.contracts):
        return 0
    if operator._traits.flops:
        return int(call_with(operator._traits.flops, named))
    # Each element of the left factor meets each value of the indices that only the right one has.
    (left, left_indices), (right, right_indices) = factors_of(operator)[:2]
    own = zip(right_indices.removeprefix("...")[::-1], named[right].shape[::-1], strict=False)
    return int(2 * named[left].numel() * math.prod(size for index, size in own if index not in left_indices))
