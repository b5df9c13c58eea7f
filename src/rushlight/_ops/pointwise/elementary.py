"""Roots, exponentials, logarithms and trigonometry."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.common import function
from rushlight._ops.pointwise.family import ORDERED, Promote, conj, pointwise

sqrt = function("sqrt", np.sqrt, "the square root", domain=(0.5, 2))
sqrt.derivative("self")(lambda grad, result: grad / (2 * conj(result)))

exp = function("exp", np.exp, "the exponential")
exp.derivative("self")(lambda grad, result: grad * conj(result))

log = function("log", np.log, "the natural logarithm", domain=(0.5, 2))
log.derivative("self")(lambda grad, self: grad / conj(self))

expm1 = function("expm1", np.expm1, "the exponential less 1, exact near zero,")
expm1.derivative("self")(lambda grad, result: grad * conj(result + 1))

log1p = function("log1p", np.log1p, "`log(1 + x)`, exact near zero,", domain=(-0.5, 2))
log1p.derivative("self")(lambda grad, self: grad / conj(self + 1))

sin = function("sin", np.sin, "the sine")
sin.derivative("self")(lambda grad, self: grad * conj(self.cos()))

cos = function("cos", np.cos, "the cosine")
cos.derivative("self")(lambda grad, self: grad * conj(-self.sin()))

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


_exact_erf = np.frompyfunc(math.erf, 1, 1)


def _erf(x: np.ndarray) -> np.ndarray:
    """NumPy has no error function, and GELU is too common to need SciPy for it."""
    return np.asarray(_exact_erf(x), x.dtype)


erf = function("erf", _erf, "the error function", accepts=ORDERED)
erf.derivative("self")(lambda grad, self: 2 / math.sqrt(math.pi) * (-self * self).exp() * grad)
