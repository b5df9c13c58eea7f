"""Keeps an outer product factored through the sum that consumes it.

Per-sample gradients are such products. Their squared norms are products of the factors' own, and
their weighted sum is one matrix product, so the points of the outer product are never visited.
"""

from __future__ import annotations

import collections
import functools
import itertools
import math
import operator
from collections.abc import Sequence

from rushlight._compiler import loops
from rushlight._compiler.items import Item
from rushlight._compiler.loops import Access, Expr, Product, Statement
from rushlight._compiler.products import dense_access, own_shape, simplest_forms
from rushlight._core import dtypes
from rushlight._core.sizes import typical

_MIN_POINTS = 1 << 15  # Fewer do not repay the further kernels.
_MIN_SIDE = 8
_MAX_FACTORS = 6  # Products of this many float32 numbers are within the range of a float64.


def factor_sums(items: Sequence[Item]) -> list[Item]:
    return [part for item in items for part in _factored(item) or [item]]


def _factored(item: Item) -> Sequence[Item] | None:
    if not isinstance(item, Statement) or item.combine != "add" or item.indices or item.scans:
        return None
    if item.value.dtype is not dtypes.float32 or typical(math.prod(item.shape)) < _MIN_POINTS:
        return None
    factors = _factors(item.value)
    if not 1 < len(factors) <= _MAX_FACTORS or any(x.op != "load" or x.args for x in factors):
        return None
    accesses = [factor.data for factor in factors]
    long = [at for at, extent in enumerate(item.shape) if typical(extent) >= _MIN_SIDE]
    steps = item.target.strides
    for first, second in itertools.product(long, long):
        left, others = ([x for x in accesses if x.strides[at]] for at in (first, second))
        if not left or not others or any(x.strides[second] for x in left):
            continue
        if steps[first] and steps[second]:
            return _as_product(item, accesses, first, second)
        if not steps[first] and not steps[second]:
            return _as_two_sums(item, left, [x for x in accesses if not x.strides[first]])
    return None


def _factors(value: Expr) -> list[Expr]:
    return [x for arg in value.args for x in _factors(arg)] if value.op == "mul" else [value]


def _product(accesses: Sequence[Access], dtype: dtypes.DType) -> Expr:
    return functools.reduce(operator.mul, [loops.cast(loops.load(x), dtype) for x in accesses])


def _as_two_sums(item: Statement, left: list[Access], right: list[Access]) -> list[Item] | None:
    """A sum of squares. With no signs to cancel, infinities and NaNs can be kept as they were."""
    if any(count % 2 for count in collections.Counter(left + right).values()):
        return None
    kept, wide = own_shape(item.shape, item.target), dtypes.float64
    for at, extent in enumerate(item.shape):
        users = sum(any(x.strides[at] for x in side) for side in (left, right))
        if extent != 1 and not item.target.strides[at] and users != 1:
            return None
    statements: list[Item] = []
    results = []
    for side in (left, right):
        for combine in ("add", "min"):
            result = dense_access(kept, wide)
            shape = own_shape(item.shape, item.target, *side)
            statements.append(Statement(shape, result, _product(side, wide), combine))
            results.append(loops.load(result))
    left_sum, left_least, right_sum, right_least = results
    # This is NaN just if some term was zero times infinity.
    probe = left_sum * right_least + right_sum * left_least
    total = loops.apply("where", loops.apply("eq", probe, probe), left_sum * right_sum, probe)
    return [*statements, Statement(kept, item.target, loops.cast(total, item.target.dtype))]


def _as_product(item: Statement, accesses: list[Access], m: int, n: int) -> list[Item] | None:
    steps, dtype = item.target.strides, item.value.dtype
    others = [at for at, extent in enumerate(item.shape) if extent != 1 and at not in (m, n)]
    summed = [at for at in others if not steps[at]]
    if len(summed) != 1 or item.target.dtype is not dtype:
        return None
    order = [*(at for at in others if steps[at]), m, n, *summed]

    def ordered(access: Access) -> Access:
        return access._replace(strides=tuple([access.strides[at] for at in order]))

    statements: list[Item] = []
    operands = []
    for side in ([x for x in accesses if not x.strides[n]], [x for x in accesses if x.strides[n]]):
        if not any(x.strides[summed[0]] for x in side):
            return None
        operand = side[0]
        if len(side) > 1:
            operand = dense_access(shape := own_shape(item.shape, *side), dtype)
            statements.append(Statement(shape, operand, _product(side, dtype)))
        operands.append(ordered(operand))
    shape = tuple([item.shape[at] for at in order])
    left, right = operands
    return [*statements, *simplest_forms(Product(shape, ordered(item.target), left, right))]
