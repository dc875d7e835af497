"""Tensors to test with."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes, formats
from rushlight._core.limits import finfo, iinfo
from rushlight._core.tensor import Tensor
from rushlight._operators import aten


def make_tensor(
    *shape: int | Sequence[int],
    dtype: dtypes.dtype,
    device: Any,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: formats.memory_format | None = None,
) -> Tensor:
    """A tensor of numbers drawn evenly from [`low`, `high`): by default from about -9 to 9, within the dtype."""
    sizes: Any = shape[0] if len(shape) == 1 and isinstance(shape[0], Sequence) else shape
    if noncontiguous and memory_format is not None:
        raise ValueError("make_tensor(): noncontiguous and memory_format exclude each other")
    is_inexact = dtype._category >= dtypes.FLOATING
    if requires_grad and not is_inexact:
        raise ValueError(f"make_tensor(): a tensor of dtype {dtype} cannot require grad")
    lowest, highest = (0, 2) if dtype is dtypes.bool_ else _range_of(dtype)
    low, high = -9 if low is None else low, (9 if is_inexact else 10) if high is None else high
    if not (low < high or (low == high and is_inexact)) or high < lowest or low >= highest:
        raise ValueError(f"make_tensor(): expected low < high, within reach of {dtype}, but got {low} and {high}")
    low, high = max(low, lowest), min(high, highest)

    result = aten.empty(sizes, dtype=dtype, device=device)
    if is_inexact:
        result.uniform_(low, high)
    else:
        result.random_(math.ceil(low), math.ceil(high))
    if exclude_zero:
        result.masked_fill_(result == 0, finfo(dtype).tiny if is_inexact else 1)
    if noncontiguous:
        result = noncontiguous_like(result)
    elif memory_format is not None:
        result = result.clone(memory_format=memory_format)
    return result.requires_grad_(requires_grad)


def _range_of(dtype: dtypes.dtype) -> tuple[float, float]:
    if dtype._category == dtypes.INTEGRAL:
        return iinfo(dtype).min, min(iinfo(dtype).max + 1, 2**63 - 1)
    return finfo(dtype).min / 2, finfo(dtype).max / 2  # so that the width of the range is finite too


def noncontiguous_like(tensor: Tensor) -> Tensor:
    """A leaf with equal entries in another memory layout: dimensions reversed, with an offset and gaps.

    The gaps hold NaN or another unlikely value, so that code which ignores strides is found out. A sparse tensor is
    only copied.
    """
    if not tensor._layout_.has_strides:
        return tensor.detach().clone().requires_grad_(tensor.requires_grad)
    unlikely = math.nan if tensor._layout_.is_differentiable else 1 if tensor.dtype is dtypes.bool_ else 101
    kept = int(tensor.is_nested)  # a ragged batch's dimension 0 stays first
    order = [*range(kept), *reversed(range(kept, tensor.ndim))]
    spacing = 3 if tensor.stride()[kept : kept + 1] == (2,) else 2  # it may be such a twin already
    memory = tensor.new_full((*(tensor.shape[dim] for dim in order), spacing), unlikely)
    twin = memory[..., 1].permute(order).detach()
    return twin.copy_(tensor.detach()).requires_grad_(tensor.requires_grad)
