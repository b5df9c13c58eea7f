"""Operators whose elements are chosen from their operands: clamps, masks and replacements."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.pointwise.common import checked_by
from rushlight._ops.pointwise.family import ORDERED, REAL, pointwise


def _limited(self: Tensor, low: Any, high: Any) -> Tensor:
    if low is None and high is None:
        raise RuntimeError("at least one of 'min' or 'max' must not be None")
    for bound, limit in ((low, aten.maximum), (high, aten.minimum)):
        if bound is not None:
            self = limit(self, bound if isinstance(bound, Tensor) else self.new_full((), bound))
    return self


@pointwise(
    "clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor",
    accepts=REAL,
    operands="self min max",
    aliases="clip",
    samples=lambda make: [(make(3, 4), -1, 1), (make(3), None, 0.5), (make(), 0)],
    tags="core",
)
def clamp(self: Tensor, min: Any, max: Any) -> Tensor:
    """Return each element limited to the range from `min` to `max`."""
    return _limited(self, min, max)


@pointwise(
    "clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor",
    accepts=ORDERED,
    aliases="clip",
    tags="core",
)
def clamp_to_tensors(self: Tensor, min: Tensor | None, max: Tensor | None) -> Tensor:
    """Return each element limited to the range from `min` to `max`."""
    return _limited(self, min, max)


@clamp.derivative("self")
@clamp_to_tensors.derivative("self")
def _where_inside(grad: Tensor, self: Tensor, min: Any, max: Any) -> Tensor:
    if min is not None:
        grad = aten.where(self >= min, grad, 0)
    return grad if max is None else aten.where(self <= max, grad, 0)


@clamp_to_tensors.derivative("min")
def _where_below(grad: Tensor, self: Tensor, min: Tensor, max: Tensor | None) -> Tensor:
    return aten.where(self < min if max is None else (self < min) & (min < max), grad, 0)


@clamp_to_tensors.derivative("max")
def _where_above(grad: Tensor, self: Tensor, min: Tensor | None, max: Tensor) -> Tensor:
    return aten.where(self > max if min is None else (self > max) | (max < min), grad, 0)


for _overload, _type in (("", "Scalar"), (".Tensor", "Tensor")):
    _options: dict[str, Any] = {"accepts": ORDERED}
    if not _overload:
        _options["samples"] = lambda make: [(make(3, 4), 0.5), (make(), -1)]

    @pointwise(
        f"clamp_min{_overload}(Tensor self, {_type} min) -> Tensor", operands="self min", **_options
    )
    def clamp_min(self: Tensor, min: Any) -> Tensor:
        """Return each element, raised to `min` if it is below that."""
        return _limited(self, min, None)

    @pointwise(
        f"clamp_max{_overload}(Tensor self, {_type} max) -> Tensor", operands="self max", **_options
    )
    def clamp_max(self: Tensor, max: Any) -> Tensor:
        """Return each element, lowered to `max` if it is above that."""
        return _limited(self, None, max)

    clamp_min.derivative("self")(lambda grad, self, min: _where_inside(grad, self, min, None))
    clamp_max.derivative("self")(lambda grad, self, max: _where_inside(grad, self, None, max))
    if _overload:
        clamp_min.derivative("min")(lambda grad, self, min: _where_below(grad, self, min, None))
        clamp_max.derivative("max")(lambda grad, self, max: _where_above(grad, self, None, max))


def _fill_where(self: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    if mask.dtype is not dtypes.bool:
        raise RuntimeError(f"only supports boolean masks, but got mask with dtype {mask.dtype}")
    return aten.where(mask, value, self).contiguous()


@fused(
    "masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor",
    in_place=True,
    samples=lambda make: [(make(3, 4), make(4, dtype=dtypes.bool), 2)],
    tags="pointwise",
)
def masked_fill(self: Tensor, mask: Tensor, value: Any) -> Tensor:
    """Return `input` with `value` wherever `mask` is true."""
    return _fill_where(self, mask, self.new_full((), value))


@fused(
    "masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor",
    in_place=True,
    samples=lambda make: [(make(3, 4), make(4, dtype=dtypes.bool), make())],
)
def masked_fill_with_tensor(self: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    """Return `input` with `value` wherever `mask` is true."""
    if value.ndim:
        raise RuntimeError(f"only supports a 0-dimensional value tensor, got {list(value.shape)}")
    if value.is_complex() and not self.is_complex():
        raise RuntimeError(f"a {value.dtype} value cannot be converted to type {self.dtype}")
    return _fill_where(self, mask, value.to(self.dtype))


for _op in (masked_fill, masked_fill_with_tensor):
    _op.derivative("self")(lambda grad, mask: aten.where(mask, 0, grad))
masked_fill_with_tensor.derivative("value")(lambda grad, mask: aten.where(mask, grad, 0).sum())


@fused(
    "nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor",
    in_place=True,
    samples=lambda make: [(make(3, 4),), (make(3), 1.0, 2.0, -2.0)],
    tags="pointwise",
)
def nan_to_num(self: Tensor, nan: Any, posinf: Any, neginf: Any) -> Tensor:
    """Replace NaN and the infinities: by default with zero and the dtype's finite limits."""
    if self.is_complex():
        return aten.complex(*[x.nan_to_num(nan, posinf, neginf) for x in (self.real, self.imag)])
    if not self.is_floating_point():
        return self
    largest = float(dtypes.finfo(self.dtype).max)
    result = aten.where(self.isnan(), 0.0 if nan is None else nan, self)
    result = aten.where(self == math.inf, largest if posinf is None else posinf, result)
    return aten.where(self == -math.inf, -largest if neginf is None else neginf, result)


nan_to_num.derivative("self")(lambda grad, self: grad * self.isfinite())


def _ignoring_nan(name: str, word: str, beats: Any) -> None:
    def first_wins(self: Tensor, other: Tensor) -> Tensor:
        return beats(self, other) | other.isnan()

    def choose(self: Tensor, other: Tensor) -> Tensor:
        return aten.where(first_wins(self, other), self, other)

    choose.__doc__ = f"Return the {word} of each pair of elements, or the one that is not NaN."
    schema = f"{name}(Tensor self, Tensor other) -> Tensor"
    op = pointwise(schema, accepts=ORDERED, in_place=False)(choose)
    op.derivative("self")(lambda grad, self, other: aten.where(first_wins(self, other), grad, 0))
    op.derivative("other")(lambda grad, self, other: aten.where(first_wins(self, other), 0, grad))


_ignoring_nan("fmax", "larger", lambda x, y: x >= y)
_ignoring_nan("fmin", "smaller", lambda x, y: x <= y)


def _check_same_dtype(self: Tensor, values: Tensor) -> None:
    if self.dtype is not values.dtype:
        raise RuntimeError(f"tensors of different dtypes, {self.dtype} and {values.dtype}")


@checked_by(_check_same_dtype)
@pointwise("heaviside(Tensor self, Tensor values) -> Tensor", accepts=ORDERED)
def heaviside(self: Tensor, values: Tensor) -> Tensor:
    """Return 0 where `input` is negative, `values` where it is zero, and 1 where it is positive."""
    return aten.where(self == 0, values, (self > 0).to(self.dtype))
