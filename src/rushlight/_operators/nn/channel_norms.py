"""Batch and instance normalisation of inputs [N, C, ...], with a weight and a bias for each channel.

Batch and instance norm choose between two operators. The one for training declares its writes to the
running statistics, so a graph that had saved them notices. It does not save them itself, so a layer can
be called twice before one backward pass. The one for evaluation is pure.
"""

from __future__ import annotations

from rushlight._core import dtypes, formats, keys, strides
from rushlight._core.keys import modes
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Shape, Tensor, Values, composite, pointwise
from rushlight._operators.reductions.centred import mean_and_squares

_PARAMETERS = "Tensor input, Tensor? weight, Tensor? bias"
_STATISTICS = "Tensor(a!)? running_mean, Tensor(b!)? running_var"


def check_channels(name: str, input: Tensor, **parameters: Tensor | None) -> None:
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


def widened(tensor: Tensor) -> Tensor:
    return tensor.to(dtypes.arithmetic_type(tensor.dtype))


def _along_channels(values: Tensor, input: Tensor) -> Tensor:
    return widened(values).reshape(values.numel(), *[1] * (input.ndim - 2))


def scaled(values: Tensor, weight: Tensor | None) -> Tensor:
    return values if weight is None else values * _along_channels(weight, values)


def affine(values: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    if bias is None:
        return scaled(values, weight)
    shift = _along_channels(bias, values)
    return values + shift if weight is None else aten.addcmul(shift, values, _along_channels(weight, values))


@pointwise(
    "_normalize(Tensor self, Tensor mean, Tensor scale, Tensor shift) -> Tensor",
    scalar="(self - mean) * scale + shift",
    derivative={
        "self": lambda grad, scale: grad * scale,
        "mean": lambda grad, scale: -(grad * scale),
        "scale": lambda grad, self, mean: grad * (self - mean),
        "shift": lambda grad: grad,
    },
    dtypes=FLOATS,
    promotes="self",
)
def normalize(self: Array, mean: Array, scale: Array, shift: Array) -> Values:
    """Centre, scale and shift in one pass."""
    return (self - mean) * scale + shift


@pointwise(
    "_normalize_backward(Tensor grad_output, Tensor self, Tensor mean, Tensor level, Tensor slope, "
    "Tensor scale) -> Tensor",
    scalar="(grad_output - level - (self - mean) * slope) * scale",
    derivative={
        "grad_output": lambda grad, scale: grad * scale,
        "self": lambda grad, slope, scale: -(grad * slope * scale),
        "mean": lambda grad, slope, scale: grad * slope * scale,
        "level": lambda grad, scale: -(grad * scale),
        "slope": lambda grad, self, mean, scale: grad * (mean - self) * scale,
        "scale": lambda grad, grad_output, self, mean, level, slope: (
            grad * (grad_output - level - (self - mean) * slope)
        ),
    },
    dtypes=FLOATS,
    promotes="grad_output self",
)
def normalize_backward(
    grad_output: Array, self: Array, mean: Array, level: Array, slope: Array, scale: Array
) -> Values:
    """A gradient, less the straight line in the input that fits it best, and scaled."""
    return (grad_output - level - (self - mean) * slope) * scale


def _normalised(
    input: Tensor, mean: Tensor, inverse_deviation: Tensor, weight: Tensor | None, bias: Tensor | None
) -> Tensor:
    shift = mean.new_zeros(()) if bias is None else _along_channels(bias, input)
    return aten._normalize(input, mean, scaled(inverse_deviation, weight), shift)


def _reduced_dims(input: Tensor, per_instance: bool) -> Shape:
    return tuple(range(2, input.ndim)) if per_instance else (0, *range(2, input.ndim))


def _moments(input: Tensor, per_instance: bool, eps: float) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, variance and inverse deviation of each channel, or of each instance."""
    mean, squares = mean_and_squares(input, _reduced_dims(input, per_instance))
    element_type = dtypes.arithmetic_type(input.dtype)
    variance = (squares / (input.numel() // mean.numel())).to(element_type)
    inverse_deviation = (variance + eps).rsqrt()
    return (
        mean.to(element_type),
        variance,
        inverse_deviation if eps else inverse_deviation.masked_fill(variance == 0, 0),
    )


def _training_backward(
    grad: Tensor, input: Tensor, weight: Tensor | None, per_instance: bool, eps: float, needs: tuple[bool, ...]
) -> tuple[Tensor | None, ...]:
    mean, _, inverse_deviation = _moments(input, per_instance, eps)
    sums = aten._centred_sums(input, grad, mean, _reduced_dims(input, per_instance))
    total, moment, count = (
        sums[0].to(mean.dtype),
        sums[1].to(mean.dtype) * inverse_deviation,
        input.numel() // mean.numel(),
    )
    input_grad = None
    if needs[0]:
        slope, scale = moment * inverse_deviation / count, scaled(inverse_deviation, weight)
        input_grad = aten._normalize_backward(grad, input, mean, total / count, slope, scale)
    return input_grad, moment.sum(0).flatten(), total.sum(0).flatten()


@composite(
    f"_batch_norm_training({_PARAMETERS}, {_STATISTICS}, bool per_instance, float momentum, float eps) -> Tensor",
    derivative={"input, weight, bias": _training_backward, "running_mean": None, "running_var": None},
    node="NativeBatchNormBackward0",
    single_step=True,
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
    mean, variance, inverse_deviation = _moments(input, per_instance, eps)
    result = _normalised(input, mean, inverse_deviation, weight, bias)
    count = input.numel() // mean.numel()
    for running, seen in ((running_mean, mean), (running_var, variance * count / (count - 1))):
        if running is not None:
            running.copy_(widened(running) * (1 - momentum) + seen.mean(0).reshape(running.shape) * momentum)
    return result


@composite(f"_batch_norm_evaluation({_PARAMETERS}, Tensor mean, Tensor variance, float eps) -> Tensor")
def _batch_norm_evaluation(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, variance: Tensor, eps: float
) -> Tensor:
    """Normalise by the given statistics."""
    inverse_deviation = (_along_channels(variance, input) + eps).rsqrt().unsqueeze(0)
    return _normalised(input, _along_channels(mean, input), inverse_deviation, weight, bias)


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
    check_channels(name, input, weight=weight, bias=bias, running_mean=running_mean, running_var=running_var)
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
        return affine(input.clone(), weight, bias).to(input.dtype)
    weight, bias = (None if each is None else each.flatten() for each in (weight, bias))
    return aten._batch_norm_training(input, weight, bias, running_mean, running_var, per_instance, momentum, eps)


def in_format_of(input: Tensor, result: Tensor) -> Tensor:
    return result.contiguous(
        memory_format=formats.contiguous_format if input.is_nested else strides.suggested_format(input._layout_)
    )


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
    return in_format_of(input, result)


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
