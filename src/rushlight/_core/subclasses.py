"""What a subclass of Tensor asks of the dispatcher, as the bits that its instances carry."""

from __future__ import annotations

import copyreg
from typing import Any

from rushlight._core import keys
from rushlight._core.keys import with_keys

# The ids of results that are being given their subclass, and that nothing else holds.
unclaimed: set[int] = set()


def disabled_torch_function(func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """As a class's `__torch_function__`, it makes operators treat the instances as plain tensors."""
    with with_keys(on=keys.NO_SUBCLASSES):
        return func(*args, **(kwargs or {}))


def class_keys(kind: type, root: type) -> int:
    """A class that takes operators below autograd makes its own results, so it gets no default `__torch_function__`."""

    def own(name: str) -> Any:
        owner = next((each for each in kind.__mro__ if name in vars(each)), root)
        return None if owner is root else vars(owner)[name]

    function_hook, is_dispatcher = own("__torch_function__"), own("__torch_dispatch__") is not None
    propagates = not is_dispatcher if function_hook is None else function_hook is not disabled_torch_function
    return keys.SUBCLASS * propagates | keys.DISPATCHER * is_dispatcher


def own_slots(kind: type, root: type) -> list[str]:
    """The slots that subclasses have added."""
    inherited = copyreg._slotnames(root)  # type: ignore[attr-defined]
    return [name for name in copyreg._slotnames(kind) if name not in inherited]  # type: ignore[attr-defined]


def copy_attributes(source: object, target: object, root: type) -> None:
    vars(target).update(vars(source))
    for name in own_slots(type(source), root):
        if hasattr(source, name):
            setattr(target, name, getattr(source, name))
