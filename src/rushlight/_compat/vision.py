"""The operators that torchvision's binaries would define. `nms` runs, and the others raise by name."""

from __future__ import annotations

import functools
from typing import Any, NoReturn

import numpy as np

from rushlight._api.construction import tensor
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._core.unavailable import refuse
from rushlight._dispatch.precision import widened
from rushlight._dispatch.table import ops
from rushlight.library import Library

_REGIONS = "Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width"
_WINDOWS = ", ".join(f"SymInt {name}_{side}" for name in ("stride", "pad", "dilation") for side in "hw")
_DEFORMING = f"Tensor weight, Tensor offset, Tensor mask, Tensor bias, {_WINDOWS}, SymInt groups, SymInt offset_groups"

_UNREACHED = """
    qnms qroi_align _roi_align_backward _roi_pool_backward _ps_roi_align_backward _ps_roi_pool_backward
    _deform_conv2d_backward
"""
# torchvision registers derivatives and meta kernels for these, so they need their arguments.
_DETECTION = (
    f"roi_align({_REGIONS}, int sampling_ratio, bool aligned) -> Tensor",
    f"roi_pool({_REGIONS}) -> (Tensor, Tensor)",
    f"ps_roi_align({_REGIONS}, int sampling_ratio) -> (Tensor, Tensor)",
    f"ps_roi_pool({_REGIONS}) -> (Tensor, Tensor)",
    f"deform_conv2d(Tensor input, {_DEFORMING}, bool use_mask) -> Tensor",
    "box_iou_rotated(Tensor boxes1, Tensor boxes2) -> Tensor",
    *(f"{name}(Tensor input) -> Tensor" for name in _UNREACHED.split()),
)
_CODECS = """
    read_file write_file decode_image decode_gif decode_jpeg decode_png decode_webp decode_jpegs_cuda encode_jpeg
    encode_png encode_jpegs_cuda
"""


def _nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """The boxes (x1, y1, x2, y2) that no kept box of a higher score overlaps by more than the threshold, best first."""
    if dets.ndim != 2 or dets.shape[1] != 4 or scores.shape != dets.shape[:1]:
        raise RuntimeError(
            f"nms(): expected boxes [N, 4] and scores [N], but got {list(dets.shape)} and {list(scores.shape)}"
        )
    order = scores.argsort(descending=True)
    left, top, right, bottom = widened(dets[order]).t().contiguous().numpy(force=True)
    areas, kept, remaining = (right - left) * (bottom - top), [], np.arange(len(order))
    with np.errstate(all="ignore"):
        while len(remaining):
            best, others = remaining[0], remaining[1:]
            widths = np.minimum(right[best], right[others]) - np.maximum(left[best], left[others])
            heights = np.minimum(bottom[best], bottom[others]) - np.maximum(top[best], top[others])
            shared = np.maximum(widths, 0) * np.maximum(heights, 0)
            kept.append(int(best))
            remaining = others[~(shared / (areas[best] + areas[others] - shared) > np.float64(iou_threshold))]
    return order[tensor(kept, dtype=dtypes.int64, device=order.device)]


def _refuse(name: str, advice: str, *args: Any, **kwargs: Any) -> NoReturn:
    refuse(name, f"it is compiled against PyTorch{advice}")


@functools.cache
def define_operators() -> Library:
    library = Library("torchvision", "FRAGMENT", "CompositeExplicitAutograd")
    library.impl(library.define("nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"), _nms)
    library.impl(library.define("_cuda_version() -> int"), lambda: -1)
    for name in map(library.define, _DETECTION):
        library.impl(name, functools.partial(_refuse, f"torchvision::{name}", ""))
    for name in _CODECS.split():
        setattr(ops.image, name, functools.partial(_refuse, f"torchvision.io.{name}", "; open images with Pillow"))
    return library
