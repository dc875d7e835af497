"""PyTorch's own reduction of consecutive runs, which may lie along any dimension and differ between rows."""

from __future__ import annotations

import math

from rushlight._core.shapes import wrap_dim
from rushlight._operators import aten
from rushlight._operators.declare import Number, Tensor, composite, in_float32

# The name that `scatter_reduce` has for each reduction, and the result for an empty run.
_REDUCTIONS = {
    "sum": ("sum", 0.0),
    "mean": ("sum", math.nan),
    "prod": ("prod", 1.0),
    **dict.fromkeys(["max", "amax"], ("amax", -math.inf)),
    **dict.fromkeys(["min", "amin"], ("amin", math.inf)),
}


def _offsets(data: Tensor, lengths: Tensor | None, offsets: Tensor | None, axis: int, unsafe: bool) -> Tensor:
    given = lengths if offsets is None else offsets
    if given is None or given.ndim != axis + 1 or given.shape[:-1] != data.shape[:axis] or given.is_floating_point():
        raise RuntimeError(
            f"segment_reduce(): expected integer lengths or offsets for dimension {axis} of shape {list(data.shape)}, "
            "with the dimensions before it"
        )
    bounds = aten.constant_pad_nd(given.cumsum(-1), (1, 0)) if offsets is None else offsets.long()
    is_whole = offsets is None and not unsafe
    ends_well = bounds[..., -1:] == data.shape[axis] if is_whole else bounds[..., -1:] <= data.shape[axis]
    are_sound = (bounds.diff() >= 0).all() & (bounds >= 0).all() & ends_well.all()
    return aten._checked(bounds, are_sound, "segment_reduce(): expected lengths of at least 0 that add up to the size")


@composite(
    "segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, Tensor? offsets=None, "
    "int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor",
    aliases="_segment_reduce",
    dims="axis",
)
@in_float32
def segment_reduce(
    data: Tensor,
    reduce: str,
    lengths: Tensor | None,
    indices: Tensor | None,
    offsets: Tensor | None,
    axis: int,
    unsafe: bool,
    initial: Number | None,
) -> Tensor:
    """The "sum", "mean", "prod", "max" or "min" of `initial` and each run along `axis`.

    The runs are given by `offsets`, or by `lengths`, which must add up to the size unless `unsafe`.
    """
    if reduce not in _REDUCTIONS or indices is not None or not data.is_floating_point():
        raise RuntimeError(
            f"segment_reduce(): expected floating-point data, no indices, and one of {', '.join(_REDUCTIONS)}, "
            f"but got {data.dtype} and {reduce!r}"
        )
    axis, (name, of_nothing) = wrap_dim(axis, data.ndim), _REDUCTIONS[reduce]
    bounds, trailing = _offsets(data, lengths, offsets, axis, unsafe), (..., *[None] * (data.ndim - axis - 1))
    places = aten.arange(data.shape[axis], device=data.device).expand(data.shape[: axis + 1])
    # A spare run at each end takes the elements that the offsets leave out.
    runs = aten.searchsorted(bounds, places, right=True)[trailing].expand_as(data)
    shape = (*bounds.shape[:-1], bounds.shape[-1] + 1, *data.shape[axis + 1 :])
    start = data.new_full(shape, of_nothing if initial is None else initial)
    data = data.masked_fill((runs == 0) | (runs == bounds.shape[-1]), 0)  # A NaN there would reach its gradient.
    totals = start.scatter_reduce(axis, runs, data, name, include_self=initial is not None)
    totals = totals.narrow(axis, 1, bounds.shape[-1] - 1)
    return totals / bounds.diff().clamp_min(1)[trailing] if reduce == "mean" else totals.contiguous()
