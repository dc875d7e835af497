"""Points that fill the unit cube more evenly than random ones do.

>>> import rushlight as torch
>>> torch.quasirandom.SobolEngine(2).draw(3)
tensor([[0.0000, 0.0000],
        [0.5000, 0.5000],
        [0.7500, 0.2500]])
"""

from __future__ import annotations

from typing import Self

import numpy as np

from rushlight._core import dtypes, extras
from rushlight._core.generator import Generator
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, adopt
from rushlight._operators import aten

__all__ = ["SobolEngine"]


class SobolEngine:
    """The Sobol sequence, with Joe and Kuo's direction numbers as SciPy has them.

    With `scramble` it is randomized by `seed`, or else by the system, to the same points as in PyTorch.
    """

    MAXBIT = 30
    MAXDIM = 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        if not 1 <= dimension <= self.MAXDIM:
            raise ValueError(f"SobolEngine: expected a dimension from 1 to {self.MAXDIM}, but got {dimension}")
        self.dimension, self.scramble, self.seed, self.num_generated = dimension, scramble, seed, 0
        plain = extras.scipy("stats.qmc", "SobolEngine").Sobol(dimension, scramble=False, bits=self.MAXBIT)
        self._directions: Array = plain._sv.astype(np.int64)
        self._shift: Array = np.zeros(dimension, np.int64)
        if scramble:
            self._scramble()

    def _scramble(self) -> None:
        """Shift each dimension's bits at random, after mixing them by a random lower triangle."""
        generator, bits = Generator(), self.MAXBIT
        generator.manual_seed(generator.seed() if self.seed is None else self.seed)
        self._shift = aten.randint(2, (self.dimension, bits), generator=generator, device="cpu").numpy() @ (
            1 << np.arange(bits)
        )
        coins = aten.randint(2, (self.dimension, bits, bits), generator=generator, device="cpu").numpy()
        place_values = 1 << np.arange(bits)[::-1]
        rows = np.tril(coins, -1) @ place_values + place_values
        self._directions = (np.bitwise_count(self._directions[..., None] & rows[:, None]) & 1) @ place_values

    def draw(self, n: int = 1, out: Tensor | None = None, dtype: dtypes.dtype | None = None) -> Tensor:
        """The next `n` points, as rows."""
        first = self.num_generated
        if not 0 <= n <= 2**self.MAXBIT - first:
            raise ValueError(f"SobolEngine: cannot draw {n} more of 2 ** {self.MAXBIT} points, after {first}")
        # Each point differs from the one before it by the direction of its index's lowest bit.
        indices = np.arange(first + 1, first + n)
        steps = self._directions.T[np.bitwise_count(indices ^ (indices - 1)) - 1]
        gray_bits = (first ^ first >> 1) >> np.arange(self.MAXBIT) & 1
        start = self._shift ^ np.bitwise_xor.reduce(self._directions * gray_bits, 1)
        points = np.bitwise_xor.accumulate(np.vstack([start, steps]))[:n] * 2.0**-self.MAXBIT
        self.num_generated += n
        result = adopt(points).to(dtype or dtypes.get_default_dtype())
        return result if out is None else out.resize_(result.shape).copy_(result)

    def draw_base2(self, m: int, out: Tensor | None = None, dtype: dtypes.dtype | None = None) -> Tensor:
        """The next `2 ** m` points. The count so far must come to a power of two, for the points to be balanced."""
        if (self.num_generated + 2**m).bit_count() != 1:
            raise ValueError(f"SobolEngine: {self.num_generated} + 2 ** {m} is no power of two; use draw()")
        return self.draw(2**m, out, dtype)

    def reset(self) -> Self:
        """Start again from the first point."""
        self.num_generated = 0
        return self

    def fast_forward(self, n: int) -> Self:
        """Skip `n` points."""
        self.num_generated += n
        return self

    def __repr__(self) -> str:
        settings = [f"dimension={self.dimension}", *["scramble=True"] * bool(self.scramble)]
        return f"SobolEngine({', '.join(settings if self.seed is None else [*settings, f'seed={self.seed}'])})"
