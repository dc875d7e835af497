"""What a call does when its tensors are on a plugged-in device: a kernel of the device's own, or else the CPU's."""

from __future__ import annotations

import functools
from typing import Any

from rushlight._backends.cpu_fallback import run_on_cpu, turn_to_write, upload
from rushlight._core import keys
from rushlight._core.device import backend_key, device, device_with_key, plugins
from rushlight._core.device_storage import DeviceStorage
from rushlight._core.errors import warn
from rushlight._core.keys import modes
from rushlight._core.layout import Layout
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.call import (
    Call,
    Direct,
    Opaque,
    Rest,
    Stage,
    backend_of,
    map_tensors,
    tensors_in,
    written_tensors,
)
from rushlight._dispatch.fusion import decomposition, dispatch, missing_kernel, own_kernel
from rushlight._dispatch.inference import infer
from rushlight._dispatch.table import DeviceKey, DispatchKey, Function, Operator, Tag, fallbacks

# A kernel may call its own operator again on simpler arguments, but not for ever.
_MOST_REENTRIES = 8


class FallbackWarning(UserWarning):
    """An operator has no kernel for a device, and ran on the CPU."""

    __module__ = "rushlight.devices"


def _is_mixed(key_set: int) -> bool:
    return (key_set & keys.BACKENDS).bit_count() > 1


