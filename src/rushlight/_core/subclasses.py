"""What a subclass of Tensor asks of the dispatcher, as the bits that its instances carry, and what it is kept from.

Note [Redefined members]
Operators are written in Tensor's methods and keep their state in its slots, and a subclass may redefine either:
`*` as a product of quaternions, `to` as a way to quantize, `__getattr__` to ask another tensor. None of that may
change what an operator calculates. So such a member is replaced by one that gives Tensor's own while the thread is
`in_operator`. Instances of such a class carry the bit REDEFINES, so operators on other tensors never touch the flag.
Wherever an operator or a backward pass calls a user's code, it does so through `as_user_code`.
"""

from __future__ import annotations

import copyreg
import functools
from collections.abc import Callable, Container
from typing import Any, TypeVar

from rushlight._core import keys
from rushlight._core.foreign import refusing_foreign_function
from rushlight._core.keys import modes, with_keys

_Result = TypeVar("_Result")

# No operator calls these, and the code that copies or shows a tensor wants the subclass's own.
_LIFECYCLE = ("__dict__", "__weakref__", "__new__", "__copy__", "__deepcopy__", "__reduce_ex__", "__repr__")

observers: set[Callable[[type], None]] = set()  # Each is told of every subclass that is defined.


class _Disabled:
    """As a class's `__torch_function__`, it makes operators treat the instances as plain tensors."""

    def __call__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with with_keys(on=keys.NO_SUBCLASSES), refusing_foreign_function(func, args):
            return func(*args, **(kwargs or {}))


disabled_torch_function = _Disabled()  # This is an object, since a function would be bound to each instance.


def no_torch_function() -> with_keys:
    """For `with`: no `__torch_function__` is shown what happens within, of a class or of a mode."""
    return with_keys(on=keys.NO_SUBCLASSES, off=keys.FUNCTION_MODE)


def class_keys(kind: type, root: type) -> int:
    """A class that takes operators below autograd makes its own results, so it propagates only if it asks to."""

    def own(name: str) -> Any:
        owner = next((each for each in kind.__mro__ if name in vars(each)), root)
        return None if owner is root else vars(owner)[name]

    function_hook, is_dispatcher = own("__torch_function__"), own("__torch_dispatch__") is not None
    if function_hook is None:
        propagates = not is_dispatcher or own("__tensor_wrap__") is not None
    else:
        propagates = getattr(function_hook, "__func__", function_hook) is not disabled_torch_function
    members = (each for owner in kind.__mro__ if owner is not root for each in vars(owner).values())
    redefines = not {_Method, _Property}.isdisjoint(map(type, members))
    bits = {keys.SUBCLASS: propagates, keys.DISPATCHER: is_dispatcher, keys.REDEFINES: redefines}
    return sum(bit for bit, is_set in bits.items() if is_set)


def shield_members(kind: type, root: Any, hooks: Container[str]) -> None:
    """See Note [Redefined members]. `hooks` are the members that a subclass defines for our code to call."""
    slots = frozenset(name for name in root.__slots__ if not name.startswith("__"))
    seen: set[str] = set()
    for owner in kind.__mro__[: kind.__mro__.index(root)]:
        is_mixin, members = not issubclass(owner, root), dict(vars(owner))
        for name, own in members.items():
            if name in hooks or (is_mixin and name in seen):
                continue
            if (shielded := _shielded(name, own, root, slots)) is not own:
                setattr(kind if is_mixin else owner, name, shielded)  # A mixin may serve other classes too.
        seen.update(members)


def _shielded(name: str, own: object, root: type, slots: frozenset[str]) -> Any:
    if not hasattr(own, "__get__") or isinstance(own, _Method | _Property) or hasattr(own, "_spares_slots"):
        return own
    if name in ("__getattr__", "__setattr__"):
        return _sparing(slots, own, object.__getattribute__ if name == "__getattr__" else object.__setattr__)
    if not hasattr(vars(root).get(name), "__get__") or name in slots or name in _LIFECYCLE:
        return own
    if type(own) is property:
        return _Property(lambda tensor: _as_seen(name, own, root).__get__(tensor), own.fset, own.fdel, own.__doc__)
    return own if hasattr(own, "__set__") else _Method(name, own, root)


def _sparing(slots: frozenset[str], own: Any, plain: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(own)
    def access(tensor: object, name: str, *value: object) -> Any:
        return (plain if name in slots else own)(tensor, name, *value)

    vars(access)["_spares_slots"] = True
    return access


class _Property(property):
    """Its class marks it as shielded."""


class _Method:
    def __init__(self, name: str, own: Any, root: type) -> None:
        self._name, self._own, self._root = name, own, root

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        member = self._own if instance is None else _as_seen(self._name, self._own, self._root)
        return member.__get__(instance, owner)


def _as_seen(name: str, own: object, root: type) -> Any:
    return vars(root)[name] if modes.in_operator else own


def as_operator(function: Callable[..., _Result], /, *args: object, **kwargs: object) -> _Result:
    """Call `function`, which sees Tensor's own members on every tensor."""
    previous, modes.in_operator = modes.in_operator, True
    try:
        return function(*args, **kwargs)
    finally:
        modes.in_operator = previous


def as_user_code(function: Callable[..., _Result], /, *args: object, **kwargs: object) -> _Result:
    """Call `function`, which sees the members that subclasses redefine."""
    previous, modes.in_operator = modes.in_operator, False
    try:
        return function(*args, **kwargs)
    finally:
        modes.in_operator = previous


def own_slots(instance: object, root: type) -> dict[str, Any]:
    """The values of the slots that subclasses have added."""
    inherited = copyreg._slotnames(root)  # type: ignore[attr-defined]
    names = copyreg._slotnames(type(instance))  # type: ignore[attr-defined]
    return {name: getattr(instance, name) for name in names if name not in inherited and hasattr(instance, name)}


def copy_attributes(source: object, target: object, root: type, copy: Callable[[Any], Any] = dict) -> None:
    vars(target).update(copy(vars(source)))
    if type(source).__basicsize__ != root.__basicsize__:
        for name, value in copy(own_slots(source, root)).items():
            object.__setattr__(target, name, value)


def state_of(instance: object, root: type) -> Any:
    """What the user has put on a tensor, for a pickle. Python's own idea of its state has our slots in it too."""
    if type(instance) is root:
        return vars(instance) or None
    state = instance.__getstate__()
    match state:
        case (attributes, dict(slots)) if "_storage_" in slots:
            own = own_slots(instance, root)
            return (attributes, own) if own else attributes
    return state
