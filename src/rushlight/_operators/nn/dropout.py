"""Dropout."""

from __future__ import annotations

from rushlight._operators import aten
from rushlight._operators.declare import Tag, Tensor, composite


def _noise(input: Tensor, p: float, train: bool) -> Tensor | None:
    """What to multiply by: 0, or what keeps the mean. None if nothing is dropped."""
    if not 0 <= p <= 1:
        raise RuntimeError(f"dropout(): the probability has to be between 0 and 1, but got {p}")
    if not (train and p and input.numel()):
        return None
    return input.new_zeros(()) if p == 1 else aten.empty_like(input).bernoulli_(1 - p).div_(1 - p)


@composite("dropout(Tensor(a) input, float p, bool train) -> Tensor(a?)", tags=[Tag.nondeterministic_seeded])
def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """If `train`, zero each element with probability `p` and scale the others by 1 / (1 - p)."""
    noise = _noise(input, p, train)
    return input if noise is None else input * noise


@composite(
    "dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)",
    tags=[Tag.nondeterministic_seeded],
    expose="function",
)
def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    """In-place version of `dropout`."""
    noise = _noise(self, p, train)
    return self if noise is None else self.mul_(noise)
