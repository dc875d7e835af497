"""Chooses the stages that a key set calls for, and fuses them into one function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rushlight._core import formats, keys
from rushlight._core.device import backend_key, device_with_key
from rushlight._core.keys import modes
from rushlight._core.ragged import Ragged
from rushlight._core.tensor import Tensor
from rushlight._dispatch import layers
from rushlight._dispatch.call import Call, Direct, Fallthrough, Rest, Stage, backend_of
from rushlight._dispatch.table import DeviceKey, DispatchKey, Function, Key, Operator

if TYPE_CHECKING:
    from rushlight._dispatch.table import Kernel

_KEYED = (Tensor, Ragged, formats.layout)
_BACKENDS = {keys.CPU: DispatchKey.CPU, keys.META: DispatchKey.Meta}


def records_gradients(key_set: int) -> bool:
    return layers.installed["Autograd"].is_on(key_set)


def _backend(key_set: int) -> Key:
    bit = backend_of(key_set)
    return _BACKENDS.get(bit) or DeviceKey(device_with_key(bit).type)


def own_kernel(operator: Operator, key: Key) -> Kernel | None:
    """What is registered for the operator at this very key, unless that only sends calls on."""
    kernel = operator._kernels.get(key)
    return None if isinstance(kernel, Fallthrough) else kernel


def decomposition(operator: Operator, key_set: int) -> Function | None:
    """The implicit composite, where it is to stand in for the layers below it.

    It gives way to a backend's own kernel, unless a derivative is wanted and only it can give one.
    """
    composite = operator._kernels.get(DispatchKey.CompositeImplicitAutograd)
    if composite is None or isinstance(composite, Stage) or key_set & keys.OF_LAYOUT:
        return None
    if records_gradients(key_set) and DispatchKey.Autograd in operator._kernels:
        return None
    has_kernel = own_kernel(operator, _backend(key_set)) or DispatchKey.CompositeExplicitAutograd in operator._kernels
    wants_derivative = records_gradients(key_set) or layers.installed["ForwardAD"].is_on(key_set)
    return composite if not has_kernel or (wants_derivative and operator._traits.derivative is None) else None


class Decomposition(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage | None:
        composite = decomposition(operator, key_set)
        return Direct(composite) if composite else None


def through_layers(operator: Operator, key_set: int, below: str = "") -> Function:
    """The function that passes the layers which are on, or only those `below` the one of that name."""
    names = list(layers.installed)
    chosen: list[tuple[str, Stage]] = []
    for layer in map(layers.installed.__getitem__, names[names.index(below) + 1 :] if below else names):
        if not layer.is_on(key_set):
            continue
        if found := layer.stage_for(operator, key_set):
            if chosen and chosen[-1][0] == found[1].subsumes:
                chosen.pop()
            chosen.append(found)
            if found[1].is_last:
                return Rest(Call(operator, key_set), chosen).function()
        if layer.is_backend:
            break
    return Rest(Call(operator, key_set), [*chosen, ("no kernel", Missing())]).function()


def fuse(operator: Operator, key_set: int) -> Function:
    """The function for this operator and key set. It is kept until a registration changes it."""
    if keys.has_overrides(key_set):  # An entry must find nothing under these keys, since that is how it knows.
        key_set = key_set & ~keys.FUNCTION_MODE | keys.NO_SUBCLASSES
        return operator._fused.get(key_set) or fuse(operator, key_set)
    operator._fused[key_set] = function = through_layers(operator, key_set)
    return function


def dispatch(operator: Operator, *arguments: Any) -> Any:
    """Call an operator with all its arguments, already checked and in the schema's order."""
    key_set = modes.keys | keys_in(arguments)
    if not key_set & keys.BACKENDS:
        named = zip(operator.schema.arguments, arguments, strict=True)
        key_set |= backend_key(next((value for argument, value in named if argument.type.base == "Device"), None))
    return (operator._fused.get(key_set) or fuse(operator, key_set))(*arguments)


def keys_in(values: Sequence[object]) -> int:
    key_set = 0
    for value in values:
        if isinstance(value, _KEYED):
            key_set |= value._keys_
        elif isinstance(value, (tuple, list)):
            key_set |= keys_in(value)
    return key_set


def missing_kernel(operator: Operator, key: Key) -> str:
    known = ", ".join(each.name for each in operator._kernels) or "no key"
    line = f'torch.library.impl("{operator.name()}", "{key.name}", kernel)'
    return f"{operator} has no kernel for {key.name}; it has one for {known}. To add one: {line}"


class Missing(Stage):
    def emit(self, call: Call, rest: Rest) -> None:
        call.use(message=missing_kernel(call.operator, _backend(call.keys)))
        call.add("raise NotImplementedError(message)")
