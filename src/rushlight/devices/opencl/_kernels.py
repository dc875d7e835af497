"""Makes a kernel of a function on operands. The core checks its arguments and allocates its results."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import rushlight
from rushlight import Tensor
from rushlight.devices import empty_results
from rushlight.devices.opencl._operands import Declined, Operand

if TYPE_CHECKING:
    from rushlight.library import Library

Operator = Any
Body = TypeVar("Body", bound=Callable[..., None])

aten: Any = rushlight.ops.aten


class OutOfRange(Exception):
    """An index is not one of its dimension's. It must be raised before any argument is written."""


def _mapped(function: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, Tensor):
        return function(value)
    return tuple(_mapped(function, each) for each in value) if isinstance(value, list | tuple) else value


def by_name(operator: Operator, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {argument.name: value for argument, value in zip(operator.schema.arguments, args, strict=False)} | {**kwargs}


class Kernels:
    """A family of kernels. As a decorator it adds one, for the operators given.

    A body names the arguments that it needs, and gets an Operand for each tensor. It writes `result`, which is
    a tuple if there are several, or the arguments that the schema says. It may raise Declined or OutOfRange.
    """

    def __init__(self) -> None:
        self._kernels: dict[Operator, Callable[..., Any]] = {}

    def __call__(self, *operators: Operator) -> Callable[[Body], Body]:
        def add(body: Body) -> Body:
            for operator in operators:
                self.add(operator, functools.partial(_run, operator, body, set(inspect.signature(body).parameters)))
            return body

        return add

    def add(self, operator: Operator, run: Callable[[dict[str, Any]], Any]) -> None:
        """Add a kernel that takes all the arguments, as they came, in a dictionary."""

        def kernel(*args: Any, **kwargs: Any) -> Any:
            try:
                return run(by_name(operator, args, kwargs))
            except Declined:
                return NotImplemented

        self._kernels[operator] = kernel

    def register(self, library: Library) -> None:
        for operator, kernel in self._kernels.items():
            library.impl(operator, kernel)


def _run(operator: Operator, body: Callable[..., None], wanted: set[str], arguments: dict[str, Any]) -> Any:
    results = empty_results(operator, arguments)
    result = results[0] if len(results) == 1 else results
    given = {**arguments, "result": result}
    try:
        body(**{name: _mapped(Operand.of, given[name]) for name in wanted if name in given})
    except OutOfRange:
        pass
    else:
        return result
    operator(**{name: _mapped(Tensor.cpu, value) for name, value in arguments.items()})  # for the CPU's error
    raise Declined
