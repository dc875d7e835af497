"""The parts of a matrix on one side of a diagonal."""

from __future__ import annotations

import numpy as np

from rushlight._core.layout import contiguous
from rushlight._operators.declare import Array, Layout, Values, primitive


def _matrix_rule(self: Layout) -> Layout:
    if self.ndim < 2:
        raise RuntimeError(f"expected a tensor with at least 2 dimensions, but got shape {list(self.shape)}")
    return contiguous(self.shape, self.dtype)


def _within(diagonal: int, matrix: Array) -> int:
    return min(max(diagonal, -matrix.shape[-2] - 1), matrix.shape[-1] + 1)


@primitive(
    "tril(Tensor self, SymInt diagonal=0) -> Tensor",
    rule=_matrix_rule,
    derivative={"self": lambda grad, diagonal: grad.tril(diagonal)},
    inplace=True,
    out=True,
)
def tril(self: Array, diagonal: int) -> Values:
    """Each matrix with zeros above `diagonal`."""
    return np.tril(self, _within(diagonal, self))


@primitive(
    "triu(Tensor self, SymInt diagonal=0) -> Tensor",
    rule=_matrix_rule,
    derivative={"self": lambda grad, diagonal: grad.triu(diagonal)},
    inplace=True,
    out=True,
)
def triu(self: Array, diagonal: int) -> Values:
    """Each matrix with zeros below `diagonal`."""
    return np.triu(self, _within(diagonal, self))
