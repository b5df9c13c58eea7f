"""Powers and reciprocals."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite
from rushlight._ops.pointwise.common import checked_by, numpy_when
from rushlight._ops.pointwise.family import NUMERIC, Promote, conj, pointwise


@pointwise(
    "pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor",
    numpy=np.power,
    scalar="pow",
    numpy_cost=3,
    accepts=NUMERIC,
    domain=(0.5, 2),
    tags="core",
)
def power(self: Spec, exponent: Spec) -> None:
    """Return `input` to the power `exponent`."""


def _integer_power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    """NumPy refuses negative exponents. Truncated, such a power is zero unless the base is ±1."""
    negative = exponent < 0
    result = np.power(base, np.where(negative, exponent & 1, exponent))
    return result * (~negative | (np.abs(base) == 1))


numpy_when(power, lambda result: not result.dtype.is_inexact, _integer_power)


@power.derivative("self")
def _power_base_gradient(grad: Tensor, self: Tensor, exponent: Tensor) -> Tensor:
    return aten.where(exponent == 0, 0, grad * conj(exponent * self.pow(exponent - 1)))


@power.derivative("exponent")
def _power_exponent_gradient(
    grad: Tensor, self: Tensor, exponent: Tensor, result: Tensor
) -> Tensor:
    flat = (self == 0) & ((exponent.real if exponent.is_complex() else exponent) >= 0)
    return grad * aten.where(flat, 0, conj(result * self.to(result.dtype).log()))


@pointwise(
    "pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor",
    operands="self exponent",
    samples=lambda make: [(make(3, 4, low=0.5, high=2), power) for power in (0, 1, 2, 3, 0.5, 1.7)],
    tags="core",
)
def power_of_number(self: Tensor, exponent: Any) -> Tensor:
    """Return `input` to the power `exponent`."""
    if not self.dtype.is_inexact and exponent < 0:
        raise RuntimeError("Integers to negative integer powers are not allowed.")
    if exponent == 0:
        return aten.ones_like(self)
    if exponent in (1, 2, 3):
        return self if exponent == 1 else self * self if exponent == 2 else self * self * self
    if exponent in (0.5, -0.5):
        return self.sqrt() if exponent == 0.5 else 1 / self.sqrt()
    if exponent in (-1, -2):
        return 1 / (self if exponent == -1 else self * self)
    return power(self, self.new_full((), exponent))


@power_of_number.derivative("self")
def _power_of_number_gradient(grad: Tensor, self: Tensor, exponent: Any) -> Tensor:
    if exponent == 0:
        return aten.zeros_like(grad)
    return grad * conj(exponent * (self if exponent == 2 else self.pow(exponent - 1)))


@pointwise(
    "pow.Scalar(Scalar self, Tensor exponent) -> Tensor",
    operands="self exponent",
    in_place=False,
    variants="function",
    samples=lambda make: [(2, make(3, 4)), (0.5, make())],
    tags="core",
)
def number_to_power(self: Any, exponent: Tensor) -> Tensor:
    """Return the number `self` to the power `exponent`."""
    return power(exponent.new_full((), self), exponent)


@number_to_power.derivative("exponent")
def _number_to_power_gradient(grad: Tensor, self: Any, exponent: Tensor, result: Tensor) -> Tensor:
    return _power_exponent_gradient(grad, result.new_full((), self), exponent, result)


def _declare_float_power(signature: str, like: Operator) -> None:
    def float_power(self: Any, exponent: Any) -> Tensor:
        """Return `input` to the power `exponent`, computed and returned in double precision."""
        dtype = _double_for(self, exponent)
        return like(*[x.to(dtype) if isinstance(x, Tensor) else x for x in (self, exponent)])

    in_place, variants = like.in_place is not None, " ".join(like.variants)
    schema = f"float_power.{signature} -> Tensor"
    options = {"variants": variants, "samples": like.samples, "tags": "pointwise"}
    op = composite(schema, in_place=in_place, **options)(float_power)
    if op.in_place is not None:
        checked_by(_check_is_double)(op.in_place)


def _double_for(*operands: Any) -> DType:
    return dtypes.complex128 if dtypes.result_type(operands).is_complex else dtypes.float64


def _check_is_double(self: Tensor, exponent: Any) -> None:
    if self.dtype is not (dtype := _double_for(self, exponent)):
        raise RuntimeError(f"the base has dtype {self.dtype}, but the result requires {dtype}")


_declare_float_power("Tensor_Tensor(Tensor self, Tensor exponent)", power)
_declare_float_power("Tensor_Scalar(Tensor self, Scalar exponent)", power_of_number)
_declare_float_power("Scalar(Scalar self, Tensor exponent)", number_to_power)


@composite(
    "square(Tensor self) -> Tensor",
    in_place=True,
    samples=lambda make: [(make(3, 4),)],
    tags="pointwise",
)
def square(self: Tensor) -> Tensor:
    """Return `input * input`."""
    return power_of_number.code.boxed(self, 2)


@pointwise(
    "reciprocal(Tensor self) -> Tensor", promote=Promote.TO_FLOAT, domain=(0.5, 2), tags="core"
)
def reciprocal(self: Tensor) -> Tensor:
    """Return `1 / input`."""
    return 1 / self


reciprocal.derivative("self")(lambda grad, result: -grad * conj(result * result))
