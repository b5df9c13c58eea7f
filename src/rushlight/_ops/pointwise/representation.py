"""Operators on how numbers are stored: binary exponents, neighbours and common factors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._compiler.loops import Expr, apply
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import primitive
from rushlight._ops.pointwise.common import elementwise, flat, integers
from rushlight._ops.pointwise.family import Promote, conj, pointwise, result_spec


@pointwise("ldexp.Tensor(Tensor self, Tensor other) -> Tensor", promote=Promote.TO_FLOAT)
def ldexp(self: Tensor, other: Tensor) -> Tensor:
    """Return `input * 2 ** other`."""
    if self.is_complex():
        return self * other.exp2()
    # In two steps, since the power alone may be out of range where the product is not.
    half = (other.clamp(-4096, 4096) / 2).trunc()
    return self * half.exp2() * (other - half).exp2()


ldexp.derivative("self")(lambda grad, other: ldexp(grad, conj(other)))
ldexp.derivative("other")(lambda grad, result: grad * conj(result) * math.log(2))


@primitive(
    "frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)",
    samples=lambda make: [(make(3, 4),), (make(),)],
    tags="pointwise",
)
def frexp(self: Spec) -> tuple[Spec, Spec]:
    """Return a mantissa of magnitude in [0.5, 1) and an exponent, which `ldexp` puts together."""
    if not self.dtype.is_floating_point:
        raise RuntimeError(f"only supports floating-point dtypes, got {self.dtype}")
    return self.like(), self.like(dtypes.int32)


frexp.kernel(lambda self: np.frexp(self if self.itemsize > 2 else self.astype(np.float32)))
frexp.derivative("self")(lambda grad, result1: ldexp(grad, -result1))


@primitive(
    "nextafter(Tensor self, Tensor other) -> Tensor",
    in_place=True,
    samples=lambda make: [(make(3, 4), make(4))],
    numpy_cost=5,
    tags="pointwise",
)
def nextafter(self: Spec, other: Spec) -> Spec:
    """Return the number next to `input` in the direction of `other`."""
    dtype = dtypes.result_type((self, other))
    if not dtype.is_floating_point:
        raise NotImplementedError(f"not implemented for {dtype}")
    return result_spec([self, other], dtype)


@nextafter.kernel
def _step_towards(self: np.ndarray, other: np.ndarray, result: Spec) -> np.ndarray:
    # Unlike arithmetic, this must not widen a narrow float: the step is one of its own.
    return np.nextafter(self.astype(result.dtype.numpy), other.astype(result.dtype.numpy))


@nextafter.lowering
def _lower_step(result: loops.Operand, *operands: loops.Operand) -> Any:
    if result.dtype is not dtypes.for_arithmetic(result.dtype):
        return None
    values = [loops.read(operand, result.shape, result.dtype) for operand in operands]
    return [loops.assign(result, apply("nextafter", *values))]


nextafter.derivative("self")(lambda grad, self, other: aten.where(self != other, grad, 0))
flat(nextafter, "other")


def _common_multiple(x: Expr, y: Expr) -> Expr:
    return apply("truncdiv", apply("abs", x), apply("gcd", x, y)) * apply("abs", y)


for _name, _what, _scalar in (
    ("gcd", "greatest common divisor", "gcd"),
    ("lcm", "least common multiple", _common_multiple),
):
    elementwise(
        f"{_name}(Tensor self, Tensor other) -> Tensor",
        getattr(np, _name),
        f"Return the {_what} of each pair of elements.",
        scalar=_scalar,
        numpy_cost=10,
        accepts="integer",
        samples=lambda make: [(integers(make, 3, 4, low=-9), integers(make, 4))],
    )