class _MixedDevices(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage | None:
        """A copy onto `self` may span devices, and a composite leaves the question to the operators that it calls."""
        is_copy = operator._traits.only_moves and operator.schema.arguments[0].name == "self"
        if not _is_mixed(key_set) or is_copy or decomposition(operator, key_set & ~keys.RAGGED):
            return None
        return Direct(functools.partial(_on_one_device, operator, device_with_key(backend_of(key_set))))


def _on_one_device(operator: Operator, place: device, *arguments: object) -> Any:
    """Only a 0-d tensor on the CPU, that is not written, may join those of another device."""
    written = written_tensors(operator, arguments)

    def moved(tensor: Tensor) -> Tensor:
        if tensor.device == place:
            return tensor
        if not tensor.is_cpu or tensor.ndim or any(tensor is each for each in written):
            devices = " and ".join(dict.fromkeys(str(each.device) for each in tensors_in(arguments)))
            raise RuntimeError(f"{operator._name}(): expected all tensors on one device, but got {devices}")
        return upload(tensor, place) if tensor._layout_.number_type else tensor.to(place)

    return dispatch(operator, *map_tensors(moved, arguments))


class _OnDevice(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage | None:
        place = device_with_key(backend_of(key_set))
        key, explicit = DeviceKey(place.type), operator._kernels.get(DispatchKey.CompositeExplicitAutograd)
        if explicit and not own_kernel(operator, key):
            return explicit.select(operator, key_set) if isinstance(explicit, Stage) else Opaque(explicit)
        # No backend knows another's buffers, so only `read` and `write` can serve a copy between devices.
        kernel, otherwise = None if _is_mixed(key_set) else own_kernel(operator, key), _without_kernel(operator, place)
        if callable(kernel):
            return Opaque(functools.partial(_guarded, kernel, otherwise, operator, place))
        stage = Opaque(otherwise)
        if needs_no_kernel(operator) or not callable(fallbacks.get(key)):
            stage.subsumes = "Conjugate"  # The CPU sees to the lazy bits, so they cost no kernel and no second trip.
        return stage


def _without_kernel(operator: Operator, place: device) -> Function:
    """What serves a call if the device has no kernel, or its kernel declines by returning NotImplemented."""
    for key in (DispatchKey.CompositeExplicitAutograd, DispatchKey.CompositeImplicitAutograd):
        if composite := own_kernel(operator, key):
            return functools.partial(_run_stage, composite, operator) if isinstance(composite, Stage) else composite
    if operator._traits.only_allocates:
        return functools.partial(_allocate, operator, place)
    if needs_no_kernel(operator):
        return functools.partial(run_on_cpu, operator, place)
    on_cpu, fallback = functools.partial(_fall_back, operator, place), fallbacks.get(DeviceKey(place.type))
    if callable(fallback):
        return functools.partial(_guarded, functools.partial(fallback, operator), on_cpu, operator, place)
    return on_cpu


def _run_stage(stage: Stage, operator: Operator, *arguments: object) -> Any:
    key_set = functools.reduce(int.__or__, (each._keys_ for each in tensors_in(arguments)), modes.keys)
    return _compiled(stage, operator, key_set)(*arguments)


@functools.lru_cache(maxsize=256)
def _compiled(stage: Stage, operator: Operator, key_set: int) -> Function:
    return Rest(Call(operator, key_set), [(DispatchKey.CompositeExplicitAutograd.name, stage)]).function()


def _guarded(kernel: Function, otherwise: Function, operator: Operator, place: device, *arguments: object) -> Any:
    running, plugin = modes.running_kernels, plugins.get(place.type)
    if running.count(operator) >= _MOST_REENTRIES:
        raise _loop_error(running, operator, place.type)
    backend = plugin and plugin.backend_at(place.index or 0)
    if any(getattr(each._storage_, "backend", backend) is not backend for each in tensors_in(arguments)):
        return otherwise(*arguments)  # A tensor's buffer belongs to a backend that had this name before.
    modes.running_kernels = (*running, operator)
    try:
        with turn_to_write(written_tensors(operator, arguments)):
            result = kernel(*arguments)
    finally:
        modes.running_kernels = running
    return otherwise(*arguments) if result is NotImplemented else result


def _loop_error(running: tuple[Operator, ...], operator: Operator, name: str) -> RuntimeError:
    chain = " -> ".join(map(str, (*running[-1 - running[::-1].index(operator) :], operator)))
    cure = "Work on the buffers, from untyped_storage().buffer, or return NotImplemented to use the CPU fallback."
    return RuntimeError(
        f"the {name} kernel of {operator} redispatches to itself in a loop ({chain}): an operator that is called on a "
        f"{name} tensor comes back to the {name} kernel. "
        + ("Views need no kernel on any device, so remove it." if operator.is_view else cure)
    )


def _allocate(operator: Operator, place: device, *arguments: object) -> Tensor:
    return allocate_on(place, infer(operator, arguments)._layout_)


def allocate_on(place: device, layout: Layout) -> Tensor:
    return make_tensor(DeviceStorage(layout.high, place), 0, layout, backend_key(place))


def needs_no_kernel(operator: Operator) -> bool:
    """Factories, copies, random numbers and `item` are what `read` and `write` are for, so nobody is told of them."""
    is_tagged = not {Tag.nondeterministic_seeded, Tag.data_dependent_output}.isdisjoint(operator.tags)
    return operator.namespace == "aten" and (operator._traits.only_moves or operator._traits.is_factory or is_tagged)


def _fall_back(operator: Operator, place: device, *arguments: object) -> Any:
    plugin, key = plugins.get(place.type), DeviceKey(place.type)
    if DispatchKey.CPU not in operator._kernels:
        raise NotImplementedError(missing_kernel(operator, key))
    if plugin is not None:
        is_declined = own_kernel(operator, key) is not None
        if plugin.fallback == "error":
            reason = f"the {key.name} kernel of {operator} declined" if is_declined else missing_kernel(operator, key)
            raise NotImplementedError(f"the CPU fallback is off, and {reason}")
        plugin.fallback_counts[str(operator)] += 1
        if plugin.fallback == "warn" and operator not in plugin.warned:
            plugin.warned.add(operator)
            lacking = f"this call on {key.name}" if is_declined else key.name
            warn(f"{operator} has no kernel for {lacking}, so it runs on the CPU", FallbackWarning)
    return run_on_cpu(operator, place, *arguments)


MIXED_DEVICES, RULES = _MixedDevices(), _OnDevice()
