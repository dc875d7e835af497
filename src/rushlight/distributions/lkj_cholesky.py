"""The distribution of correlation matrices of Lewandowski, Kurowicka and Joe (2009), by their Cholesky factors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import no_grad
from rushlight.distributions import constraints
from rushlight.distributions.beta import Beta
from rushlight.distributions.distribution import _NO_SHAPE, Distribution
from rushlight.distributions.utils import broadcast_all

__all__ = ["LKJCholesky"]


class LKJCholesky(Distribution):
    """The factor `L` of a correlation matrix with a density like `det(L @ L.mT) ** (concentration - 1)`."""

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky

    def __init__(self, dim: int, concentration: Tensor | float = 1.0, validate_args: bool | None = None) -> None:
        if dim < 2:
            raise ValueError(f"expected dim to be at least 2, but got {dim}")
        self.dim, (self.concentration,) = dim, broadcast_all(concentration)
        super().__init__(self.concentration.shape, Size((dim, dim)), validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        return self._expanded(
            LKJCholesky, _instance, batch_shape, dim=self.dim, **self._spread(batch_shape, "concentration")
        )

    def sample(self, sample_shape: Sequence[int] = _NO_SHAPE) -> Tensor:
        """By the onion method: each row has a random direction left of the diagonal, and a beta share of its length."""
        with no_grad():
            a, b = self._row_concentrations()
            shares = Beta(aten.cat([a[:1], a]), aten.cat([b[..., :1], b], -1), validate_args=False).sample(sample_shape)
            directions = shares.new_empty(self._extended_shape(sample_shape)).normal_().tril(-1)
            shares[..., 0] = 0
            lengths = directions.norm(dim=-1).masked_fill(shares == 0, 1)
            return directions * (shares.sqrt() / lengths).unsqueeze(-1) + (1 - shares).sqrt().diag_embed()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        a, b = self._row_concentrations()
        normalizers = a * math.log(math.pi) + b.lgamma() - (a + b).lgamma()
        return ((2 * b - 2) * value.diagonal(0, -2, -1)[..., 1:].log() - normalizers).sum(-1)

    def _row_concentrations(self) -> tuple[Tensor, Tensor]:
        """For each row but the first, the beta distribution of its squared length left of the diagonal."""
        halves = aten.arange(1, self.dim, dtype=self.concentration.dtype, device=self.concentration.device) / 2
        return halves, self.concentration.unsqueeze(-1) + (self.dim - 1) / 2 - halves
