"""Products that involve vectors, and the scaled sums of batched products."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import broadcast_shapes, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.products.matmul import add_scaled, bmm, matmul, mm, scaled


def _two_vectors(make: Any) -> list[tuple[Tensor, Tensor]]:
    return [(make(4), make(4)), (make(0), make(0))]


def check_same_dtype(*tensors: Any) -> None:
    if any(tensor.dtype is not tensors[0].dtype for tensor in tensors):
        listed = " and ".join(str(tensor.dtype) for tensor in tensors)
        raise RuntimeError(f"expected the operands to have the same dtype, got {listed}")


@fused("dot(Tensor self, Tensor tensor) -> Tensor", autocast="lower", samples=_two_vectors)
def dot(self: Tensor, tensor: Tensor) -> Tensor:
    """Return the sum of the products of two vectors' elements."""
    if (self.ndim, tensor.ndim) != (1, 1):
        raise RuntimeError(f"1D tensors expected, but got {self.ndim}D and {tensor.ndim}D tensors")
    if self.shape != tensor.shape:
        raise RuntimeError(
            f"inconsistent tensor size: {self.shape[0]} and {tensor.shape[0]} elements"
        )
    check_same_dtype(self, tensor)
    if self.dtype is dtypes.bool:
        raise NotImplementedError(f"not implemented for {self.dtype}")
    wide = dtypes.for_arithmetic(self.dtype)
    return (self.to(wide) * tensor.to(wide)).sum(dtype=wide).to(self.dtype)


dot.derivative("self")(lambda grad, tensor: grad * tensor.conj())
dot.derivative("tensor")(lambda grad, self: grad * self.conj())


@composite("vdot(Tensor self, Tensor other) -> Tensor", samples=_two_vectors)
def vdot(self: Tensor, other: Tensor) -> Tensor:
    """Return the dot product of the first vector's conjugate and the second vector."""
    return dot(self.conj(), other)


@composite(
    "linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor",
    variants="",
    autocast="lower",
    samples=lambda make: [(make(2, 3), make(3)), (make(2, 3), make(2, 1), {"dim": 0})],
)
def vecdot(x: Tensor, y: Tensor, dim: int) -> Tensor:
    """Return the dot products of the vectors along `dim`, with `x` conjugated."""
    check_same_dtype(x, y)
    if not x.dtype.is_inexact:
        raise RuntimeError(f"Expected a floating point or complex tensor, got {x.dtype}")
    return (x.conj() * y).sum(dim)


@fused(
    "mv(Tensor self, Tensor vec) -> Tensor",
    autocast="lower",
    samples=lambda make: [(make(3, 4), make(4))],
)
def mv(self: Tensor, vec: Tensor) -> Tensor:
    """Return the product of a matrix and a vector."""
    if (self.ndim, vec.ndim) != (2, 1) or self.shape[1] != vec.shape[0]:
        raise RuntimeError(
            f"size mismatch: expected a matrix and a vector as long as its rows, "
            f"got {list(self.shape)} and {list(vec.shape)}"
        )
    return mm(self, vec.unsqueeze(1)).squeeze(1)


mv.derivative("self")(lambda grad, vec: grad.unsqueeze(1) * vec.conj())
mv.derivative("vec")(lambda grad, self: mv(self.t().conj(), grad))


@composite(
    "outer(Tensor self, Tensor vec2) -> Tensor",
    aliases="ger",
    samples=lambda make: [(make(3), make(4))],
)
def outer(self: Tensor, vec2: Tensor) -> Tensor:
    """Return the matrix of the products of each element of one vector with each of another."""
    if (self.ndim, vec2.ndim) != (1, 1):
        raise RuntimeError(f"Expected 1-D arguments, but got {self.ndim}-D and {vec2.ndim}-D")
    return self.unsqueeze(1) * vec2


@fused(
    "addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    in_place=True,
    autocast="lower",
    samples=lambda make: [(make(3), make(3, 4), make(4), {"beta": 2, "alpha": 3})],
)
def addmv(self: Tensor, mat: Tensor, vec: Tensor, beta: Any, alpha: Any) -> Tensor:
    """Return `beta * input + alpha * (mat @ vec)`."""
    return add_scaled(self, mv(mat, vec), beta, alpha)


@fused(
    "addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    in_place=True,
    samples=lambda make: [(make(3, 4), make(3), make(4), {"beta": 2, "alpha": 3})],
)
def addr(self: Tensor, vec1: Tensor, vec2: Tensor, beta: Any, alpha: Any) -> Tensor:
    """Return `beta * input + alpha * outer(vec1, vec2)`."""
    dtype = dtypes.result_type([self, vec1, vec2])
    for factor in (beta, alpha):
        if isinstance(factor, bool) and dtype is not dtypes.bool:
            raise RuntimeError(f"a Boolean factor is only for Boolean results, not {dtype}")
        if isinstance(factor, (float, complex)) and not dtype.is_inexact:
            raise RuntimeError(f"for {dtype} tensors, a factor must not be floating, got {factor}")
    wide = dtypes.for_arithmetic(dtype)
    product = outer(vec1.to(wide), vec2.to(wide))
    if dtype is dtypes.bool:
        return scaled(product, bool(alpha)) + scaled(self.expand(product.shape), bool(beta))
    return add_scaled(self.to(wide), product, beta, alpha).to(dtype)


