"""Piecewise-linear activations. Most have an operator for their gradient, so it is one pass."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._compiler.loops import apply
from rushlight._core import dtypes
from rushlight._core.generator import default_generator
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.draws import GENERATOR, SEEDED, draw_doubles
from rushlight._ops.declare import Declare, composite, fused, primitive
from rushlight._ops.pointwise.family import REAL, pointwise


def activation(schema: str, variants: str = "", **options: Any) -> Declare:
    """Declare a pointwise operator whose in-place form is offered just as it is itself."""

    def decorate(function: Any) -> Operator:
        options.setdefault("accepts", "float")
        op = pointwise(schema, variants=variants, **options)(function)
        if op.in_place is not None:
            op.in_place.variants = op.variants
        return op

    return decorate


def gradient(schema: str, *arguments: Any, **options: Any) -> Declare:
    """Declare an activation's gradient. `arguments` follow the two tensors in its sample."""
    options.setdefault("samples", lambda make: [(make(3, 4), make(3, 4), *arguments)])
    return activation(schema, in_place=False, **options)


@activation(
    "relu(Tensor self) -> Tensor",
    "function method",
    numpy=lambda self: np.maximum(self, 0),
    scalar=lambda self: apply("max", self, 0),
    accepts=REAL,
    tags="core",
)
def relu(self: Spec) -> None:
    """Return each element, or 0 if it is negative."""


@activation(
    "threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor",
    "function",
    accepts=REAL,
    samples=lambda make: [(make(3, 4), 0.5, -1)],
)
def threshold(self: Tensor, threshold: Any, value: Any) -> Tensor:
    """Return each element, or `value` if it is not above `threshold`."""
    return aten.where(self <= self.new_full((), threshold), self.new_full((), value), self)


@gradient("threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor", 0)
def threshold_backward(grad_output: Tensor, self: Tensor, threshold: Any) -> Tensor:
    """Return the gradient where `self` is above `threshold`, and 0 elsewhere."""
    return aten.where(self <= threshold, 0, grad_output)


relu.derivative("self")(lambda grad, result: aten.threshold_backward(grad, result, 0))
threshold.derivative("self")(
    lambda grad, self, threshold: threshold_backward(grad, self, threshold)
)


@activation("leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor", tags="core")
def leaky_relu(self: Tensor, negative_slope: Any) -> Tensor:
    """Return each element, times `negative_slope` if it is negative."""
    return aten.where(self > 0, self, self * negative_slope)


@gradient(
    "leaky_relu_backward(Tensor grad_output, Tensor self, Scalar negative_slope,"
    " bool self_is_result) -> Tensor",
    0.1,
    False,
)
def leaky_relu_backward(
    grad_output: Tensor, self: Tensor, negative_slope: Any, self_is_result: bool
) -> Tensor:
    """Return the gradient of `leaky_relu`'s input."""
    if self_is_result and negative_slope < 0:
        raise RuntimeError(f"the result does not tell the input's sign for slope {negative_slope}")
    return aten.where(self > 0, grad_output, grad_output * negative_slope)


@leaky_relu.derivative("self")
def _leaky_relu_gradient(grad: Tensor, self: Tensor, negative_slope: Any) -> Tensor:
    return leaky_relu_backward(grad, self, negative_slope, False)


@fused(
    "prelu(Tensor self, Tensor weight) -> Tensor",
    autocast="lower",
    samples=lambda make: [(make(2, 3, 4), make(3)), (make(4), make(1)), (make(), make())],
)
def prelu(self: Tensor, weight: Tensor) -> Tensor:
    """Return each element, times its channel's `weight` if it is negative."""
    channels = self.shape[1] if self.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise RuntimeError(
            f"weight must be a scalar or hold one slope for each of {channels} channels, "
            f"got shape {list(weight.shape)}"
        )
    if weight.dtype is not self.dtype or not self.is_floating_point():
        raise RuntimeError(f"expected one floating dtype, got {self.dtype} and {weight.dtype}")
    slope = weight.reshape((-1, *[1] * (self.ndim - 2)) if self.ndim else ())
    return sloped(self, slope)


@activation("_prelu_kernel(Tensor self, Tensor weight) -> Tensor", in_place=False)
def sloped(self: Tensor, weight: Tensor) -> Tensor:
    """Return each element, times `weight` if it is negative."""
    return aten.where(self > 0, self, self * weight)


