"""Matrix products as calls to cuBLAS, which wants one batch loop, and a unit stride in a matrix."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rushlight._compiler.coordinates import merge_loops
from rushlight._compiler.items import Item
from rushlight._compiler.loops import Access, Product
from rushlight._compiler.products import copy_of, dense_access
from rushlight._core.dtypes import DType
from rushlight._core.sizes import at_most

# The loops of (m, n, k) that the target, the left and the right operand run along.
_ROWS_AND_COLUMNS = ((-3, -2), (-3, -1), (-1, -2))


class Gemm(NamedTuple):
    """Its parameters are the three pointers, m, n, k, the batch, and each operand's two strides."""

    dtype: DType
    left_is_transposed: bool
    right_is_transposed: bool


def _leading(access: Access, shape: Sequence[int], rows: int, columns: int) -> int | None:
    """Return the distance between rows, if the matrix is stored row by row."""
    fits = access.strides[columns] == 1 and at_most(shape[columns], access.strides[rows])
    return access.strides[rows] if fits else None


def prepare_products(items: Sequence[Item]) -> list[Item]:
    return [x for item in items for x in (_prepared(item) if type(item) is Product else [item])]


def _prepared(product: Product) -> Iterator[Item]:
    shape, accesses = product.shape, [product.target, product.left, product.right]
    has_one_batch = len(merge_loops(shape[:-3], *accesses)[0]) <= 1
    after = []
    for at, (access, (rows, columns)) in enumerate(zip(accesses, _ROWS_AND_COLUMNS)):
        orders = [(rows, columns), (columns, rows)][: 2 if at else 1]
        if has_one_batch and any(_leading(access, shape, *order) for order in orders):
            continue
        matrix = [shape[dim] if dim in (rows, columns) else 1 for dim in (-3, -2, -1)]
        own = (*shape[:-3], *matrix)
        accesses[at] = dense = dense_access(own, access.dtype)
        if at:
            yield copy_of(own, dense, access)
        else:
            after.append(copy_of(own, access, dense))
    prepared = dataclasses.replace(product, target=accesses[0], left=accesses[1], right=accesses[2])
    if len(merge_loops(shape[:-3], *accesses)[0]) > 1:  # The copies have another order of batches.
        yield from _prepared(prepared)
    else:
        yield prepared
    yield from after


def describe(product: Product) -> tuple[Gemm, list[int]]:
    """Return a prepared product's call, and its parameters after the pointers."""
    shape, accesses = product.shape, (product.target, product.left, product.right)
    _, batches = merge_loops(shape[:-3], *accesses)
    sizes, transposed = [*shape[-3:], math.prod(shape[:-3])], []
    for access, batch, (rows, columns) in zip(accesses, batches, _ROWS_AND_COLUMNS):
        leading = _leading(access, shape, rows, columns)
        transposed.append(leading is None)
        sizes += [leading or access.strides[columns], batch.strides[0] if batch.strides else 0]
    return Gemm(product.target.dtype, *transposed[1:]), sizes
