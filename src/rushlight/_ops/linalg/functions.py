"""Powers and the exponential of square matrices, and matrices made from vectors."""

from __future__ import annotations

import math

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.linalg.common import (
    adjoint,
    check_inexact,
    check_square,
    identity,
    square_samples,
)
from rushlight._ops.linalg.solving import inv

# The numerator of the exponential's Padé approximant of degree 7, and the norm up to which that is
# exact in double precision.
_PADE = [math.comb(7, k) / math.perm(14, k) for k in range(8)]
_PADE_RADIUS = 0.95


@primitive(
    "linalg_matrix_exp(Tensor self) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 3, 3, low=-1, high=1),)],
)
def matrix_exp(self: Spec) -> Spec:
    """Return the exponential of each square matrix."""
    check_square(self)
    check_inexact(self)
    return self.new()


@matrix_exp.kernel
def _scale_and_square(A: np.ndarray) -> np.ndarray:
    # SciPy's `expm` takes the matrices of a batch one at a time, in Python.
    A = A.astype(np.complex128 if np.iscomplexobj(A) else np.float64)
    norm = np.abs(A).sum(-2, keepdims=True).max(-1, keepdims=True, initial=0)
    finite = np.isfinite(norm)
    halvings = np.where(finite, np.frexp(norm / _PADE_RADIUS)[1].clip(0), 0)
    A = np.where(finite, A * 0.5**halvings, 0)
    square = A @ A
    fourth = square @ square
    powers = (np.eye(A.shape[-1]), square, fourth, fourth @ square)
    even, odd = (sum(c * x for c, x in zip(_PADE[start::2], powers)) for start in (0, 1))
    odd = A @ odd
    result = np.linalg.solve(even - odd, even + odd)
    for step in range(halvings.max(initial=0)):
        np.copyto(result, result @ result, where=halvings > step)
    return np.where(finite, result, np.nan)


@composite(
    "matrix_exp_backward(Tensor self, Tensor grad) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, 3, low=-1, high=1), make(3, 3))],
)
def matrix_exp_backward(self: Tensor, grad: Tensor) -> Tensor:
    """Return the gradient of `matrix_exp`'s input."""
    # The exponential of [[X, G], [0, X]] holds the derivative at X in direction G.
    X, size = adjoint(self), self.shape[-1]
    block = aten.cat([aten.cat([X, grad], -1), aten.cat([aten.zeros_like(X), X], -1)], -2)
    return matrix_exp(block)[..., :size, size:]


matrix_exp.derivative("self")(lambda grad, self: matrix_exp_backward(self, grad))


@composite("matrix_exp(Tensor self) -> Tensor", samples=matrix_exp.samples)
def old_matrix_exp(self: Tensor) -> Tensor:
    """Return the exponential of each square matrix."""
    return matrix_exp(self)


@composite(
    "matrix_power(Tensor self, int n) -> Tensor",
    samples=lambda make: [(*sample, n) for sample in square_samples(make) for n in (-2, 0, 3)],
)
def matrix_power(self: Tensor, n: int) -> Tensor:
    """Return each square matrix to the power `n`. A negative power is one of the inverse."""
    check_square(self)
    if n == 0:  # It stays in the graph, with a gradient of zero.
        return self.clone().copy_(identity(self, self.shape[-1]))
    result = base = inv(self) if n < 0 else self
    for bit in bin(abs(n))[3:]:
        result = result @ result @ base if bit == "1" else result @ result
    return self.clone() if result is self else result


composite(
    "linalg_matrix_power(Tensor self, int n) -> Tensor", variants="", samples=matrix_power.samples
)(matrix_power.body)


def _rising_powers(x: Tensor, count: int) -> Tensor:
    x = x if x.dtype.is_inexact else x.to(dtypes.int64)
    ones = x.new_ones((*x.shape, min(count, 1)))
    return aten.cat([ones, x.unsqueeze(-1).expand(*x.shape, max(count - 1, 0)).cumprod(-1)], -1)


@fused(
    "linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor",
    expands_for_modes=True,
    variants="",
    samples=lambda make: [(make(2, 3),), (make(3), {"N": 4})],
)
def linalg_vander(x: Tensor, N: int | None) -> Tensor:
    """Return the powers 0 to `N - 1` of each element, along a new last dimension."""
    x = x if x.ndim else x.unsqueeze(0)
    count = x.shape[-1] if N is None else N
    if count <= 1:
        raise RuntimeError(f"N must be greater than 1, got {count}")
    return _rising_powers(x, count)


@fused(
    "vander(Tensor x, int? N=None, bool increasing=False) -> Tensor",
    expands_for_modes=True,
    samples=lambda make: [(make(3),), (make(3), 4, True)],
)
def vander(x: Tensor, N: int | None, increasing: bool) -> Tensor:
    """Return a row for each element with its first `N` powers, by default the highest first."""
    if x.ndim != 1 or (N or 0) < 0:
        raise RuntimeError(f"x must be one-dimensional and N non-negative, got {x.shape} and {N}")
    powers = _rising_powers(x, x.shape[0] if N is None else N)
    return powers if increasing else powers.flip(1)


@composite(
    "linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)",
    variants="",
    samples=square_samples,
)
def linalg_diagonal(A: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    """Return a view of the diagonal of each matrix."""
    return A.diagonal(offset, dim1, dim2)
