"""Arithmetic on three operands, as optimizers and moving averages use."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.common import checked_by
from rushlight._ops.pointwise.family import INEXACT, NUMERIC, Promote, conj, pointwise

_THREE = "(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor"


def _times(value: Any, tensor: Tensor) -> Tensor:
    if type(value) is int and value == 1:
        return tensor
    fits = dtypes.of_number(value).kind <= tensor.dtype.kind
    return tensor * (value if fits else tensor.new_full((), value))


@pointwise(f"addcmul{_THREE}", accepts=NUMERIC)
def addcmul(self: Tensor, tensor1: Tensor, tensor2: Tensor, value: Any) -> Tensor:
    """Return `input + value * tensor1 * tensor2`."""
    return self + _times(value, tensor1) * tensor2


addcmul.derivative("self")(lambda grad: grad)
addcmul.derivative("tensor1")(lambda grad, tensor2, value: grad * conj(tensor2 * value))
addcmul.derivative("tensor2")(lambda grad, tensor1, value: grad * conj(tensor1 * value))


def _check_inexact_quotient(self: Tensor, tensor1: Tensor, tensor2: Tensor, value: Any) -> None:
    if not (tensor1.dtype.is_inexact or tensor2.dtype.is_inexact):
        raise RuntimeError("Integer division with addcdiv is not supported; cast to float first")


@checked_by(_check_inexact_quotient)
@pointwise(f"addcdiv{_THREE}", promote=Promote.TO_FLOAT, domain=(0.5, 2))
def addcdiv(self: Tensor, tensor1: Tensor, tensor2: Tensor, value: Any) -> Tensor:
    """Return `input + value * tensor1 / tensor2`."""
    return self + _times(value, tensor1) / tensor2


addcdiv.derivative("self")(lambda grad: grad)
addcdiv.derivative("tensor1")(lambda grad, tensor2, value: grad * conj(value / tensor2))
addcdiv.derivative("tensor2")(
    lambda grad, tensor1, tensor2, value: -grad * conj(value * tensor1 / (tensor2 * tensor2))
)


def _check_lerp(self: Tensor, end: Tensor, weight: Any) -> None:
    for name, operand in (("end", end), ("weight", weight)):
        if name == "end" or (isinstance(operand, Tensor) and operand.ndim):
            if operand.dtype is not self.dtype:
                raise RuntimeError(f"expected dtype {self.dtype} for `{name}`, got {operand.dtype}")


# Each form measures from the nearer end, so that weights of 0 and 1 give the ends exactly.


@checked_by(_check_lerp)
@pointwise(
    "lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor",
    accepts=INEXACT,
    samples=lambda make: [(make(3, 4), make(4), 0.25), (make(3), make(), 0.75)],
)
def lerp(self: Tensor, end: Tensor, weight: Any) -> Tensor:
    """Return `input + weight * (end - input)`."""
    if abs(weight) < 0.5:
        return self + _times(weight, end - self)
    return end - _times(1 - weight, end - self)


@checked_by(_check_lerp)
@pointwise("lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor", accepts=INEXACT)
def lerp_by_tensor(self: Tensor, end: Tensor, weight: Tensor) -> Tensor:
    """Return `input + weight * (end - input)`."""
    span = end - self
    return aten.where(weight.abs() < 0.5, self + weight * span, end - (1 - weight) * span)


for _op in (lerp, lerp_by_tensor):
    _op.derivative("self")(lambda grad, weight: grad * conj(1 - weight))
    _op.derivative("end")(lambda grad, weight: grad * conj(weight))
lerp_by_tensor.derivative("weight")(lambda grad, self, end: grad * conj(end - self))
