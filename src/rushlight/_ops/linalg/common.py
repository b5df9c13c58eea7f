"""What the factorisations share: argument checks, result layouts, failures and samples."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._capture.tracer import failure_tests
from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes, strides_in_order
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.products.vectors import check_same_dtype


class LinAlgError(RuntimeError):
    """A matrix is singular or not positive-definite, or an iteration did not converge."""

    __module__ = "rushlight.linalg"


def check_matrices(A: Any, name: str = "A") -> None:
    """Check a tensor or a spec."""
    if A.ndim < 2:
        raise RuntimeError(f"The input tensor {name} must have at least 2 dimensions, not {A.ndim}")


def check_square(A: Any, name: str = "A") -> None:
    check_matrices(A, name)
    rows, columns = A.shape[-2:]
    if rows != columns:
        raise RuntimeError(
            f"{name} must be batches of square matrices, but they are {rows} by {columns} matrices"
        )


def check_inexact(A: Any) -> None:
    if not A.dtype.is_inexact:
        raise RuntimeError(f"Expected a floating point or complex tensor as input, got {A.dtype}")


def check_lapack(A: Any, square: bool = False) -> None:
    """Check that `A` holds matrices in one of LAPACK's four dtypes."""
    (check_square if square else check_matrices)(A)
    check_inexact(A)
    if A.dtype.to_real().itemsize < 4:
        raise NotImplementedError(f"Low precision dtypes not supported, got {A.dtype}")


def check_system(A: Any, B: Any, left: bool = True) -> None:
    """Check the operands of `A @ X = B`, or unless `left`, of `X @ A = B`."""
    check_lapack(A, square=True)
    check_matrices(B, "B")
    check_same_dtype(A, B)
    if A.shape[-1] != B.shape[-2 if left else -1]:
        raise RuntimeError(
            f"Incompatible shapes of A and B for the equation {'AX' if left else 'XA'} = B "
            f"({list(A.shape)} and {list(B.shape)})"
        )


def is_vector_system(A: Tensor, B: Tensor) -> bool:
    """Return whether `B` holds one right-hand side for each matrix, not matrices of them."""
    return B.ndim == 1 or B.shape == A.shape[:-1]


def matrices(like: Spec, size: Sequence[int] | None = None, dtype: DType | None = None) -> Spec:
    """Return the spec of a batch like `like`'s, stored by columns as LAPACK's results are."""
    return _by_columns(like, (*like.shape[:-2], *(size or like.shape[-2:])), dtype)


def _by_columns(like: Spec, shape: Sequence[int], dtype: DType | None = None) -> Spec:
    order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
    return Spec(shape, dtype or like.dtype, like.device, strides_in_order(shape, order))


def vectors(like: Spec, length: int, dtype: DType | None = None) -> Spec:
    return like.new((*like.shape[:-2], length), dtype)


def scalars(like: Spec, dtype: DType | None = None) -> Spec:
    return like.new(like.shape[:-2], dtype)


def solution_spec(A: Spec, B: Spec) -> Spec:
    check_system(A, B)
    return _by_columns(B, (*broadcast_shapes(A.shape[:-2], B.shape[:-2]), *B.shape[-2:]))


def adjoint(A: Tensor) -> Tensor:
    return A.transpose(-1, -2).conj()


def diagonal(A: Tensor) -> Tensor:
    return A.diagonal(0, -2, -1)


def identity(like: Tensor, rows: int, columns: int | None = None) -> Tensor:
    columns = rows if columns is None else columns
    return aten.eye(rows, columns, dtype=like.dtype, device=like.device)


def per_matrix(values: Tensor) -> Tensor:
    """Make one value for each matrix broadcast against the matrices."""
    return values.unsqueeze(-1).unsqueeze(-1)


SINGULAR = "the matrix is singular: diagonal element {} of its factor is zero"
INDEFINITE = "the input is not positive-definite (the leading minor of order {} is not)"


@primitive(
    "_check_factorisation(Tensor info, str message) -> ()",
    variants="",
    samples=lambda make: [(make(3, dtype=dtypes.int32) * 0, SINGULAR)],
)
def check_factorisation(info: Spec, message: str) -> None:
    """Raise `LinAlgError` unless each of LAPACK's codes is zero. `{}` in `message` is the code."""


def _raise_failure(info: np.ndarray, message: str) -> None:
    if np.count_nonzero(info):
        first = np.flatnonzero(info)[0]
        place = f"(Batch element {first}): " if info.ndim else ""
        raise LinAlgError(place + message.format(info.flat[first]))


check_factorisation.kernel_factory(lambda *_: _raise_failure)
failure_tests[check_factorisation] = lambda info, message: info.any()

# The tag of an operator whose kernel calls `require_finite`: `compile` runs it at its own line.
RUNS_AT_ONCE = "data_dependent_output"


def require_finite(array: np.ndarray) -> None:
    """Iterative routines may never return from a NaN or an infinity."""
    if np.count_nonzero(np.isfinite(array)) < array.size:
        raise LinAlgError(
            "The algorithm failed to converge because the input matrix contained non-finite values"
        )


def converged(routine: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return routine(*args, **kwargs)
    except np.linalg.LinAlgError as error:
        raise LinAlgError(f"The algorithm failed to converge: {error}") from None


def iterating(name: str, A: Spec, result: Any, careful: Callable[..., Any]) -> Any:
    """Return the kernel for an iterative routine. Its operator needs the tag `RUNS_AT_ONCE`."""
    kernel = lapack.kernel_for(name, A, result, functools.partial(converged, careful))

    def run(A: np.ndarray, *options: Any) -> Any:
        require_finite(A)
        return kernel(A, *options)

    return run


# Sample inputs.


def regular(make: Any, *shape: int) -> Tensor:
    """Return well-conditioned matrices with distinct eigenvalues and singular values."""
    noise = make(*shape, low=-1, high=1)
    scale = aten.arange(1, shape[-1] + 1) * 2 * shape[-1]
    return noise + identity(noise, *shape[-2:]) * scale


def positive_definite(make: Any, *shape: int) -> Tensor:
    half = regular(make, *shape)
    return half + adjoint(half)


def square_samples(make: Any) -> list[tuple[Tensor]]:
    return [(regular(make, 3, 3),), (regular(make, 2, 2, 2),)]


def rectangular_samples(make: Any) -> list[tuple[Tensor]]:
    return [(regular(make, 3, 3),), (regular(make, 2, 4, 2),), (regular(make, 2, 3),)]


def hermitian_samples(make: Any) -> list[tuple[Tensor]]:
    return [(positive_definite(make, 3, 3),), (positive_definite(make, 2, 2, 2),)]


def system_samples(make: Any) -> list[tuple[Tensor, Tensor]]:
    return [(regular(make, 3, 3), make(2, 3, 4)), (regular(make, 2, 3, 3), make(3, 1))]
