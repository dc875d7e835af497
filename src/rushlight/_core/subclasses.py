"""What a subclass of Tensor asks of the dispatcher, as the bits that its instances carry."""

from __future__ import annotations

import copyreg
from collections.abc import Callable
from typing import Any

from rushlight._core import keys
from rushlight._core.keys import with_keys


class _Disabled:
    """As a class's `__torch_function__`, it makes operators treat the instances as plain tensors."""

    def __call__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with with_keys(on=keys.NO_SUBCLASSES):
            return func(*args, **(kwargs or {}))


disabled_torch_function = _Disabled()  # an object, since a function would be bound to each instance


def unobserved() -> with_keys:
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
    return keys.SUBCLASS * propagates | keys.DISPATCHER * is_dispatcher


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
        case (attributes, dict(slots)) if "_storage" in slots:
            own = own_slots(instance, root)
            return (attributes, own) if own else attributes
    return state
