"""Activation functions that are made of exponentials, and their gradients."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.nn.activations import activation, gradient
from rushlight._ops.nn.windows import check_dtype

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_GELU_CUBIC, _GELU_SLOPE = 0.044715, math.sqrt(2 / math.pi)


@activation(
    "elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor", tags="core"
)
def elu(self: Tensor, alpha: Any, scale: Any, input_scale: Any) -> Tensor:
    """Return `scale` times each element, or times `alpha * expm1(input_scale * x)` if negative."""
    below = (aten.where(self > 0, 0, self) * input_scale).expm1() * (alpha * scale)
    return aten.where(self > 0, self * scale, below)


@activation("selu(Tensor self) -> Tensor", "function")
def selu(self: Tensor) -> Tensor:
    """Return `elu` with the constants that keep the mean and variance of activations steady."""
    return elu(self, _SELU_ALPHA, _SELU_SCALE)


@activation("celu(Tensor self, Scalar alpha=1.) -> Tensor", "function")
def celu(self: Tensor, alpha: Any) -> Tensor:
    """Return each element, or `alpha * expm1(x / alpha)` if it is negative."""
    if alpha == 0:
        raise RuntimeError("alpha cannot be 0: the input is divided by it")
    return elu(self, alpha, 1, 1 / alpha)


@gradient(
    "elu_backward(Tensor grad_output, Scalar alpha, Scalar scale, Scalar input_scale,"
    " bool is_result, Tensor self_or_result) -> Tensor",
    samples=lambda make: [(make(3, 4), 1.5, 2, 0.5, flag, make(3, 4)) for flag in (False, True)],
)
def elu_backward(
    grad_output: Tensor, alpha: Any, scale: Any, input_scale: Any, is_result: bool, saved: Tensor
) -> Tensor:
    """Return the gradient of `elu`'s input, from either that input or the result."""
    if is_result:
        slope = (saved + alpha * scale) * input_scale
    else:
        slope = (aten.where(saved > 0, 0, saved) * input_scale).exp() * (
            alpha * scale * input_scale
        )
    return aten.where(saved > 0, grad_output * scale, grad_output * slope)


@elu.derivative("self")
def _elu_gradient(grad: Tensor, self: Tensor, alpha: Any, scale: Any, input_scale: Any) -> Tensor:
    return elu_backward(grad, alpha, scale, input_scale, False, self)


selu.derivative("self")(lambda grad, self: _elu_gradient(grad, self, _SELU_ALPHA, _SELU_SCALE, 1))
celu.derivative("self")(lambda grad, self, alpha: _elu_gradient(grad, self, alpha, 1, 1 / alpha))


def _gelu_gate(self: Tensor, approximate: str) -> Tensor:
    """Return twice the normal distribution function, less one, or its approximation."""
    if approximate == "none":
        return (self * math.sqrt(0.5)).erf()
    if approximate == "tanh":
        return (self * (self * self * (_GELU_SLOPE * _GELU_CUBIC) + _GELU_SLOPE)).tanh()
    raise RuntimeError(f"approximate argument must be either none or tanh, got {approximate!r}")


@activation(
    'gelu(Tensor self, *, str approximate="none") -> Tensor',
    samples=lambda make: [(make(3, 4),), (make(3, 4), {"approximate": "tanh"}), (make(),)],
    tags="core",
)
def gelu(self: Tensor, approximate: str) -> Tensor:
    """Return each element times the probability that a standard normal variable is below it."""
    return self * 0.5 * (_gelu_gate(self, approximate) + 1)


@gradient('gelu_backward(Tensor grad_output, Tensor self, *, str approximate="none") -> Tensor')
def gelu_backward(grad_output: Tensor, self: Tensor, approximate: str) -> Tensor:
    """Return the gradient of `gelu`'s input."""
    gate, square = _gelu_gate(self, approximate), self * self
    if approximate == "none":
        density = (square * -0.5).exp() * (0.5 * _GELU_SLOPE)
    else:
        density = (1 - gate * gate) * (square * (1.5 * _GELU_SLOPE * _GELU_CUBIC) + _GELU_SLOPE / 2)
    return grad_output * (gate * 0.5 + 0.5 + self * density)


