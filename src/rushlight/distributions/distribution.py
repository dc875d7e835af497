"""The base class of distributions."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, Self

from rushlight._api.construction import tensor
from rushlight._core.keys import modes
from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import no_grad
from rushlight.distributions import constraints
from rushlight.distributions.utils import lazy_property

__all__ = ["Distribution"]

_NO_SHAPE = Size()


class Distribution:
    """A batch of distributions. A sample has the shape `sample_shape + batch_shape + event_shape`.

    A subclass sets its parameters as attributes, names them in `arg_constraints`, and then calls this constructor.
    Unless `validate_args` is False, the parameters are checked now, and the argument of `log_prob` at each call.
    """

    has_rsample = False
    has_enumerate_support = False
    _validate_args = __debug__

    def __init__(
        self, batch_shape: Size = _NO_SHAPE, event_shape: Size = _NO_SHAPE, validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = batch_shape, event_shape
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            self._validate_parameters()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Say whether distributions check their arguments unless told otherwise. They do, but under `python -O`."""
        if value not in (True, False):
            raise ValueError(f"expected True or False, but got {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        """The shape of the batch of independent distributions."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one of them."""
        return self._event_shape

    @property
    def arg_constraints(self) -> dict[str, constraints.Constraint]:
        """The values that each parameter may take."""
        raise self._lacks("arg_constraints")

    @property
    def support(self) -> constraints.Constraint | None:
        """The values that a sample may take."""
        raise self._lacks("support")

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        """The most likely value."""
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        """The variance of each element."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of each element."""
        return self.variance.sqrt()

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        """This distribution with its parameters expanded to a larger batch. A subclass passes its own `_instance`."""
        raise self._lacks("expand")

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        """Draws that pass no gradient to the parameters."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        """Draws that are differentiable in the parameters, if the distribution `has_rsample`."""
        raise self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        """The older form of `sample((n,))`."""
        warnings.warn("sample_n(n) is deprecated: use sample((n,))", FutureWarning, stacklevel=2)
        return self.sample(Size((n,)))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density or mass at each event in `value`."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw that is at most `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`."""
        raise self._lacks("icdf")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible event, along a new first dimension. Unless `expand`, the batch's dimensions have size 1."""
        raise self._lacks("enumerate_support")

    def entropy(self) -> Tensor:
        """The entropy of each distribution in the batch, in nats."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """e to the power of the entropy."""
        return self.entropy().exp()

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        shown = [f"{name}: {_summary(value)}" for name, value in given.items()]
        return f"{type(self).__name__}({', '.join(shown)})"

    # Subclasses written for PyTorch call these three.

    def _extended_shape(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(f"expected the value to be a Tensor, but got {type(value).__name__}")
        shape, event_shape = value.shape, tuple(self._event_shape)
        if event_shape and shape[-len(event_shape) :] != event_shape:
            raise ValueError(f"expected a value whose shape ends in the event shape {event_shape}, but got {shape}")
        whole = self._extended_shape()
        if any(
            ours != theirs and 1 not in (ours, theirs) for ours, theirs in zip(whole[::-1], shape[::-1], strict=False)
        ):
            raise ValueError(f"expected a value that broadcasts with the batch and event, {whole}, but got {shape}")
        if (support := self._declared("support")) is not None:
            self._require(support, value, "the value")

    def _get_checked_instance(self, cls: type, _instance: Self | None = None) -> Self:
        if _instance is not None:
            return _instance
        if type(self).__init__ is not cls.__init__:  # type: ignore[misc]
            raise NotImplementedError(f"{type(self).__name__} has its own __init__(), so it must define expand() too")
        return self.__new__(type(self))

    def _expanded(self, cls: type, instance: Self | None, batch_shape: Sequence[int], **attributes: Any) -> Self:
        """What `cls.expand` returns: a twin with these attributes, which need no second check."""
        twin = self._get_checked_instance(cls, instance)
        vars(twin).update(attributes, _batch_shape=Size(batch_shape), _event_shape=self._event_shape)
        twin._validate_args = self._validate_args
        return twin

    def _spread(self, batch_shape: Sequence[int], names: str) -> dict[str, Any]:
        """These attributes, which are tensors or distributions of the batch's shape, in a larger one."""
        return {name: getattr(self, name).expand(batch_shape) for name in names.split()}

    def _check(self, value: Tensor) -> None:
        if self._validate_args:
            self._validate_sample(value)

    def _over_batch(self, events: Tensor, expand: bool) -> Tensor:
        """A list of events, in the shape that `enumerate_support` gives."""
        events = events.view(len(events), *[1] * len(self._batch_shape), *self._event_shape)
        return events.expand(self._extended_shape([len(events)])) if expand else events

    def _validate_parameters(self) -> None:
        for name, constraint in (self._declared("arg_constraints") or {}).items():
            is_derived = name not in vars(self) and isinstance(getattr(type(self), name, None), lazy_property)
            if not (is_derived or constraints.is_dependent(constraint)):
                self._require(constraint, getattr(self, name), f"parameter {name}")

    def _declared(self, name: str) -> Any:
        try:
            return getattr(self, name)
        except NotImplementedError:
            message = (
                f"{type(self).__name__} cannot be validated without `{name}`: define it, or pass validate_args=False"
            )
            warnings.warn(message, stacklevel=4)
            return None

    def _require(self, constraint: constraints.Constraint, value: Tensor, what: str) -> None:
        if not modes.is_tracing and not constraint.check(value if isinstance(value, Tensor) else tensor(value)).all():
            raise ValueError(
                f"expected {what} of {type(self).__name__} to satisfy the constraint {constraint!r}, "
                f"but found invalid values:\n{value}"
            )

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")


def _summary(parameter: object) -> object:
    return parameter.shape if isinstance(parameter, Tensor) and parameter.numel() != 1 else parameter
