"""Angles, lengths, and complex numbers built from their coordinates."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.pointwise.common import elementwise
from rushlight._ops.pointwise.family import ORDERED, Promote, conj, pointwise, result_spec

atan2 = elementwise(
    "atan2(Tensor self, Tensor other) -> Tensor",
    np.arctan2,
    "Return the angle of the point whose coordinates are `(other, input)`.",
    scalar="atan2",
    numpy_cost=5,
    promote=Promote.TO_FLOAT,
    accepts=ORDERED,
    aliases="arctan2",
    tags="core",
)


def _over_squared_radius(value: Tensor, y: Tensor, x: Tensor) -> Tensor:
    squared = y * y + x * x
    return value * aten.where(squared == 0, 0, squared.reciprocal())


atan2.derivative("self")(lambda grad, self, other: _over_squared_radius(grad * other, self, other))
atan2.derivative("other")(lambda grad, self, other: _over_squared_radius(-grad * self, self, other))


hypot = elementwise(
    "hypot(Tensor self, Tensor other) -> Tensor",
    np.hypot,
    "Return `sqrt(input ** 2 + other ** 2)`, without overflow.",
    scalar="hypot",
    numpy_cost=3,
    accepts="float",
)
hypot.derivative("self")(lambda grad, self, result: grad * (self / result))
hypot.derivative("other")(lambda grad, other, result: grad * (other / result))


def _declare_conversion(name: str, doc: str, factor: float) -> None:
    def convert(self: Tensor) -> Tensor:
        return self * factor

    convert.__doc__ = f"Return each angle converted from {doc}."
    schema = f"{name}(Tensor self) -> Tensor"
    op = pointwise(schema, promote=Promote.TO_FLOAT, accepts=ORDERED)(convert)
    op.derivative("self")(lambda grad: grad * factor)


_declare_conversion("deg2rad", "degrees to radians", math.pi / 180)
_declare_conversion("rad2deg", "radians to degrees", 180 / math.pi)


@pointwise("sinc(Tensor self) -> Tensor", promote=Promote.TO_FLOAT)
def sinc(self: Tensor) -> Tensor:
    """Return `sin(pi * input) / (pi * input)`, and 1 at zero."""
    turned = self * math.pi
    return aten.where(self == 0, 1, turned.sin() / turned)


@sinc.derivative("self")
def _sinc_gradient(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    # At zero the slope's linear term stands in, which also makes the second derivative right.
    slope = ((self * math.pi).cos() - result) / aten.where(self == 0, 1, self)
    return grad * conj(aten.where(self == 0, self * (-(math.pi**2) / 3), slope))


@pointwise("angle(Tensor self) -> Tensor", promote=Promote.TO_REAL_FLOAT, in_place=False)
def angle(self: Tensor) -> Tensor:
    """Return the argument of each element: for a real number, pi if it is negative or else 0."""
    if self.is_complex():
        return atan2(self.imag, self.real)
    return aten.where(self.isnan(), self, (self < 0).to(self.dtype) * math.pi)


@angle.derivative("self")
def _angle_gradient(grad: Tensor, self: Tensor) -> Tensor:
    if not self.is_complex():
        return aten.zeros_like(self)
    return aten.where(self == 0, 0, grad * self * 1j / self.abs().square())


@composite(
    "conj_physical(Tensor self) -> Tensor",
    samples=lambda make: [(make(3, 4),), (make(),)],
    tags="pointwise maybe_aliasing_or_mutating",
)
def conj_physical(self: Tensor) -> Tensor:
    """Return the complex conjugate, computed now instead of flagged on a view."""
    return self.conj().clone() if self.is_complex() else self


@composite(
    "conj_physical_(Tensor(a!) self) -> Tensor(a!)",
    samples=lambda make: [(make(3, 4),)],
    functional="_conj_physical",
    functional_variants="",
)
def conj_physical_(self: Tensor) -> Tensor:
    """Replace each element by its complex conjugate."""
    return self.copy_(self.conj().clone())


def _coordinates(make: Any) -> list[tuple[Tensor, Tensor]]:
    options = {"dtype": dtypes.float64, "low": 0.5, "high": 2}
    return [(make(3, 4, **options), make(4, **options)), (make(**options), make(**options))]


def _check_coordinates(first: Tensor, second: Tensor) -> None:
    floats = (dtypes.float16, dtypes.float32, dtypes.float64)
    if first.dtype not in floats or second.dtype is not first.dtype:
        raise RuntimeError(
            f"expected both inputs to be half, float or double tensors of one dtype, "
            f"got {first.dtype} and {second.dtype}"
        )


@fused("complex(Tensor real, Tensor imag) -> Tensor", samples=_coordinates)
def from_parts(real: Tensor, imag: Tensor) -> Tensor:
    """Return the complex numbers with the given real and imaginary parts."""
    _check_coordinates(real, imag)
    spec = result_spec([real._spec, imag._spec], real.dtype.to_complex())
    result = real.new_empty_strided(spec.shape, spec.strides, dtype=spec.dtype)
    for place, part in zip(aten.view_as_real(result).unbind(-1), (real, imag)):
        place.copy_(part)
    return result


from_parts.derivative("real")(lambda grad: grad.real)
from_parts.derivative("imag")(lambda grad: grad.imag)


@fused("polar(Tensor abs, Tensor angle) -> Tensor", samples=_coordinates, autocast="float32")
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """Return the complex numbers with the given magnitudes and arguments."""
    _check_coordinates(abs, angle)
    return from_parts(abs * angle.cos(), abs * angle.sin())


polar.derivative("abs")(lambda grad, angle: grad.real * angle.cos() + grad.imag * angle.sin())
polar.derivative("angle")(lambda grad, result: grad.imag * result.real - grad.real * result.imag)
