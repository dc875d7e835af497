"""Python overrides: function modes, `__torch_function__`, and the rule that gives results their subclass.

They come before any schema is consulted, and see the user's own call. A plain tensor's key set has
none of their bits, so its calls find a fused function and never get here. See docs/interop.md.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar, cast

from rushlight._core import dtypes, keys
from rushlight._core.keys import modes
from rushlight._core.subclasses import disabled_torch_function, unclaimed
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.fusion import fuse
from rushlight._dispatch.table import Function, Operator, Packet

_Function = TypeVar("_Function", bound=Function)

_NEVER_OVERRIDE = frozenset({Tensor, bool, int, float, str, type(None), slice, type(...), dtypes.dtype})
_NO_KEYWORDS: Mapping[str, Any] = {}


class TorchFunctionMode:
    """Subclass it and define `__torch_function__`. Within `with mode:` it is called for each function and method."""

    def __torch_function__(
        self, func: Function, types: tuple[type, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self) -> Self:
        _set_modes((*modes.function_modes, self))
        return self

    def __exit__(self, *exception: object) -> None:
        _set_modes(modes.function_modes[:-1])


def _set_modes(stack: tuple[TorchFunctionMode, ...]) -> None:
    modes.function_modes = stack
    modes.keys = modes.keys & ~keys.FUNCTION_MODE | keys.FUNCTION_MODE * bool(stack)


def contenders(values: Iterable[Any], hook: str = "__torch_function__") -> list[Any]:
    """The first value of each type that has the hook, from left to right, but each ahead of its ancestors."""
    found: list[Any] = []
    for value in values:
        kind = type(value)
        if kind in _NEVER_OVERRIDE:
            continue
        if isinstance(value, Tensor):
            if value._keys & (keys.SUBCLASS if hook == "__torch_function__" else keys.DISPATCHER):
                _insert(found, value)
        elif getattr(kind, hook, disabled_torch_function) is not disabled_torch_function:
            _insert(found, value)
        elif isinstance(value, (tuple, list)):
            for each in contenders(value, hook):
                _insert(found, each)
    return found


def _insert(found: list[Any], value: Any) -> None:
    for place, other in enumerate(found):
        if isinstance(value, type(other)):
            if type(value) is not type(other) and not any(type(each) is type(value) for each in found):
                found.insert(place, value)
            return
    found.append(value)


def is_overridden(args: Sequence[Any], kwargs: Mapping[str, Any] = _NO_KEYWORDS) -> bool:
    if modes.keys & keys.FUNCTION_MODE:
        return True
    if _NEVER_OVERRIDE.issuperset(map(type, args)) and (
        not kwargs or _NEVER_OVERRIDE.issuperset(map(type, kwargs.values()))
    ):
        return False
    return not modes.keys & keys.NO_SUBCLASSES and bool(contenders((*args, *kwargs.values())))


def override(
    func: Function, args: tuple[Any, ...], kwargs: dict[str, Any], relevant: Iterable[Any] | None = None
) -> Any:
    """Hand a call that `is_overridden` to the innermost mode, or else to each contender until one takes it."""
    previous = modes.keys
    if relevant is None:
        relevant = (*args, *kwargs.values()) if kwargs else args
    found = [] if previous & keys.NO_SUBCLASSES else contenders(relevant)
    if previous & keys.FUNCTION_MODE:
        stack = modes.function_modes
        _set_modes(stack[:-1])
        try:
            result = stack[-1].__torch_function__(func, tuple(map(type, found)), args, kwargs)
        finally:
            _set_modes(stack)
        if result is not NotImplemented:
            return result
    elif len(found) == 1 and not _has_own_hook(type(found[0])):
        return call_and_wrap(found[0], func, args, kwargs)
    types = tuple(map(type, found))
    for contender in found:
        result = contender.__torch_function__(func, types, args, kwargs)
        if result is not NotImplemented:
            return result
    name = getattr(func, "__name__", str(func))
    if name.startswith("__") and name != "__getitem__" and name != "__setitem__":
        return NotImplemented
    declined = ", ".join(type(each).__name__ for each in (*modes.function_modes[-1:], *found))
    raise TypeError(f"{name}(): no implementation found: __torch_function__ returned NotImplemented for {declined}")


def _has_own_hook(kind: Any) -> bool:
    return getattr(kind.__torch_function__, "__func__", None) is not default_torch_function


def default_torch_function(
    cls: type[Tensor],
    func: Function,
    types: Sequence[Any],
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] | None = None,
) -> Any:
    """Call `func`, and pass each tensor that it gives through the winning argument's `__tensor_wrap__`.

    A sibling class with a `__torch_function__` of its own is called on the way, so that its rules hold too.
    """
    kwargs = kwargs or {}
    later = list(types)[list(types).index(cls) + 1 :] if cls in types else ()
    siblings = [each for each in later if _has_own_hook(each) and not issubclass(cls, each)]
    if not all(issubclass(each, Tensor) for each in siblings):
        return NotImplemented
    if siblings:
        return siblings[0].__torch_function__(func, types, args, kwargs)
    winner = next((each for each in contenders((*args, *kwargs.values())) if isinstance(each, Tensor)), None)
    return call_and_wrap(winner, func, args, kwargs, cls)


def call_and_wrap(
    winner: Tensor | None, func: Function, args: tuple[Any, ...], kwargs: dict[str, Any], kind: type[Tensor] = Tensor
) -> Any:
    """With no winner, as when a hook has unwrapped the arguments, the results become plain instances of `kind`."""
    previous = modes.keys
    modes.keys = previous | keys.NO_SUBCLASSES
    try:
        return wrapped(func(*args, **kwargs), winner, (func, args, kwargs), kind)
    finally:
        modes.keys = modes.keys & ~keys.NO_SUBCLASSES | previous & keys.NO_SUBCLASSES


def default_tensor_wrap(self: Tensor, result: Tensor, context: tuple[Any, Any, Any] | None = None) -> Any:
    """Called on the argument whose class wins, for each tensor that a call gives. `context` is (func, args, kwargs).

    Override it to carry state from `self` to the result. Operators that it calls give plain tensors.
    """
    return result.as_subclass(type(self))


def lone_subclass(key_set: int, *values: Any) -> Any:
    """The only subclass among the values, if it leaves both hooks alone, so that no one need be shown the call."""
    kind = None
    for value in values:
        if type(value) is not kind and isinstance(value, Tensor) and value._keys & keys.SUBCLASS:
            if kind is not None:
                return None
            kind = type(value)
    if kind is None or key_set & (keys.FUNCTION_MODE | keys.DISPATCHER) or kind.__basicsize__ != Tensor.__basicsize__:
        return None
    return kind if kind.__tensor_wrap__ is default_tensor_wrap and not _has_own_hook(kind) else None


def call_as(kind: type[Tensor], operator: Operator, key_set: int, *arguments: Any) -> Tensor:
    """What `call_and_wrap` comes to for a `lone_subclass`, and an operator that gives one new tensor."""
    previous, key_set = modes.keys, key_set | keys.NO_SUBCLASSES
    modes.keys = previous | keys.NO_SUBCLASSES
    try:
        result: Tensor = (operator._fused.get(key_set) or fuse(operator, key_set))(*arguments)
    finally:
        modes.keys = previous
    result._become(kind)
    return result


def wrapped(result: Any, winner: Tensor | None, context: tuple[Any, Any, Any], kind: type[Tensor] = Tensor) -> Any:
    if not isinstance(result, Tensor):
        if not isinstance(result, (tuple, list)) or not tensors_in(result):
            return result
        items = [wrapped(each, winner, context, kind) for each in result]
        return getattr(type(result), "_make", type(result))(items)
    func, args, kwargs = context
    is_argument = _holds(args, result) or (bool(kwargs) and _holds(kwargs.values(), result))
    if is_argument and (isinstance(result, kind if winner is None else type(winner)) or _writes(func, kwargs)):
        return result
    if not is_argument and _makes_new_tensors(func):
        unclaimed.add(id(result))
    try:
        return result.as_subclass(kind) if winner is None else winner.__tensor_wrap__(result, context)
    finally:
        unclaimed.discard(id(result))


def _holds(values: Iterable[Any], tensor: Tensor) -> bool:
    for value in values:  # noqa: SIM110  (a generator would cost more than the search)
        if value is tensor or (type(value) in (tuple, list) and _holds(value, tensor)):
            return True
    return False


def _writes(func: Any, kwargs: Mapping[str, Any]) -> bool:
    if isinstance(func, Operator | Packet):
        return any(each.schema.is_mutable for each in ([func] if isinstance(func, Operator) else func._operators))
    name = getattr(func, "__name__", "")
    return kwargs.get("out") is not None or (name.startswith("__i") if name.endswith("__") else name.endswith("_"))


def _makes_new_tensors(func: Any) -> bool:
    """Our own functions return nothing that they keep. A user's might."""
    if type(func) is Operator or type(func) is Packet:
        return str(func).startswith("aten.")
    return (getattr(func, "__module__", None) or "").startswith("rushlight")


def overridable(function: _Function) -> _Function:
    """For a public function that is not an operator, so that overrides see it, and not the operators that it calls."""

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        return override(public, args, kwargs) if is_overridden(args, kwargs) else function(*args, **kwargs)

    return cast("_Function", public)
