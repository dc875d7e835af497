"""Batch norm whose statistics are those of all ranks' batches together."""

from __future__ import annotations

from typing import Any

from rushlight import distributed
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.nn.channel_norms import check_channels
from rushlight.autograd.function import Function
from rushlight.autograd.grad_mode import no_grad


class _SumOverRanks(Function):
    """Every rank's loss depends on the sum, so the gradient is a sum too."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, group: Any) -> Any:
        ctx.group = group
        distributed.all_reduce(total := tensor.clone(), group=group)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        return _SumOverRanks.apply(grad, ctx.group), None


def sync_batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
    group: Any,
) -> Tensor:
    check_channels("SyncBatchNorm", input, weight=weight, bias=bias, running_mean=running_mean, running_var=running_var)
    values = input.movedim(1, -1).to(dtypes.arithmetic_type(input.dtype))
    dims = tuple(range(input.ndim - 1))
    own_count = values.new_full((1,), input.numel() // input.shape[1], dtype=dtypes.float64)
    totals = _SumOverRanks.apply(aten.cat([values.sum(dims, dtype=dtypes.float64), own_count]), group)
    if (count := totals[-1].item()) < 2:
        raise ValueError(f"SyncBatchNorm: expected more than 1 value per channel when training, but got {count:g}")
    mean = (totals[:-1] / count).to(values.dtype)
    centred = values - mean
    var = _SumOverRanks.apply(centred.square().sum(dims), group) / count
    with no_grad():
        for running, statistic in ((running_mean, mean), (running_var, var * (count / (count - 1)))):
            if running is not None:
                running.lerp_(statistic.to(running.dtype), momentum)
    scale = (var + eps).rsqrt()
    result = centred * (scale if weight is None else scale * weight)
    return (result if bias is None else result + bias).movedim(-1, 1).to(input.dtype)  # type: ignore[no-any-return]
