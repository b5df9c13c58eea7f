"""Fourier transforms as loops, with the rows of a batch side by side in a vector's lanes.

A transform of length `odd * 2**k` is one matrix product for the odd factor, then passes of radix 4
and 2. They follow Stockham's scheme: after the passes for `done` points, element `[j, l]` of the
data is frequency `l` of the subsequence that starts at `j`, so no pass has to reorder anything.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._compiler import loops
from rushlight._compiler.loops import Access, Expr, Operand
from rushlight._core.spec import Spec, contiguous_strides, wrap_dims
from rushlight._ops.fft.primitives import c2c

_LANES = 16
_MAX_ODD = 135  # Beyond this, the product costs more than NumPy's transform.
_MAX_LENGTH = 4096  # Longer rows do not stay in cache side by side.
Pair = tuple[Expr, Expr]


class _Rows(NamedTuple):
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


class _Transform:
    """The items that transform one dimension, for one group of rows."""

    def __init__(
        self, batch: Sequence[int], length: int, lanes: int, sign: int, dtype: Any
    ) -> None:
        self.batch, self.length, self.lanes, self.sign, self.dtype = (
            batch,
            length,
            lanes,
            sign,
            dtype,
        )
        self.items: list[Any] = []

    def run(self, source: _Rows, target: _Rows, scale: float) -> None:
        done = self.length // (self.length & -self.length)
        if done > 1:
            source = self._odd_pass(source, done)
        if done == self.length:
            self._pass(source, target, done, 1, scale)
        while done < self.length:
            radix = 4 if self.length // done % 4 == 0 else 2
            is_last = done * radix == self.length
            following = target if is_last else self._new_rows()
            self._pass(source, following, done, radix, scale if is_last else 1)
            source, done = following, done * radix

    def _new_rows(self) -> _Rows:
        shape = (*self.batch, self.length, 2, self.lanes)
        *outer, to_imaginary, lane = contiguous_strides(shape)
        return _Rows(loops.temporary(Spec(shape, self.dtype)).at((*outer, lane)), to_imaginary)

    def _roots(self, powers: np.ndarray, order: int) -> np.ndarray:
        return np.exp(self.sign * 2j * np.pi * (powers % order) / order)

    def _store(
        self, shape: tuple[int, ...], rows: _Rows, first: int, steps: Any, value: Pair
    ) -> None:
        for imaginary, part in enumerate(value):
            target = rows.part(imaginary, first, steps)
            self.items.append(
                loops.Statement(shape, target, part, ordered=True, pairs=not imaginary)
            )

    def _load(self, rows: _Rows, first: int, steps: Sequence[int]) -> Pair:
        return loops.load(rows.part(0, first, steps)), loops.load(rows.part(1, first, steps))

    def _odd_pass(self, source: _Rows, radix: int) -> _Rows:
        count, gathered, result = self.length // radix, self._new_rows(), self._new_rows()
        shape = (*self.batch, count, radix, self.lanes)
        self._store(shape, gathered, 0, (radix, 1), self._load(source, 0, (1, count)))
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

    def _pass(self, source: _Rows, target: _Rows, done: int, radix: int, scale: float) -> None:
        count = self.length // (done * radix)
        shape = (*self.batch, count, done, self.lanes)

        def named(pair: Pair) -> Pair:
            """Give a value a statement of its own, through which fusion joins all its users."""
            parts = [loops.temporary(Spec(shape, self.dtype)) for _ in pair]
            self.items += map(loops.assign, parts, pair)
            return loops.read(parts[0], shape), loops.read(parts[1], shape)

        terms = [self._load(source, t * count * done, (done, 1)) for t in range(radix)]
        for t in range(1, radix) if done > 1 else ():
            roots = self._roots(t * np.arange(done), done * radix)
            strides = (*(0 for _ in self.batch), 0, 1, 0)
            c, d = (
                loops.load(loops.table(x, self.dtype).at(strides)) for x in (roots.real, roots.imag)
            )
            a, b = terms[t]
            terms[t] = named((a * c - b * d, a * d + b * c))
        for k, (a, b) in enumerate(self._butterfly(terms, named)):
            value = (a, b) if scale == 1 else (a * scale, b * scale)
            self._store(shape, target, k * done, (radix * done, 1), value)
        for item in self.items[-2 * radix : -1]:
            item.pairs = True

    def _butterfly(self, terms: Sequence[Pair], named: Any) -> Sequence[Pair]:
        if len(terms) < 4:
            return terms if len(terms) == 1 else _sum_and_difference(*terms)
        even, even_gap = map(named, _sum_and_difference(terms[0], terms[2]))
        odd, (a, b) = map(named, _sum_and_difference(terms[1], terms[3]))
        first, third = _sum_and_difference(even, odd)
        turned = (even_gap[0] - b, even_gap[1] + a), (even_gap[0] + b, even_gap[1] - a)
        second, fourth = turned if self.sign > 0 else turned[::-1]
        return first, second, third, fourth


def _sum_and_difference(x: Pair, y: Pair) -> tuple[Pair, Pair]:
    return (x[0] + y[0], x[1] + y[1]), (x[0] - y[0], x[1] - y[1])


def _along(dim: int, source: Operand, target: Operand, sign: int, scale: float) -> list[Any]:
    shape, real = source.shape, source.dtype.to_real()
    *others, across = [at for at in range(len(shape)) if at != dim and shape[at] > 1]
    blocks, rest = divmod(shape[across], _LANES)
    items = []
    for first, count, lanes in ((0, blocks, _LANES), (blocks * _LANES, 1, rest)):

        def rows(operand: Operand, first: int = first) -> _Rows:
            strides = operand.spec.strides
            steps = (
                *(strides[at] for at in others),
                _LANES * strides[across],
                strides[dim],
                strides[across],
            )
            offset = operand.offset + first * strides[across]
            return _Rows(Access(operand.buffer, real, 2 * offset, tuple([2 * s for s in steps])), 1)

        if count and lanes:
            transform = _Transform(
                [*(shape[at] for at in others), count], shape[dim], lanes, sign, real
            )
            transform.run(rows(source), rows(target), scale)
            items += transform.items
    return items


@c2c.lowering
def _lower(result: Operand, self: Operand, dim: Any, normalization: int, forward: bool) -> Any:
    dims, shape = wrap_dims(dim, self.spec.ndim), self.shape
    for at in dims:
        length = shape[at]
        if length // (length & -length) > _MAX_ODD or not 1 < length <= _MAX_LENGTH:
            return None
        if max((n for other, n in enumerate(shape) if other != at), default=0) < 4 or 0 in shape:
            return None
    scale = math.prod([shape[at] for at in dims]) ** (-normalization / 2)
    items = []
    for at in dims[:0:-1]:
        between = loops.temporary(result.spec)
        items += _along(at, self, between, -1 if forward else 1, 1)
        self = between
    return items + _along(dims[0], self, result, -1 if forward else 1, scale)
