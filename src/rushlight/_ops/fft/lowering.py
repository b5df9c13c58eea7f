"""Fourier transforms as loops: one dimension after another, each over groups of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._compiler.coordinates import merge_loops
from rushlight._compiler.loops import Access, Operand
from rushlight._core.sizes import Sym, typical
from rushlight._core.spec import Spec, strides_in_order, wrap_dims
from rushlight._ops.fft.passes import Rows, Transform, radices
from rushlight._ops.fft.primitives import c2c, c2r, r2c, scale_of

_LANES = 16
_MAX_PRODUCT = 135  # With a larger factor, the product costs more than NumPy's transform.
_MAX_LENGTH = 4096  # Longer rows do not stay in cache side by side.
_MAX_FOLDED = 1 << 21  # A program keeps a table of this many roots.
_MIN_ROWS = 4


def _rows(operand: Operand, dim: int, steps: Sequence[int], across: int, first: int) -> Rows:
    """Return the groups of rows from `first` on. A real row's points are pairs of its elements."""
    point, real = operand.spec.strides[dim], operand.dtype.to_real()
    width = 2 if operand.dtype.is_complex else 1
    batch = [width * step for step in (*steps, _LANES * across)]
    offset = width * (operand.offset + first * across)
    access = Access(operand.buffer, real, offset, (*batch, 2 * point, width * across))
    return Rows(access, 1 if width == 2 else point)


def _along(dim: int, source: Operand, target: Operand, sign: int, scale: float) -> list[Any] | None:
    if Sym in (type(source.shape[dim]), type(target.shape[dim])):
        return None  # The passes depend on the factors of the length.
    run, length = Transform.complex_to_complex, source.shape[dim]
    if source.dtype is not target.dtype:
        is_forward = target.dtype.is_complex
        run = Transform.real_to_complex if is_forward else Transform.complex_to_real
        length, is_odd = divmod((source if is_forward else target).shape[dim], 2)
        if is_odd:
            return None
    if _MAX_LENGTH < length <= _MAX_FOLDED and run is Transform.complex_to_complex:
        return _folded(dim, source, target, sign, scale)
    if not 1 < length <= _MAX_LENGTH or radices(length)[0] > _MAX_PRODUCT or 0 in source.shape:
        return None
    others = [1 if at == dim else n for at, n in enumerate(source.shape)]
    extents, accesses = merge_loops(others, *[x.at(x.spec.strides) for x in (source, target)])
    if max(map(typical, extents), default=0) < _MIN_ROWS:
        return None
    # The lanes take the innermost loop that fills them.
    across = max(range(len(extents)), key=lambda at: (min(typical(extents[at]), _LANES), at))
    rows = extents.pop(across)
    # A varying number of rows cannot be cut into whole groups and a rest.
    blocks, rest = (0, rows) if type(rows) is Sym else divmod(rows, _LANES)
    items = []
    for first, count, lanes in ((0, blocks, _LANES), (blocks * _LANES, 1, rest)):
        if count and lanes:
            transform = Transform([*extents, count], length, lanes, sign, source.dtype.to_real())
            reads, writes = (
                _rows(x, dim, (*steps[:across], *steps[across + 1 :]), steps[across], first)
                for x, steps in zip((source, target), [access.strides for access in accesses])
            )
            run(transform, reads, writes, scale)
            items += transform.items
    return items


def _folded(dim: int, source: Operand, target: Operand, sign: int, scale: float) -> Any:
    """Transform long rows as matrices: down the columns, times roots of unity, and then across."""
    length = source.shape[dim]
    height = next(n for n in range(math.isqrt(length), 0, -1) if length % n == 0)
    width = length // height
    if height < _LANES or width > _MAX_LENGTH:
        return None
    shape = (*source.shape[:dim], height, width, *source.shape[dim + 1 :])

    def as_matrices(operand: Operand, down: int, across: int) -> Operand:
        strides = list(operand.spec.strides)
        strides[dim : dim + 1] = strides[dim] * down, strides[dim] * across
        return operand._replace(spec=operand.spec.viewed(shape, tuple(strides)))

    powers = np.outer(np.arange(height), np.arange(width)).reshape(
        height, width, *[1] * len(shape[dim + 2 :])
    )
    roots = loops.table(np.exp(sign * 2j * np.pi / length * powers), source.dtype)
    plain, turned = (loops.temporary(Spec(shape, source.dtype)) for _ in range(2))
    down = _along(dim, as_matrices(source, width, 1), plain, sign, 1)
    turn = loops.assign(turned, loops.read(plain, shape) * loops.read(roots, shape))
    across = _along(dim + 1, turned, as_matrices(target, 1, height), sign, scale)
    return down and across and [*down, turn, *across]


def _between(spec: Spec, dim: int) -> Operand:
    """Return a temporary that is dense along `dim`: scattered writes cost far less than reads."""
    order = sorted(range(spec.ndim), key=lambda at: at == dim % spec.ndim)
    strides = strides_in_order(spec.shape, order)
    return loops.temporary(Spec(spec.shape, spec.dtype, spec.device, strides))


def _in_turn(result: Operand, self: Operand, dims: Sequence[int], sign: int, scale: float) -> Any:
    spectrum = result if result.dtype.is_complex else self
    items = []
    for at, dim in enumerate(wrap_dims(dims, self.spec.ndim), 1 - len(dims)):
        target = _between(spectrum.spec, dims[at]) if at else result
        if (more := _along(dim, self, target, sign, 1 if at else scale)) is None:
            return None
        items += more
        self = target
    return items


@c2c.lowering
def _lower_c2c(result: Operand, self: Operand, dim: Any, normalization: int, forward: bool) -> Any:
    scale = scale_of(self.shape, dim, normalization)
    return _in_turn(result, self, dim[::-1], -1 if forward else 1, scale)


@r2c.lowering
def _lower_r2c(result: Operand, self: Operand, dim: Any, normalization: int, onesided: bool) -> Any:
    scale = scale_of(self.shape, dim, normalization)
    return _in_turn(result, self, dim[::-1], -1, scale) if onesided else None


@c2r.lowering
def _lower_c2r(result: Operand, self: Operand, dim: Any, normalization: int, _: int) -> Any:
    return _in_turn(result, self, dim, 1, scale_of(result.shape, dim, normalization))
