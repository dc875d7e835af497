"""Padding an image with its own elements, and trading its channels for resolution."""

from __future__ import annotations

from rushlight._core import dtypes, formats, strides
from rushlight._core.shapes import replaced
from rushlight._dispatch.precision import wants_gradient, widened
from rushlight._operators import aten
from rushlight._operators.declare import Shape, Tensor, composite
from rushlight._operators.spatial.geometry import check_image


def _cropped(self: Tensor, dim: int, before: int, after: int) -> Tensor:
    """Without what negative padding removes."""
    start, length = max(-before, 0), self.shape[dim] + min(before, 0) + min(after, 0)
    if length < 0:
        raise RuntimeError(f"pad(): padding ({before}, {after}) removes more than all of dimension {dim}")
    return self if length == self.shape[dim] else self.narrow(dim, start, length)


def _reflect(self: Tensor, dim: int, before: int, after: int) -> tuple[Tensor, Tensor]:
    size = self.shape[dim]
    if max(before, after) >= size:
        raise RuntimeError(f"pad(): expected to reflect less than the size, {size}, but got ({before}, {after})")
    return self.narrow(dim, 1, before).flip(dim), self.narrow(dim, size - 1 - after, after).flip(dim)


def _replicate(self: Tensor, dim: int, before: int, after: int) -> tuple[Tensor, Tensor]:
    shape = self._layout_.shape
    first, last = self.narrow(dim, 0, 1), self.narrow(dim, -1, 1)
    return first.expand(replaced(shape, dim, before)), last.expand(replaced(shape, dim, after))


def _wrap(self: Tensor, dim: int, before: int, after: int) -> tuple[Tensor, Tensor]:
    size = self.shape[dim]
    if max(before, after) > size:
        raise RuntimeError(f"pad(): expected to wrap around {size} elements at most once, but got ({before}, {after})")
    return self.narrow(dim, size - before, before), self.narrow(dim, 0, after)


_MARGINS = {"reflect": _reflect, "replicate": _replicate, "circular": _wrap}


def _check_padding(self: Tensor, pad: Shape, mode: str, value: float | None) -> None:
    rank = len(pad) // 2
    if mode not in _MARGINS:
        raise NotImplementedError(
            f"pad(): expected mode 'constant', 'reflect', 'replicate' or 'circular', but got {mode!r}"
        )
    if value:
        raise RuntimeError(f"pad(): mode {mode!r} takes no value, but got {value}")
    if rank not in (1, 2, 3) or self.ndim - rank not in (1, 2):
        raise NotImplementedError(
            f"pad(): mode {mode!r} pads 1, 2 or 3 dimensions and leaves 1 or 2, "
            f"but got {len(pad)} sizes for shape {list(self.shape)}"
        )
    if mode != "circular":
        check_image("pad", self._layout_.shape, rank, filled=rank + 1)
        if self.dtype is dtypes.bool_:
            raise NotImplementedError(f"pad(): mode {mode!r} is not implemented for {self.dtype}")
        if all(self.shape[-1 - dim] + pad[2 * dim] + pad[2 * dim + 1] < 1 for dim in range(rank)):
            raise RuntimeError(f"pad(): padding {list(pad)} leaves nothing of shape {list(self.shape)}")


