"""Losses that compare an input with its target, element by element."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core.promotion import common_type
from rushlight._core.shapes import expands_to
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Tensor, Values, composite, in_float32, pointwise
from rushlight._operators.nn.cross_entropy import reduced
from rushlight._operators.nn.smooth_activations import log_sigmoid


def _difference(name: str, self: Tensor, target: Tensor) -> Tensor:
    common = self.dtype if self.dtype is target.dtype else common_type([self._layout_, target._layout_])
    if common not in FLOATS:
        raise NotImplementedError(f"{name}(): not implemented for {common}")
    return self.to(common) - target.to(common)


@composite("l1_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor", expose="", autocast="float32")
@in_float32
def l1_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """The absolute error."""
    return reduced((self - target).abs(), reduction)


@composite("mse_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor", expose="", autocast="float32")
@in_float32
def mse_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """The squared error."""
    return reduced(_difference("mse_loss", self, target).square(), reduction)


@pointwise(
    "_huber(Tensor self, float delta, float divisor) -> Tensor",
    scalar="fabs(self) < delta ? 0.5 * self * (self / divisor) : (fabs(self) - 0.5 * delta) * (delta / divisor)",
    derivative={"self": lambda grad, self, delta, divisor: grad * (aten.hardtanh(self, -delta, delta) / divisor)},
    dtypes=FLOATS,
)
def huber(self: Array, delta: Array, divisor: Array) -> Values:
    """Half the square within `delta` of zero, and its tangents beyond, over `divisor`."""
    size = np.abs(self)
    return np.where(size < delta, 0.5 * self * (self / divisor), (size - 0.5 * delta) * (delta / divisor))


@composite(
    "huber_loss(Tensor self, Tensor target, int reduction=Mean, float delta=1.0) -> Tensor",
    expose="",
    autocast="float32",
)
def huber_loss(self: Tensor, target: Tensor, reduction: int, delta: float) -> Tensor:
    """Half the squared error up to `delta`, and a straight line of slope `delta` from there."""
    if not delta > 0:
        raise RuntimeError(f"huber_loss(): expected delta > 0, but got {delta}")
    if not self.is_floating_point():
        raise NotImplementedError(f"huber_loss(): not implemented for {self.dtype}")
    losses = aten._huber(_difference("huber_loss", widened(self), widened(target)), delta, 1)
    return reduced(losses, reduction).to(self.dtype)


@composite(
    "smooth_l1_loss(Tensor self, Tensor target, int reduction=Mean, float beta=1.0) -> Tensor",
    expose="",
    autocast="float32",
)
@in_float32
def smooth_l1_loss(self: Tensor, target: Tensor, reduction: int, beta: float) -> Tensor:
    """`huber_loss` over its `delta`, here called `beta`, so that the straight part has slope 1."""
    if not beta >= 0:
        raise RuntimeError(f"smooth_l1_loss(): expected beta >= 0, but got {beta}")
    if not beta:
        return l1_loss(self, target, reduction)
    return reduced(aten._huber(_difference("smooth_l1_loss", self, target), beta, beta), reduction)


def _check_factor(name: str, factor: Tensor, losses: Tensor) -> Tensor:
    if not expands_to(factor.shape, losses.shape):
        raise RuntimeError(
            f"{name}(): expected weights that broadcast to {list(losses.shape)}, but got shape {list(factor.shape)}"
        )
    return factor


def _weighted(name: str, losses: Tensor, weight: Tensor | None) -> Tensor:
    return losses if weight is None else (losses * _check_factor(name, weight, losses)).to(losses.dtype)


# Bounds that keep a certain and wrong prediction's loss, and its gradient, finite.
_LOWEST_LOG, _LEAST_VARIANCE = -100, 1e-12


@pointwise(
    "_binary_cross_entropy(Tensor self, Tensor target) -> Tensor",
    derivative={
        "self": lambda grad, self, target: aten._over_bernoulli_variance(grad * (self - target), self),
        "target": lambda grad, self: grad * ((-self).log1p() - self.log()),
    },
    dtypes=FLOATS,
)
def _binary_cross_entropy(self: Array, target: Array) -> Values:
    """The loss for each pair of probabilities, which are checked."""
    for name, values in (("input", self), ("target", target)):
        is_probability = (values >= 0) & (values <= 1)
        if not is_probability.all():
            raise RuntimeError(f"expected all of the {name} between 0 and 1, but got {values[~is_probability][0]}")
    return (target - 1) * np.maximum(np.log1p(-self), _LOWEST_LOG) - target * np.maximum(np.log(self), _LOWEST_LOG)


@pointwise(
    "_over_bernoulli_variance(Tensor self, Tensor p) -> Tensor",
    scalar=f"self / (p * (1 - p) < {_LEAST_VARIANCE} ? {_LEAST_VARIANCE} : p * (1 - p))",
    derivative={
        "self": lambda grad, p: aten._over_bernoulli_variance(grad, p),
        "p": lambda grad, p, result: aten._over_bernoulli_variance(grad * result * (2 * p - 1), p).masked_fill(
            p * (1 - p) < _LEAST_VARIANCE, 0
        ),
    },
    dtypes=FLOATS,
)
def over_bernoulli_variance(self: Array, p: Array) -> Values:
    """`input / (p * (1 - p))`, with a divisor that is kept from zero."""
    return self / np.maximum(p * (1 - p), _LEAST_VARIANCE)


@composite(
    "binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean) -> Tensor",
    expose="",
    autocast="float32",
)
def binary_cross_entropy(self: Tensor, target: Tensor, weight: Tensor | None, reduction: int) -> Tensor:
    """The cross-entropy of two-way probabilities. Logarithms stop at -100, so the loss is finite."""
    if target.dtype is not self.dtype:
        raise RuntimeError(f"binary_cross_entropy(): expected a target of dtype {self.dtype}, but got {target.dtype}")
    losses = aten._binary_cross_entropy(widened(self), widened(target))
    return reduced(_weighted("binary_cross_entropy", losses, weight), reduction).to(self.dtype)


_ERROR = "(self < 0 ? -target : 1 - target)"


@pointwise(
    "_logistic_loss(Tensor self, Tensor target) -> Tensor",
    scalar=f"({_ERROR} == 0 ? 0 : {_ERROR} * self) + log1p(exp(-fabs(self)))",
    derivative={
        "self": lambda grad, self, target: grad * (self.sigmoid() - target),
        "target": lambda grad, self: -grad * self,
    },
    dtypes=FLOATS,
)
def logistic_loss(self: Array, target: Array) -> Values:
    """The binary cross-entropy for each logit and probability. An infinite logit that is right costs nothing."""
    error = np.where(self < 0, -target, 1 - target)
    return np.where(error == 0, 0, error * self) - log_sigmoid(np.abs(self))


@composite(
    "binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, Tensor? pos_weight=None, "
    "int reduction=Mean) -> Tensor",
    expose="function",
    autocast="float32",
)
def binary_cross_entropy_with_logits(
    self: Tensor, target: Tensor, weight: Tensor | None, pos_weight: Tensor | None, reduction: int
) -> Tensor:
    """`binary_cross_entropy` of the input's `sigmoid`. `pos_weight` scales the term for positive targets."""
    name = "binary_cross_entropy_with_logits"
    if not (self.is_floating_point() and target.is_floating_point()):
        error = RuntimeError if self.is_floating_point() else NotImplementedError
        raise error(f"{name}(): expected floating-point tensors, but got {self.dtype} and {target.dtype}")
    result_type, self, target = target.dtype, widened(self), widened(target)
    if pos_weight is None:
        losses = aten._logistic_loss(self, target)
    else:
        positive = _check_factor(name, pos_weight, self) * target
        losses = aten._weighted_log(target - 1, aten.log_sigmoid(-self))
        losses = losses - aten._weighted_log(positive, aten.log_sigmoid(self))
    return reduced(_weighted(name, losses.to(target.dtype), weight), reduction).to(result_type)


@composite(
    "kl_div(Tensor self, Tensor target, int reduction=Mean, *, bool log_target=False) -> Tensor",
    expose="function",
    autocast="float32",
)
@in_float32
def kl_div(self: Tensor, target: Tensor, reduction: int, log_target: bool) -> Tensor:
    """The terms of the Kullback-Leibler divergence, `target * (log(target) - input)`, from log-probabilities."""
    if not (self.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(f"kl_div(): expected floating-point tensors, but got {self.dtype} and {target.dtype}")
    if log_target:
        terms = target.exp() * (target - self).masked_fill(target == -math.inf, 0)
    else:
        terms = aten.xlogy(target, target) - aten._weighted_log(target, self)
    return reduced(terms, reduction)


@pointwise("_floored_spread(Tensor self, float eps) -> Tensor", derivative={"self": lambda grad: grad}, dtypes=FLOATS)
def floored_spread(self: Array, eps: Array) -> Values:
    """A variance or a norm, raised to `eps` so that it can divide. The gradient passes as if it had not been."""
    if (self < 0).any():
        raise ValueError(f"gaussian_nll_loss(): expected no negative variance, but got {self[self < 0][0]}")
    return np.maximum(self, eps)