@fused(
    "_prelu_kernel_backward(Tensor grad_output, Tensor self, Tensor weight) -> (Tensor, Tensor)",
    variants="",
    samples=lambda make: [(make(3, 4), make(3, 4), make(4))],
)
def sloped_backward(grad_output: Tensor, self: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return the gradients of `_prelu_kernel`'s input and, element by element, of its weight."""
    of_self = aten.where(self > 0, grad_output, grad_output * weight)
    return of_self, aten.where(self > 0, 0, grad_output * self)


sloped.derivative("self", "weight")(lambda grad, self, weight: sloped_backward(grad, self, weight))


@composite(
    "rrelu(Tensor self, Scalar lower=0.125, Scalar upper=0.33333333333333331,"
    " bool training=False, Generator? generator=None) -> Tensor",
    variants="function",
    in_place=True,
    tags="nondeterministic_seeded",
    samples=lambda make: [(make(3, 4),), (make(3, 4), 0.1, 0.2, True)],
)
def rrelu(self: Tensor, lower: Any, upper: Any, training: bool, generator: Any) -> Tensor:
    """Scale negative elements by random slopes in training, and otherwise by the mean slope."""
    if not -math.inf < lower <= upper < math.inf:
        raise RuntimeError(f"the bounds must be finite and in order, got {lower} and {upper}")
    if not training:
        return leaky_relu(self, (lower + upper) / 2)
    return self * random_slopes.code.boxed(self, lower, upper, generator)


@primitive(
    f"_random_slopes(Tensor self, Scalar lower, Scalar upper, {GENERATOR}) -> Tensor",
    variants="",
    constant="self",
    runtime="lower upper generator",
    tags=SEEDED,
    samples=lambda make: [(make(3, 4), 0.1, 0.2)],
)
def random_slopes(self: Spec, *_: Any) -> Spec:
    """Return 1 for each positive element. As in PyTorch, only the others draw a number."""
    if not self.dtype.is_floating_point:
        raise NotImplementedError(f"not implemented for {self.dtype}")
    return self.new()


def _draw_slopes(self: np.ndarray, lower: Any, upper: Any, generator: Any) -> np.ndarray:
    slopes, places = np.empty(self.size, self.dtype), (self <= 0).ravel().nonzero()[0]
    slopes.fill(1)
    draws = draw_doubles(generator or default_generator, places.shape)
    slopes[places] = draws * (upper - lower) + lower
    return slopes.reshape(self.shape)


random_slopes.kernel_factory(lambda *_: _draw_slopes)
assert rrelu.in_place is not None
rrelu.in_place.variants = rrelu.variants


@activation(
    "hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor",
    accepts=REAL,
    tags="core",
)
def hardtanh(self: Tensor, min_val: Any, max_val: Any) -> Tensor:
    """Return each element limited to the range from `min_val` to `max_val`."""
    if not self.is_floating_point():
        min_val, max_val = int(min_val), int(max_val)
        if self.dtype is dtypes.uint8 and min(min_val, max_val) < 0:
            raise RuntimeError(f"an unsigned type cannot have negative limits, got {min_val}")
    return self.clamp(min_val, max_val)


@activation("relu6(Tensor self) -> Tensor", accepts=REAL)
def relu6(self: Tensor) -> Tensor:
    """Return each element limited to the range from 0 to 6."""
    return self.clamp(0, 6)


@gradient(
    "hardtanh_backward(Tensor grad_output, Tensor self, Scalar min_val, Scalar max_val) -> Tensor",
    -1,
    1,
)
def hardtanh_backward(grad_output: Tensor, self: Tensor, min_val: Any, max_val: Any) -> Tensor:
    """Return the gradient where `self` is strictly inside the range, and 0 elsewhere."""
    return aten.where((self <= min_val) | (self >= max_val), 0, grad_output)


hardtanh.derivative("self")(
    lambda grad, self, min_val, max_val: hardtanh_backward(grad, self, min_val, max_val)
)
relu6.derivative("self")(lambda grad, self: hardtanh_backward(grad, self, 0, 6))


@activation("hardsigmoid(Tensor self) -> Tensor")
def hardsigmoid(self: Tensor) -> Tensor:
    """Return `relu6(input + 3) / 6`."""
    return (self + 3).clamp(0, 6) / 6


@gradient("hardsigmoid_backward(Tensor grad_output, Tensor self) -> Tensor")
def hardsigmoid_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    """Return the gradient of `hardsigmoid`'s input."""
    return hardtanh_backward(grad_output / 6, self, -3, 3)


hardsigmoid.derivative("self")(lambda grad, self: hardsigmoid_backward(grad, self))


@activation("hardswish(Tensor self) -> Tensor")
def hardswish(self: Tensor) -> Tensor:
    """Return `input * hardsigmoid(input)`."""
    return self * (self + 3).clamp(0, 6) / 6


@gradient("hardswish_backward(Tensor grad_output, Tensor self) -> Tensor")
def hardswish_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    """Return the gradient of `hardswish`'s input."""
    return aten.where(
        self <= -3, 0, aten.where(self < 3, grad_output * (self / 3 + 0.5), grad_output)
    )


hardswish.derivative("self")(lambda grad, self: hardswish_backward(grad, self))


@activation(
    "hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor", "function method", in_place=False
)
def hardshrink(self: Tensor, lambd: Any) -> Tensor:
    """Return each element, or 0 if its magnitude is at most `lambd`."""
    return aten.where(self.abs() <= lambd, 0, self)


@activation("softshrink(Tensor self, Scalar lambd=0.5) -> Tensor", in_place=False)
def softshrink(self: Tensor, lambd: Any) -> Tensor:
    """Return each element moved towards 0 by `lambd`, but not past it."""
    if not 0 <= lambd <= float(np.finfo(self.dtype.numpy).max):
        raise RuntimeError(f"lambda must be in range from 0 to the largest float, got {lambd}")
    return aten.where(self > lambd, self - lambd, aten.where(self < -lambd, self + lambd, self * 0))


def _shrink_backward(grad_output: Tensor, self: Tensor, lambd: Any) -> Tensor:
    """Return the gradient where the magnitude of `self` is above `lambd`, and 0 elsewhere."""
    return aten.where(self.abs() <= lambd, 0, grad_output)


for _op, _name in ((hardshrink, "grad_out"), (softshrink, "grad_output")):
    _schema = f"{_op.name}_backward(Tensor {_name}, Tensor self, Scalar lambd) -> Tensor"
    gradient(_schema, 0.5)(_shrink_backward)
    _op.derivative("self")(lambda grad, self, lambd: aten.softshrink_backward(grad, self, lambd))