@composite(
    'pad(Tensor self, SymInt[] pad, str mode="constant", float? value=None) -> Tensor',
    expose="",
    autocast=lambda pad, mode: "float32" if mode == "replicate" or (mode == "reflect" and len(pad) < 6) else None,
)
def pad(self: Tensor, pad: Shape, mode: str, value: float | None) -> Tensor:
    """Add elements before and after each of the last dimensions, the last first. A negative size removes them.

    They are a "constant" `value`, or "reflect" the input about its edge, "replicate" the edge, or are "circular".
    """
    if len(pad) % 2 or len(pad) > 2 * self.ndim:
        raise RuntimeError(f"pad(): expected a pair of sizes for at most {self.ndim} dimensions, but got {list(pad)}")
    if mode == "constant":
        return aten.constant_pad_nd(self, pad, 0 if value is None else value)
    _check_padding(self, pad, mode, value)
    is_circular, result = mode == "circular", widened(self) if wants_gradient(self) else self
    for dim, before, after in zip(reversed(range(self.ndim)), pad[::2], pad[1::2], strict=False):
        # A circle closes over what is left after cropping, whereas the other modes see the whole input.
        result = _cropped(result, dim, before, after) if is_circular else result
        head, tail = _MARGINS[mode](result, dim, max(before, 0), max(after, 0))
        result = aten.cat([head, result, tail], dim)
        result = result if is_circular else _cropped(result, dim, before, after)
    follows_input = not is_circular and self.ndim == len(pad) // 2 + 2
    memory_format = strides.suggested_format(self._layout_) if follows_input else formats.contiguous_format
    return result.to(self.dtype, copy=min(pad) < 0, memory_format=memory_format)


def _check_shuffle(name: str, self: Tensor, factor: int) -> None:
    if self.ndim < 3 or factor < 1:
        raise RuntimeError(
            f"{name}(): expected at least 3 dimensions and a positive factor, "
            f"but got shape {list(self.shape)} and factor {factor}"
        )


def _shuffled(self: Tensor, split: Shape, order: Shape, joined: Shape) -> Tensor:
    """A copy with the last three dimensions split into five, put in another order, and joined into three again."""
    batch = self._layout_.shape[:-3]
    moved = self.reshape(*batch, *split).permute(*range(len(batch)), *(len(batch) + dim for dim in order))
    result = aten._unsafe_view(moved.clone(memory_format=formats.contiguous_format), (*batch, *joined))
    return result.contiguous(memory_format=strides.suggested_format(self._layout_))


@composite("pixel_shuffle(Tensor self, int upscale_factor) -> Tensor", expose="function")
def pixel_shuffle(self: Tensor, factor: int) -> Tensor:
    """Rearrange `(..., C * r * r, H, W)` as `(..., C, H * r, W * r)`."""
    _check_shuffle("pixel_shuffle", self, factor)
    (channels, spare), (height, width) = divmod(self.shape[-3], factor**2), self.shape[-2:]
    if spare:
        raise RuntimeError(f"pixel_shuffle(): expected channels divisible by {factor**2}, but got {self.shape[-3]}")
    split = (channels, factor, factor, height, width)
    return _shuffled(self, split, (0, 3, 1, 4, 2), (channels, height * factor, width * factor))


@composite("pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor", expose="function")
def pixel_unshuffle(self: Tensor, factor: int) -> Tensor:
    """Rearrange `(..., C, H * r, W * r)` as `(..., C * r * r, H, W)`."""
    _check_shuffle("pixel_unshuffle", self, factor)
    channels, height, width = self.shape[-3:]
    if height % factor or width % factor:
        raise RuntimeError(
            f"pixel_unshuffle(): expected a height and width divisible by {factor}, but got {height} and {width}"
        )
    height, width = height // factor, width // factor
    split = (channels, height, factor, width, factor)
    return _shuffled(self, split, (0, 2, 4, 1, 3), (channels * factor**2, height, width))


@composite("channel_shuffle(Tensor self, SymInt groups) -> Tensor", expose="function", aliases="native_channel_shuffle")
def channel_shuffle(self: Tensor, groups: int) -> Tensor:
    """Split the channels of `(N, C, ...)` into `groups`, and interleave those."""
    if self.ndim < 3 or groups < 1 or self.shape[1] % groups:
        raise RuntimeError(
            f"channel_shuffle(): expected [N, C, ...] with channels that make {groups} equal groups, "
            f"but got shape {list(self.shape)}"
        )
    order = aten.arange(self.shape[1], device=self.device).view(groups, self.shape[1] // groups).t().flatten()
    return self.index_select(1, order).contiguous(memory_format=strides.suggested_format(self._layout_))
