"""Resizing as modules."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.common_types import _size_any_t
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules.module import Module


class Upsample(Module):
    """Resizes [N, C, ...] to `size`, or by `scale_factor`. See `functional.interpolate`."""

    # The releases without these arguments aligned the corners, and recomputed a scale factor from the output's size.
    _added_later = AddedLater(
        align_corners=lambda self: True if self.mode.endswith("linear") else None,
        recompute_scale_factor=lambda self: True if self.size is None else None,
    )

    scale_factor: float | tuple[float, ...] | None

    def __init__(
        self,
        size: _size_any_t | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.name, self.size = type(self).__name__, size
        if isinstance(scale_factor, Sequence):
            self.scale_factor = tuple(map(float, scale_factor))
        else:
            self.scale_factor = float(scale_factor) if scale_factor else None
        self.mode, self.align_corners, self.recompute_scale_factor = mode, align_corners, recompute_scale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.interpolate(
            input, self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        )

    def extra_repr(self) -> str:
        target = f"size={self.size!r}" if self.scale_factor is None else f"scale_factor={self.scale_factor!r}"
        return f"{target}, mode={self.mode!r}"


class UpsamplingNearest2d(Upsample):
    """`Upsample` in the mode "nearest"."""

    def __init__(self, size: _size_any_t | None = None, scale_factor: float | Sequence[float] | None = None) -> None:
        super().__init__(size, scale_factor, "nearest")


class UpsamplingBilinear2d(Upsample):
    """`Upsample` in the mode "bilinear", with aligned corners."""

    def __init__(self, size: _size_any_t | None = None, scale_factor: float | Sequence[float] | None = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)
