"""Sums, means and maxima of bags of a table's rows."""

from __future__ import annotations

import math

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.nn.embedding import check_table, index_sample
from rushlight._ops.nn.precision import widened

SUM, MEAN, MAX = 0, 1, 2


def bag_of_each(offsets: Tensor, count: int) -> Tensor:
    """Return the number of the bag that each of `count` indices is in."""
    if offsets.dtype not in (dtypes.int64, dtypes.int32):
        raise RuntimeError(f"Expected offsets of scalar type Long or Int, got {offsets.dtype}")
    aten._check_indices(offsets[:1], 0, 1, "offsets[0] has to be 0, got {}", False)
    message = f"offsets can not be greater than the input's length {count}, got {{}}"
    aten._check_indices(offsets, 0, count + 1, message, False)
    message = "offsets must not decrease, but one step is {}"
    aten._check_indices(offsets[1:] - offsets[:-1], 0, count + 1, message, False)
    starts = aten._put(offsets.new_zeros(count + 1), [offsets], aten.ones_like(offsets), "add")
    return starts[:count].cumsum(0) - 1


def _combine(values: Tensor, bag: Tensor, bags: int, start: float, how: str) -> Tensor:
    """Fold the rows of each bag. Rows whose bag number is `bags` are left out."""
    folded = values.new_full((bags + 1, values.shape[1]), start)
    return aten._put(folded, [bag], values, how)


def first_largest(rows: Tensor, bag: Tensor, bags: int) -> Tensor:
    """Return the position of each bag's maximum in each column, or one past the last row."""
    count, values = rows.shape[0], rows.detach()
    peak = aten._take(_combine(values, bag, bags, -math.inf, "max"), [bag])
    positions = aten.arange(count, device=rows.device).unsqueeze(1)
    candidates = aten.where((values == peak) | values.isnan(), positions, count)
    return _combine(candidates, bag, bags, count, "min")


def _largest(rows: Tensor, bag: Tensor, bags: int) -> Tensor:
    """Return each bag's maximum by its position, so that one row gets the whole gradient."""
    first = first_largest(rows, bag, bags)
    return aten._take(aten.cat([rows, rows.new_zeros((1, rows.shape[1]))]), [first])


@fused(
    "_bag_rows(Tensor weight, Tensor indices, Tensor? offsets, bool scale_grad_by_freq, int mode,"
    " Tensor? per_sample_weights, bool include_last_offset, int? padding_idx) -> Tensor",
    variants="",
    samples=lambda make: [
        (make(3, 4), index_sample(make, 2, 5), None, False, SUM, make(2, 5), False, None),
        *[
            (make(3, 4), index_sample(make, 6), aten.arange(0, 6, 2), False, mode, None, False, 1)
            for mode in (SUM, MEAN, MAX)
        ],
    ],
)
def bag_rows(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor | None,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int | None,
) -> Tensor:
    """Reduce the rows of `weight` in each bag. An empty bag gives zeros.

    Without `offsets`, each row of `indices` is a bag.
    """
    check_table(weight, indices, is_index_error=False)
    rows = widened(aten.embedding(weight, indices, -1, scale_grad_by_freq))
    if per_sample_weights is not None:
        if per_sample_weights.dtype is not weight.dtype:
            raise RuntimeError(
                f"expected per_sample_weights of {weight.dtype}, got {per_sample_weights.dtype}"
            )
        rows = rows * per_sample_weights.unsqueeze(-1)
    if offsets is None:
        bags, length = indices.shape
        if padding_idx is None and mode != MAX:
            return (rows.sum(1) / max(length, 1) if mode == MEAN else rows.sum(1)).to(weight.dtype)
        bag = aten.arange(bags, device=weight.device).unsqueeze(1).expand(bags, length).flatten()
        rows, indices = rows.flatten(0, 1), indices.flatten()
    else:
        bags, bag = offsets.shape[0] - include_last_offset, bag_of_each(offsets, indices.shape[0])
        if bags < 0:
            raise RuntimeError("include_last_offset: number of offsets should be at least 1")
    if padding_idx is not None:
        if not -weight.shape[0] <= padding_idx < weight.shape[0]:
            raise RuntimeError(
                f"padding_idx must be within {weight.shape[0]} rows, got {padding_idx}"
            )
        bag = aten.where(indices == padding_idx % weight.shape[0], bags, bag)
    bag = bag.unsqueeze(1)
    result = _largest(rows, bag, bags) if mode == MAX else _combine(rows, bag, bags, 0, "add")
    if mode == MEAN:
        result = result / _combine(aten.ones_like(bag), bag, bags, 0, "add").clamp(min=1)
    return result[:bags].to(weight.dtype)
