"""What an operator's `contracts` says of its arguments."""

from __future__ import annotations

import functools
from typing import NamedTuple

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
