"""Chooses the stages that a key set calls for, and fuses them into one function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rushlight._core import keys
from rushlight._core.device import backend_key, device_with_key
from rushlight._core.keys import modes
from rushlight._core.ragged import Ragged
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import Call, Fallthrough, Opaque, Rest, Stage, backend_of
from rushlight._dispatch.table import DeviceKey, DispatchKey, Function, Key, Operator, fallbacks, routers

if TYPE_CHECKING:
    from rushlight._dispatch.table import Kernel

_BACKENDS = {keys.CPU: DispatchKey.CPU, keys.META: DispatchKey.Meta}


def records_gradients(key_set: int) -> bool:
    return bool(key_set & (keys.AUTOGRAD | keys.VIEW)) and not key_set & keys.NOT_RECORDING


def _backend(key_set: int) -> Key:
    bit = backend_of(key_set)
    return _BACKENDS.get(bit) or DeviceKey(device_with_key(bit).type)


def active_keys(key_set: int) -> list[Key]:
    """The dispatch keys that a call passes, from the top."""
    is_active: dict[Key, object] = {
        DispatchKey.ForwardAD: key_set & keys.FORWARD_AD and not key_set & (keys.IN_KERNEL | keys.INFERENCE_MODE),
        DispatchKey.Autograd: records_gradients(key_set),
        DispatchKey.InplaceOrView: True,
        DispatchKey.Conjugate: key_set & keys.LAZY_BITS,
        DispatchKey.Functionalize: key_set & keys.FUNCTIONALIZING,
        DispatchKey.Python: key_set & (keys.PYTHON | keys.DISPATCHER) and not key_set & keys.NO_DISPATCH,
        DispatchKey.NestedTensor if key_set & keys.RAGGED else _backend(key_set): True,
    }
    return [key for key, active in is_active.items() if active]


def own_kernel(operator: Operator, key: Key) -> Kernel | None:
    """What is registered for the operator at this very key, unless that only sends calls on."""
    kernel = operator._kernels.get(key)
    return None if isinstance(kernel, Fallthrough) else kernel


def decomposition(operator: Operator, key_set: int) -> Function | None:
    """The implicit composite, where it is to stand in for all the stages.

    It gives way to a backend's own kernel, unless a derivative is wanted and only it can give one.
    """
    composite = operator._kernels.get(DispatchKey.CompositeImplicitAutograd)
    if composite is None or isinstance(composite, Stage):
        return None
    path = active_keys(key_set)
    if DispatchKey.Autograd in path and DispatchKey.Autograd in operator._kernels:
        return None
    if own_kernel(operator, path[-1]) is None and DispatchKey.CompositeExplicitAutograd not in operator._kernels:
        return composite
    wants_derivative = DispatchKey.Autograd in path or DispatchKey.ForwardAD in path
    return composite if wants_derivative and operator._derivative is None else None


def kernel_for(operator: Operator, key: Key) -> tuple[str, Kernel] | None:
    """What serves one key, and the name of the key that it was registered under."""
    candidates = [key, DispatchKey.CompositeExplicitAutograd] if key in _BACKENDS.values() else [key]
    for candidate in candidates:
        if candidate in operator._kernels:
            return candidate.name, operator._kernels[candidate]
    return (key.name, fallbacks[key]) if key in fallbacks else None


def stages(operator: Operator, key_set: int) -> list[tuple[str, Stage]]:
    chosen: list[tuple[str, Stage]] = []
    for key in active_keys(key_set):
        if isinstance(key, DeviceKey):
            if own_kernel(operator, key) or DispatchKey.CompositeExplicitAutograd not in operator._kernels:
                from rushlight._backends.plugin import ending_on_device  # which needs this module

                return ending_on_device(chosen, operator, key_set)
            key = DispatchKey.CompositeExplicitAutograd
        if found := kernel_for(operator, key):
            key_name, kernel = found
            stage = (
                kernel if isinstance(kernel, Stage) else Direct(kernel) if key <= DispatchKey.Python else Opaque(kernel)
            )
            if stage.applies(operator, key_set):
                chosen.append((key_name, stage))
                if stage.is_last:
                    return chosen
    return [*chosen, ("no kernel", Missing())]


def through_stages(operator: Operator, key_set: int) -> Function:
    return Rest(Call(operator, key_set), stages(operator, key_set)).function()


def fuse(operator: Operator, key_set: int) -> Function:
    """The function for this operator and key set. It is kept until a registration changes it."""
    if keys.has_overrides(key_set):  # an entry must find nothing under these keys, since that is how it knows
        key_set = key_set & ~keys.FUNCTION_MODE | keys.NO_SUBCLASSES
        return operator._fused.get(key_set) or fuse(operator, key_set)
    routed = filter(None, (route(operator, key_set) for bits, route in routers.items() if key_set & bits))
    function = next(routed, None) or decomposition(operator, key_set) or through_stages(operator, key_set)
    operator._fused[key_set] = function
    return function


def dispatch(operator: Operator, *arguments: Any) -> Any:
    """Call an operator with all its arguments, already checked and in the schema's order."""
    key_set = modes.keys | keys_in(arguments)
    if not key_set & keys.BACKENDS:
        named = zip(operator.schema.arguments, arguments, strict=True)
        key_set |= backend_key(next((value for argument, value in named if argument.type.base == "Device"), None))
    return (operator._fused.get(key_set) or fuse(operator, key_set))(*arguments)


def keys_in(values: Sequence[Any]) -> int:
    key_set = 0
    for value in values:
        if isinstance(value, Tensor):
            key_set |= value._keys_
        elif isinstance(value, (tuple, list)):
            key_set |= keys_in(value)
        elif isinstance(value, Ragged):
            key_set |= keys.NESTED
    return key_set


class Direct(Stage):
    """A function that is registered above the backends. What lies below is its own business."""

    is_last = True

    def __init__(self, kernel: Function) -> None:
        self._kernel = kernel

    def emit(self, call: Call, rest: Rest) -> None:
        call.use(kernel=self._kernel)
        call.add(f"result = kernel({call.arguments})")


def missing_kernel(operator: Operator, key: Key) -> str:
    known = ", ".join(each.name for each in operator._kernels) or "no key"
    line = f'torch.library.impl("{operator.name()}", "{key.name}", kernel)'
    return f"{operator} has no kernel for {key.name}; it has one for {known}. To add one: {line}"


class Missing(Stage):
    def emit(self, call: Call, rest: Rest) -> None:
        call.use(message=missing_kernel(call.operator, _backend(call.keys)))
        call.add("raise NotImplementedError(message)")
