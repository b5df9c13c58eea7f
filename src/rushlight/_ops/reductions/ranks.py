"""Order statistics: the k-th value, medians, the mode and quantiles."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused, primitive
from rushlight._ops.reductions.common import (
    VALUES_AND_INDICES,
    along_one,
    check_ordered,
    require_all,
    take_along,
    whole,
)
from rushlight._ops.reductions.extrema import shared_among_equals
from rushlight._ops.reductions.family import check_not_empty, reduced_dims, reduced_shape
from rushlight._ops.reductions.orders import Ranks, picking_kernel
from rushlight._ops.reductions.sorting import to_picked_positions


def _one_of_each_row(self: Spec, dim: int, keepdim: bool) -> tuple[Spec, Spec]:
    check_not_empty(self, dim)
    check_ordered(self)
    shape = reduced_shape(self.shape, reduced_dims(dim, self.ndim), keepdim)
    return self.new(shape), self.new(shape, dtypes.int64)


@primitive(
    f"kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> {VALUES_AND_INDICES}",
    samples=lambda make: [(make(3, 5), 2), (make(4, 2), 3, 0, True), (make(), 1)],
)
def kthvalue(self: Spec, k: int, dim: int, keepdim: bool) -> tuple[Spec, Spec]:
    """Return the `k`th smallest element along `dim`, counting from 1, and its position."""
    results, size = _one_of_each_row(self, dim, keepdim), self.shape[dim] if self.ndim else 1
    if not 1 <= k <= size:
        raise RuntimeError(f"selected number k out of range: {k} of {size} elements")
    return results


@kthvalue.kernel_factory
def _kth(result: Any, self: Spec, k: int, dim: int, keepdim: bool) -> Any:
    return picking_kernel(result, self, dim, "kth", slice(k - 1, k), k)


kthvalue.derivative("self")(to_picked_positions)


def _middle_rank(skips_nan: bool, ordered: np.ndarray) -> np.ndarray:
    numbers = (ordered == ordered).sum(-1, keepdims=True)
    middle = np.maximum(numbers - 1, 0) // 2
    return middle if skips_nan else np.where(numbers < ordered.shape[-1], numbers, middle)


def _mode_rank(ordered: np.ndarray) -> np.ndarray:
    ranks = np.arange(ordered.shape[-1])
    starts = np.where(ordered != np.roll(ordered, 1, -1), ranks, 0)
    return (ranks - np.maximum.accumulate(starts, -1)).argmax(-1, keepdims=True)


def _declare_picker(head: str, doc: str, routine: str, ranks: Ranks, flag: bool = False) -> None:
    def rule(self: Spec, dim: int, keepdim: bool) -> tuple[Spec, Spec]:
        return _one_of_each_row(self, dim, keepdim)

    def make_kernel(result: Any, self: Spec, dim: int, keepdim: bool) -> Any:
        return picking_kernel(result, self, dim, routine, ranks, flag)

    rule.__doc__ = f"Return {doc} along `dim`, and its position."
    op = primitive(f"{head}, bool keepdim=False) -> {VALUES_AND_INDICES}", samples=along_one)(rule)
    op.kernel_factory(make_kernel)
    op.derivative("self")(to_picked_positions)


def _declare_median(name: str, doc: str, skips_nan: bool) -> None:
    ranks = functools.partial(_middle_rank, skips_nan)

    def of_all(self: Spec) -> Spec:
        check_ordered(self)
        return self.new(())

    def make_kernel(result: Spec, self: Spec) -> Any:
        if not self.numel:
            return lambda _: np.array(math.nan).astype(result.dtype.numpy)
        results, row = (result, result.new(dtype=dtypes.int64)), self.new((self.numel,))
        pick = picking_kernel(results, row, 0, "median", ranks, skips_nan)
        return lambda array: pick(array.ravel())[0]

    of_all.__doc__ = f"Return {doc}."
    op = primitive(f"{name}(Tensor self) -> Tensor", samples=whole)(of_all)
    op.kernel_factory(make_kernel)
    op.derivative("self")(shared_among_equals)
    _declare_picker(f"{name}.dim(Tensor self, int dim", doc, "median", ranks, skips_nan)


_declare_median("median", "the lower middle element, or NaN if there is one,", False)
_declare_median("nanmedian", "the lower middle element that is not NaN", True)
_declare_picker(
    "mode(Tensor self, int dim=-1", "the least of the commonest values", "mode", _mode_rank
)

_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "round"}
_INTERPOLATIONS = (*_ROUNDINGS, "linear", "midpoint")


def _levels(self: Tensor, q: Any, interpolation: str) -> Tensor:
    """Check the arguments of a quantile, and return `q` as a vector."""
    if interpolation not in _INTERPOLATIONS:
        raise RuntimeError(f"interpolation must be one of {_INTERPOLATIONS}, got {interpolation!r}")
    if not self.numel() or self.dtype not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(f"input must be a non-empty float or double tensor, got {self._spec}")
    if not isinstance(q, Tensor):
        if not 0 <= q <= 1:
            raise RuntimeError(f"q must be in the range [0, 1], got {q}")
        return self.new_full((1,), q)
    if q.ndim > 1 or q.dtype is not self.dtype:
        raise RuntimeError(f"q must be a scalar or 1D tensor of {self.dtype}, got {q._spec}")
    require_all((q >= 0) & (q <= 1), "q values must be in the range [0, 1]")
    return q.reshape(-1)


def _quantile(
    skips_nan: bool, self: Tensor, q: Any, dim: int | None, keepdim: bool, interpolation: str
) -> Tensor:
    levels = _levels(self, q, interpolation)
    shape = reduced_shape(self.shape, reduced_dims(dim, self.ndim), keepdim)
    if dim is None or not self.ndim:
        rows = self.reshape(-1)
    else:
        rows = self.movedim(wrap_dim(dim, self.ndim), -1)
    rows, last = rows.sort()[0], rows.shape[-1] - 1
    if last >= 1 << 24:  # Ranks that single precision cannot count.
        levels = levels.double()
    # NaNs sort last, which is where a row that holds any is read.
    if skips_nan:
        ranks = levels * ((rows == rows).sum(-1, keepdim=True) - 1).clamp_min(0)
    else:
        ranks = aten.where(rows.narrow(-1, last, 1).isnan(), last, levels * last)

    def at(rounding: str) -> Tensor:
        return take_along(rows, getattr(ranks.detach(), rounding)().to(dtypes.int64), -1)

    if interpolation in _ROUNDINGS:
        values = at(_ROUNDINGS[interpolation])
    else:
        weight = 0.5 if interpolation == "midpoint" else ranks.frac().to(self.dtype)
        values = at("floor").lerp(at("ceil"), weight)
    return values.movedim(-1, 0).reshape((*getattr(q, "shape", ()), *shape))


def _quantile_samples(levels: Callable[[Any], Any], make: Any) -> list[tuple[Any, ...]]:
    return [(make(3, 5), levels(make)), (make(4, 2), levels(make), 0, {"interpolation": "lower"})]


for _name in ("quantile", "nanquantile"):
    _body = functools.partial(_quantile, _name == "nanquantile")
    _body.__doc__ = "Return the quantiles `q` along `dim`, or of all elements" + (
        ", leaving out NaNs." if _name == "nanquantile" else "."
    )
    for _head, _q in (
        ("(Tensor self, Tensor q", lambda make: make(2, low=0.1, high=0.9)),
        (".scalar(Tensor self, float q", lambda make: 0.3),
    ):
        fused(
            f'{_name}{_head}, int? dim=None, bool keepdim=False, *, str interpolation="linear")'
            " -> Tensor",
            samples=functools.partial(_quantile_samples, _q),
            autocast="float32",
            expands_for_modes=True,
        )(_body)
