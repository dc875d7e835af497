"""The layer that shows built-in operators Tensor's own members: see Note [Redefined members]."""

from typing import Any

from rushlight._core.subclasses import as_operator
from rushlight._dispatch.call import Boxed
from rushlight._dispatch.table import Function, Operator


def with_own_members(operator: Operator, rest: Function, *arguments: object) -> Any:
    return as_operator(rest, *arguments)


RULES = Boxed(with_own_members, lambda operator: operator.namespace == "aten")
