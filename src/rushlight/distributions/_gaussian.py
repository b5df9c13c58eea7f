"""What the distributions with a covariance matrix share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions.distribution import Distribution, Shape
from rushlight.distributions.utils import lazy_property


def half_log_det(factor: Tensor) -> Tensor:
    """Return half the log-determinant of the matrix that has this Cholesky factor."""
    return factor.diagonal(0, -2, -1).log().sum(-1)


def whitened_squares(factor: Tensor, columns: Tensor) -> Tensor:
    """Return the sum of `x.T @ inv(S) @ x` over the columns, where `S` has this Cholesky factor."""
    return rushlight.linalg.solve_triangular(factor, columns, upper=False).square().sum((-2, -1))


class FactoredCovariance(Distribution):
    """Has a positive-definite matrix, given as itself, its inverse or its Cholesky factor."""

    _matrix_constraints = {
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }

    def _set_up(self, matrices: Sequence[Any], others: Shape, rank: int, validate: Any) -> None:
        """Keep the one matrix that is given. `others` is a batch shape; an event has `rank`."""
        given = [(name, x) for name, x in zip(self._matrix_constraints, matrices) if x is not None]
        if len(given) != 1:
            raise ValueError(f"Exactly one of {list(self._matrix_constraints)} must be specified")
        ((name, matrix),) = given
        if matrix.ndim < 2:
            raise ValueError(f"{name} must be at least two-dimensional, got {matrix.shape}")
        batch = rushlight.broadcast_shapes(matrix.shape[:-2], others)
        setattr(self, name, matrix.expand(*batch, -1, -1))
        Distribution.__init__(self, batch, matrix.shape[-rank:], validate)
        if name == "precision_matrix":
            # In reverse order, the factor of the precision is the inverse transpose of ours.
            inverse = rushlight.linalg.cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT
            identity = rushlight.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)
            matrix = rushlight.linalg.solve_triangular(inverse, identity, upper=False)
        elif name == "covariance_matrix":
            matrix = rushlight.linalg.cholesky(matrix)
        self._unbroadcasted_scale_tril = matrix

    def _for_each(self, matrices: Tensor) -> Tensor:
        return matrices.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The Cholesky factor of the covariance."""
        return self._for_each(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance."""
        return self._for_each(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        return self._for_each(rushlight.cholesky_inverse(self._unbroadcasted_scale_tril))