@fused(
    "baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1)"
    " -> Tensor",
    in_place=True,
    autocast="lower",
    samples=lambda make: [(make(2, 3, 5), make(2, 3, 4), make(2, 4, 5), {"beta": 2, "alpha": 3})],
)
def baddbmm(self: Tensor, batch1: Tensor, batch2: Tensor, beta: Any, alpha: Any) -> Tensor:
    """Return `beta * input + alpha * bmm(batch1, batch2)`."""
    return add_scaled(self, bmm(batch1, batch2), beta, alpha)


@fused(
    "addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    in_place=True,
    autocast="lower",
    samples=lambda make: [(make(3, 5), make(2, 3, 4), make(2, 4, 5), {"beta": 2, "alpha": 3})],
)
def addbmm(self: Tensor, batch1: Tensor, batch2: Tensor, beta: Any, alpha: Any) -> Tensor:
    """Return `beta * input + alpha * bmm(batch1, batch2).sum(0)`."""
    if (batch1.ndim, batch2.ndim) != (3, 3) or batch1.shape[::2] != batch2.shape[:2]:
        raise RuntimeError(
            f"expected 3D tensors with one batch size and matrices that can be multiplied, "
            f"got {list(batch1.shape)} and {list(batch2.shape)}"
        )
    product = mm(batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1))
    return add_scaled(self, product, beta, alpha)


@composite(
    "linalg_matmul(Tensor self, Tensor other) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 3), make(3))],
)
def linalg_matmul(self: Tensor, other: Tensor) -> Tensor:
    """Return the matrix product, as `torch.matmul` does."""
    return matmul(self, other)


@fused(
    "_int_mm(Tensor self, Tensor mat2) -> Tensor",
    variants="function",
    samples=lambda make: [(make(3, 4, dtype=dtypes.int8), make(4, 2, dtype=dtypes.int8))],
)
def int_mm(self: Tensor, mat2: Tensor) -> Tensor:
    """Return the int32 product of two int8 matrices."""
    if self.dtype not in (dtypes.int8, dtypes.uint8) or mat2.dtype is not dtypes.int8:
        raise RuntimeError(f"expected int8 matrices, got {self.dtype} and {mat2.dtype}")
    return mm(self.to(dtypes.int32), mat2.to(dtypes.int32))


@fused(
    "linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 3), make(1, 3)), (make(3, 2), make(3, 2), {"dim": 0})],
)
def linalg_cross(self: Tensor, other: Tensor, dim: int) -> Tensor:
    """Return the cross products of the three-element vectors along `dim`."""
    if self.ndim != other.ndim:
        raise RuntimeError(
            f"inputs must have the same number of dimensions, got {self.ndim} and {other.ndim}"
        )
    if (self.size(dim), other.size(dim)) != (3, 3):
        raise RuntimeError(
            f"dimension {dim} must have length 3, got {self.size(dim)} and {other.size(dim)}"
        )
    check_same_dtype(self, other)
    broadcast_shapes(self.shape, other.shape)
    wide = dtypes.for_arithmetic(self.dtype)
    x, y = self.to(wide).unbind(dim), other.to(wide).unbind(dim)
    parts = [x[i] * y[j] - x[j] * y[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return aten.stack(parts, wrap_dim(dim, self.ndim)).to(self.dtype)


linalg_cross.derivative("self")(lambda grad, other, dim: linalg_cross(other.conj(), grad, dim=dim))
linalg_cross.derivative("other")(lambda grad, self, dim: linalg_cross(grad, self.conj(), dim=dim))


@composite(
    "cross(Tensor self, Tensor other, int? dim=None) -> Tensor",
    samples=lambda make: [(make(2, 3), make(2, 3))],
)
def cross(self: Tensor, other: Tensor, dim: int | None) -> Tensor:
    """Return cross products along `dim`, by default the first dimension of size 3."""
    if dim is None and 3 not in self.shape:
        raise RuntimeError(f"no dimension of size 3 in an input of shape {list(self.shape)}")
    return linalg_cross(self, other, dim=self.shape.index(3) if dim is None else dim)


@fused("trace(Tensor self) -> Tensor", samples=lambda make: [(make(3, 4),)])
def trace(self: Tensor) -> Tensor:
    """Return the sum of a matrix's diagonal."""
    if self.ndim != 2:
        raise RuntimeError(f"expected a matrix, but got a tensor with {self.ndim} dimensions")
    return self.diagonal().sum()


@composite(
    "trace_backward(Tensor grad, SymInt[] sizes) -> Tensor",
    variants="",
    samples=lambda make: [(make(), [3, 4])],
)
def trace_backward(grad: Tensor, sizes: Any) -> Tensor:
    """Return the gradient of `trace`'s input."""
    if len(sizes) != 2:
        raise RuntimeError(f"expected the sizes of a matrix, got {list(sizes)}")
    return aten.diagonal_backward(grad.expand(min(sizes)), sizes, 0, 0, 1)


trace.derivative("self")(lambda grad, self_spec: trace_backward(grad, self_spec.shape))
