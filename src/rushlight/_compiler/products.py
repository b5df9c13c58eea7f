"""Brings matrix products into the form that the tile kernel wants, or turns them into loops.

The kernel takes its left operand with any strides. The right operand and the result must be
contiguous along their rows, so this decides which operand plays which part, and adds the copies.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._compiler import loops
from rushlight._compiler.items import Item, buffers_written
from rushlight._compiler.loops import PAIRS, STREAMED_BYTES, Access, Buffer, Product, Statement
from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.sizes import Sym, typical
from rushlight._core.spec import Spec, contiguous_strides

_MAX_UNROLLED_DEPTH = 2
_MAX_THIN, _MAX_THIN_ROWS = 16, 64
_MAX_NARROW = 128
# Packing more than this goes through main memory, and at a third of the speed.
_CACHED_ELEMENTS = 1 << 17


class Tiles(NamedTuple):
    """What the target's product kernel is like."""

    size: Callable[[DType], tuple[int, int]]  # The lanes of a vector, and the columns of a tile.
    cores: int
    # Whether it multiplies `PAIRS` at twice the speed of float32. If not, they save only memory.
    has_fast_pairs: bool


def prepare_products(items: Sequence[Item], tiles: Tiles) -> list[Item]:
    return _Preparation(items, tiles).result


def _swap(access: Access) -> Access:
    *batch, m, n, k = access.strides
    return access._replace(strides=(*batch, n, m, k))


def _transposed(product: Product) -> Product:
    *batch, m, n, k = product.shape
    return Product(
        (*batch, n, m, k), _swap(product.target), _swap(product.right), _swap(product.left)
    )


def own_shape(shape: Sequence[int], *accesses: Access) -> tuple[int, ...]:
    """Return `shape` with 1 wherever none of `accesses` moves."""
    return tuple([n if any(x.strides[at] for x in accesses) else 1 for at, n in enumerate(shape)])


def dense_access(shape: Sequence[int], dtype: DType) -> Access:
    temporary = loops.temporary(Spec(shape, dtype))
    return temporary.at([s if n != 1 else 0 for n, s in zip(shape, contiguous_strides(shape))])


def copy_of(
    shape: tuple[int, ...], target: Access, source: Access, ordered: bool = False
) -> Statement:
    return Statement(shape, target, loops.cast(loops.load(source), target.dtype), ordered=ordered)


def _lies_in_pairs(access: Access) -> bool:
    *steps, depth = access.strides
    return depth == 1 and not any(x % 2 for x in (access.offset, *steps))


