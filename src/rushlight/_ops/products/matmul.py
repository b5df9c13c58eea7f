"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes, broadcast_strides
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.pointwise.family import conj


def _product_spec(left: Spec, right: Spec) -> Spec:
    if left.shape[-1] != right.shape[-2]:
        sizes = " and ".join("x".join(map(str, spec.shape)) for spec in (left, right))
        raise RuntimeError(f"mat1 and mat2 shapes cannot be multiplied ({sizes})")
    if left.dtype is not right.dtype:
        raise RuntimeError(
            f"mat1 and mat2 must have the same dtype, got {left.dtype} and {right.dtype}"
        )
    if left.dtype is dtypes.bool:
        raise NotImplementedError(f"not implemented for {left.dtype}")
    batch = broadcast_shapes(left.shape[:-2], right.shape[:-2])
    return left.new((*batch, left.shape[-2], right.shape[-1]))


def _product_kernel(result: Spec, *_: Spec) -> Any:
    compute, dtype = dtypes.for_arithmetic(result.dtype).numpy, result.dtype.numpy
    if compute == dtype:
        return (
            np.matmul if result.ndim == 2 else lambda left, right: np.matmul(left, right, order="C")
        )
    return lambda x, y: np.matmul(x.astype(compute), y.astype(compute), order="C").astype(dtype)


def _lower_product(result: loops.Operand, left: loops.Operand, right: loops.Operand) -> Any:
    *batch, m, n = result.shape
    k = left.shape[-1]
    *outer, row, inner = broadcast_strides(left.spec, (*batch, m, k))
    left_access = left.at((*outer, row, 0, inner))
    *outer, inner, column = broadcast_strides(right.spec, (*batch, k, n))
    right_access = right.at((*outer, 0, column, inner))
    target = result.at((*result.spec.strides, 0))
    return [loops.Product((*batch, m, n, k), target, left_access, right_access)]


def _adjoint(matrices: Tensor) -> Tensor:
    return matrices.transpose(-1, -2).conj()


def _is_transposed(spec: Spec) -> bool:
    return spec.ndim == 2 and not spec.contiguous and spec.strides[0] == 1


def _left_gradient(grad: Tensor, left: Spec, right: Tensor) -> Tensor:
    # A gradient in its operand's layout can become `.grad` without being rearranged.
    if _is_transposed(left):
        return (right.conj() @ grad.transpose(-1, -2)).transpose(-1, -2)
    return grad @ _adjoint(right)


def _right_gradient(grad: Tensor, left: Tensor, right: Spec) -> Tensor:
    if _is_transposed(right):
        return (grad.transpose(-1, -2) @ left.conj()).transpose(-1, -2)
    return _adjoint(left) @ grad


@primitive(
    "mm(Tensor self, Tensor mat2) -> Tensor",
    autocast="lower",
    samples=lambda make: [
        (make(3, 4), make(4, 2)),
        (make(4, 3).t(), make(2, 4).t()),
        (make(2, 0), make(0, 3)),
    ],
    tags="core",
)
def mm(self: Spec, mat2: Spec) -> Spec:
    """Return the product of two matrices."""
    if (self.ndim, mat2.ndim) != (2, 2):
        raise RuntimeError(f"self and mat2 must be a matrix each, got {self} and {mat2}")
    return _product_spec(self, mat2)


@primitive(
    "bmm(Tensor self, Tensor mat2) -> Tensor",
    autocast="lower",
    samples=lambda make: [(make(2, 3, 4), make(2, 4, 5))],
    tags="core",
)
def bmm(self: Spec, mat2: Spec) -> Spec:
    """Return the products of two equally long batches of matrices."""
    if (self.ndim, mat2.ndim) != (3, 3) or self.shape[0] != mat2.shape[0]:
        raise RuntimeError(f"expected 3D tensors with one batch size, got {self} and {mat2}")
    return _product_spec(self, mat2)


@primitive(
    "_broadcast_mm(Tensor self, Tensor mat2) -> Tensor",
    variants="",
    autocast="lower",
    samples=lambda make: [(make(2, 1, 3, 4), make(3, 4, 5)), (make(3, 4), make(2, 4, 2))],
)
def broadcast_mm(self: Spec, mat2: Spec) -> Spec:
    """Return the products of matrices whose leading dimensions broadcast, without a copy."""
    return _product_spec(self, mat2)


for _op in (mm, bmm, broadcast_mm):
    _op.kernel_factory(_product_kernel)
    _op.lowering(_lower_product)
    _op.derivative("self")(lambda grad, self_spec, mat2: _left_gradient(grad, self_spec, mat2))
    _op.derivative("mat2")(lambda grad, self, mat2_spec: _right_gradient(grad, self, mat2_spec))


