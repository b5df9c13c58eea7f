"""Low-discrepancy sequences."""

from __future__ import annotations

import numpy as np

import rushlight
from rushlight._core.dtypes import DType
from rushlight._core.extras import require
from rushlight._core.tensor import Tensor

__all__ = ["SobolEngine"]


class SobolEngine:
    """Points of Sobol's sequence in the unit cube, from SciPy's direction numbers.

    `scramble` multiplies the digits by a random triangular matrix, and adds a random shift.
    """

    MAXBIT, MAXDIM = 30, 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        if not 1 <= dimension <= self.MAXDIM:
            raise ValueError(
                f"Supported range of dimensionality is [1, {self.MAXDIM}]: {dimension}"
            )
        self.dimension, self.scramble, self.seed, self.num_generated = dimension, scramble, seed, 0
        sequence = require("scipy.stats").qmc.Sobol(dimension, scramble=False, bits=self.MAXBIT)
        self._directions = sequence._sv.astype(np.int64)
        self._shift = np.zeros(dimension, np.int64)
        if scramble:
            self._scramble(None if seed is None else rushlight.Generator().manual_seed(seed))

    def _scramble(self, generator: rushlight.Generator | None) -> None:
        def bits(*shape: int) -> np.ndarray:
            size = (self.dimension, *shape)
            return rushlight.randint(2, size, generator=generator, device="cpu").numpy()

        count = self.MAXBIT
        powers = 1 << np.arange(count)
        self._shift = bits(count) @ powers
        mixing = np.tril(bits(count, count), -1) + np.eye(count, dtype=np.int64)
        digits = self._directions[..., None] // powers[::-1] % 2
        self._directions = digits @ mixing.mT % 2 @ powers[::-1]

    def _points(self, start: int, count: int) -> np.ndarray:
        """Each point differs from the last by the direction of its number's lowest set bit."""
        gray = start ^ start >> 1
        used = self._directions * (gray >> np.arange(self.MAXBIT) & 1)
        numbers = np.arange(start + 1, start + count)
        changes = self._directions.T[np.bitwise_count(numbers ^ numbers - 1) - 1]
        first = self._shift ^ np.bitwise_xor.reduce(used, 1)
        return np.bitwise_xor.accumulate(np.vstack([first, changes]))[:count]

    def draw(self, n: int = 1, out: Tensor | None = None, dtype: DType | None = None) -> Tensor:
        """Return the next `n` points, one to a row."""
        if not 0 <= n <= (left := 2**self.MAXBIT - self.num_generated):
            raise ValueError(f"can draw between 0 and {left} more points, not {n}")
        points = self._points(self.num_generated, n) / 2**self.MAXBIT
        self.num_generated += n
        result = rushlight.tensor(points, dtype=dtype or rushlight.get_default_dtype())
        return result if out is None else out.resize_as_(result).copy_(result)

    def draw_base2(self, m: int, out: Tensor | None = None, dtype: DType | None = None) -> Tensor:
        """Draw `2 ** m` points, which must bring the total to a power of two."""
        if (total := self.num_generated + 2**m).bit_count() != 1:
            raise ValueError(f"the balance of Sobol' points needs a power of 2 in all, not {total}")
        return self.draw(2**m, out, dtype)

    def reset(self) -> SobolEngine:
        """Go back to the first point."""
        self.num_generated = 0
        return self

    def fast_forward(self, n: int) -> SobolEngine:
        """Skip `n` points."""
        self.num_generated += n
        return self

    def __repr__(self) -> str:
        return (
            f"SobolEngine(dimension={self.dimension}, scramble={self.scramble}, seed={self.seed})"
        )
