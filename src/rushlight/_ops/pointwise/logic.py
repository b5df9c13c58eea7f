"""Logical operators, shifts, and tests of what kind of number an element is."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._compiler.loops import Expr, apply, constant
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.pointwise.common import elementwise, flat, inexact, integers, kernel_factory_of
from rushlight._ops.pointwise.comparison import ne
from rushlight._ops.pointwise.family import ALL, ORDERED, Promote, result_spec

_WORTH_PEEKING = 4096


def _truth(x: Expr) -> Expr:
    return x if x.dtype is dtypes.bool else apply("ne", x, 0)


def _logical(word: str, numpy: Any) -> None:
    op = elementwise(
        f"logical_{word}(Tensor self, Tensor other) -> Tensor",
        numpy,
        f"Return `input {word} other`, where any element but zero is true.",
        scalar=lambda x, y: apply(word, _truth(x), _truth(y)),
        promote=Promote.TO_BOOL,
        tags="core",
    )
    flat(op, "self other")


_logical("and", np.logical_and)
_logical("or", np.logical_or)
_logical("xor", np.logical_xor)
flat(
    elementwise(
        "logical_not(Tensor self) -> Tensor",
        np.logical_not,
        "Return whether each element is zero.",
        scalar=lambda x: apply("not", _truth(x)),
        promote=Promote.TO_BOOL,
        tags="core",
    )
)

for _side, _numpy in (("left", np.left_shift), ("right", np.right_shift)):
    elementwise(
        f"bitwise_{_side}_shift.Tensor(Tensor self, Tensor other) -> Tensor",
        _numpy,
        f"Return `input` shifted {_side} by `other` bits, keeping its sign when shifting right.",
        scalar=f"sh{_side[0]}",
        accepts="integer",
        numbers="self other",
        samples=lambda make: [(integers(make, 3, 4, low=-9), integers(make, 4))],
    )


def _test(
    name: str, numpy: Any, what: str, test: Callable[[Expr], Expr], accepts: str = ALL
) -> None:
    def scalar(x: Expr) -> Expr | None:
        if x.dtype.is_complex:  # Its magnitude may overflow though both parts are finite.
            return None
        return test(x if x.dtype.is_inexact else constant(0, dtypes.float32))

    elementwise(
        f"{name}(Tensor self) -> Tensor",
        numpy,
        f"Return whether each element is {what}.",
        scalar=scalar,
        promote=Promote.TO_BOOL,
        accepts=accepts,
        in_place=False,
        tags="core" if name in ("isnan", "isinf") else "",
    )


_test("isnan", np.isnan, "NaN", lambda x: apply("ne", x, x))
_test("isinf", np.isinf, "infinite", lambda x: apply("eq", apply("abs", x), math.inf))
_test("isfinite", np.isfinite, "finite", lambda x: apply("lt", apply("abs", x), math.inf))
_test("isposinf", np.isposinf, "plus infinity", lambda x: apply("eq", x, math.inf), ORDERED)
_test("isneginf", np.isneginf, "minus infinity", lambda x: apply("eq", x, -math.inf), ORDERED)


@composite("isreal(Tensor self) -> Tensor", samples=lambda make: [(make(3),)])
def isreal(self: Tensor) -> Tensor:
    """Return whether each element's imaginary part is zero."""
    return self.imag == 0 if self.is_complex() else aten.ones_like(self, dtype=dtypes.bool)


def _pairs(make: Any) -> list[tuple[Any, ...]]:
    same = make(3, 4)
    return [(same, make(4)), (same, same)]


_TOLERANCES = "float rtol=1e-05, float atol=1e-08, bool equal_nan=False"


@fused(
    f"isclose(Tensor self, Tensor other, {_TOLERANCES}) -> Tensor",
    constant="self other",
    samples=_pairs,
    expands_for_modes=True,
)
def isclose(self: Tensor, other: Tensor, rtol: float, atol: float, equal_nan: bool) -> Tensor:
    """Return whether `|input - other| <= atol + rtol * |other|`, for each element."""
    if self.dtype is not other.dtype:
        raise RuntimeError(f"{self.dtype} did not match {other.dtype}")
    for name, tolerance in (("rtol", rtol), ("atol", atol)):
        if tolerance < 0:
            raise RuntimeError(f"{name} must be greater than or equal to zero, got {tolerance}")
    close = self == other
    if equal_nan:
        close = close | (self.isnan() & other.isnan())
    if rtol == 0 and atol == 0:
        return close
    self, other = inexact(self), inexact(other)
    error = (self - other).abs()
    return close | (error.isfinite() & (error <= atol + (rtol * other).abs()))


@composite(
    f"allclose(Tensor self, Tensor other, {_TOLERANCES}) -> bool",
    samples=_pairs,
    tags="data_dependent_output",
)
def allclose(self: Tensor, other: Tensor, rtol: float, atol: float, equal_nan: bool) -> bool:
    """Return whether `isclose` holds for every element."""
    return isclose(self, other, rtol, atol, equal_nan).all().item()


@primitive("equal(Tensor self, Tensor other) -> bool", samples=_pairs, tags="data_dependent_output")
def equal(self: Spec, other: Spec) -> None:
    """Return whether two tensors have the same shape and elements."""


@equal.kernel_factory
def _comparer(result: None, self: Spec, other: Spec) -> Any:
    if self.shape != other.shape:
        return lambda *_: False
    differ = kernel_factory_of(ne, np.not_equal)(
        result_spec([self, other], dtypes.bool), self, other
    )
    if self.numel < _WORTH_PEEKING or self.dtype is not other.dtype:
        return lambda x, y: not np.count_nonzero(differ(x, y))
    # Tensors that differ mostly do so from the start.
    return lambda x, y: x.item(0) == y.item(0) and not differ(x, y).any()
