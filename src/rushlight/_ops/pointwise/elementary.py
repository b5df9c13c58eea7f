"""Roots, exponentials, logarithms and trigonometry."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.common import function, numpy_when
from rushlight._ops.pointwise.family import Promote, conj, pointwise

sqrt = function("sqrt", np.sqrt, "the square root", domain=(0.5, 2))
sqrt.derivative("self")(lambda grad, result: grad / (2 * conj(result)))

exp = function("exp", np.exp, "the exponential")
exp.derivative("self")(lambda grad, result: grad * conj(result))

log = function("log", np.log, "the natural logarithm", domain=(0.5, 2))
log.derivative("self")(lambda grad, self: grad / conj(self))

expm1 = function("expm1", np.expm1, "`exp(x) - 1`")
expm1.derivative("self")(lambda grad, result: grad * conj(result + 1))

log1p = function("log1p", np.log1p, "`log(1 + x)`", domain=(-0.5, 2))
log1p.derivative("self")(lambda grad, self: grad / conj(self + 1))


def _complex_log1p(z: np.ndarray) -> np.ndarray:
    """NumPy rounds `1 + z` first. The quotient corrects for what that rounding lost."""
    rounded = 1 + z
    plain = np.log(rounded)
    corrected = np.where(rounded == 1, z, plain * (z / (rounded - 1)))
    return np.where(np.abs(z) < 0.5, corrected, plain)


numpy_when(log1p, lambda result: result.dtype.is_complex, _complex_log1p)

exp2 = function("exp2", np.exp2, "2 to the power", tags="")
exp2.derivative("self")(lambda grad, result: grad * conj(result) * math.log(2))

log2 = function("log2", np.log2, "the logarithm to base 2", domain=(0.5, 2))
log2.derivative("self")(lambda grad, self: grad / (conj(self) * math.log(2)))

log10 = function("log10", np.log10, "the logarithm to base 10", domain=(0.5, 2))
log10.derivative("self")(lambda grad, self: grad / (conj(self) * math.log(10)))

sin = function("sin", np.sin, "the sine")
sin.derivative("self")(lambda grad, self: grad * conj(self.cos()))

cos = function("cos", np.cos, "the cosine")
cos.derivative("self")(lambda grad, self: grad * conj(-self.sin()))

tan = function("tan", np.tan, "the tangent", domain=(-1, 1))
tan.derivative("self")(lambda grad, result: grad * conj(1 + result * result))

asin = function("asin", np.arcsin, "the inverse sine", aliases="arcsin", domain=(-0.9, 0.9))
asin.derivative("self")(lambda grad, self: grad * conj((1 - self * self).rsqrt()))

acos = function("acos", np.arccos, "the inverse cosine", aliases="arccos", domain=(-0.9, 0.9))
acos.derivative("self")(lambda grad, self: -grad * conj((1 - self * self).rsqrt()))

atan = function("atan", np.arctan, "the inverse tangent", aliases="arctan")
atan.derivative("self")(lambda grad, self: grad / conj(1 + self * self))

sinh = function("sinh", np.sinh, "the hyperbolic sine")
sinh.derivative("self")(lambda grad, self: grad * conj(self.cosh()))

cosh = function("cosh", np.cosh, "the hyperbolic cosine")
cosh.derivative("self")(lambda grad, self: grad * conj(self.sinh()))

asinh = function("asinh", np.arcsinh, "the inverse hyperbolic sine", aliases="arcsinh")
asinh.derivative("self")(lambda grad, self: grad * conj((self * self + 1).rsqrt()))

acosh = function(
    "acosh", np.arccosh, "the inverse hyperbolic cosine", aliases="arccosh", domain=(1.5, 3)
)


@acosh.derivative("self")
def _acosh_gradient(grad: Tensor, self: Tensor) -> Tensor:
    if self.is_complex():  # The root of the product would be on the other branch for half of them.
        return grad * conj((self + 1).rsqrt() * (self - 1).rsqrt())
    return grad * (self * self - 1).rsqrt()


atanh = function(
    "atanh", np.arctanh, "the inverse hyperbolic tangent", aliases="arctanh", domain=(-0.9, 0.9)
)
atanh.derivative("self")(lambda grad, self: grad / conj(1 - self * self))

tanh = function("tanh", np.tanh, "the hyperbolic tangent")
tanh.derivative("self")(lambda grad, result: aten.tanh_backward(grad, result))


@pointwise(
    "tanh_backward(Tensor grad_output, Tensor output) -> Tensor", in_place=False, variants=""
)
def tanh_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    """Return the gradient of `tanh`'s input, from that of its output."""
    return grad_output * conj(1 - output * output)


tanh_backward.derivative("grad_output")(lambda grad, output: tanh_backward(grad, conj(output)))


@tanh_backward.derivative("output")
def _tanh_curvature(grad: Tensor, grad_output: Tensor, output: Tensor) -> Tensor:
    return conj(grad) * -2 * conj(output) * grad_output


@pointwise("rsqrt(Tensor self) -> Tensor", promote=Promote.TO_FLOAT, domain=(0.5, 2), tags="core")
def rsqrt(self: Tensor) -> Tensor:
    """Return `1 / sqrt(input)`."""
    return 1 / self.sqrt()


rsqrt.derivative("self")(lambda grad, result: -0.5 * grad * conj(result * result * result))


@pointwise("sigmoid(Tensor self) -> Tensor", promote=Promote.TO_FLOAT, tags="core")
def sigmoid(self: Tensor) -> Tensor:
    """Return `1 / (1 + exp(-input))`."""
    return 1 / (1 + (-self).exp())


sigmoid.derivative("self")(lambda grad, result: aten.sigmoid_backward(grad, result))


@pointwise(
    "sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor", in_place=False, variants=""
)
def sigmoid_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    """Return the gradient of `sigmoid`'s input, from that of its output."""
    return grad_output * conj((1 - output) * output)


sigmoid_backward.derivative("grad_output")(
    lambda grad, output: sigmoid_backward(grad, conj(output))
)
sigmoid_backward.derivative("output")(
    lambda grad, grad_output, output: conj(grad) * conj(1 - 2 * output) * grad_output
)
