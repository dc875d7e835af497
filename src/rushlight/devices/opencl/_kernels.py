"""Makes a kernel of a function on operands. The `meta` device checks its arguments and lays out its results."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import rushlight
from rushlight import Tensor, dtype
from rushlight.devices.opencl._operands import Declined, Operand, Shape

if TYPE_CHECKING:
    from rushlight.library import Library

Operator = Any
Body = TypeVar("Body", bound=Callable[..., None])

aten: Any = rushlight.ops.aten


class OutOfRange(Exception):
    """An index is not one of its dimension's. It must be raised before any argument is written."""


class Layout(NamedTuple):
    shape: Shape
    strides: Shape
    dtype: dtype

    @classmethod
    def of(cls, tensor: Tensor) -> Layout:
        return cls(tuple(tensor.shape), tuple(tensor.stride()), tensor.dtype)

    def empty(self, device: Any) -> Tensor:
        if min(self.strides, default=0) >= 0:
            return rushlight.empty_strided(self.shape, self.strides, dtype=self.dtype, device=device)
        rising = self._replace(strides=tuple(map(abs, self.strides))).empty(device)
        return rising[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in self.strides)]


def _mapped(function: Callable[[Any], Any], kind: type, value: Any) -> Any:
    if isinstance(value, kind):
        return function(value)
    return tuple(_mapped(function, kind, each) for each in value) if isinstance(value, list | tuple) else value


def by_name(operator: Operator, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {argument.name: value for argument, value in zip(operator.schema.arguments, args, strict=False)} | {**kwargs}


def layouts_of_results(operator: Operator, arguments: Mapping[str, Any]) -> tuple[Layout, ...]:
    """What a call would return, or raise, as far as that does not depend on the data."""
    described = {name: _mapped(Layout.of, Tensor, value) for name, value in arguments.items()}
    return _on_meta(operator, rushlight.get_default_dtype(), **described)


@functools.lru_cache(maxsize=4096, typed=True)
def _on_meta(operator: Operator, default_dtype: dtype, /, **described: Any) -> tuple[Layout, ...]:
    arguments = {name: _mapped(lambda each: each.empty("meta"), Layout, value) for name, value in described.items()}
    if "device" in arguments:
        arguments["device"] = rushlight.device("meta")
    results = operator(**arguments)
    return tuple(map(Layout.of, [results] if isinstance(results, Tensor) else results or ()))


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
    # Numbers that change at every step, such as a learning rate, would otherwise fill the table of layouts.
    floats = {each.name: 0.0 for each in operator.schema.arguments if str(each.type) == "float"}
    layouts = layouts_of_results(operator, arguments | floats)
    results: tuple[Tensor, ...] = ()
    if not operator.schema.is_mutable:
        first = next(iter(arguments.values()))
        device = arguments["device"] if "device" in arguments else (first[0] if type(first) is list else first).device
        results = tuple(layout.empty(device) for layout in layouts)
    result = results[0] if len(results) == 1 else results
    given = {**arguments, "result": result}
    try:
        body(**{name: _mapped(Operand.of, Tensor, given[name]) for name in wanted if name in given})
    except OutOfRange:
        pass
    else:
        return result
    operator(**{name: _mapped(Tensor.cpu, Tensor, value) for name, value in arguments.items()})  # for the CPU's error
    raise Declined
