"""Decorators that give an operator a rule of its own for nested tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from rushlight._dispatch.table import DispatchKey, Function, Operator, declare_kernel

_Body = TypeVar("_Body", bound=Function)

never_on_each_component: set[Operator] = set()
special_cases: dict[Operator, Function] = {}
broadcasting: set[Operator] = set()  # those that broadcast although they are not pointwise


def _registering(key: DispatchKey, operators: tuple[Operator, ...]) -> Callable[[_Body], _Body]:
    def register(body: _Body) -> _Body:
        for operator in operators:
            declare_kernel(operator, key, body)
        return body

    return register


def nested_composite(*operators: Operator) -> Callable[[_Body], _Body]:
    """Autograd sees the operators that the body calls. If it raises RaggedError, the general rule takes over."""
    return _registering(DispatchKey.CompositeImplicitAutogradNestedTensor, operators)


def only_rule(*operators: Operator) -> Callable[[_Body], _Body]:
    """As `nested_composite`, for operators whose arguments would mean something else to a single component."""
    never_on_each_component.update(operators)
    return nested_composite(*operators)


def nested_kernel(*operators: Operator) -> Callable[[_Body], _Body]:
    """The body runs below autograd, so the operator's own derivative must suit nested tensors."""
    return _registering(DispatchKey.NestedTensor, operators)


def special_case(*operators: Operator) -> Callable[[_Body], _Body]:
    """The body is tried before all else, and gives NotImplemented for a call that is to go on as usual."""

    def register(body: _Body) -> _Body:
        special_cases.update(dict.fromkeys(operators, body))
        return body

    return register


def decomposed(operator: Operator, *arguments: object) -> Any:
    """For a composite's rule to pass a call on to its body."""
    composite: Any = operator._kernels[DispatchKey.CompositeImplicitAutograd]
    return composite(*arguments)
