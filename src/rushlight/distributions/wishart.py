"""The Wishart distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.shapes import Size, broadcast
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._operators import aten
from rushlight.distributions import constraints
from rushlight.distributions._factored import FactoredMatrix, half_log_det
from rushlight.distributions.chi2 import Chi2
from rushlight.distributions.distribution import _NO_SHAPE
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.utils import _only_one_given, vec_to_tril_matrix

__all__ = ["Wishart"]


class Wishart(FactoredMatrix, ExponentialFamily):
    """Positive-definite matrices: the sum of `x @ x.mT` over `df` normal vectors of this covariance."""

    support = constraints.positive_definite
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        df: Tensor | float,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = _only_one_given(
            covariance_matrix=covariance_matrix, precision_matrix=precision_matrix, scale_tril=scale_tril
        )
        if checked_tensor("Wishart", matrix).ndim < 2:
            raise ValueError(f"expected {name} to be a matrix or a batch of them, but got shape {list(matrix.shape)}")
        df = df if isinstance(df, Tensor) else matrix.new_tensor(df)
        if (df <= matrix.shape[-1] - 1).any():
            raise ValueError(f"expected df to be above {matrix.shape[-1] - 1}, but got {df}")
        batch_shape = Size(broadcast(df.shape, matrix.shape[:-2]))
        self.df = df.expand(batch_shape)
        setattr(self, name, matrix.expand(*batch_shape, -1, -1))
        super().__init__(batch_shape, matrix.shape[-2:], validate_args)
        self._factor(name, matrix)

    @property
    def arg_constraints(self) -> dict[str, constraints.Constraint]:
        return {
            "covariance_matrix": constraints.positive_definite,
            "precision_matrix": constraints.positive_definite,
            "scale_tril": constraints.lower_cholesky,
            "df": constraints.greater_than(self._event_shape[-1] - 1),
        }

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        excess = self.df - self._event_shape[-1] - 1
        return excess.masked_fill(excess <= 0, math.nan)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        variances = self.covariance_matrix.diagonal(0, -2, -1)
        return self.df[..., None, None] * (
            self.covariance_matrix.square() + variances.unsqueeze(-1) * variances.unsqueeze(-2)
        )

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(
            Wishart, _instance, batch_shape, df=self.df.expand(batch_shape), **self._expanded_matrices(batch_shape)
        )

    def rsample(self, sample_shape: Sequence[int] = _NO_SHAPE, max_try_correction: int | None = None) -> Tensor:
        """A draw that rounding has made singular is drawn again, at most `max_try_correction` times, by default 10."""
        value = self._bartlett_sampling(sample_shape)
        for _ in range(10 if max_try_correction is None else max_try_correction):
            if not (is_singular := ~self.support.check(value)).any():
                break
            value = aten.where(is_singular[..., None, None], self._bartlett_sampling(sample_shape), value)
        return value

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        size, factor = self._event_shape[-1], self._unbroadcasted_scale_tril
        trace = value.cholesky_solve(factor).diagonal(0, -2, -1).sum(-1)
        return (self.df - size - 1) / 2 * value.logdet() - trace / 2 - self._log_partition()

    def entropy(self) -> Tensor:
        size = self._event_shape[-1]
        digammas = (self._degrees() / 2).digamma().sum(-1)
        mean_log_det = digammas + size * math.log(2) + 2 * half_log_det(self._unbroadcasted_scale_tril)
        return self._log_partition() - (self.df - size - 1) / 2 * mean_log_det + self.df * size / 2

    def _degrees(self) -> Tensor:
        """Those of the chi-squared numbers on the diagonal of a draw's factor."""
        return self.df.unsqueeze(-1) - aten.arange(self._event_shape[-1], dtype=self.df.dtype, device=self.df.device)

    def _bartlett_sampling(self, sample_shape: Sequence[int]) -> Tensor:
        size = self._event_shape[-1]
        diagonal = Chi2(self._degrees(), validate_args=False).rsample(sample_shape).sqrt()
        below = diagonal.new_empty((*diagonal.shape[:-1], size * (size - 1) // 2)).normal_()
        root = self._unbroadcasted_scale_tril @ (diagonal.diag_embed() + vec_to_tril_matrix(below, -1))
        return root @ root.mT

    def _log_partition(self) -> Tensor:
        size = self._event_shape[-1]
        return self.df * (size * math.log(2) / 2 + half_log_det(self._unbroadcasted_scale_tril)) + (
            self.df / 2
        ).mvlgamma(size)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return -self.precision_matrix / 2, (self.df - self._event_shape[-1] - 1) / 2

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        half_df = y + (self._event_shape[-1] + 1) / 2
        return half_df.mvlgamma(self._event_shape[-1]) - half_df * (-x).logdet()
