"""Instance normalisation."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.modules._layer import check_rank
from rushlight.nn.modules.batchnorm import _LazyNormBase, _NormBase


class _InstanceNorm(_NormBase):
    """Each sample has statistics of its own. If running ones are tracked, evaluation uses those instead."""

    _rank: ClassVar[int]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def _check_input_dim(self, input: Tensor) -> None:
        check_rank(self, input, self._rank + 1, self._rank + 2)

    def _channel_dim(self, input: Tensor) -> int:
        return input.ndim - self._rank - 1

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        dim = self._channel_dim(input)
        if input.size(dim) != self.num_features:
            message = f"{type(self).__name__}: expected {self.num_features} channels, but got {input.size(dim)}"
            if self.affine:
                raise ValueError(message)
            warnings.warn(message, stacklevel=3)
        tensors = (self.running_mean, self.running_var, self.weight, self.bias)
        uses_input = self.training or not self.track_running_stats
        output = F.instance_norm(
            input if dim else input.unsqueeze(0), *tensors, uses_input, self.momentum or 0.0, self.eps
        )
        return output if dim else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Brings each channel of each of the sequences [N, C, L] to mean 0 and variance 1. N may be left out."""

    _rank = 1


class InstanceNorm2d(_InstanceNorm):
    """Brings each channel of each of the images [N, C, H, W] to mean 0 and variance 1. N may be left out."""

    _rank = 2


class InstanceNorm3d(_InstanceNorm):
    """Brings each channel of each of the volumes [N, C, D, H, W] to mean 0 and variance 1. N may be left out."""

    _rank = 3


class _LazyInstanceNorm(_LazyNormBase, _InstanceNorm):
    def _channel_dim(self, input: Tensor) -> int:
        return _InstanceNorm._channel_dim(self, input)


class LazyInstanceNorm1d(_LazyInstanceNorm):
    """An `InstanceNorm1d` that takes `num_features` from its first input."""

    cls_to_become, _rank = InstanceNorm1d, 1


class LazyInstanceNorm2d(_LazyInstanceNorm):
    """An `InstanceNorm2d` that takes `num_features` from its first input."""

    cls_to_become, _rank = InstanceNorm2d, 2


class LazyInstanceNorm3d(_LazyInstanceNorm):
    """An `InstanceNorm3d` that takes `num_features` from its first input."""

    cls_to_become, _rank = InstanceNorm3d, 3
