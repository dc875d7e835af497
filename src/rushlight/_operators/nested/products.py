"""The matrix product of each component of one batch with that of another."""

from __future__ import annotations

from rushlight._operators.declare import Tensor, composite


@composite(
    "_nested_matmul(Tensor self, Tensor other) -> Tensor",
    derivative={"self": lambda grad, other: grad @ other.mT, "other": lambda grad, self: self.mT @ grad},
    node="BmmBackward0",
)
def _nested_matmul(self: Tensor, other: Tensor) -> Tensor:
    """`matmul` of operands with the same regular batch dimensions. Their matrices may be ragged in every way."""
    return self @ other
