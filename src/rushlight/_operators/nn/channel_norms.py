"""Batch, instance and group normalisation of inputs [N, C, ...], with a weight and a bias for each channel.

Batch and instance norm choose between two operators. The one for training declares its writes to the
running statistics, so a graph that had saved them notices. It does not save them itself, so a layer can
be called twice before one backward pass. The one for evaluation is pure.
"""

from __future__ import annotations

import math

from rushlight._core import dtypes, keys, strides
from rushlight._core.keys import modes
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Tensor, composite

_PARAMETERS = "Tensor input, Tensor? weight, Tensor? bias"
_STATISTICS = "Tensor(a!)? running_mean, Tensor(b!)? running_var"


def _check_channels(name: str, input: Tensor, **parameters: Tensor | None) -> None:
    if input.ndim < 2:
        raise RuntimeError(f"{name}(): expected an input [N, C, ...], but got shape {list(input.shape)}")
    if input.dtype not in FLOATS:
        raise NotImplementedError(f"{name}(): not implemented for {input.dtype}")
    given = {key: value for key, value in parameters.items() if value is not None}
    for key, value in given.items():
        if value.numel() != input.size(1):
            raise RuntimeError(
                f"{name}(): expected {key} to have an element for each of {input.size(1)} channels, "
                f"but got shape {list(value.shape)}"
            )
    found = {value.dtype for value in given.values()}
    if len(found) > 1 or not found <= {input.dtype, dtypes.arithmetic_type(input.dtype)}:
        listed = ", ".join(f"{key} of {value.dtype}" for key, value in given.items())
        raise RuntimeError(f"{name}(): expected parameters of the input's dtype, {input.dtype}, but got {listed}")


def _widened(tensor: Tensor) -> Tensor:
    return tensor.to(dtypes.arithmetic_type(tensor.dtype))


def _along_channels(values: Tensor, input: Tensor) -> Tensor:
    return _widened(values).reshape(values.numel(), *[1] * (input.ndim - 2))


def _scaled(values: Tensor, weight: Tensor | None) -> Tensor:
    return values if weight is None else values * _along_channels(weight, values)


def _shifted(values: Tensor, bias: Tensor | None) -> Tensor:
    return values if bias is None else values + _along_channels(bias, values)


def _average(values: Tensor, per_instance: bool) -> Tensor:
    """The mean of each channel. It takes two steps, since the dimensions of each lie together in memory."""
    if values.ndim > 2:
        values = values.mean(tuple(range(2, values.ndim)), keepdim=True)
    return values if per_instance else values.mean(0, keepdim=True)


def _moments(input: Tensor, per_instance: bool, eps: float) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The centred input, and its mean, variance and inverse deviation."""
    input = _widened(input)
    mean = _average(input, per_instance)
    centred = input - mean
    variance = _average(centred.square(), per_instance)
    inverse_deviation = (variance + eps).rsqrt()
    return centred, mean, variance, inverse_deviation if eps else inverse_deviation.masked_fill(variance == 0, 0)


def _training_backward(
    grad: Tensor, input: Tensor, weight: Tensor | None, per_instance: bool, eps: float, needs: tuple[bool, ...]
) -> tuple[Tensor | None, ...]:
    centred, mean, _, inverse_deviation = _moments(input, per_instance, eps)
    grad, count = _widened(grad), input.numel() // mean.numel()
    level, slope = _average(grad, per_instance), _average(grad * centred, per_instance) * inverse_deviation
    input_grad = None
    if needs[0]:
        input_grad = (grad - level - centred * (slope * inverse_deviation)) * _scaled(inverse_deviation, weight)
    return input_grad, slope.sum(0).flatten() * count, level.sum(0).flatten() * count


@composite(
    f"_batch_norm_training({_PARAMETERS}, {_STATISTICS}, bool per_instance, float momentum, float eps) -> Tensor",
    derivative={"input, weight, bias": _training_backward, "running_mean": None, "running_var": None},
    node="NativeBatchNormBackward0",
)
def _batch_norm_training(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    per_instance: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    """Normalise by the input's own statistics, and move the running ones towards them."""
    centred, mean, variance, inverse_deviation = _moments(input, per_instance, eps)
    result = _shifted(centred * _scaled(inverse_deviation, weight), bias).to(input.dtype)
    count = input.numel() // mean.numel()
    for running, seen in ((running_mean, mean), (running_var, variance * count / (count - 1))):
        if running is not None:
            running.copy_(_widened(running) * (1 - momentum) + seen.mean(0).reshape(running.shape) * momentum)
    return result


