"""Rounding, signs, and division that rounds."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._capture.tracer import failure_tests
from rushlight._compiler.loops import Expr, apply
from rushlight._core import dtypes
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused, primitive
from rushlight._ops.pointwise.arithmetic import div
from rushlight._ops.pointwise.common import elementwise, flat, integers, numpy_when
from rushlight._ops.pointwise.family import ORDERED, REAL, Promote, conj, pointwise


def _rounding(name: str, numpy: Any, doc: str, **options: Any) -> Operator:
    def scalar(x: Expr) -> Expr:
        return apply(name, x) if x.dtype.is_inexact else x

    schema, doc = f"{name}(Tensor self) -> Tensor", f"Return each element rounded {doc}."
    return flat(elementwise(schema, numpy, doc, scalar=scalar, accepts=REAL, **options))


_rounding("floor", np.floor, "down", tags="core")
_rounding("ceil", np.ceil, "up", tags="core")
_rounding("trunc", np.trunc, "towards zero", aliases="fix", tags="core")
_round = _rounding("round", np.rint, "to the nearest integer, halves to the even one", tags="core")
numpy_when(_round, lambda result: not result.dtype.is_inexact, np.copy)


@flat
@pointwise(
    "round.decimals(Tensor self, *, int decimals) -> Tensor",
    accepts=REAL,
    samples=lambda make: [(make(3, 4), {"decimals": places}) for places in (1, 0, -1)],
)
def round_to_decimals(self: Tensor, decimals: int) -> Tensor:
    """Return each element rounded to `decimals` places, which may be negative."""
    if not decimals:
        return self.round()
    if not self.dtype.is_inexact:
        raise NotImplementedError(f"rounding to decimals is not implemented for {self.dtype}")
    scale = 10.0 ** abs(decimals)
    return (self * scale).round() / scale if decimals > 0 else (self / scale).round() * scale


@pointwise("frac(Tensor self) -> Tensor", accepts="float")
def frac(self: Tensor) -> Tensor:
    """Return the fractional part of each element, with that element's sign."""
    return self - self.trunc()


frac.derivative("self")(lambda grad: grad)


@flat
@pointwise("sign(Tensor self) -> Tensor", accepts=ORDERED, tags="core")
def sign(self: Tensor) -> Tensor:
    """Return 1 for positive elements, -1 for negative ones, and otherwise 0."""
    return self.sgn()


copysign = elementwise(
    "copysign.Tensor(Tensor self, Tensor other) -> Tensor",
    np.copysign,
    "Return the magnitude of `input` with the sign of `other`.",
    scalar="copysign",
    promote=Promote.TO_FLOAT,
    accepts=ORDERED,
    numbers="other",
)
flat(copysign, "other")
copysign.derivative("self")(lambda grad, self, result: grad * self.sign() * result.sign())


def _has_sign_bit(x: Expr) -> Expr:
    return apply("lt", apply("copysign", 1, x) if x.dtype.is_inexact else x, 0)


elementwise(
    "signbit(Tensor self) -> Tensor",
    np.signbit,
    "Return whether each element's sign bit is set, as that of -0.0 is.",
    scalar=_has_sign_bit,
    promote=Promote.TO_BOOL,
    accepts=ORDERED,
    in_place=False,
)


# Division. The primitives are total, and the public operators refuse an integer zero first.


@primitive(
    "_check_divisor(Tensor divisor) -> ()",
    variants="",
    samples=lambda make: [(integers(make, 4),)],
)
def check_divisor(divisor: Spec) -> None:
    """Raise if any element is zero."""


@check_divisor.kernel
def _refuse_zero(divisor: Any) -> None:
    if not np.all(divisor):
        raise RuntimeError("ZeroDivisionError: integer division or modulo by zero")


failure_tests[check_divisor] = lambda divisor: (divisor == 0).any()


def _dividend(self: Any, other: Any) -> Any:
    """Return `self`, as a tensor if both operands are numbers."""
    return self if isinstance(self, Tensor) or isinstance(other, Tensor) else aten.full((), self)


def _divisor(self: Any, other: Any) -> Any:
    """Return `other`, checked as it will be after promotion, which may wrap it around to zero."""
    dtype = dtypes.result_type((self, other))
    if dtype.kind is dtypes.Kind.INTEGER and (not isinstance(self, Tensor) or self.numel()):
        if isinstance(other, Tensor):
            check_divisor(other.to(dtype))
        else:
            _refuse_zero(other % (1 << 8 * dtype.itemsize) != 0)
    return other


def _rounds_up(rest: Expr, y: Expr) -> Expr:
    """Return whether truncating a quotient with this remainder moved it above the exact one."""
    return apply("ne", rest, 0) & (apply("lt", rest, 0) ^ apply("lt", y, 0))


def _floor_quotient(x: Expr, y: Expr) -> Expr:
    rest = apply("fmod", x, y)
    whole = (x - rest) / y if x.dtype.is_inexact else apply("truncdiv", x, y)
    whole = apply("where", _rounds_up(rest, y), whole - 1, whole)
    if not x.dtype.is_inexact:
        return whole
    # `whole` is an integer up to rounding. Zero takes the sign of the true quotient.
    floor = apply("floor", whole)
    nearest = apply("where", apply("lt", 0.5, whole - floor), floor + 1, floor)
    nearest = apply("where", apply("eq", whole, 0), apply("copysign", 0, x / y), nearest)
    return apply("where", apply("eq", y, 0), x / y, nearest)


