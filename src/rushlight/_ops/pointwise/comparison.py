"""Comparisons, selection and the bitwise operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._compiler.loops import apply, cast
from rushlight._core import dtypes
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite
from rushlight._ops.pointwise.common import elementwise, flat, integers
from rushlight._ops.pointwise.family import ALL, INTEGRAL, ORDERED, Promote, pointwise


def _binary(name: str, numpy: Callable[..., Any], symbol: str, **options: Any) -> Operator:
    schema = f"{name}.Tensor(Tensor self, Tensor other) -> Tensor"
    doc = f"Return `input {symbol} other` for each element."
    return elementwise(schema, numpy, doc, **{"numbers": "other", "tags": "core"} | options)


def _comparison(name: str, numpy: Any, symbol: str, scalar: Any, **options: Any) -> Operator:
    options = {"accepts": ORDERED, "promote": Promote.TO_BOOL} | options
    # Only the in-place forms can have a result that needs a gradient.
    return flat(_binary(name, numpy, symbol, scalar=scalar, **options), "self other")


_comparison("eq", np.equal, "==", "eq", accepts=ALL)
ne = _comparison("ne", np.not_equal, "!=", "ne", accepts=ALL, aliases="not_equal")
_comparison("lt", np.less, "<", "lt", aliases="less")
_comparison("le", np.less_equal, "<=", "le", aliases="less_equal")
_comparison("gt", np.greater, ">", lambda x, y: apply("lt", y, x), aliases="greater")
_comparison("ge", np.greater_equal, ">=", lambda x, y: apply("le", y, x), aliases="greater_equal")

_BITWISE: dict[str, Any] = {
    "accepts": INTEGRAL,
    "numbers": "self other",
    "samples": lambda make: [(integers(make, 3, 4), integers(make, 4)), (integers(make, 3), 5)],
}
_binary("bitwise_and", np.bitwise_and, "&", scalar="and", **_BITWISE)
_binary("bitwise_or", np.bitwise_or, "|", scalar="or", **_BITWISE)
_binary("bitwise_xor", np.bitwise_xor, "^", scalar="xor", **_BITWISE)


@pointwise(
    "bitwise_not(Tensor self) -> Tensor",
    numpy=np.invert,
    scalar="not",
    accepts=INTEGRAL,
    samples=lambda make: [(integers(make, 3, 4),), (make(3, dtype=dtypes.bool),)],
    tags="core",
)
def bitwise_not(self: Spec) -> None:
    """Return `~input` for each element."""


@pointwise(
    "where.self(Tensor condition, Tensor self, Tensor other) -> Tensor",
    numpy=np.where,
    scalar=lambda condition, x, y: apply("where", cast(condition, dtypes.bool), x, y),
    operands="self other",
    numbers="self other",
    in_place=False,
    samples=lambda make: [(make(3, 4, dtype=dtypes.bool), make(3, 4), make(4))],
    tags="core",
)
def where(condition: Spec, self: Spec, other: Spec) -> None:
    """Return `input` where `condition` is true, and `other` elsewhere."""
    if condition.dtype not in (dtypes.bool, dtypes.uint8):
        raise RuntimeError(f"expected condition to be a boolean tensor, got {condition.dtype}")


@composite(
    "where(Tensor condition) -> Tensor[]",
    samples=lambda make: [(make(3, 4, dtype=dtypes.bool),)],
    tags="dynamic_output_shape maybe_aliasing_or_mutating",
)
def where_true(condition: Tensor) -> tuple[Tensor, ...]:
    """With a condition alone, return the positions where it holds: a tensor for each dimension."""
    return aten.nonzero(condition if condition.ndim else condition.view(1)).unbind(1)


where.derivative("self")(lambda grad, condition: aten.where(condition, grad, 0))
where.derivative("other")(lambda grad, condition: aten.where(condition, 0, grad))


@pointwise(
    "maximum(Tensor self, Tensor other) -> Tensor",
    numpy=np.maximum,
    scalar="max",
    accepts=ORDERED,
    in_place=False,
    tags="core",
)
def maximum(self: Spec, other: Spec) -> None:
    """Return the larger of each pair of elements, or NaN if either is."""


@pointwise(
    "minimum(Tensor self, Tensor other) -> Tensor",
    numpy=np.minimum,
    scalar="min",
    accepts=ORDERED,
    in_place=False,
    tags="core",
)
def minimum(self: Spec, other: Spec) -> None:
    """Return the smaller of each pair of elements, or NaN if either is."""


def _share_of(grad: Tensor, loses: Tensor, tied: Tensor) -> Tensor:
    return aten.where(loses, 0, aten.where(tied, grad / 2, grad))


maximum.derivative("self")(lambda grad, self, other: _share_of(grad, self < other, self == other))
maximum.derivative("other")(lambda grad, self, other: _share_of(grad, self > other, self == other))
minimum.derivative("self")(lambda grad, self, other: _share_of(grad, self > other, self == other))
minimum.derivative("other")(lambda grad, self, other: _share_of(grad, self < other, self == other))
