"""The distributed tensor, and the differentiable ways between it and local tensors."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from rushlight import autograd
from rushlight._autograd.views import Creation, share_without_history
from rushlight._core import keys, strides
from rushlight._core.keys import modes, with_keys
from rushlight._core.layout import Layout, contiguous, strided
from rushlight._core.shapes import replaced
from rushlight._core.tensor import Tensor, checked_tensor, is_wrapper, untracked_alias
from rushlight._dispatch.binding import canonical_arguments
from rushlight._dispatch.call import tensors_in
from rushlight._operators.linalg.products import scaled
from rushlight.autograd.function import Function
from rushlight.distributed._collectives import broadcast, scatter
from rushlight.distributed._objects import all_gather_object
from rushlight.distributed.device_mesh import DeviceMesh
from rushlight.distributed.tensor._dispatch import run
from rushlight.distributed.tensor._moving import empty, laid_out, local_layout, local_shape, moved, shards
from rushlight.distributed.tensor._parts import Part
from rushlight.distributed.tensor.placement_types import Partial, Placement, Replicate, Shard

Placements = Sequence[Placement] | None

_GRADIENT_ARGUMENTS = {autograd.grad: "grad_outputs", autograd.backward: "grad_tensors", Tensor.backward: "gradient"}


class DTensor(Tensor):
    """A tensor of which each rank holds a part. All ranks must do the same things to it, in the same order.

    Its shape and strides are those of the whole. Make one with `distribute_tensor` or `DTensor.from_local`.
    """

    __module__ = "rushlight.distributed.tensor"

    _part: Part

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("DTensor(): use distribute_tensor() or DTensor.from_local()")

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Only derivatives and composites may mix in plain tensors, since theirs are known to be alike on all ranks."""
        given = tensors_in([*args, *(kwargs or {}).values()])
        if func in _GRADIENT_ARGUMENTS:
            args, kwargs = (), _with_distributed_gradients(func, args, kwargs or {})
        elif modes.backward_pass is None and any(each.ndim and not isinstance(each, DTensor) for each in given):
            raise RuntimeError(
                f"{getattr(func, '__name__', func)}(): got mixed Tensor and DTensor arguments. "
                "Say how the plain one is spread, with distribute_tensor() or DTensor.from_local()."
            )
        with with_keys(on=keys.NO_SUBCLASSES):
            return func(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with with_keys(on=keys.NO_SUBCLASSES | keys.IN_KERNEL):
            return run(func, canonical_arguments(func, args, kwargs or {}), _wrap)

    @property
    def device_mesh(self) -> DeviceMesh:
        """The ranks that hold it."""
        return self._part.mesh

    @property
    def placements(self) -> tuple[Placement, ...]:
        """How it is spread, for the one dimension of the mesh."""
        return (self._part.placement,)

    @staticmethod
    def from_local(
        local_tensor: Tensor,
        device_mesh: DeviceMesh | None = None,
        placements: Placements = None,
        *,
        run_check: bool = False,
        shape: Sequence[int] | None = None,
        stride: Sequence[int] | None = None,
    ) -> DTensor:
        """The tensor of which each rank has given its part. Gradients flow back to the parts.

        Without the whole's `shape`, the ranks tell each other their shards' sizes. With `run_check` they check that
        their parts fit, and replicas get rank 0's values. A shard is copied unless it is contiguous.
        """
        local, mesh = _local("from_local", local_tensor, device_mesh)
        placement, group = _placement("from_local", placements, local.ndim), mesh.get_group()
        kinds: list[Any] = [(tuple(local.shape), local.dtype)]
        if run_check or (shape is None and placement.is_shard()):
            own, kinds = kinds[0], [None] * group.size()
            all_gather_object(kinds, own, group)
        if shape is None:
            shape = kinds[0][0]
            if isinstance(placement, Shard):
                shape = replaced(shape, placement.dim, sum(each[placement.dim] for each, _ in kinds))
        ranks = range(group.size()) if len(kinds) > 1 else [group.rank()]
        wanted = [(local_shape(tuple(shape), placement, rank, group.size()), local.dtype) for rank in ranks]
        if kinds != wanted:
            raise ValueError(f"from_local(): for {list(shape)} under {placement} expected {wanted}, but got {kinds}")
        if run_check and placement.is_replicate():
            broadcast(local, group=group, group_src=0)
        whole = contiguous(shape, local.dtype) if placement.is_shard() else local._layout_
        if stride is not None:
            whole = strides.like(strided(whole.shape, tuple(stride), whole.dtype))
        made: DTensor = _FromLocal.apply(local, whole, placement, mesh)
        if made.requires_grad and made._part.local._storage_ is local._storage_:
            share_without_history(made, local, Creation.CUSTOM_FUNCTION)
        return made

    def to_local(self, *, grad_placements: Placements = None) -> Tensor:
        """This rank's part, on the same memory, or of a view that had to be gathered a read-only copy.

        Its gradients are taken to be spread as `grad_placements` say. By default that is as the tensor is, except that
        a partial one's are replicated.
        """
        local = self._local_tensor(grad_placements, is_shared=True)
        if self._part.gathered:
            local._keys_ |= keys.SNAPSHOT
        return local

    def _local_tensor(self, grad_placements: Placements, is_shared: bool) -> Tensor:
        placement = _for_gradient(self._part.placement)
        if grad_placements is not None:
            placement = _placement("to_local", grad_placements, self.ndim)
        local: Tensor = _ToLocal.apply(self.resolve_conj().resolve_neg(), placement, is_shared)
        return local

    def redistribute(
        self, device_mesh: DeviceMesh | None = None, placements: Placements = None, *, async_op: bool = False
    ) -> DTensor:
        """The same whole tensor, spread in another way: itself if it is so already."""
        if device_mesh not in (None, self._part.mesh) or placements is None:
            raise RuntimeError("redistribute(): expected the tensor's own mesh, and placements")
        target = _placement("redistribute", placements, self.ndim)
        if target == self._part.placement:
            return self
        made: DTensor = _Redistribute.apply(self.resolve_conj().resolve_neg(), target)
        return made

    def full_tensor(self, *, grad_placements: Placements = None) -> Tensor:
        """The whole, as a plain tensor on every rank."""
        whole = self.redistribute(placements=[Replicate()])
        return whole._local_tensor(grad_placements, is_shared=whole is self)

    def tolist(self) -> Any:
        """The elements of the whole, which all ranks must ask for."""
        return self.full_tensor().tolist()

    def __repr__(self) -> str:
        """It communicates nothing, so one rank may print alone."""
        local = untracked_alias(self._part.local)
        local._keys_ |= self._keys_ & keys.LAZY_BITS
        return f"DTensor(local_tensor={local}, device_mesh={self.device_mesh}, placements={self.placements})"


def _with_distributed_gradients(func: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    """The arguments by name. A plain gradient for a distributed result is taken to be the whole, on every rank."""
    named, name = inspect.signature(func).bind(*args, **kwargs).arguments, _GRADIENT_ARGUMENTS[func]

    def distributed(root: Any, grad: Any) -> Any:
        if isinstance(root, DTensor) and isinstance(grad, Tensor) and not isinstance(grad, DTensor):
            return DTensor.from_local(grad, root.device_mesh)
        return grad

    roots, grads = (
        list(each) if isinstance(each, list | tuple) else [each]
        for each in (next(iter(named.values())), named.get(name))
    )
    if named.get(name) is not None and len(roots) == len(grads):
        made = list(map(distributed, roots, grads))
        named[name] = made if isinstance(named[name], list | tuple) else made[0]
    return named


def _wrap(part: Part, offset: int = 0) -> DTensor:
    layout = part.whole
    place = (layout.shape, layout.strides, offset // layout.dtype.itemsize)
    made = Tensor._make_wrapper_subclass(DTensor, *place, dtype=layout.dtype, device=part.local.device)
    made._part = part
    if made._counter_ is not None and part.local._counter_ is not None:
        made._counter_ = part.local._counter_  # so that autograd sees a write through `to_local`
    return made


def _local(caller: str, tensor: Tensor, mesh: DeviceMesh | None) -> tuple[Tensor, DeviceMesh]:
    if is_wrapper(checked_tensor(caller, tensor)) or tensor.is_nested:
        kind = "nested one" if tensor.is_nested else type(tensor).__name__
        raise TypeError(f"{caller}(): expected a plain dense tensor, but got a {kind}")
    if not isinstance(mesh, DeviceMesh):
        raise TypeError(f"{caller}(): expected a DeviceMesh, from init_device_mesh(), but got {type(mesh).__name__}")
    tensor = tensor.resolve_conj().resolve_neg()
    return tensor if tensor.device.type == mesh.device_type else tensor.to(mesh.device_type), mesh


def _placement(caller: str, placements: Placements, ndim: int) -> Placement:
    match [Replicate()] if placements is None else placements:
        case [Shard(dim)]:
            if not -ndim <= dim < ndim:
                raise IndexError(f"{caller}(): a tensor of {ndim} dimensions has no dimension {dim} to shard")
            return Shard(dim % ndim)
        case [Replicate() | Partial() as placement]:
            return placement
    raise ValueError(
        f"{caller}(): expected a list of one placement, for the mesh's one dimension, but got {placements}"
    )


def _for_gradient(placement: Placement) -> Placement:
    return Replicate() if placement.is_partial() else placement


def _share(placement: Placement, ranks: int) -> float:
    """The derivative of the whole by one rank's part."""
    if placement.is_partial() and not (placement.is_partial("sum") or placement.is_partial("avg")):
        raise NotImplementedError(f"the derivative of the parts of {placement} is not implemented")
    return 1 / ranks if placement.is_partial("avg") else 1


class _FromLocal(Function):
    @staticmethod
    def forward(ctx: Any, local: Tensor, whole: Layout, placement: Placement, mesh: DeviceMesh) -> Any:
        ctx.placement, local = placement, untracked_alias(local)
        if placement.is_shard() or local._layout_ is not whole:
            local = laid_out(local, local_layout(whole, placement, mesh.get_group()))
        return _wrap(Part(local, whole, placement, mesh), 0 if placement.is_shard() else local._offset_)

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        # Each rank's copy of a partial tensor's gradient is for its own part, so their gradients in turn add up.
        spread = [Partial()] if ctx.placement.is_partial() else None
        local = grad.redistribute(placements=[_for_gradient(ctx.placement)])._local_tensor(spread, is_shared=True)
        return scaled(local, _share(ctx.placement, grad.device_mesh.size())), None, None, None


class _ToLocal(Function):
    @staticmethod
    def forward(ctx: Any, tensor: DTensor, grad_placement: Placement, is_shared: bool) -> Any:
        part = tensor._part
        ctx.mesh, ctx.shape, ctx.placement, ctx.grad_placement = part.mesh, tensor.shape, part.placement, grad_placement
        local = part.read(part.placement)
        if part.gathered:
            return local.clone()
        return local[...] if is_shared else untracked_alias(local)  # autograd refuses writes to such a view

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        grad = scaled(grad, 1 / _share(ctx.placement, ctx.mesh.size()))
        return DTensor.from_local(grad, ctx.mesh, [ctx.grad_placement], shape=ctx.shape), None, None


class _Redistribute(Function):
    @staticmethod
    def forward(ctx: Any, tensor: DTensor, target: Placement) -> Any:
        part, whole = tensor._part, strides.like(tensor._layout_)
        ctx.source, local, layout = part.placement, part.read(target), local_layout(whole, target, part.group)
        local = (
            empty(local, layout).copy_(local) if local._storage_ is part.local._storage_ else laid_out(local, layout)
        )
        return _wrap(Part(untracked_alias(local), whole, target, part.mesh))

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        return grad.redistribute(placements=[_for_gradient(ctx.source)]), None


def distribute_tensor(
    tensor: Tensor,
    device_mesh: DeviceMesh | None = None,
    placements: Placements = None,
    *,
    src_data_rank: int | None = 0,
) -> DTensor:
    """A leaf with the values that `tensor` has on the rank `src_data_rank`, by default replicated.

    With None, each rank takes its part from its own `tensor`, and nothing is sent.
    """
    if not checked_tensor("distribute_tensor", tensor).is_leaf:
        raise RuntimeError("distribute_tensor(): expected a leaf tensor; detach() it, or use DTensor.from_local()")
    values, mesh = _local("distribute_tensor", untracked_alias(tensor), device_mesh)
    placement, group = _placement("distribute_tensor", placements, values.ndim), mesh.get_group()
    whole = contiguous(values.shape, values.dtype)
    local = empty(values, local_layout(whole, placement, group))
    if src_data_rank is not None and isinstance(placement, Shard):
        scatter(local, shards(values, placement.dim, group.size()), group=group, group_src=src_data_rank)
    else:
        if src_data_rank is not None:
            broadcast(values := local.copy_(values), group=group, group_src=src_data_rank)
        local.copy_(moved(values, whole, Replicate(), placement, group))
    return _wrap(Part(local, whole, placement, mesh)).requires_grad_(tensor.requires_grad)
