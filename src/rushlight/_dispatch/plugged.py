"""What a call does when its tensors are on a plugged-in device: a kernel of the device's own, or else the CPU's."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from typing import Any

from rushlight._core import keys
from rushlight._core.device import Plugin, backend_key, device, device_with_key, plugins
from rushlight._core.device_storage import DeviceStorage
from rushlight._core.keys import modes, with_keys
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._dispatch.call import Call, Opaque, Rest, Stage, backend_of, map_tensors, tensors_in
from rushlight._dispatch.cpu_fallback import run_on_cpu, upload
from rushlight._dispatch.fusion import decomposition, dispatch, missing_kernel
from rushlight._dispatch.table import DeviceKey, DispatchKey, Function, Operator, Tag, routers

# A kernel may call its own operator again on simpler arguments, but not for ever.
_MOST_REENTRIES = 8


class FallbackWarning(UserWarning):
    """An operator has no kernel for a device, and ran on the CPU."""

    __module__ = "rushlight.devices"


def is_transfer(operator: Operator, key_set: int) -> bool:
    return operator._only_moves and (key_set & keys.BACKENDS).bit_count() > 1


def _route_mixed(operator: Operator, key_set: int) -> Function | None:
    if (key_set & keys.BACKENDS).bit_count() == 1 or is_transfer(operator, key_set):
        return None
    if not key_set & keys.RAGGED and (composite := decomposition(operator, key_set)):
        return composite
    return functools.partial(_on_one_device, operator, device_with_key(backend_of(key_set)))


def _on_one_device(operator: Operator, place: device, *arguments: Any) -> Any:
    """Only a 0-d tensor on the CPU, that is not written, may join those of another device."""
    pairs = zip(operator.schema.arguments, arguments, strict=True)
    written = tensors_in([value for argument, value in pairs if argument.type.is_written])

    def moved(tensor: Tensor) -> Tensor:
        if tensor.device == place:
            return tensor
        if not tensor.is_cpu or tensor.ndim or any(tensor is each for each in written):
            devices = " and ".join(dict.fromkeys(str(each.device) for each in tensors_in(arguments)))
            raise RuntimeError(f"{operator._name}(): expected all tensors on one device, but got {devices}")
        return upload(tensor, place) if tensor._layout.number_type else tensor.to(place)

    return dispatch(operator, *map_tensors(moved, arguments))


class OnDevice(Stage):
    """The last stage for every plugged-in device. `kernel` is what the table has for it, if anything."""

    is_last = True

    def __init__(self, kernel: Function | Stage | None) -> None:
        self._kernel = kernel

    def emit(self, call: Call, rest: Rest) -> None:
        operator, place, kernel = call.operator, device_with_key(backend_of(call.keys)), self._kernel
        if is_transfer(operator, call.keys):
            kernel = functools.partial(run_on_cpu, operator, place)
        elif isinstance(kernel, Stage):
            kernel = functools.partial(
                _guarded, Rest(Call(operator, call.keys), [(place.type, kernel)]).function(), operator, place
            )
        elif kernel is not None:
            kernel = functools.partial(_guarded, kernel, operator, place)
        elif operator._only_allocates:
            kernel = functools.partial(_allocate, operator, place)
        else:
            kernel = functools.partial(_fall_back, operator, place)
        Opaque(kernel).emit(call, rest)


def _guarded(kernel: Function, operator: Operator, place: device, *arguments: Any) -> Any:
    running = modes.running_kernels
    if running.count(operator) >= _MOST_REENTRIES:
        loop = running[len(running) - 1 - running[::-1].index(operator) :]
        cure = (
            "Views need no kernel on any device, so remove it."
            if operator.is_view
            else ("Work on the buffers, from untyped_storage().buffer, or remove the kernel to use the CPU fallback.")
        )
        chain = " -> ".join(map(str, (*loop, operator)))
        raise RuntimeError(
            f"the {place.type} kernel of {operator} redispatches to itself in a loop ({chain}): an operator that is "
            f"called on a {place.type} tensor comes back to the {place.type} kernel. {cure}"
        )
    modes.running_kernels = (*running, operator)
    try:
        result = kernel(*arguments)
    finally:
        modes.running_kernels = running
    return _declined(operator, place, *arguments) if result is NotImplemented else result


def _declined(operator: Operator, place: device, *arguments: Any) -> Any:
    """A kernel may return NotImplemented, and the call is then served as if there were no kernel."""
    for key in (DispatchKey.CompositeExplicitAutograd, DispatchKey.CompositeImplicitAutograd):
        if (composite := operator._kernels.get(key)) and not isinstance(composite, Stage):
            return composite(*arguments)
    return (_allocate if operator._only_allocates else _fall_back)(operator, place, *arguments)


def _allocate(operator: Operator, place: device, *arguments: Any) -> Tensor:
    named = zip(operator.schema.arguments, arguments, strict=True)
    with with_keys(off=keys.PYTHON | keys.FUNCTIONALIZING):
        layout = dispatch(
            operator, *(device("meta") if each.type.base == "Device" else value for each, value in named)
        )._layout
    return make_tensor(DeviceStorage(layout.high, place), 0, layout, backend_key(place))


def _needs_no_kernel(operator: Operator) -> bool:
    """Factories, copies, random numbers and `item` are what `read` and `write` are for, so nobody is told of them."""
    has_input = any(each.type.is_tensor for each in operator.schema.arguments)
    is_built_in = not has_input or {Tag.nondeterministic_seeded, Tag.data_dependent_output} & set(operator.tags)
    return operator._only_moves or (operator.namespace == "aten" and bool(is_built_in))


def _fall_back(operator: Operator, place: device, *arguments: Any) -> Any:
    plugin: Plugin | None = plugins.get(place.type)
    if DispatchKey.CPU not in operator._kernels:
        raise NotImplementedError(missing_kernel(operator, DeviceKey(place.type)))
    if plugin is not None and not _needs_no_kernel(operator):
        if plugin.fallback == "error":
            raise NotImplementedError(f"the CPU fallback is off, and {missing_kernel(operator, DeviceKey(place.type))}")
        plugin.fallback_counts[str(operator)] += 1
        if plugin.fallback == "warn" and operator not in plugin.warned:
            plugin.warned.add(operator)
            message = f"{operator} has no kernel for {place.type}, so it runs on the CPU"
            warnings.warn(message, FallbackWarning, stacklevel=_depth_of_caller())
    return run_on_cpu(operator, place, *arguments)


def _depth_of_caller() -> int:
    package, depth, frame = os.path.dirname(os.path.dirname(__file__)), 1, sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith((package, "<rushlight ")):
        depth, frame = depth + 1, frame.f_back
    return depth


# Devices are brought together before any other router sees the call.
_others = dict(routers)
routers.clear()
routers.update({keys.DEVICES: _route_mixed, **_others})
