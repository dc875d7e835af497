"""The operators that have a rule of their own for sparse tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from rushlight._core.sparse_layout import SparseError
from rushlight._dispatch.table import Function, Operator

_Body = TypeVar("_Body", bound=Function)

RULES: dict[Operator, Function] = {}


def rule(*operators: Operator) -> Callable[[_Body], _Body]:
    """The body takes the operator, and then its arguments. Autograd sees the operators that it calls."""

    def register(body: _Body) -> _Body:
        RULES.update(dict.fromkeys(operators, body))
        return body

    return register


def would_be_dense(reason: str) -> SparseError:
    return SparseError(f"the result would be dense, since {reason}. If that is meant, call to_dense() first.")
