"""The multivariate normal distribution."""

from __future__ import annotations

from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._gaussian import FactoredCovariance, half_log_det, whitened_squares
from rushlight.distributions._transform_base import split_event
from rushlight.distributions._vector_normal import VectorNormal
from rushlight.distributions.distribution import (
    Distribution,  # noqa: F401  (libraries take it here)
    Shape,
)

__all__ = ["MultivariateNormal"]


class MultivariateNormal(FactoredCovariance, VectorNormal):
    """A normal vector, given its covariance, its precision or the covariance's Cholesky factor."""

    arg_constraints = {"loc": constraints.real_vector} | FactoredCovariance._matrix_constraints

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.loc = loc
        matrices = covariance_matrix, precision_matrix, scale_tril
        self._set_up(matrices, split_event(loc.shape, 1)[0], 1, validate_args)
        self.loc = loc.expand(self._extended_shape())

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self._extended_shape())

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return self.loc + (noise.unsqueeze(-2) @ self._unbroadcasted_scale_tril.mT).squeeze(-2)

    def _half_log_det(self) -> Tensor:
        return half_log_det(self._unbroadcasted_scale_tril)

    def _mahalanobis(self, columns: Tensor) -> Tensor:
        return whitened_squares(self._unbroadcasted_scale_tril, columns)

    def _precision_diagonal(self) -> Tensor:
        return self.precision_matrix.diagonal(0, -2, -1)

    def _mean_mahalanobis(self, other: VectorNormal) -> Tensor:
        return other._mahalanobis(self._unbroadcasted_scale_tril)
