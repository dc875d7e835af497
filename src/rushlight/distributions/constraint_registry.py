"""For a constraint, a transform from unconstrained numbers onto its set.

`biject_to` gives a bijection with a Jacobian, as samplers need. `transform_to` may take more numbers than it must,
which suits optimizers better.

>>> import rushlight as torch
>>> from rushlight.distributions import constraints, transform_to
>>> transform_to(constraints.interval(2, 4))(torch.zeros(1))
tensor([3.])
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight.distributions import constraints, transforms

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]

_Factory = Callable[[Any], transforms.Transform]


class ConstraintRegistry:
    """Called with a constraint, it gives the transform that the factory for that class makes."""

    def __init__(self) -> None:
        self._registry: dict[type, _Factory] = {}

    def register(self, constraint: Any, factory: _Factory | None = None) -> Any:
        """Use `factory` for the constraints of this class, or of this one's class. Without one it is a decorator."""
        if factory is None:
            return lambda factory: self.register(constraint, factory)
        kind = type(constraint) if isinstance(constraint, constraints.Constraint) else constraint
        if not (isinstance(kind, type) and issubclass(kind, constraints.Constraint)):
            raise TypeError(f"expected a constraint or a class of them, but got {constraint!r}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: constraints.Constraint) -> transforms.Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"no transform is registered for the constraint {type(constraint).__name__}")
        return self._registry[type(constraint)](constraint)


def _to_interval(constraint: Any) -> transforms.Transform:
    low, high = constraint.lower_bound, constraint.upper_bound
    if isinstance(low, int | float) and isinstance(high, int | float) and (low, high) == (0, 1):
        return transforms.SigmoidTransform()
    return transforms.ComposeTransform([transforms.SigmoidTransform(), transforms.AffineTransform(low, high - low)])


def _to_half_line(bound: Any, direction: int) -> transforms.Transform:
    return transforms.ComposeTransform([transforms.ExpTransform(), transforms.AffineTransform(bound, direction)])


def _make_registry(own: dict[Any, type[transforms.Transform]]) -> ConstraintRegistry:
    """A registry for sets of single numbers, for combinations of sets, and with these transforms of its `own`."""
    onto = ConstraintRegistry()
    factories: dict[Any, _Factory] = {
        constraints.real: lambda each: transforms.identity_transform,
        constraints.greater_than: lambda each: _to_half_line(each.lower_bound, 1),
        constraints.greater_than_eq: lambda each: _to_half_line(each.lower_bound, 1),
        constraints.less_than: lambda each: _to_half_line(each.upper_bound, -1),
        constraints.interval: _to_interval,
        constraints.half_open_interval: _to_interval,
        constraints.independent: lambda each: transforms.IndependentTransform(
            onto(each.base_constraint), each.reinterpreted_batch_ndims
        ),
        constraints.cat: lambda each: transforms.CatTransform(list(map(onto, each.cseq)), each.dim, each.lengths),
        constraints.stack: lambda each: transforms.StackTransform(list(map(onto, each.cseq)), each.dim),
        constraints.corr_cholesky: lambda each: transforms.CorrCholeskyTransform(),
    }
    for constraint, factory in factories.items():
        onto.register(constraint, factory)
    for constraint, kind in own.items():
        onto.register(constraint, lambda each, kind=kind: kind())  # type: ignore[misc]
    return onto


biject_to = _make_registry({constraints.simplex: transforms.StickBreakingTransform})
transform_to = _make_registry(
    {
        constraints.simplex: transforms.SoftmaxTransform,
        constraints.lower_cholesky: transforms.LowerCholeskyTransform,
        constraints.positive_definite: transforms.PositiveDefiniteTransform,
        constraints.positive_semidefinite: transforms.PositiveDefiniteTransform,
    }
)
