"""Switches for whether this thread records gradients. Each is a context manager and a decorator."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar, overload

from rushlight._core import keys
from rushlight._core.keys import modes

__all__ = ["enable_grad", "inference_mode", "no_grad", "set_grad_enabled"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_grad_enabled() -> bool:
    """Whether this thread records gradients."""
    return not modes.keys & keys.NO_GRAD


def is_inference_mode_enabled() -> bool:
    """Whether this thread is in inference mode."""
    return bool(modes.keys & keys.INFERENCE_MODE)


class _Switch:
    """Sets the bits `_controlled` of the thread's key set to those of `_wanted`."""

    _controlled = keys.NO_GRAD
    _wanted = 0
    _previous: Any = None  # a linked stack, so that one object can be entered again

    def __enter__(self) -> None:
        self._previous = (modes.keys & self._controlled, self._previous)
        modes.keys = modes.keys & ~self._controlled | self._wanted

    def __exit__(self, *exception: object) -> None:
        previous, self._previous = self._previous
        modes.keys = modes.keys & ~self._controlled | previous

    def __call__(self, function: _Function) -> _Function:
        controlled, wanted = self._controlled, self._wanted

        def switched(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            previous = modes.keys
            modes.keys = previous & ~controlled | wanted
            try:
                return call(*args, **kwargs)
            finally:
                modes.keys = modes.keys & ~controlled | previous & controlled

        def call_switched(*args: Any, **kwargs: Any) -> Any:
            return switched(function, *args, **kwargs)

        def generate_switched(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            # The mode holds while the generator runs, and not while its caller does.
            generator = function(*args, **kwargs)
            resume, value = generator.send, None
            while True:
                try:
                    item = switched(resume, value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = generator.send, (yield item)
                except GeneratorExit:
                    switched(generator.close)
                    raise
                except BaseException as error:
                    resume, value = generator.throw, error

        wrapper = generate_switched if inspect.isgeneratorfunction(function) else call_switched
        return functools.wraps(function)(wrapper)  # type: ignore[return-value]


class _BareSwitch(_Switch):
    """A switch that also decorates without parentheses."""

    @overload
    def __new__(cls, mode: bool = ...) -> Self: ...
    @overload
    def __new__(cls, mode: _Function) -> _Function: ...  # type: ignore[misc]
    def __new__(cls, mode: Any = True) -> Any:
        return cls()(mode) if callable(mode) else object.__new__(cls)


class no_grad(_BareSwitch):
    """Record no gradients. Results do not require grad, whatever their inputs."""

    _wanted = keys.NO_GRAD


class enable_grad(_BareSwitch):
    """Record gradients, within a block that does not."""


class inference_mode(_BareSwitch):
    """Like `no_grad`, and a little faster: new tensors have no version, and so cannot enter a graph later."""

    _controlled = keys.NO_GRAD | keys.INFERENCE_MODE

    def __init__(self, mode: bool = True) -> None:
        self.mode = mode
        self._wanted = self._controlled if mode else 0


class _Setting(_Switch):
    """A switch that takes effect when it is made, so that it also serves as a function."""

    def __init__(self, wanted: int) -> None:
        self._wanted = wanted
        super().__enter__()
        self._is_entered = True

    def __enter__(self) -> None:
        if not self._is_entered:
            super().__enter__()
        self._is_entered = False

    def __call__(self, function: _Function) -> _Function:
        if self._is_entered:
            self._is_entered = False
            self.__exit__()
        return super().__call__(function)


class set_grad_enabled(_Setting):
    """Record gradients or not, from now on or within a block."""

    def __init__(self, mode: bool) -> None:
        if not isinstance(mode, bool):
            raise TypeError(f"set_grad_enabled(): expected a bool, but got {type(mode).__name__}")
        self.mode = mode
        super().__init__(0 if mode else keys.NO_GRAD)


class _force_original_view_tracking(_Setting):
    """Make new views remember their steps, and be made again by those and not by `as_strided`."""

    _controlled = keys.REPLAY_VIEWS

    def __init__(self, mode: bool) -> None:
        self.mode = mode
        super().__init__(keys.REPLAY_VIEWS if mode else 0)


def is_view_replay_enabled() -> bool:
    """Whether `_force_original_view_tracking` is on."""
    return bool(modes.keys & keys.REPLAY_VIEWS)
