"""Convolutions as modules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.common_types import _size_any_t
from rushlight.nn.modules._layer import add_parameters, changed_settings, check_rank, reset_by_fan_in
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules.lazy import LazyModuleMixin
from rushlight.nn.modules.module import Module
from rushlight.nn.modules.utils import _ntuple, _reverse_repeat_tuple
from rushlight.nn.parameter import Parameter, is_lazy

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    """The settings and parameters of a convolution, with a size for each dimension."""

    _added_later = AddedLater(padding_mode="zeros")

    weight: Parameter
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: str | tuple[int, ...],
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding, self.output_padding, self.padding_mode = padding, output_padding, padding_mode
        self.transposed = transposed
        self._check_padding()
        self._reversed_padding_repeated_twice = self._padding_at_each_end()
        add_parameters(self, self._weight_shape(in_channels), device, dtype, weight=True)
        add_parameters(self, (out_channels,), device, dtype, bias=bias)
        self.reset_parameters()

    def _check_padding(self) -> None:
        name, modes = type(self).__name__, _PADDING_MODES[: 1 if self.transposed else None]
        if self.padding_mode not in modes:
            raise ValueError(f"{name}(): expected padding_mode to be one of {modes}, but got {self.padding_mode!r}")
        if isinstance(self.padding, str) and (self.transposed or self.padding not in ("valid", "same")):
            allowed = "sizes" if self.transposed else "sizes, 'valid' or 'same'"
            raise ValueError(f"{name}(): expected padding to be {allowed}, but got {self.padding!r}")
        if self.padding == "same" and any(step != 1 for step in self.stride):
            raise ValueError(f"{name}(): padding='same' needs a stride of 1, but got {self.stride}")

    def _padding_at_each_end(self) -> Sequence[int]:
        """The padding as `functional.pad` takes it. An odd total has its extra element at the end."""
        if not isinstance(self.padding, str):
            return _reverse_repeat_tuple(self.padding, 2)
        totals = self._reaches() if self.padding == "same" else [0] * len(self.kernel_size)
        return [end for total in reversed(totals) for end in (total // 2, total - total // 2)]

    def _reaches(self) -> list[int]:
        """How far a window's last element is from its first, in each dimension."""
        dilation = self.dilation * len(self.kernel_size) if len(self.dilation) == 1 else self.dilation
        return [step * (size - 1) for size, step in zip(self.kernel_size, dilation, strict=True)]

    def _weight_shape(self, in_channels: int) -> tuple[int, ...]:
        if self.groups <= 0 or in_channels % self.groups or self.out_channels % self.groups:
            raise ValueError(
                f"{type(self).__name__}(): in_channels and out_channels must be divisible by groups, which must be "
                f"positive, but got {in_channels}, {self.out_channels} and {self.groups}"
            )
        first, second = (in_channels, self.out_channels) if self.transposed else (self.out_channels, in_channels)
        return (first, second // self.groups, *self.kernel_size)

    def reset_parameters(self) -> None:
        if not is_lazy(self.weight):
            reset_by_fan_in(self.weight, self.bias)

    def extra_repr(self) -> str:
        rank = len(self.kernel_size)
        changed = changed_settings(
            self, padding=(0,) * rank, dilation=(1,) * rank, output_padding=(0,) * rank, groups=1
        )
        if self.bias is None:
            changed.append("bias=False")
        changed += changed_settings(self, padding_mode="zeros")
        sizes = f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}"
        return ", ".join([sizes, *changed])


def _window(rank: int, *settings: str | _size_any_t) -> tuple[Any, Any, Any, Any]:
    size, stride, padding, dilation = (each if isinstance(each, str) else _ntuple(rank)(each) for each in settings)
    return size, stride, padding, dilation


class _Conv(_ConvNd):
    """`padding` may also be "valid" or "same". It is filled as `padding_mode` says: see `functional.pad`."""

    _rank: ClassVar[int]
    _convolve: Callable[..., Tensor]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _size_any_t,
        stride: _size_any_t = 1,
        padding: str | _size_any_t = 0,
        dilation: _size_any_t = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        window, extra = _window(self._rank, kernel_size, stride, padding, dilation), (0,) * self._rank
        super().__init__(in_channels, out_channels, *window, False, extra, groups, bias, padding_mode, device, dtype)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.padding_mode == "zeros":
            return self._convolve(input, weight, bias, self.stride, self.padding, self.dilation, self.groups)
        padded = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
        return self._convolve(padded, weight, bias, self.stride, 0, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Conv):
    """Slides `out_channels` learnt filters over sequences [N, C, L]. N may be left out."""

    _rank, _convolve = 1, staticmethod(F.conv1d)