@composite(
    "matmul(Tensor self, Tensor other) -> Tensor",
    autocast="lower",
    samples=lambda make: [
        (make(*left), make(*right))
        for left, right in [
            ((3,), (3,)), ((2, 3), (3,)), ((3,), (4, 3, 2)),
            ((4, 2, 3), (3, 2)), ((2, 1, 2, 3), (4, 3, 2)),
        ]
    ],
)  # fmt: skip
def matmul(self: Tensor, other: Tensor) -> Tensor:
    """Return the matrix product. A vector counts as one row or column, and batches broadcast."""
    left, right = self._spec, other._spec
    if left.ndim == 2 == right.ndim:
        return mm.code.boxed(self, other)
    if not left.ndim or not right.ndim:
        raise RuntimeError(f"both arguments need to be at least 1D, got {left} and {right}")
    if (left.ndim, right.ndim) == (2, 1):
        return aten.mv(self, other)
    if right.ndim == 1:
        return matmul.body(self, other.unsqueeze(1)).squeeze(-1)
    if left.ndim == 1:
        return matmul.body(self.unsqueeze(0), other).squeeze(-2)
    if right.ndim == 2:
        return mm(self.flatten(0, -2), other).view(*left.shape[:-1], right.shape[1])
    same_batch = left.ndim == 3 == right.ndim and left.shape[0] == right.shape[0]
    return (bmm if same_batch else broadcast_mm).code.boxed(self, other)


def add_scaled(start: Tensor, product: Tensor, beta: Any, alpha: Any) -> Tensor:
    """Return `beta * start + alpha * product`. With `beta` zero, even NaN in `start` is ignored."""
    if start.dtype is not product.dtype:
        raise RuntimeError(
            f"self and the product must have the same dtype: {start.dtype}, {product.dtype}"
        )
    if broadcast_shapes(start.shape, product.shape) != product._spec.shape:
        raise RuntimeError(f"size {list(start.shape)} cannot be expanded to {list(product.shape)}")
    if not product.dtype.is_inexact:
        beta, alpha = int(beta), int(alpha)
    product = scaled(product, alpha)
    return product if beta == 0 else product + scaled(start, beta)


def scaled(tensor: Tensor, factor: Any) -> Tensor:
    return tensor if factor == 1 else tensor * factor


@fused(
    "addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    in_place=True,
    autocast="lower",
    samples=lambda make: [
        (make(3, 2), make(3, 4), make(4, 2)),
        (make(2), make(3, 4), make(4, 2), {"beta": 2, "alpha": 3}),
    ],
    tags="core",
)
def addmm(self: Tensor, mat1: Tensor, mat2: Tensor, beta: Any, alpha: Any) -> Tensor:
    """Return `beta * input + alpha * (mat1 @ mat2)`."""
    return add_scaled(self, mm(mat1, mat2), beta, alpha)


addmm.derivative("self")(lambda grad, beta: scaled(grad, conj(beta)))


@addmm.derivative("mat1")
def _addmm_left_gradient(grad: Tensor, mat1_spec: Spec, mat2: Tensor, alpha: Any) -> Tensor:
    return scaled(_left_gradient(grad, mat1_spec, mat2), conj(alpha))


@addmm.derivative("mat2")
def _addmm_right_gradient(grad: Tensor, mat1: Tensor, mat2_spec: Spec, alpha: Any) -> Tensor:
    return scaled(_right_gradient(grad, mat1, mat2_spec), conj(alpha))


@fused(
    "linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor",
    variants="",
    autocast="lower",
    expands_for_modes=True,
    samples=lambda make: [
        (make(2, 3, 4), make(5, 4), make(5)),
        (make(4), make(2, 4)),
        (make(3, 4), make(4)),
    ],
)
def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `input @ weight.T + bias`."""
    if bias is not None and input.ndim == 2 == weight.ndim:
        return addmm(bias, input, weight.t())
    product = input @ weight.t()
    return product if bias is None else add_scaled(bias, product, 1, 1)


def _conjugate(tensor: Tensor) -> Tensor:
    return tensor.conj() if tensor._spec.dtype.is_complex else tensor


def _as_rows(tensor: Tensor) -> Tensor:
    return tensor.reshape(tensor.shape[:-1].numel(), tensor.shape[-1])


# With these two, each of a linear layer's gradients is one eager call.
@fused(
    "_rows_times(Tensor rows, Tensor matrix) -> Tensor",
    variants="",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 3, 4), make(4, 5)), (make(4), make(4, 2))],
)
def _rows_times(rows: Tensor, matrix: Tensor) -> Tensor:
    """Return the product of each row along the last dimension with the matrix."""
    return mm(_as_rows(rows), matrix).view(*rows.shape[:-1], matrix.shape[1])


@fused(
    "_outer_sum(Tensor left, Tensor right) -> Tensor",
    variants="",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 3, 4), make(2, 3, 5)), (make(4), make(2))],
)
def _outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """Return the sum of the outer products of corresponding rows."""
    return mm(_as_rows(left).t(), _as_rows(right))


@linear.derivative("input")
def _linear_input_gradient(grad: Tensor, weight: Tensor) -> Tensor:
    if weight.ndim != 2:
        return grad.unsqueeze(-1) * weight.conj()
    return (mm if grad.ndim == 2 else _rows_times).code.boxed(grad, _conjugate(weight))


@linear.derivative("weight")
def _linear_weight_gradient(grad: Tensor, input: Tensor, weight_spec: Spec) -> Tensor:
    if weight_spec.ndim == 2:
        return _outer_sum.code.boxed(grad, _conjugate(input))
    return _outer_sum(grad.unsqueeze(-1), input.conj()).squeeze(0)


linear.derivative("bias")(lambda grad: grad)
