"""What `compile` returns. It passes for its original: in `isinstance`, in its attributes, and when it is copied."""

from __future__ import annotations

import copy
import functools
import operator
import sys
import types
from collections.abc import Callable
from typing import Any, cast

from rushlight._compiler.compiled import deferring

# Python looks these up on the class, so `__getattr__` never hears of them.
_PROTOCOLS = "len iter reversed contains getitem setitem delitem bool add iadd mul rmul imul enter exit str"


class Compiled:
    """A proxy. A module stays one object, which its hooks are given and which a parametrization can change."""

    __slots__ = ("__call__", "__weakref__", "__wrapped__", "_replays")

    def __init__(self, original: Callable[..., Any], replays: bool) -> None:
        if replays:
            from rushlight._compiler.replay.replayed import Replayed
        call = Replayed(original).call if replays else deferring(original)
        for name, value in (("__wrapped__", original), ("_replays", replays), ("__call__", call)):
            object.__setattr__(self, name, value)

    __class__ = property(operator.attrgetter("__wrapped__.__class__"))

    def __getattr__(self, name: str) -> Any:
        found = getattr(original := self.__wrapped__, name)
        is_method = type(found) is types.MethodType and found.__self__ is original
        if not is_method or name.startswith("_") or name in vars(original):
            return found
        return _keeping(self, found)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.__wrapped__, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.__wrapped__, name)

    def __dir__(self) -> list[str]:
        return dir(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == (other.__wrapped__ if isinstance(other, Compiled) else other))

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A file holds the original, which either library can load. A decorated function goes by its name."""
        original, name = self.__wrapped__, getattr(self, "__qualname__", "")
        if not isinstance(original, types.FunctionType):
            return original.__reduce_ex__(protocol)
        home: Any = sys.modules.get(original.__module__)
        is_named = functools.reduce(lambda each, part: getattr(each, part, None), name.split("."), home) is self
        return name if is_named else (operator.getitem, ((original,), 0))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        original = copy.deepcopy(self.__wrapped__, memo)
        return self if original is self.__wrapped__ else compiled(original, self._replays)


def _keeping(proxy: Compiled, method: Callable[..., Any]) -> Callable[..., Any]:
    """So `compile(model).eval()` is still compiled."""

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        return proxy if result is proxy.__wrapped__ else result

    return call


def _bound(self: Compiled, instance: object, owner: type | None = None) -> Any:
    return self if instance is None else types.MethodType(cast("Any", self), instance)


@functools.cache
def _proxy_class(protocols: tuple[str, ...], binds: bool) -> type[Compiled]:
    def forwarded(name: str) -> Callable[..., Any]:
        return lambda self, *arguments: _keeping(self, getattr(self.__wrapped__, name))(*arguments)

    members: dict[str, Any] = {name: forwarded(name) for name in protocols} | ({"__get__": _bound} if binds else {})
    members |= {name: property(operator.attrgetter(f"__wrapped__.{name}")) for name in ("__doc__", "__module__")}
    return type("Compiled", (Compiled,), {"__slots__": (), **members})


def compiled(original: Callable[..., Any], replays: bool) -> Any:
    original = original.__wrapped__ if isinstance(original, Compiled) else original
    protocols = tuple(f"__{name}__" for name in _PROTOCOLS.split() if hasattr(type(original), f"__{name}__"))
    return _proxy_class(protocols, isinstance(original, types.FunctionType))(original, replays)