class _Preparation:
    def __init__(self, items: Sequence[Item], tiles: Tiles) -> None:
        self.tile, self.cores, self.has_fast_pairs = tiles
        self.result: list[Item] = []
        # Copies of operands, by buffer, which serve until that buffer is next written.
        self.copies: dict[Buffer | None, dict[Any, Any]] = collections.defaultdict(dict)
        self.uses = collections.Counter(
            access for x in items if isinstance(x, Product) for access in (x.right, _swap(x.left))
        )
        self.written: set[Buffer | None] = set()
        for item in items:
            if isinstance(item, Product):
                self._add(item)
            else:
                self.result.append(item)
            for buffer in buffers_written(item):
                self.copies.pop(buffer, None)
                self.written.add(buffer)

    def _add(self, product: Product) -> None:
        dtype = dtypes.for_arithmetic(product.target.dtype)
        if self._cost(_transposed(product)) < self._cost(product):
            product = _transposed(product)
        if self._is_better_in_pairs(product):
            product = self._in_pairs(product)
        target, packed = product.target, PAIRS if product.right.dtype is PAIRS else dtype
        ready = Product(
            product.shape, target, self._widened(product.left, product.shape), product.right
        )
        ready.streams = self._streamed(product) or self._streamed_if_narrow(product)
        ready.splits_depth = ready.streams == "right" or self._is_deep(product)
        if not ready.splits_depth and self._needs_packing(product):
            if type(product.shape[-2]) is Sym:  # Panels need a known width, and rows do not.
                ready.right = self._in_rows(product.right, product.shape, packed)
            else:
                ready.right, ready.panel_stride = self._packed(product.right, product.shape, packed)
        if not ready.splits_depth and self._is_left_far(ready):
            ready.left = self._dense_left(ready.left, ready.shape, ready.left.dtype)
        self.result.append(ready)
        if target.strides[-2] != 1 or target.dtype is not dtype:
            shape = (*product.shape[:-1], 1)
            ready.target = dense_access(shape, dtype)
            self.result.append(copy_of(shape, target, ready.target))

    def _cost(self, product: Product) -> float:
        """Estimate the cycles for a product in this orientation."""
        *batch, m, n, k = map(typical, product.shape)
        lanes, _ = self.tile(dtypes.for_arithmetic(product.target.dtype))
        cost = math.prod(batch) * max(m, 4) * k * max(math.ceil(n / lanes) / 2, 0.7)
        if product.right.strides[-2] != 1:
            packed = typical(math.prod(own_shape(product.shape, product.right)))
            cost += packed * (3 if packed > _CACHED_ELEMENTS else 1) / self.uses[product.right]
        if product.target.strides[-2] != 1:
            # This also stops rows from passing from kernel to kernel in cache.
            cost += math.prod(batch) * m * (2 * n + k / 2)
        return cost

    def _is_better_in_pairs(self, product: Product) -> bool:
        if product.left.dtype is not dtypes.bfloat16 or product.shape[-1] % 2:
            return False
        is_streamed = self._streamed(product) == "left" and _lies_in_pairs(product.left)
        return is_streamed or (self.has_fast_pairs and product.shape[-1] != 2)

    def _in_pairs(self, product: Product) -> Product:
        """Return a product of bfloat16 matrices as one of half the depth, on `PAIRS`."""
        shape = (*product.shape[:-1], product.shape[-1] // 2)
        left, right = (self._paired(access, shape) for access in (product.left, product.right))
        self.uses[right] = self.uses[product.right]
        return Product(shape, product.target, left, right)

    def _paired(self, access: Access, shape: tuple[int, ...]) -> Access:
        *steps, depth = access.strides
        if _lies_in_pairs(access):
            return Access(access.buffer, PAIRS, access.offset // 2, (*[x // 2 for x in steps], 1))
        *outer, k = own_shape(shape, access)
        own, copies = (*outer[:-2], k, *outer[-2:]), self.copies[access.buffer]
        if (access, own, PAIRS) not in copies:
            pairs = dense_access(own, PAIRS)
            bits = access._replace(
                dtype=dtypes.int16, strides=(*steps[:-2], 2 * depth, *steps[-2:])
            )
            low, high = (
                loops.cast(loops.load(bits._replace(offset=bits.offset + at)), PAIRS)
                for at in (0, depth)
            )
            self.result.append(Statement(own, pairs, (low & 0xFFFF) | high * 0x10000))
            *batch, along, m, n = pairs.strides
            copies[access, own, PAIRS] = pairs._replace(strides=(*batch, m, n, along))
        return copies[access, own, PAIRS]

    def _streamed(self, product: Product) -> str | None:
        """Return the operand that is large and has rows in order, if the other is a few vectors."""
        *batch, m, n, k = map(typical, product.shape)
        left, right = product.left, product.right
        if math.prod(batch) > 1 or min(m, n) > (_MAX_THIN if m > n else _MAX_THIN_ROWS):
            return None
        if m > n and left.strides[-1] == 1:
            return "left" if m * k * left.dtype.itemsize >= STREAMED_BYTES else None
        least = STREAMED_BYTES * (1 if m <= _MAX_THIN else 8)  # It is slower for what is in cache.
        is_large = n * k * right.dtype.itemsize >= least and k >= 64
        is_ready = right.strides[-2] == 1 and right.dtype.itemsize >= 4
        return "right" if m < n and is_large and is_ready and self.uses[right] == 1 else None

    def _streamed_if_narrow(self, product: Product) -> str | None:
        """Waiting for each strip of a layer's weights is felt up to a batch of a hundred or so."""
        *batch, m, n, k = map(typical, product.shape)
        left, size = product.left, product.left.dtype.itemsize
        is_large = m * k * size >= STREAMED_BYTES and left.strides[-1] == 1
        is_narrow = n <= min(m / 2, _MAX_NARROW) and n * k <= _CACHED_ELEMENTS
        is_cold = left.buffer not in self.written and math.prod(batch) == 1
        return "left" if is_large and is_narrow and is_cold else None

    def _is_deep(self, product: Product) -> bool:
        """A weight's gradient is best added up chunk by chunk, while its operands are in cache."""
        *batch, m, n, k = map(typical, product.shape)
        if (
            math.prod(batch) > 1
            or product.right.strides[-2] != 1
            or product.right.dtype.itemsize < 4
        ):
            return False
        if product.left.strides[-3] != 1 and m >= 2 * self.cores:
            return False  # The rows of the left operand are the samples, so they are shared out.
        if m * n <= 4096:
            return k >= 2 * max(m, n, 48)
        return k >= max(m, n, 128 * self.cores) and m * n <= 1 << 18

    def _needs_packing(self, product: Product) -> bool:
        *_, m, n, k = map(typical, product.shape)
        right = product.right
        if right.strides[-2] != 1 or right.dtype.itemsize < 4:
            return True
        # Distant rows defeat the prefetcher and collide in the cache, which many passes repay.
        row = typical(right.strides[-1]) * right.dtype.itemsize
        if type(product.shape[-2]) is Sym:
            return False
        return (
            row >= 512 and k * row > 48_000 and m * self.uses[right] >= (18 if row >= 4096 else 96)
        )

    def _widened(self, access: Access, shape: tuple[int, ...]) -> Access:
        return (
            access
            if access.dtype.itemsize >= 4
            else self._dense_left(access, shape, dtypes.float32)
        )

    def _is_left_far(self, product: Product) -> bool:
        """The kernel gathers a transposed left operand again for each block of columns."""
        *_, m, n, k = map(typical, product.shape)
        left = product.left
        return left.strides[-3] == 1 and typical(left.strides[-1]) >= 128 and n >= 384 and k >= 128

    def _dense_left(self, access: Access, shape: tuple[int, ...], dtype: DType) -> Access:
        shape, copies = own_shape(shape, access), self.copies[access.buffer]
        if (access, shape) not in copies:
            copies[access, shape] = dense_access(shape, dtype)
            self.result.append(copy_of(shape, copies[access, shape], access))
        return copies[access, shape]

    def _in_rows(self, right: Access, shape: tuple[int, ...], dtype: DType) -> Access:
        """Copy `right` into plain rows: [*batch, k, n]."""

        def swapped(values: Sequence[int]) -> tuple[int, ...]:
            return (*values[:-2], values[-1], values[-2])

        *outer, _, n, k = shape
        shape, copies = (*own_shape(outer, right), 1, k, n), self.copies[right.buffer]
        if (right, shape, "rows") not in copies:
            rows = dense_access(shape, dtype)
            self.result.append(copy_of(shape, rows, right._replace(strides=swapped(right.strides))))
            copies[right, shape, "rows"] = rows._replace(strides=swapped(rows.strides))
        return copies[right, shape, "rows"]

    def _packed(self, right: Access, shape: tuple[int, ...], dtype: DType) -> tuple[Access, int]:
        """Copy `right` into panels: [*batch, panel, k, column]."""
        *outer, _, n, k = shape
        batch, copies = own_shape(outer, right), self.copies[right.buffer]
        width = min(self.tile(dtype)[1], n)
        if (right, batch, n, k) not in copies:
            panels = dense_access((*batch, math.ceil(n / width), k, width), dtype)
            *steps, _, column, row = right.strides
            source = right._replace(strides=(*steps, width * column, row, column))
            whole, rest = divmod(n, width)
            self._copy_panels((*batch, whole, k, width), panels, source)
            if rest:
                last = panels._replace(offset=whole * k * width)
                source = source._replace(offset=source.offset + whole * width * column)
                self._copy_panels((*batch, 1, k, rest), last, source)
            copies[right, batch, n, k] = panels._replace(
                strides=(*panels.strides[:-3], 0, 1, width)
            )
        return copies[right, batch, n, k], k * width

    def _copy_panels(self, shape: tuple[int, ...], target: Access, source: Access) -> None:
        if source.strides[-1] == 1:  # Read whole rows, in the order in which they were written.

            def by_rows(values: Sequence[int]) -> tuple[int, ...]:
                return (*values[:-3], values[-2], values[-3], values[-1])

            shape = by_rows(shape)
            target, source = (x._replace(strides=by_rows(x.strides)) for x in (target, source))
        self.result.append(copy_of(shape, target, source, ordered=True))


def simplest_forms(given: Product) -> Sequence[Statement | Product]:
    """A few vectors times a large matrix is one kernel with a sum for each, which reads it once."""
    product = _transposed(given) if typical(given.shape[-3]) < typical(given.shape[-2]) else given
    *outer, m, n, k = product.shape
    nbytes = typical(m * k) * product.left.dtype.itemsize
    most = 8 if nbytes <= 4 * STREAMED_BYTES else 4  # From memory, tiles overtake it sooner.
    is_few = type(n) is int and 1 < n <= most and product.left.dtype.is_floating_point
    along_k = product.left.strides[-1] == 1 == product.right.strides[-1]
    if not (is_few and along_k and nbytes >= STREAMED_BYTES and typical(k) >= 128):
        return [_simplest_form(given)]

    def column(access: Access, at: int) -> Access:
        return access._replace(offset=access.offset + at * access.strides[-2])

    shape, target, left, right = (*outer, m, 1, k), product.target, product.left, product.right
    sums: list[Any] = [
        _simplest_form(Product(shape, column(target, at), left, column(right, at)))
        for at in range(n)
    ]
    for statement in sums[:-1]:
        statement.pairs = True
    return sums


def _simplest_form(product: Product) -> Statement | Product:
    """Return a statement for a product that is too thin for tiles, or not of floats."""
    *outer, m, n, k = product.shape
    dtype = dtypes.for_arithmetic(product.target.dtype)
    along_k = product.left.strides[-1] == 1 == product.right.strides[-1]
    width, is_deep = min(typical(m), typical(n)), type(k) is Sym or k > _MAX_UNROLLED_DEPTH
    thin = width == 1 or (width <= 3 and along_k and typical(k) >= 16)
    if dtype.is_inexact and is_deep and not thin:
        return product  # No target takes a complex one, and then BLAS is faster than loops.

    def term(at: int | None) -> loops.Expr:
        factors = (product.left, product.right)
        if at is not None:
            factors = tuple(x._replace(offset=x.offset + at * x.strides[-1]) for x in factors)  # type: ignore[assignment]
        left, right = (loops.cast(loops.load(access), dtype) for access in factors)
        return left * right

    if is_deep:
        return Statement(product.shape, product.target, term(None), "add")
    total = sum(map(term, range(1, k)), term(0))
    return Statement((*outer, m, n, 1), product.target, loops.cast(total, product.target.dtype))
