"""Pooling as modules. A `stride` of None is the window's size, and an `output_size` of None the input's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.common_types import _size_any_opt_t, _size_any_t
from rushlight.nn.modules._layer import Layer
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules.utils import _ntuple, _single


class _Pool(Layer):
    _pool: Callable[..., Any]


class _MaxPoolNd(_Pool):
    _printed = ("kernel_size", "stride", "padding", "dilation", "ceil_mode")

    def __init__(
        self,
        kernel_size: _size_any_t,
        stride: _size_any_t | None = None,
        padding: _size_any_t = 0,
        dilation: _size_any_t = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode

    def forward(self, input: Tensor) -> Any:
        return self._pool(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class MaxPool1d(_MaxPoolNd):
    """The maximum of each window of sequences [N, C, L], and with `return_indices` also its index."""

    _pool = staticmethod(F.max_pool1d)


class MaxPool2d(_MaxPoolNd):
    """The maximum of each window of images [N, C, H, W], and with `return_indices` also its index."""

    _pool = staticmethod(F.max_pool2d)


class MaxPool3d(_MaxPoolNd):
    """The maximum of each window of volumes [N, C, D, H, W], and with `return_indices` also its index."""

    _pool = staticmethod(F.max_pool3d)


class _FractionalMaxPoolNd(_Pool):
    _rank: int
    _random_samples: Tensor | None

    def __init__(
        self,
        kernel_size: _size_any_t,
        output_size: _size_any_t | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        each_dim = _ntuple(self._rank)
        self.kernel_size, self.return_indices = each_dim(kernel_size), return_indices
        self.output_size = None if output_size is None else each_dim(output_size)
        self.output_ratio = None if output_ratio is None else each_dim(output_ratio)
        self.register_buffer("_random_samples", _random_samples)
        if (output_size is None) == (output_ratio is None) or not all(0 < each < 1 for each in self.output_ratio or ()):
            raise ValueError(
                f"{type(self).__name__}: expected either an output_size, or an output_ratio between 0 and 1"
            )

    def forward(self, input: Tensor) -> Any:
        return self._pool(
            input, self.kernel_size, self.output_size, self.output_ratio, self.return_indices, self._random_samples
        )


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    """Max pooling of images [N, C, H, W] at random steps, to `output_size` or by `output_ratio`."""

    _rank, _pool = 2, staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    """Max pooling of volumes [N, C, D, H, W] at random steps, to `output_size` or by `output_ratio`."""

    _rank, _pool = 3, staticmethod(F.fractional_max_pool3d)


class _AvgPoolNd(_Pool):
    _printed = ("kernel_size", "stride", "padding")
    _added_later = AddedLater(padding=0, ceil_mode=False, count_include_pad=True)

    def __init__(
        self,
        kernel_size: _size_any_t,
        stride: _size_any_t | None = None,
        padding: _size_any_t = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.ceil_mode, self.count_include_pad = padding, ceil_mode, count_include_pad


class AvgPool1d(_AvgPoolNd):
    """The mean of each window of sequences [N, C, L]."""

    def __init__(
        self,
        kernel_size: _size_any_t,
        stride: _size_any_t | None = None,
        padding: _size_any_t = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        stride = None if stride is None else _single(stride)
        super().__init__(_single(kernel_size), stride, _single(padding), ceil_mode, count_include_pad)

    def forward(self, input: Tensor) -> Tensor:
        return F.avg_pool1d(input, self.kernel_size, self.stride, self.padding, self.ceil_mode, self.count_include_pad)


class _AvgPoolWithDivisor(_AvgPoolNd):
    _added_later = AddedLater(divisor_override=None)

    _pool: Callable[..., Tensor]

    def __init__(
        self,
        kernel_size: _size_any_t,
        stride: _size_any_t | None = None,
        padding: _size_any_t = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, count_include_pad)
        self.divisor_override = divisor_override

    def forward(self, input: Tensor) -> Tensor:
        window = (self.kernel_size, self.stride, self.padding)
        return self._pool(input, *window, self.ceil_mode, self.count_include_pad, self.divisor_override)


class AvgPool2d(_AvgPoolWithDivisor):
    """The mean of each window of images [N, C, H, W], or its sum over `divisor_override`."""

    _pool = staticmethod(F.avg_pool2d)


class AvgPool3d(_AvgPoolWithDivisor):
    """The mean of each window of volumes [N, C, D, H, W], or its sum over `divisor_override`."""

    _pool = staticmethod(F.avg_pool3d)


class _AdaptiveMaxPoolNd(_Pool):
    _printed = ("output_size",)

    def __init__(self, output_size: _size_any_opt_t, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def forward(self, input: Tensor) -> Any:
        return self._pool(input, self.output_size, self.return_indices)


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """The maxima of `output_size` windows that cover sequences [N, C, L] evenly."""

    _pool = staticmethod(F.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """The maxima of `output_size` windows that cover images [N, C, H, W] evenly."""

    _pool = staticmethod(F.adaptive_max_pool2d)


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """The maxima of `output_size` windows that cover volumes [N, C, D, H, W] evenly."""

    _pool = staticmethod(F.adaptive_max_pool3d)


class _AdaptiveAvgPoolNd(_Pool):
    _printed = ("output_size",)
    _pool: Callable[..., Tensor]

    def __init__(self, output_size: _size_any_opt_t) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(input, self.output_size)


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """The means of `output_size` windows that cover sequences [N, C, L] evenly."""

    _pool = staticmethod(F.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """The means of `output_size` windows that cover images [N, C, H, W] evenly."""

    _pool = staticmethod(F.adaptive_avg_pool2d)


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """The means of `output_size` windows that cover volumes [N, C, D, H, W] evenly."""

    _pool = staticmethod(F.adaptive_avg_pool3d)


class _LPPoolNd(_Pool):
    _printed = ("norm_type", "kernel_size", "stride", "ceil_mode")
    _pool: Callable[..., Tensor]

    def __init__(
        self, norm_type: float, kernel_size: _size_any_t, stride: _size_any_t | None = None, ceil_mode: bool = False
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size, self.stride, self.ceil_mode = norm_type, kernel_size, stride, ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode)


class LPPool1d(_LPPoolNd):
    """The root of the sum of powers of each window of sequences [N, C, L]."""

    _pool = staticmethod(F.lp_pool1d)


class LPPool2d(_LPPoolNd):
    """The root of the sum of powers of each window of images [N, C, H, W]."""

    _pool = staticmethod(F.lp_pool2d)


class LPPool3d(_LPPoolNd):
    """The root of the sum of powers of each window of volumes [N, C, D, H, W]."""

    _pool = staticmethod(F.lp_pool3d)


class _MaxUnpoolNd(_Pool):
    _printed = ("kernel_size", "stride", "padding")
    _pool: Callable[..., Tensor]
    _rank: int

    def __init__(self, kernel_size: _size_any_t, stride: _size_any_t | None = None, padding: _size_any_t = 0) -> None:
        super().__init__()
        window = (kernel_size, kernel_size if stride is None else stride, padding)
        self.kernel_size, self.stride, self.padding = map(_ntuple(self._rank), window)

    def forward(self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return self._pool(input, indices, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool1d(_MaxUnpoolNd):
    """Puts the maxima that `MaxPool1d` gave back at their indices, among zeros."""

    _pool, _rank = staticmethod(F.max_unpool1d), 1


class MaxUnpool2d(_MaxUnpoolNd):
    """Puts the maxima that `MaxPool2d` gave back at their indices, among zeros."""

    _pool, _rank = staticmethod(F.max_unpool2d), 2


class MaxUnpool3d(_MaxUnpoolNd):
    """Puts the maxima that `MaxPool3d` gave back at their indices, among zeros."""

    _pool, _rank = staticmethod(F.max_unpool3d), 3
