"""Invertible functions with known Jacobians, for `TransformedDistribution` and for constrained parameters.

>>> import rushlight as torch
>>> exp = torch.distributions.ExpTransform()
>>> exp.inv(exp(torch.tensor([-1.0, 2.0])))
tensor([-1.,  2.])
"""

from rushlight._core.lazy import claim as _claim
from rushlight.distributions.transforms._base import Transform, _InverseTransform
from rushlight.distributions.transforms._combined import (
    CatTransform,
    ComposeTransform,
    IndependentTransform,
    ReshapeTransform,
    StackTransform,
    identity_transform,
)
from rushlight.distributions.transforms._elementwise import (
    AbsTransform,
    AffineTransform,
    CumulativeDistributionTransform,
    ExpTransform,
    PowerTransform,
    SigmoidTransform,
    SoftplusTransform,
    TanhTransform,
)
from rushlight.distributions.transforms._structured import (
    CorrCholeskyTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    SoftmaxTransform,
    StickBreakingTransform,
)

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "CatTransform",
    "ComposeTransform",
    "CorrCholeskyTransform",
    "CumulativeDistributionTransform",
    "ExpTransform",
    "IndependentTransform",
    "LowerCholeskyTransform",
    "PositiveDefiniteTransform",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StackTransform",
    "StickBreakingTransform",
    "TanhTransform",
    "Transform",
    "identity_transform",
]

_claim(__name__, _InverseTransform, *(globals()[name] for name in __all__ if name[0].isupper()))
