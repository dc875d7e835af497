"""A module whose parameters and buffers are distributed tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rushlight.distributed.device_mesh import DeviceMesh
from rushlight.distributed.tensor._dtensor import DTensor, distribute_tensor

if TYPE_CHECKING:
    from rushlight.nn import Module


def distribute_module(
    module: Module,
    device_mesh: DeviceMesh,
    partition_fn: Callable[[str, Module, DeviceMesh], None] | None = None,
    input_fn: Callable[[Module, Any, DeviceMesh], Any] | None = None,
    output_fn: Callable[[Module, Any, DeviceMesh], Any] | None = None,
) -> Module:
    """`module` itself, after `partition_fn(name, submodule, mesh)` has sharded what it likes. The rest is replicated.

    `input_fn(module, inputs, mesh)` and `output_fn(module, outputs, mesh)` convert what goes in and comes out.
    """
    for name, each in module.named_modules() if partition_fn else ():
        partition_fn(name, each, device_mesh)  # type: ignore[misc]
    replicas: dict[Any, Any] = {}  # so that tied weights stay tied
    for each in module.modules():
        for table in (each._parameters, each._buffers):
            for name, tensor in table.items():
                if tensor is None or isinstance(tensor, DTensor):
                    continue
                if tensor not in replicas:
                    replica = distribute_tensor(tensor, device_mesh)
                    replicas[tensor] = (
                        type(tensor)(replica, tensor.requires_grad) if table is each._parameters else replica
                    )
                table[name] = replicas[tensor]
    if input_fn:
        module.register_forward_pre_hook(lambda module, inputs: input_fn(module, inputs, device_mesh))
    if output_fn:
        module.register_forward_hook(lambda module, _, outputs: output_fn(module, outputs, device_mesh))
    return module
