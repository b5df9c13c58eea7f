"""The sizes at which a program with dynamic dimensions is traced, and formulas that fit them."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from rushlight._core import errors

# Gaps of both parities and all residues, which differ for each symbol so that none are confused.
_GAPS = (1, 2, 7, 12, 29, 46, 83, 120, 175, 258, 331, 540)
_FAILURES = (*errors.NAMED, ArithmeticError, AssertionError)


class ConstraintViolationError(RuntimeError):
    """A program does not work for all the sizes that were declared for it."""


@dataclasses.dataclass(eq=False)
class Symbol:
    """A dynamic size of the inputs."""

    name: str
    example: int
    lower: int = 0
    upper: float = math.inf
    label: str = ""  # What the user calls it.
    may_narrow: bool = False  # Whether the program may restrict it, with a check when it runs.
    may_fix: bool = False  # Whether the program may restrict it to the example.


@dataclasses.dataclass(frozen=True)
class Formula:
    """`(scale * product(factors) + offset) // divisor`, where the factors index known sizes."""

    factors: tuple[int, ...]
    scale: int = 1
    offset: int = 0
    divisor: int = 1


def _values(symbol: Symbol, index: int, count: int) -> list[int]:
    """Return a symbol's value in each sample. Sizes 0 and 1 are left out, since they broadcast."""
    low, example = max(symbol.lower, 2), symbol.example
    high = int(min(symbol.upper, max(2 ** min(16, 36 // count) + index, example + 600)))
    if high <= low:
        return [example] * (5 + count)

    def near(gap: int) -> int:
        return low + (example - low + gap) % (high - low + 1)

    gaps = [_GAPS[(3 * index + at) % len(_GAPS)] + index // 4 for at in range(2)]
    # With one sample for each symbol alone, a size that two of them share shows up as such.
    alone = [
        near(5 if (high - low + 1) % 5 and high - low > 4 else 1) if at == index else example
        for at in range(count)
    ]
    return [example, *alone, *map(near, gaps), low, high]


class Samples:
    """The samples that are still followed. The first is the user's example, and always is."""

    def __init__(self, symbols: Sequence[Symbol] = (), at_least: int = 1) -> None:
        self.values = {s: _values(s, at, len(symbols)) for at, s in enumerate(symbols)}
        self.count = 5 + len(symbols) if symbols else at_least
        self.alive = list(range(self.count))

    def each(self, function: Callable[[int], Any]) -> list[Any]:
        """Return `function(sample)` for each. One at which it fails is dropped.

        The graph makes the same call, so at such sizes it fails as the program would.
        """
        results = [function(0)] * self.count
        for at in self.alive[1:]:
            try:
                results[at] = function(at)
            except _FAILURES as error:
                self.drop([at], str(error))
        return results

    def fixed_without(self, samples: Sequence[int]) -> Symbol | None:
        """Return a symbol that has to stay dynamic, and that only these samples still change."""
        others = [at for at in self.alive if at not in samples]
        for symbol, values in self.values.items():
            if not symbol.may_fix and len(set(values)) > 1 == len({values[at] for at in others}):
                return symbol
        return None

    def drop(self, samples: Sequence[int], reason: str) -> None:
        if symbol := self.fixed_without(samples):
            raise ConstraintViolationError(
                f"Constraints violated ({symbol.label}): it was declared dynamic, but the "
                f"program specialises it to {symbol.example}: {reason}"
            )
        self.alive = [at for at in self.alive if at not in samples]

    def key(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple([values[at] for at in self.alive])

    def varies(self, values: Sequence[Any]) -> bool:
        return any(values[at] != values[0] for at in self.alive)

    def changed_in(self, sample: int) -> list[Symbol]:
        return [symbol for symbol, values in self.values.items() if values[sample] != values[0]]

    def fit(
        self, values: Sequence[int], known: Sequence[Sequence[int]], exact: bool
    ) -> Formula | None:
        """Return a formula in the known sizes that gives `values`.

        An `exact` one, which a graph may compute with, is a multiple or a shift of a product.
        """
        wanted, columns = self.key(values), [self.key(each) for each in known]
        for degree in (1, 2, 3):
            for factors in itertools.combinations_with_replacement(range(len(known)), degree):
                base = [math.prod(row) for row in zip(*(columns[at] for at in factors))]
                for scale, offset, divisor in _lines(base, wanted, exact):
                    if all((scale * x + offset) // divisor == y for x, y in zip(base, wanted)):
                        return Formula(factors, scale, offset, divisor)
        return None


def _lines(xs: Sequence[int], ys: Sequence[int], exact: bool) -> Iterator[tuple[int, int, int]]:
    points = sorted(zip(xs, ys))
    (x0, y0), (x1, y1) = points[0], points[-1]
    if x0 == x1:
        return
    slope = Fraction(y1 - y0, x1 - x0)
    offset = y0 * slope.denominator - slope.numerator * x0
    if not offset or len(set(xs)) > 2:  # Any two points lie on a line.
        yield slope.numerator, offset, slope.denominator
    if not exact and 0 < slope < 1:
        divisor = round(1 / slope)
        yield 1, max(y * divisor - x for x, y in points), divisor
