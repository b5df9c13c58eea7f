"""The passes of one Fourier transform as loops, with a batch of rows side by side in the lanes.

They follow Stockham's scheme: after the passes for `done` points, element `[j, l]` of the data is
frequency `l` of the subsequence that starts at `j`, so no pass has to reorder anything. A small
factor of the length is a pass of butterflies, and all the others together one matrix product.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._compiler import loops
from rushlight._compiler.loops import Access, Expr
from rushlight._core.dtypes import DType
from rushlight._core.spec import Spec, contiguous_strides

Pair = tuple[Expr, Expr]
_MAX_RADIX = 7  # A kernel has room for the loads of this one only in a first pass.


def radices(length: int) -> list[int]:
    """Return the factors of `length` in the order of their passes. Only the first is over 5."""
    found = []
    for radix in (5, 3, 4, 2):
        while length % radix == 0:
            length //= radix
            found.append(radix)
    return [length] * (length > 1) + found


class Rows(NamedTuple):
    """Where a batch of complex rows is: the real parts, over (*batch, point, lane)."""

    real: Access
    to_imaginary: int

    def part(self, imaginary: int, first: int, steps: Sequence[int]) -> Access:
        """Return an access whose loops, between the batch and the lanes, take `steps` points."""
        *batch, point, lane = self.real.strides
        offset = self.real.offset + imaginary * self.to_imaginary + first * point
        return self.real._replace(
            offset=offset, strides=(*batch, *(s * point for s in steps), lane)
        )

    def load(self, first: int, steps: Sequence[int]) -> Pair:
        return loops.load(self.part(0, first, steps)), loops.load(self.part(1, first, steps))

    def look_up(self, index: Expr, length: int) -> Pair:
        """Load the points at `index`, over one loop. A negative one counts from the end."""
        lookups = ((length, self.real.strides[-2]),)
        a, b = (
            loops.load(self.part(at, 0, (0,))._replace(lookups=lookups), index) for at in (0, 1)
        )
        return a, b


def _plus(x: Pair, y: Pair) -> Pair:
    return x[0] + y[0], x[1] + y[1]


def _minus(x: Pair, y: Pair) -> Pair:
    return x[0] - y[0], x[1] - y[1]


def _times(x: Pair, y: Pair) -> Pair:
    return x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]


def _scaled(x: Pair, factor: float) -> Pair:
    return x if factor == 1 else (x[0] * factor, x[1] * factor)


def _with_turned(x: Pair, y: Pair) -> tuple[Pair, Pair]:
    """Return `x + iy` and `x - iy`."""
    return (x[0] - y[1], x[1] + y[0]), (x[0] + y[1], x[1] - y[0])


def _combination(pairs: Sequence[Pair], factors: np.ndarray) -> Pair:
    first, *rest = map(_scaled, pairs, factors.tolist())
    return sum([a for a, _ in rest], first[0]), sum([b for _, b in rest], first[1])


class Transform:
    """The items that transform `length` complex points, for one group of rows."""

    def __init__(
        self, batch: Sequence[int], length: int, lanes: int, sign: int, dtype: DType
    ) -> None:
        self.batch, self.length, self.lanes = batch, length, lanes
        self.sign, self.dtype = sign, dtype
        self.items: list[Any] = []

    def complex_to_complex(self, source: Rows, target: Rows, scale: float) -> None:
        done, factors = 1, radices(self.length)
        source, result = self._gathered(source), self._staged(target)
        if factors[0] > _MAX_RADIX:
            done, *factors = factors
            source = self._product_pass(source, done)
        for radix in factors or [1]:
            is_last = done * radix == self.length
            following = result if is_last else self._new_rows()
            self._pass(source, following, done, radix, scale if is_last else 1)
            source, done = following, done * radix
        self._copy(result, target, self.length)

    def real_to_complex(self, source: Rows, target: Rows, scale: float) -> None:
        """`source` shows twice `length` real points as pairs, and `target` has one point more."""
        mixed, count = self._new_rows(), self.length + 1
        self.complex_to_complex(source, mixed, 1)
        ahead = mixed.look_up(self._counting(1, -self.length), self.length)
        behind = mixed.look_up(self._counting(-1, 0), self.length)
        self._untangle(ahead, behind, result := self._staged(target, 1), count, scale / 2)
        self._copy(result, target, count)

    def complex_to_real(self, source: Rows, target: Rows, scale: float) -> None:
        """Undo `real_to_complex`. The first and last points count as real."""
        gathered, mixed, count = self._new_rows(1), self._new_rows(), self.length + 1
        a, b = self._gathered(source, 1).load(0, (1,))
        at = self._counting(1, 0)
        is_real = loops.apply("eq", at, 0) | loops.apply("eq", at, self.length)
        shape = (*self.batch, count, self.lanes)
        self._store(shape, gathered, 0, (1,), (a, loops.apply("where", is_real, 0.0, b)))
        behind = gathered.look_up(self._counting(-1, self.length), count)
        self._untangle(gathered.load(0, (1,)), behind, mixed, self.length, 1)
        self.complex_to_complex(mixed, target, scale)

    def _staged(self, rows: Rows, spare: int = 0) -> Rows:
        """Return new rows in place of ones that each lie together in memory.

        A plain copy transposes those in square tiles, where a pass would go lane by lane.
        """
        is_dense = (rows.real.strides[-2], rows.to_imaginary) == (2, 1)
        return self._new_rows(spare) if is_dense else rows

    def _gathered(self, source: Rows, spare: int = 0) -> Rows:
        self._copy(source, staged := self._staged(source, spare), self.length + spare)
        return staged

    def _copy(self, source: Rows, target: Rows, count: int) -> None:
        def parts(rows: Rows) -> Access:
            *outer, lane = rows.real.strides
            return rows.real._replace(strides=(*outer, rows.to_imaginary, lane))

        if source is not target:
            shape = (*self.batch, count, 2, self.lanes)
            self.items.append(loops.Statement(shape, parts(target), loops.load(parts(source))))

    def _counting(self, step: int, start: int) -> Expr:
        """Return `start + step * point`, over one loop."""
        return loops.position((*(0 for _ in self.batch), 1, 0)) * step + start

    def _untangle(self, ahead: Pair, behind: Pair, target: Rows, count: int, scale: float) -> None:
        """Go between a real signal's spectrum and that of its pairs, given mirrored points."""
        even = ahead[0] + behind[0], ahead[1] - behind[1]
        odd = ahead[0] - behind[0], ahead[1] + behind[1]
        turns = self._table(self.sign * 1j * self._roots(np.arange(count), 2 * self.length), (1,))
        value = _scaled(_plus(even, _times(odd, turns)), scale)
        self._store((*self.batch, count, self.lanes), target, 0, (1,), value)

    def _new_rows(self, spare: int = 0) -> Rows:
        shape = (*self.batch, self.length + spare, 2, self.lanes)
        *outer, to_imaginary, lane = contiguous_strides(shape)
        return Rows(loops.temporary(Spec(shape, self.dtype)).at((*outer, lane)), to_imaginary)

    def _roots(self, powers: np.ndarray, order: int) -> np.ndarray:
        roots = np.exp(self.sign * 2j * np.pi * (powers % order) / order)
        return np.where(4 * powers % order, roots, roots.round())  # Exact on the axes.

    def _table(self, values: np.ndarray, steps: Sequence[int]) -> Pair:
        strides = (*(0 for _ in self.batch), *steps, 0)
        a, b = (loops.table(x, self.dtype).at(strides) for x in (values.real, values.imag))
        return loops.load(a), loops.load(b)

    def _store(
        self, shape: tuple[int, ...], rows: Rows, first: int, steps: Any, value: Pair
    ) -> None:
        for imaginary, part in enumerate(value):
            target = rows.part(imaginary, first, steps)
            self.items.append(
                loops.Statement(shape, target, part, ordered=True, pairs=not imaginary)
            )

    def _product_pass(self, source: Rows, radix: int) -> Rows:
        count, gathered, result = self.length // radix, self._new_rows(), self._new_rows()
        shape = (*self.batch, count, radix, self.lanes)
        self._store(shape, gathered, 0, (radix, 1), source.load(0, (1, count)))
        roots = self._roots(np.outer(np.arange(radix), np.arange(radix)), radix)
        rotations = np.kron(roots.real, np.eye(2)) + np.kron(roots.imag, [[0, -1], [1, 0]])
        matrix = loops.table(rotations, self.dtype)
        outer = (*result.real.strides[:-2], radix * 2 * self.lanes)
        self.items.append(
            loops.Product(
                (*self.batch, count, 2 * radix, self.lanes, 2 * radix),
                result.real._replace(strides=(*outer, self.lanes, 1, 0)),
                matrix.at((*(0 for _ in outer), 2 * radix, 0, 1)),
                gathered.real._replace(strides=(*outer, 0, 1, self.lanes)),
            )
        )
        return result

    def _twiddles(self, done: int, radix: int) -> list[Pair]:
        """Return the factors for all terms but the first."""
        powers = [
            self._table(self._roots(t * np.arange(done), done * radix), (0, 1))
            for t in range(1, min(radix, 4))
        ]
        # A kernel has no room to load a fourth.
        return [*powers, _times(powers[1], powers[1])] if radix == 5 else powers

    def _pass(self, source: Rows, target: Rows, done: int, radix: int, scale: float) -> None:
        count = self.length // (done * radix)
        shape = (*self.batch, count, done, self.lanes)

        def named(pair: Pair) -> Pair:
            """Give a value a statement of its own, through which fusion joins all its users."""
            parts = [loops.temporary(Spec(shape, self.dtype)) for _ in pair]
            self.items += map(loops.assign, parts, pair)
            return loops.read(parts[0], shape), loops.read(parts[1], shape)

        terms = [source.load(t * count * done, (done, 1)) for t in range(radix)]
        if done > 1:
            terms[1:] = map(named, map(_times, terms[1:], self._twiddles(done, radix)))
        butterfly = self._odd_butterfly if radix % 2 else self._even_butterfly
        for k, value in enumerate(butterfly(terms, named)):
            self._store(shape, target, k * done, (radix * done, 1), _scaled(value, scale))
        for item in self.items[-2 * radix : -1]:
            item.pairs = True

    def _even_butterfly(self, terms: Sequence[Pair], named: Any) -> Sequence[Pair]:
        if len(terms) == 2:
            return _plus(*terms), _minus(*terms)
        even, odd = (named(_plus(terms[at], terms[at + 2])) for at in (0, 1))
        gaps = (named(_minus(terms[at], terms[at + 2])) for at in (0, 1))
        second, fourth = _with_turned(*gaps)[:: self.sign]
        return _plus(even, odd), second, _minus(even, odd), fourth

    def _odd_butterfly(self, terms: Sequence[Pair], named: Any) -> Sequence[Pair]:
        """Terms `t` and `-t` meet conjugate roots, so their sum and gap serve two results."""
        steps = range(1, len(terms) // 2 + 1)
        sums = [terms[0], *(named(_plus(terms[t], terms[-t])) for t in steps)]
        gaps = [named(_minus(terms[t], terms[-t])) for t in steps]
        results = [_combination(sums, np.ones(len(sums)))] * len(terms)
        for k in steps:
            roots = self._roots(k * np.arange(len(sums)), len(terms))
            parts = _combination(sums, roots.real), _combination(gaps, roots.imag[1:])
            results[k], results[-k] = _with_turned(*parts)
        return results