gelu.derivative("self")(
    lambda grad, self, approximate: aten.gelu_backward(grad, self, approximate=approximate)
)


@activation("silu(Tensor self) -> Tensor", accepts="float complex")
def silu(self: Tensor) -> Tensor:
    """Return `input * sigmoid(input)`."""
    return self / (1 + (-self).exp())


@gradient("silu_backward(Tensor grad_output, Tensor self) -> Tensor", accepts="float complex")
def silu_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    """Return the gradient of `silu`'s input."""
    gate = self.sigmoid()
    return grad_output * (gate * (1 + self * (1 - gate))).conj()


silu.derivative("self")(lambda grad, self: aten.silu_backward(grad, self))


@activation("softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor", in_place=False)
def softplus(self: Tensor, beta: Any, threshold: Any) -> Tensor:
    """Return `log1p(exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`."""
    scaled = self * beta
    is_linear = scaled > threshold
    return aten.where(is_linear, self, aten.where(is_linear, 0, scaled).exp().log1p() / beta)


@gradient(
    "softplus_backward(Tensor grad_output, Tensor self, Scalar beta, Scalar threshold) -> Tensor",
    2,
    1,
)
def softplus_backward(grad_output: Tensor, self: Tensor, beta: Any, threshold: Any) -> Tensor:
    """Return the gradient of `softplus`'s input."""
    scaled = self * beta
    return aten.where(scaled > threshold, grad_output, grad_output * scaled.sigmoid())


softplus.derivative("self")(
    lambda grad, self, beta, threshold: softplus_backward(grad, self, beta, threshold)
)


@activation("mish(Tensor self) -> Tensor")
def mish(self: Tensor) -> Tensor:
    """Return `input * tanh(softplus(input))`."""
    return self * softplus(self).tanh()


@gradient("mish_backward(Tensor grad_output, Tensor self) -> Tensor")
def mish_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    """Return the gradient of `mish`'s input."""
    gate = softplus(self).tanh()
    return grad_output * (gate + self * self.sigmoid() * (1 - gate * gate))


mish.derivative("self")(lambda grad, self: mish_backward(grad, self))


@activation("log_sigmoid(Tensor self) -> Tensor", in_place=False)
def log_sigmoid(self: Tensor) -> Tensor:
    """Return `log(sigmoid(input))`, without overflow or loss of digits."""
    # Selecting, rather than `abs` and `min`, keeps the parts differentiable at 0.
    negative = self < 0
    return aten.where(negative, self, 0) - aten.where(negative, self, -self).exp().log1p()


@gradient("_log_sigmoid_gradient(Tensor grad, Tensor self) -> Tensor")
def log_sigmoid_gradient(grad: Tensor, self: Tensor) -> Tensor:
    """Return the gradient of `log_sigmoid`'s input."""
    return grad * (-self).sigmoid()


log_sigmoid.derivative("self")(lambda grad, self: log_sigmoid_gradient(grad, self))


def _halves(self: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    if not self.ndim or self.shape[wrap_dim(dim, self.ndim)] % 2:
        raise RuntimeError(f"Halving dimension must be even, got {dim} of {list(self.shape)}")
    check_dtype(self)
    half = self.shape[dim] // 2
    return self.narrow(dim, 0, half), self.narrow(dim, half, half)


@fused(
    "glu(Tensor self, int dim=-1) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, 4),), (make(2, 3), 0)],
)
def glu(self: Tensor, dim: int) -> Tensor:
    """Return the first half along `dim`, times the sigmoid of the second."""
    values, gate = _halves(self, dim)
    return values * gate.sigmoid()


@fused(
    "glu_backward(Tensor grad_output, Tensor self, int dim) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, 2), make(3, 4), 1)],
)
def glu_backward(grad_output: Tensor, self: Tensor, dim: int) -> Tensor:
    """Return the gradient of `glu`'s input."""
    values, gate = _halves(self, dim)
    gate = gate.sigmoid()
    return aten.cat([grad_output * gate, aten.sigmoid_backward(grad_output * values, gate)], dim)


glu.derivative("self")(lambda grad, self, dim: glu_backward(grad, self, dim))
