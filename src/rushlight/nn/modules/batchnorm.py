"""Batch normalisation."""

from __future__ import annotations

from typing import Any, ClassVar

from rushlight._core.dtypes import int64
from rushlight._core.errors import NAMEABLE
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn import functional as F
from rushlight.nn.modules._layer import add_parameters, check_rank, reset_to_identity
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules.lazy import LazyModuleMixin
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import UninitializedBuffer


class _NormBase(Module):
    """A scale and a shift for each channel if `affine`, and its mean and variance if `track_running_stats`."""

    _version = 2  # the first had no `num_batches_tracked`
    _added_later = AddedLater(num_batches_tracked=None)

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        add_parameters(self, (num_features,), device, dtype, weight=affine, bias=affine and bias)
        buffers = {"running_mean": (num_features,), "running_var": (num_features,), "num_batches_tracked": ()}
        for name, shape in buffers.items():
            buffer = aten.empty(shape, device=device, dtype=dtype if shape else int64) if track_running_stats else None
            self.register_buffer(name, buffer)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            if self.num_batches_tracked is not None:
                self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        reset_to_identity(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not define _check_input_dim()")

    def _upgrade_state(self, state_dict: dict[str, Any], prefix: str, version: int | None) -> None:
        if (version or 1) < 2 and (count := self.num_batches_tracked) is not None:
            state_dict.setdefault(
                prefix + "num_batches_tracked", aten.zeros((), dtype=int64) if count.is_meta else count
            )

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    """Training uses the batch's statistics, and moves the running ones by `momentum`, or with None averages them."""

    _added_later = AddedLater(track_running_stats=True)

    _input_ranks: ClassVar[tuple[int, ...]]

    def _check_input_dim(self, input: Tensor) -> None:
        check_rank(self, input, *self._input_ranks)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var, count, momentum = self.running_mean, self.running_var, None, self.momentum
        if self.training and self.track_running_stats:
            count = self.num_batches_tracked
        elif self.training:  # the running statistics, if there are any, have been frozen
            mean = var = None
        if momentum is None:
            momentum = 0.0 if count is None else 1 / (int(count) + 1)
        uses_batch = self.training or (mean is None and var is None)
        if count is None:
            return self._normalize(input, mean, var, uses_batch, momentum)
        count.add_(1)  # This comes first, since a checkpoint's second call may end within the operator.
        try:
            return self._normalize(input, mean, var, uses_batch, momentum)
        except NAMEABLE:
            count.sub_(1)
            raise

    def _normalize(self, input: Tensor, mean: Any, var: Any, uses_batch: bool, momentum: float) -> Tensor:
        return F.batch_norm(input, mean, var, self.weight, self.bias, uses_batch, momentum, self.eps)


class BatchNorm1d(_BatchNorm):
    """Brings each channel of a batch [N, C] or [N, C, L] to mean 0 and variance 1, then scales and shifts it."""

    _input_ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Brings each channel of a batch [N, C, H, W] to mean 0 and variance 1, then scales and shifts it.

    - `eps`: what is added to the variance before its root is taken.
    - `momentum`: how far each batch moves the running statistics, or None for their plain average.
    - `affine`: whether there is a learnt scale and shift.
    - `track_running_stats`: whether evaluation uses running statistics, and not the batch's.
    """

    _input_ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Brings each channel of a batch [N, C, D, H, W] to mean 0 and variance 1, then scales and shifts it."""

    _input_ranks = (5,)


class _LazyNormBase(LazyModuleMixin, _NormBase):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, False, False)
        self.affine, self.track_running_stats = affine, track_running_stats
        self._defer(device, dtype, weight=affine, bias=affine and bias)
        if track_running_stats:
            self.running_mean = UninitializedBuffer(device=device, dtype=dtype)
            self.running_var = UninitializedBuffer(device=device, dtype=dtype)
            self.num_batches_tracked = aten.zeros((), dtype=int64, device=device)

    def reset_parameters(self) -> None:
        if not self.has_uninitialized_params():
            super().reset_parameters()

    def _channel_dim(self, input: Tensor) -> int:
        return 1

    def initialize_parameters(self, input: Tensor) -> None:
        self._check_input_dim(input)
        self.num_features = input.size(self._channel_dim(input))
        self._materialize(**dict.fromkeys(self._uninitialized(), (self.num_features,)))


class LazyBatchNorm1d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm1d` that takes `num_features` from its first input."""

    cls_to_become, _input_ranks = BatchNorm1d, BatchNorm1d._input_ranks


class LazyBatchNorm2d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm2d` that takes `num_features` from its first input."""

    cls_to_become, _input_ranks = BatchNorm2d, BatchNorm2d._input_ranks


class LazyBatchNorm3d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm3d` that takes `num_features` from its first input."""

    cls_to_become, _input_ranks = BatchNorm3d, BatchNorm3d._input_ranks


class SyncBatchNorm(_BatchNorm):
    """Batch norm of [N, C, ...] that trains on the statistics of all ranks of `process_group` together."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim < 2:
            raise ValueError(f"SyncBatchNorm: expected at least 2D input (got {input.ndim}D input)")

    def _normalize(self, input: Tensor, mean: Any, var: Any, uses_batch: bool, momentum: float) -> Tensor:
        from rushlight import distributed
        from rushlight.nn.modules._sync_statistics import sync_batch_norm

        if not (self.training and distributed.is_initialized() and distributed.get_world_size(self.process_group) > 1):
            return super()._normalize(input, mean, var, uses_batch, momentum)
        return sync_batch_norm(input, mean, var, self.weight, self.bias, momentum, self.eps, self.process_group)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """`module`, with each batch norm in it replaced by one of these that has the same tensors."""
        converted = module
        if isinstance(module, _BatchNorm):
            settings = (module.num_features, module.eps, module.momentum, module.affine, module.track_running_stats)
            converted = cls(*settings, process_group).train(module.training)
            for name in (*converted._parameters, *converted._buffers):
                setattr(converted, name, getattr(module, name))
        for name, child in module.named_children():
            converted.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return converted
