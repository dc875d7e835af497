"""Training one model on several ranks, each with its own share of the batch."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from rushlight import distributed
from rushlight._core.pytree import flatten_leniently
from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import is_grad_enabled
from rushlight.distributed._groups import group_of
from rushlight.nn.modules.module import Module
from rushlight.nn.parallel._reducer import Reducer
from rushlight.nn.parameter import is_lazy

__all__ = ["DistributedDataParallel"]


class DistributedDataParallel(Module):
    """Starts all ranks from rank 0's `module`, and leaves the mean of their gradients in `.grad` after `backward`.

    Gradients are sent in buckets of about `bucket_cap_mb` as they come. With `broadcast_buffers`, a call first takes
    rank 0's buffers. Parameters that a pass does not use are always allowed for. With `static_graph`, a parameter may
    get several gradients in one pass, as under reentrant checkpoints, but no more than in the first. The other options
    tune PyTorch's way to do this, and change nothing here. State keys start with "module.".
    """

    static_graph = False  # for pickles that lack it

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        super().__init__()
        self.module, self.process_group = module, group_of("DistributedDataParallel", process_group)
        self.broadcast_buffers, self.find_unused_parameters = broadcast_buffers, find_unused_parameters
        self.static_graph = static_graph
        self.bucket_bytes_cap = int((25 if bucket_cap_mb is None else bucket_cap_mb) * 2**20)
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        self._reducer: Reducer | None = None
        self._reducer_key: list[Any] = []
        state = dict([*module.named_parameters(), *(module.named_buffers() if broadcast_buffers else ())])
        if any(map(is_lazy, state.values())):
            raise RuntimeError("DistributedDataParallel(): the module has uninitialized parameters; call it once first")
        if not any(each.requires_grad for each in module.parameters()):
            raise RuntimeError("DistributedDataParallel(): the module has no parameter that requires a gradient")
        self._bucket_group: Any = self.process_group._duplicate()
        if init_sync:
            self._check_alike(state)
            self._broadcast(list(state.values()))

    def _check_alike(self, state: dict[str, Tensor]) -> None:
        described: list[Any] = [None] * self.process_group.size()
        own = [(list(each.shape), each.dtype, each.requires_grad) for each in state.values()]
        distributed.all_gather_object(described, list(zip(state, own, strict=True)), self.process_group)
        for rank, other in enumerate(described):
            for first, second in itertools.zip_longest(described[0], other):
                if not (first and second) or first[1] != second[1]:
                    raise RuntimeError(
                        "DistributedDataParallel(): expected the same model on all ranks, "
                        f"but rank 0 has {first} where rank {rank} has {second}"
                    )

    def _broadcast(self, tensors: list[Tensor]) -> None:
        """Through `.data`, since a buffer may have been saved for a backward pass that is still to come."""
        works = [distributed.broadcast(each.data, None, self.process_group, True, group_src=0) for each in tensors]
        for work in works:
            work.wait()

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.broadcast_buffers and self.require_forward_param_sync:
            self._broadcast(list(self.module.buffers()))
        self.require_forward_param_sync = syncs = is_grad_enabled() and self.require_backward_grad_sync
        if not is_grad_enabled():
            return self.module(*inputs, **kwargs)
        reducer = self._current_reducer()
        reducer.is_armed = syncs
        results = self.module(*inputs, **kwargs)
        leaves = flatten_leniently(results)[0] if syncs else []
        for result in leaves:  # so that a second backward pass is averaged too
            if isinstance(result, Tensor) and result.grad_fn is not None:
                result.register_hook(reducer.arm)
        reducer.stays_armed = not all(isinstance(each, Tensor | int | float | str | None) for each in leaves)
        return results

    def _current_reducer(self) -> Reducer:
        """Parameters may have been frozen, thawed, replaced or converted since the last call."""
        trained = [each for each in self.module.parameters() if each.requires_grad]
        key = [(id(each), each._layout_.shape, each._layout_.dtype) for each in trained]
        if self._reducer is None or key != self._reducer_key:
            if self._reducer is not None:
                self._reducer.retire()
            self._bucket_group = self._bucket_group or group_of("forward", self.process_group)._duplicate()
            self._reducer = Reducer(trained, self.bucket_bytes_cap, self._bucket_group, self.static_graph)
            self._reducer_key = key
        return self._reducer

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Gradients of the calls made within only accumulate. The next backward pass that syncs averages them all."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group is not distributed.group.WORLD:
            raise RuntimeError("DistributedDataParallel can be copied or pickled only with the default process group")
        return super().__getstate__() | dict.fromkeys(["process_group", "_bucket_group", "_reducer", "_reducer_key"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """With no process group it still loads, so that `module` can be had from it."""
        super().__setstate__(state | {"process_group": distributed.group.WORLD})
