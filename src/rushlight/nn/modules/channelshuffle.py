"""Mixing groups of channels."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.modules._layer import Layer


class ChannelShuffle(Layer):
    """Splits the channels of [N, C, ...] into `groups`, and interleaves those."""

    _printed = ("groups",)

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, input: Tensor) -> Tensor:
        return F.channel_shuffle(input, self.groups)