class Conv2d(_Conv):
    """Slides `out_channels` learnt filters over images [N, C, H, W]. N may be left out.

    - `kernel_size`, `stride`, `dilation`: a filter's size, its step, and the distance between its elements.
    - `padding`: the elements added at each end, or "valid" for none, or "same" to keep the size.
    - `padding_mode`: "zeros", "reflect", "replicate" or "circular".
    - `groups`: the number of equal groups into which the channels are split, each with its own filters.
    """

    _rank, _convolve = 2, staticmethod(F.conv2d)


class Conv3d(_Conv):
    """Slides `out_channels` learnt filters over volumes [N, C, D, H, W]. N may be left out."""

    _rank, _convolve = 3, staticmethod(F.conv3d)


class _ConvTransposeNd(_ConvNd):
    """With a stride, several output sizes are possible: `output_padding`, or `output_size` in a call, picks one."""

    _rank: ClassVar[int]
    _convolve: Callable[..., Tensor]
    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _size_any_t,
        stride: _size_any_t = 1,
        padding: _size_any_t = 0,
        output_padding: _size_any_t = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _size_any_t = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        window, extra = _window(self._rank, kernel_size, stride, padding, dilation), _ntuple(self._rank)(output_padding)
        super().__init__(in_channels, out_channels, *window, True, extra, groups, bias, padding_mode, device, dtype)

    def _padding_to_reach(self, input: Tensor, output_size: Sequence[int]) -> list[int]:
        rank = self._rank
        if len(output_size) not in (rank, input.ndim):
            raise ValueError(f"expected an output_size of {rank} or {input.ndim} sizes, but got {list(output_size)}")
        dims = zip(input.shape[-rank:], self.stride, self.padding, self._reaches(), strict=True)
        least = [(size - 1) * step - 2 * padding + reach + 1 for size, step, padding, reach in dims]
        extra = [wanted - size for wanted, size in zip(output_size[-rank:], least, strict=True)]
        if not all(0 <= each < step for each, step in zip(extra, self.stride, strict=True)):
            raise ValueError(
                f"expected an output_size of at least {least}, and less than a stride {list(self.stride)} more, "
                f"but got {list(output_size)}"
            )
        return extra

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else self._padding_to_reach(input, output_size)
        return self._convolve(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


class ConvTranspose1d(_ConvTransposeNd):
    """The adjoint of `Conv1d`, which enlarges where that shrinks."""

    _rank, _convolve = 1, staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_ConvTransposeNd):
    """The adjoint of `Conv2d`, which enlarges where that shrinks."""

    _rank, _convolve = 2, staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_ConvTransposeNd):
    """The adjoint of `Conv3d`, which enlarges where that shrinks."""

    _rank, _convolve = 3, staticmethod(F.conv_transpose3d)


class _LazyConvXdMixin(LazyModuleMixin, _ConvNd):
    def _defer_for(self, out_channels: int, bias: bool, device: Any, dtype: Any) -> None:
        self.out_channels = out_channels
        self._defer(device, dtype, weight=True, bias=bias)

    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        rank = len(self.kernel_size)
        check_rank(self, input, rank + 1, rank + 2, error=RuntimeError)
        self._materialize(weight=self._weight_shape(input.size(-rank - 1)), bias=(self.out_channels,))
        self.in_channels = self.weight.size(0) if self.transposed else self.weight.size(1) * self.groups


class _LazyConv(_LazyConvXdMixin, _Conv):
    def __init__(
        self,
        out_channels: int,
        kernel_size: _size_any_t,
        stride: _size_any_t = 1,
        padding: str | _size_any_t = 0,
        dilation: _size_any_t = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(0, 0, kernel_size, stride, padding, dilation, groups, False, padding_mode)
        self._defer_for(out_channels, bias, device, dtype)


class _LazyConvTranspose(_LazyConvXdMixin, _ConvTransposeNd):
    def __init__(
        self,
        out_channels: int,
        kernel_size: _size_any_t,
        stride: _size_any_t = 1,
        padding: _size_any_t = 0,
        output_padding: _size_any_t = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _size_any_t = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(0, 0, kernel_size, stride, padding, output_padding, groups, False, dilation, padding_mode)
        self._defer_for(out_channels, bias, device, dtype)


class LazyConv1d(_LazyConv, Conv1d):
    """A `Conv1d` that takes `in_channels` from its first input."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """A `Conv2d` that takes `in_channels` from its first input."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConv, Conv3d):
    """A `Conv3d` that takes `in_channels` from its first input."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvTranspose, ConvTranspose1d):
    """A `ConvTranspose1d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvTranspose, ConvTranspose2d):
    """A `ConvTranspose2d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvTranspose, ConvTranspose3d):
    """A `ConvTranspose3d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose3d
