"""Python overrides: function modes, `__torch_function__`, and the rule that gives results their subclass.

They come before any schema is consulted, and see the user's own call. A plain tensor's key set has
none of their bits, so its calls find a fused function and never get here. See docs/interop.md.

Note [Successors]
`as_subclass` makes a view, which has a node and a base. A result must have neither: it is to look as it
would on plain tensors. So a result that nothing else holds is `unclaimed` while `__tensor_wrap__` runs,
and `as_subclass` of it gives a successor, which takes its place. Nothing holds what a built-in function returns,
unless that is one of its arguments. Any other function may return a tensor that it keeps, so its results become views.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar, cast

from rushlight._core import dtypes, keys
from rushlight._core.foreign import refuse_foreign_tensor, refusing_foreign_function
from rushlight._core.keys import DISPATCHER, FORWARD_AD, FUNCTION_MODE, NO_SUBCLASSES, SUBCLASS, modes
from rushlight._core.subclasses import as_operator, as_user_code, disabled_torch_function, no_torch_function
from rushlight._core.tensor import Tensor, assign_class, take_over
from rushlight._dispatch.arguments import NUMBER_TYPES
from rushlight._dispatch.fusion import fuse, keys_in
from rushlight._dispatch.table import Function, Operator, Packet

_Function = TypeVar("_Function", bound=Function)
_Subclass = TypeVar("_Subclass", bound=Tensor)
Context = tuple[Any, tuple[Any, ...], dict[str, Any]]  # the user's call: func, args, kwargs

PLAIN_TYPES = frozenset({Tensor, *NUMBER_TYPES, str, type(None), slice, type(...), dtypes.dtype})
_PLAIN_SIZE = Tensor.__basicsize__  # A class that adds slots is larger, and no plain tensor can turn into one.

# The functions that return only their arguments and new tensors: see Note [Successors].
built_in_functions: set[Function] = set()


class TorchFunctionMode:
    """Subclass it and define `__torch_function__`. Within `with mode:` it is called for each function and method."""

    __module__ = "rushlight.overrides"

    def __torch_function__(
        self, func: Function, types: tuple[type, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self) -> Self:
        set_function_modes((*modes.function_modes, self))
        return self

    def __exit__(self, *exception: object) -> None:
        set_function_modes(modes.function_modes[:-1])


def set_function_modes(stack: tuple[TorchFunctionMode, ...]) -> None:
    modes.function_modes = stack
    modes.keys = modes.keys | FUNCTION_MODE if stack else modes.keys & ~FUNCTION_MODE


def contenders(values: Iterable[object], bit: int = SUBCLASS) -> list[Any]:
    """The first value of each type that has a say, from left to right, but each ahead of its ancestors.

    Those are the tensors with `bit`, and anything else with a `__torch_function__`.
    """
    found: list[Any] = []
    for value in values:
        kind = type(value)
        if kind in PLAIN_TYPES:
            continue
        if isinstance(value, Tensor):
            if value._keys_ & bit:
                found.append(value)
        elif getattr(kind, "__torch_function__", disabled_torch_function) is not disabled_torch_function:
            found.append(value)
        elif isinstance(value, (tuple, list)) and not PLAIN_TYPES.issuperset(map(type, value)):
            found += contenders(value, bit)
    return found if len(found) < 2 else _ranked(found)


def _ranked(values: list[Any]) -> list[Any]:
    ranked: list[Any] = []
    for value in values:
        for place, other in enumerate(ranked):
            # An argument of the value's own type would stand ahead of any ancestor.
            if issubclass(type(value), type(other)):
                if type(value) is not type(other):
                    ranked.insert(place, value)
                break
        else:
            ranked.append(value)
    return ranked


def is_overridden(values: Iterable[object]) -> bool:
    """Whether a call with these values belongs to `override`."""
    key_set = modes.keys
    if key_set & (FUNCTION_MODE | NO_SUBCLASSES):
        return bool(key_set & FUNCTION_MODE)
    return bool(contenders(values))


def overridable(function: _Function, module: str | None = None) -> _Function:
    """For a public function that is not an operator, so that overrides see it, and not the operators that it calls.

    `module` is where it is to be found, if that is not where it was defined.
    """

    @functools.wraps(function)
    def public(*args: object, **kwargs: object) -> Any:
        values = (*args, *kwargs.values()) if kwargs else args
        for value in values:  # Most calls are settled here, with no other call.
            kind = type(value)
            if kind not in PLAIN_TYPES and getattr(kind, "_class_keys", True):
                if is_overridden((value,)):
                    return override(public, args, kwargs)
                if keys_in((value,)) & keys.REDEFINES and not is_overridden(values):
                    return as_operator(function, *args, **kwargs)
        return override(public, args, kwargs) if modes.keys & FUNCTION_MODE else function(*args, **kwargs)

    public.__module__ = module or public.__module__
    built_in_functions.add(public)
    return cast("_Function", public)


def shown_to_modes(function: _Function) -> _Function:
    """As `overridable`, for a function that takes its arguments as mere data, so that their classes have no say."""

    @functools.wraps(function)
    def public(*args: object, **kwargs: object) -> Any:
        return override(public, args, kwargs, ()) if modes.keys & FUNCTION_MODE else function(*args, **kwargs)

    return cast("_Function", public)


def override(
    func: Function,
    args: tuple[object, ...],
    kwargs: dict[str, Any],
    relevant: Iterable[Any] | None = None,
    may_decline: bool = False,
) -> Any:
    """Hand a call to the innermost mode, or else to each contender among the `relevant` values until one takes it."""
    if modes.in_operator:
        return as_user_code(override, func, args, kwargs, relevant, may_decline)
    key_set = modes.keys
    if relevant is None:
        relevant = (*args, *kwargs.values()) if kwargs else args
    found = [] if key_set & NO_SUBCLASSES else contenders(relevant)
    if len(found) == 1 and not key_set & FUNCTION_MODE and not _has_own_hook(type(found[0])):
        return _call_and_wrap(found[0], func, args, kwargs)
    types, result = tuple(map(type, found)), NotImplemented
    stack = modes.function_modes if key_set & FUNCTION_MODE else ()
    if stack:
        set_function_modes(stack[:-1])
    try:
        for contender in (*stack[-1:], *found):
            if not isinstance(contender, Tensor):
                refuse_foreign_tensor(func, contender)
            result = contender.__torch_function__(func, types, args, kwargs)
            if result is not NotImplemented:
                return result
    finally:
        if stack:
            set_function_modes(stack)
    if may_decline:
        return result
    name = getattr(func, "__name__", str(func))
    declined = ", ".join(type(each).__name__ for each in (*stack[-1:], *found))
    raise TypeError(f"{name}(): no implementation found: __torch_function__ returned NotImplemented for {declined}")


def override_simple(operator: Operator, key_set: int, arguments: tuple[object, ...], context: Context) -> Any:
    """`override`, for a call that is known to be one operator, with no list of tensors and one new result.

    If there is just one subclass, with no `__torch_function__` of its own, the call need not be made again.
    """
    if key_set & (FUNCTION_MODE | NO_SUBCLASSES | DISPATCHER | keys.PYTHON):
        return override(*context) if keys.has_overrides(key_set) else fuse(operator, key_set)(*arguments)
    _, args, kwargs = context
    winner: Any = None
    kind: Any = Tensor
    for value in (*args, *kwargs.values()) if kwargs else args:
        if type(value) is not kind and isinstance(value, Tensor) and value._keys_ & SUBCLASS:
            if winner is not None:
                return override(*context)
            winner, kind = value, type(value)
    if getattr(kind.__torch_function__, "__func__", None) is not default_torch_function:
        return override(*context)
    previous = modes.keys
    modes.keys = previous | NO_SUBCLASSES
    key_set |= NO_SUBCLASSES
    try:
        return _claim((operator._fused.get(key_set) or fuse(operator, key_set))(*arguments), winner, context)
    finally:
        modes.keys = previous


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
    kwargs, types = kwargs or {}, tuple(types)
    for other in types[types.index(cls) + 1 :] if cls in types else ():
        if not issubclass(other, Tensor):
            return NotImplemented  # Declining gives the other handler its turn.
        if _has_own_hook(other) and not issubclass(cls, other):
            return _instance_of(other, args, kwargs).__torch_function__(func, types, args, kwargs)
    found = contenders((*args, *kwargs.values()))
    winner = next((each for each in found if isinstance(each, Tensor)), cls)
    if modes.keys & NO_SUBCLASSES:
        with refusing_foreign_function(func, args):
            return _call_and_wrap(winner, func, args, kwargs)
    return _call_and_wrap(winner, func, args, kwargs)


def _instance_of(kind: type, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """A hook may be an ordinary method. If the arguments have been replaced, the class has to do."""
    return next((each for each in contenders((*args, *kwargs.values())) if type(each) is kind), kind)


def default_tensor_wrap(self: Tensor, result: Tensor, context: tuple[Any, Any, Any] | None = None) -> Any:
    """Called on the argument whose class wins, for each tensor that a call gives. `context` is (func, args, kwargs).

    Override it to carry state from `self` to the result. Operators that it calls give plain tensors.
    """
    if result is modes.unclaimed:
        return successor(result, type(self))
    return result if result._keys_ & DISPATCHER else result.as_subclass(type(self))


def successor(tensor: Tensor, kind: type[_Subclass]) -> _Subclass:
    """An instance of `kind` that takes the place of a tensor which nothing else holds: see Note [Successors].

    Should a hook keep the old tensor after all, it finds itself a view of the new one.
    """
    modes.unclaimed = None
    made = take_over(tensor, kind)
    if made._edge_ is not None and made._edge_.is_leaf:  # Its node would fill in the old tensor's gradient.
        made._edge_ = None
        with no_torch_function():
            Tensor.requires_grad_(made)
    if modes.keys & FORWARD_AD and hasattr(tensor, "_tangents_"):
        made._tangents_ = tensor._tangents_
    return made


def _call_and_wrap(winner: object, func: Function, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """`winner` is a tensor, or only a class where a hook has put other arguments in place of its instances."""
    previous = modes.keys
    modes.keys = previous | NO_SUBCLASSES
    try:
        is_built_in = isinstance(func, Hashable) and func in built_in_functions
        return _wrapped(func(*args, **kwargs), winner, (func, args, kwargs), {} if is_built_in else None)
    finally:
        modes.keys = modes.keys & ~NO_SUBCLASSES | previous & NO_SUBCLASSES


def _wrapped(result: Any, winner: Any, context: Context, claimed: dict[int, Any] | None) -> Any:
    """A result, with each tensor in it wrapped. With None for `claimed`, something else may hold those tensors."""
    if not isinstance(result, Tensor):
        if not isinstance(result, (tuple, list)) or not _has_tensors(result):
            return result
        items = [_wrapped(each, winner, context, claimed) for each in result]
        return getattr(type(result), "_make", type(result))(items)
    if claimed and id(result) in claimed:
        return claimed[id(result)]
    (func, args, kwargs), is_class = context, isinstance(winner, type)
    if _holds((*args, *kwargs.values()), result):
        if isinstance(result, winner if is_class else type(winner)) or _writes(func, kwargs):
            return result
    elif claimed is not None and not is_class and type(result) is Tensor:
        claimed[id(result)] = wrapped = _claim(result, winner, context)
        return wrapped
    if is_class:
        return result if result._keys_ & DISPATCHER else result.as_subclass(winner)
    return winner.__tensor_wrap__(result, context)


def _claim(result: Tensor, winner: Tensor, context: Context) -> Any:
    """Wrap a plain tensor that nothing else holds. The outcome takes its place, and is not a view of it."""
    kind = type(winner)
    if kind.__tensor_wrap__ is default_tensor_wrap and kind.__basicsize__ == _PLAIN_SIZE:
        assign_class(result, kind)
        result._keys_ |= kind._class_keys
        return result
    modes.unclaimed = result
    try:
        return winner.__tensor_wrap__(result, context)
    finally:
        modes.unclaimed = None


def _has_tensors(values: Sequence[object]) -> bool:
    if NUMBER_TYPES.issuperset(map(type, values)):  # A list from `tolist` can be long, so it is tested at once.
        return False
    return any(isinstance(each, Tensor) or (isinstance(each, (tuple, list)) and _has_tensors(each)) for each in values)


def _holds(values: Iterable[object], tensor: Tensor) -> bool:
    for value in values:  # noqa: SIM110  (a generator would cost more than the search)
        if value is tensor or (isinstance(value, (tuple, list)) and _holds(value, tensor)):
            return True
    return False


def _writes(func: object, kwargs: Mapping[str, object]) -> bool:
    """Whether an argument that the call returns is one that it wrote, and not one that needed no change."""
    name = getattr(func, "__name__", "")
    is_in_place = name.startswith("__i") if name.endswith("__") else name.endswith("_")
    if is_in_place or kwargs.get("out") is not None or kwargs.get("inplace"):
        return True
    return any(
        argument.type.is_written and (not argument.is_out or argument.name in kwargs)
        for operator in _overloads_behind(func)
        for argument in operator.schema.arguments
    )


def _overloads_behind(func: object) -> Sequence[Operator]:
    if isinstance(func, Operator | Packet):
        return [func] if isinstance(func, Operator) else func._operators
    return getattr(getattr(func, "__wrapped__", None), "operators", ())
