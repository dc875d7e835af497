"""Trading channels for resolution."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.modules._layer import Layer


class PixelShuffle(Layer):
    """Rearranges [..., C * r * r, H, W] as [..., C, H * r, W * r], where `r` is the `upscale_factor`."""

    _printed = ("upscale_factor",)

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(Layer):
    """The inverse of `PixelShuffle`."""

    _printed = ("downscale_factor",)

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)