@composite(f"_batch_norm_evaluation({_PARAMETERS}, Tensor mean, Tensor variance, float eps) -> Tensor")
def _batch_norm_evaluation(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, variance: Tensor, eps: float
) -> Tensor:
    """Normalise by the given statistics."""
    inverse_deviation = (_along_channels(variance, input) + eps).rsqrt().unsqueeze(0)
    centred = _widened(input) - _along_channels(mean, input)
    return _shifted(centred * _scaled(inverse_deviation, weight), bias).to(input.dtype)


def _normalise(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    per_instance: bool,
) -> Tensor:
    if input.shape == (0,):
        return input.clone()  # an empty batch that does not say how many channels it has
    name = "instance_norm" if per_instance else "batch_norm"
    _check_channels(name, input, weight=weight, bias=bias, running_mean=running_mean, running_var=running_var)
    if not training:
        if running_mean is None or running_var is None:
            raise RuntimeError(f"{name}(): expected running_mean and running_var for evaluation, but got None")
        return aten._batch_norm_evaluation(input, weight, bias, running_mean, running_var, eps)

    statistics = [each for each in (running_mean, running_var) if each is not None]
    if len(statistics) == 1:
        raise ValueError(f"{name}(): expected both running_mean and running_var or neither, but got one")
    if any(each.requires_grad for each in statistics) and not modes.keys & keys.NOT_RECORDING:
        raise RuntimeError(f"{name}(): training updates the running statistics in place, so they cannot require grad")
    if not input.numel():
        return _shifted(_scaled(input.clone(), weight), bias).to(input.dtype)
    weight, bias = (None if each is None else each.flatten() for each in (weight, bias))
    return aten._batch_norm_training(input, weight, bias, running_mean, running_var, per_instance, momentum, eps)


def _in_format_of(input: Tensor, result: Tensor) -> Tensor:
    return result.contiguous(memory_format=strides.suggested_format(input._layout))


@composite(
    f"batch_norm({_PARAMETERS}, {_STATISTICS}, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor"
)
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """Bring each channel to mean 0 and variance 1, then scale by `weight` and shift by `bias`.

    If `training`, the statistics are the batch's, and the running ones move towards them by `momentum`.
    Otherwise the running ones are used, and nothing is written.
    """
    result = _normalise(input, weight, bias, running_mean, running_var, training, momentum, eps, per_instance=False)
    return _in_format_of(input, result)


@composite(
    f"instance_norm({_PARAMETERS}, {_STATISTICS}, bool use_input_stats, float momentum, float eps, "
    "bool cudnn_enabled) -> Tensor"
)
def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """As `batch_norm`, with statistics of its own for each sample. The running ones follow their mean."""
    result = _normalise(
        input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, per_instance=True
    )
    return result.contiguous()


@composite(
    "group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, "
    "bool cudnn_enabled=True) -> Tensor"
)
def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None, bias: Tensor | None, eps: float, cudnn_enabled: bool
) -> Tensor:
    """Bring each sample's groups of channels to mean 0 and variance 1, then scale and shift each channel."""
    _check_channels("group_norm", input, weight=weight, bias=bias)
    if num_groups <= 0 or input.size(1) % num_groups:
        raise RuntimeError(f"group_norm(): cannot divide {input.size(1)} channels into {num_groups} groups")
    if any(each is not None and each.ndim != 1 for each in (weight, bias)):
        raise RuntimeError(f"group_norm(): expected weight and bias of shape [{input.size(1)}]")
    length = math.prod(input.shape[1:]) // num_groups
    groups = aten.layer_norm(_widened(input).reshape(input.size(0), num_groups, length), [length], eps=eps)
    result = _shifted(_scaled(aten._unsafe_view(groups, input.shape), weight), bias)
    return _in_format_of(input, result.to(input.dtype))