def _floor_rest(x: Expr, y: Expr) -> Expr:
    rest = apply("fmod", x, y)
    return apply("where", _rounds_up(rest, y), rest + y, rest)


def _remainder(x: Any, y: Any) -> Any:
    rest = np.remainder(x, y)
    if rest.dtype.kind != "f":
        return rest
    return np.where(rest == 0, np.copysign(rest, x), rest)  # NumPy's zero has the sign of `y`.


def _truncated_quotient(x: Any, y: Any) -> Any:
    return np.trunc(x / y) if np.result_type(x, y).kind == "f" else (x - np.fmod(x, y)) // y


def _division(name: str, numpy: Any, scalar: Any, doc: str) -> Operator:
    schema = f"{name}(Tensor self, Tensor other) -> Tensor"
    options = {
        "numbers": "self other",
        "in_place": False,
        "variants": "",
        "domain": (0.5, 4),
        "numpy_cost": 8,
    }
    return elementwise(schema, numpy, f"Return {doc}.", scalar=scalar, accepts=REAL, **options)


_floor_div = _division("_floor_div", np.floor_divide, _floor_quotient, "a quotient, rounded down")
_trunc_div = _division("_trunc_div", _truncated_quotient, "truncdiv", "a truncated quotient")
_floor_mod = _division("_floor_mod", _remainder, _floor_rest, "what `_floor_div` leaves")
_trunc_mod = _division("_trunc_mod", np.fmod, "fmod", "what `_trunc_div` leaves")


def _quotients(make: Any) -> list[tuple[Any, ...]]:
    divisors = make(4, low=0.5, high=2)
    return [(make(3, 4), divisors), (make(3), -0.7), (integers(make, 3, low=-9), integers(make, 3))]


_DIVISION: dict[str, Any] = {
    "in_place": True,
    "numbers": "self other",
    "samples": _quotients,
    "tags": "pointwise core",
}


@fused("floor_divide(Tensor self, Tensor other) -> Tensor", **_DIVISION | {"tags": "pointwise"})
def floor_divide(self: Any, other: Any) -> Tensor:
    """Return `input / other`, rounded down."""
    return _floor_div(_dividend(self, other), _divisor(self, other))


@fused("remainder.Tensor(Tensor self, Tensor other) -> Tensor", **_DIVISION)
def remainder(self: Any, other: Any) -> Tensor:
    """Return what flooring division leaves, which has the sign of `other`."""
    return _floor_mod(self, _divisor(self, other))


@fused("fmod.Tensor(Tensor self, Tensor other) -> Tensor", **_DIVISION | {"numbers": "other"})
def fmod(self: Any, other: Any) -> Tensor:
    """Return what truncating division leaves, which has the sign of `input`."""
    return _trunc_mod(self, _divisor(self, other))


for _op in (floor_divide, _floor_div, _trunc_div):
    flat(_op, "self other")
for _op in (remainder, fmod, _floor_mod, _trunc_mod):
    _op.derivative("self")(lambda grad: grad)
for _op in (remainder, _floor_mod):
    _op.derivative("other")(lambda grad, self, other: -grad * _floor_div(self, other))
for _op in (fmod, _trunc_mod):
    _op.derivative("other")(lambda grad, self, other: -grad * _trunc_div(self, other))


def _quotients_by_mode(make: Any) -> list[tuple[Any, ...]]:
    modes = ("trunc", "floor")
    return [(*pair, {"rounding_mode": mode}) for pair in _quotients(make) for mode in modes]


@fused(
    "div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor",
    aliases="divide",
    **_DIVISION | {"samples": _quotients_by_mode},
)
def div_by_mode(self: Any, other: Any, rounding_mode: str | None) -> Tensor:
    """Return `input / other`, rounded as `rounding_mode` says: "trunc", "floor" or None."""
    if rounding_mode is None:
        return div(self, other)
    if rounding_mode not in ("trunc", "floor"):
        raise RuntimeError(
            f"expected rounding_mode to be one of None, 'trunc', or 'floor', got {rounding_mode!r}"
        )
    if rounding_mode == "floor":
        return floor_divide(self, other)
    if dtypes.result_type((self, other)).is_floating_point:
        return div(self, other).trunc()  # A narrow float's quotient is rounded first.
    return _trunc_div(_dividend(self, other), _divisor(self, other))


@div_by_mode.derivative("self")
def _dividend_gradient(grad: Tensor, other: Any, rounding_mode: str | None) -> Tensor:
    return aten.zeros_like(grad) if rounding_mode else grad / conj(other)


@div_by_mode.derivative("other")
def _divisor_gradient(grad: Tensor, self: Any, other: Tensor, rounding_mode: str | None) -> Tensor:
    return aten.zeros_like(grad) if rounding_mode else -grad * conj(self / other / other)
