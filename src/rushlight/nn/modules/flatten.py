"""Modules that merge dimensions, or split one."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core.tensor import Tensor
from rushlight.nn.modules._layer import Layer


class Flatten(Layer):
    """Merges the dimensions from `start_dim` to `end_dim`: by default, all but the batch."""

    _printed = ("start_dim", "end_dim")

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)


class Unflatten(Layer):
    """Splits the dimension `dim` into several."""

    _printed = ("dim", "unflattened_size")

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        if not (isinstance(unflattened_size, tuple | list) and all(isinstance(size, int) for size in unflattened_size)):
            raise TypeError(
                f"Unflatten(): expected unflattened_size to be a tuple of ints, but got {unflattened_size!r}"
            )
        super().__init__()
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)
