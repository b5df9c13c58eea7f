"""Softmax and its logarithm."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.precision import widened


def _samples(*rest: Any) -> Any:
    return lambda make: [
        (make(*shape), dim, *rest) for shape, dim in [((3, 4), 1), ((2, 3, 2), -2), ((), 0)]
    ]


def _gradient_samples(make: Any) -> list[tuple[Any, ...]]:
    output = make(3, 4)
    return [(make(3, 4), output, 1, output.dtype)]


def peak_of(scores: Tensor, dim: int) -> Tensor:
    """Return the shift that keeps `exp` from overflowing. No derivative depends on it."""
    scores = scores.detach()
    return scores.amax(dim, True) if scores.numel() else scores.sum(dim, True)


def probabilities(scores: Tensor, dim: int, allow_empty_rows: bool = False) -> Tensor:
    """Return the softmax in the dtype of `scores`. An empty row is one that is all -inf."""
    peak = peak_of(scores, dim)
    if allow_empty_rows:
        peak = aten.where(peak == -math.inf, 0, peak)
    weights = (scores - peak).exp()
    total = weights.sum(dim, True)
    if allow_empty_rows:
        total = aten.where(total == 0, 1, total)
    return weights * (1 / total)


def _finish(result: Tensor, self: Tensor, half_to_float: bool) -> Tensor:
    return result.to(dtypes.float32 if half_to_float else self.dtype).contiguous()


@fused(
    "_softmax(Tensor self, int dim, bool half_to_float) -> Tensor",
    variants="function",
    samples=_samples(False),
    tags="core",
)
def softmax_kernel(self: Tensor, dim: int, half_to_float: bool) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 over `dim`."""
    return _finish(probabilities(widened(self), dim), self, half_to_float)


@fused(
    "_safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor",
    variants="function",
    samples=_samples(),
)
def safe_softmax(self: Tensor, dim: int, dtype: DType | None) -> Tensor:
    """Return the softmax over `dim`, or zeros where every element is -inf."""
    self = self.to(dtype or self.dtype)
    return _finish(probabilities(widened(self), dim, True), self, False)


@fused(
    "_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype)"
    " -> Tensor",
    samples=_gradient_samples,
)
def softmax_backward(grad_output: Tensor, output: Tensor, dim: int, input_dtype: DType) -> Tensor:
    """Return the gradient of the softmax's input."""
    grad, output = widened(grad_output), widened(output)
    return (output * (grad - (grad * output).sum(dim, True))).to(input_dtype)


for _op in (softmax_kernel, safe_softmax):
    _op.derivative("self")(
        lambda grad, result, dim, self_spec: softmax_backward(grad, result, dim, self_spec.dtype)
    )


@fused(
    "_log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor",
    variants="function",
    samples=_samples(False),
    tags="core",
)
def log_softmax_kernel(self: Tensor, dim: int, half_to_float: bool) -> Tensor:
    """Return the logarithm of the softmax over `dim`."""
    scores = widened(self)
    shifted = scores - peak_of(scores, dim)
    return _finish(shifted - shifted.exp().sum(dim, True).log(), self, half_to_float)


@fused(
    "_log_softmax_backward_data(Tensor grad_output, Tensor output, int dim,"
    " ScalarType input_dtype) -> Tensor",
    samples=_gradient_samples,
)
def log_softmax_backward(
    grad_output: Tensor, output: Tensor, dim: int, input_dtype: DType
) -> Tensor:
    """Return the gradient of the log-softmax's input."""
    grad = widened(grad_output)
    return (grad - widened(output).exp() * grad.sum(dim, True)).to(input_dtype)


log_softmax_kernel.derivative("self")(
    lambda grad, result, dim, self_spec: log_softmax_backward(grad, result, dim, self_spec.dtype)
)


@composite(
    "softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", samples=_samples()
)
def softmax(self: Tensor, dim: int, dtype: DType | None) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 over `dim`. The input is first cast to `dtype`."""
    return softmax_kernel.code.boxed(self if dtype is None else self.to(dtype), dim, False)


@composite(
    "log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", samples=_samples()
)
def log_softmax(self: Tensor, dim: int, dtype: DType | None) -> Tensor:
    """Return the logarithm of the softmax over `dim`. The input is first cast to `dtype`."""
    return log_softmax_kernel.code.boxed(self if dtype is None else self.to(dtype), dim, False)
