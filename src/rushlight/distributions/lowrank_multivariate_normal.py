"""The multivariate normal distribution with a low-rank covariance."""

from __future__ import annotations

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._gaussian import half_log_det
from rushlight.distributions._transform_base import split_event
from rushlight.distributions._vector_normal import VectorNormal
from rushlight.distributions.distribution import Shape
from rushlight.distributions.utils import lazy_property

__all__ = ["LowRankMultivariateNormal"]


class LowRankMultivariateNormal(VectorNormal):
    """A normal vector with covariance `cov_factor @ cov_factor.T + diag(cov_diag)`.

    By the Woodbury identity, it only ever factors a matrix as small as the rank.
    """

    arg_constraints = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        batches, events = zip(
            *map(split_event, (loc.shape, cov_factor.shape, cov_diag.shape), (1, 2, 1))
        )
        if any(event[0] != events[0][0] for event in events):
            raise ValueError(f"loc, cov_factor and cov_diag must have one length, got {events}")
        try:
            batch = rushlight.broadcast_shapes(*batches)
        except RuntimeError as error:
            raise ValueError(f"Incompatible batch shapes: {batches}") from error
        self.loc, self.cov_diag = loc.expand(*batch, -1), cov_diag.expand(*batch, -1)
        self.cov_factor = cov_factor.expand(*batch, -1, -1)
        super().__init__(batch, events[0], validate_args)
        self._factor, self._diagonal = cov_factor, cov_diag
        scaled = cov_factor.mT / cov_diag.unsqueeze(-2)
        identity = rushlight.eye(cov_factor.shape[-1], dtype=scaled.dtype, device=scaled.device)
        self._capacitance_tril = rushlight.linalg.cholesky(scaled @ cov_factor + identity)
        # The precision is `diag(1 / cov_diag) - _correction.T @ _correction`.
        self._correction = rushlight.linalg.solve_triangular(
            self._capacitance_tril, scaled, upper=False
        )

    @property
    def variance(self) -> Tensor:
        return (self._factor.square().sum(-1) + self._diagonal).expand(self._extended_shape())

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance, as a whole matrix."""
        matrix = self._factor @ self._factor.mT + self._diagonal.diag_embed()
        return matrix.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        matrix = self._diagonal.reciprocal().diag_embed() - self._correction.mT @ self._correction
        return matrix.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The Cholesky factor of the covariance."""
        return rushlight.linalg.cholesky(self.covariance_matrix)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        shared = self.loc.new_empty((*shape[:-1], 1, self._factor.shape[-1])).normal_()
        own = self.loc.new_empty(shape).normal_()
        return self.loc + (shared @ self._factor.mT).squeeze(-2) + own * self._diagonal.sqrt()

    def _half_log_det(self) -> Tensor:
        return half_log_det(self._capacitance_tril) + self._diagonal.log().sum(-1) / 2

    def _mahalanobis(self, columns: Tensor) -> Tensor:
        plain = (columns.square() / self._diagonal.unsqueeze(-1)).sum((-2, -1))
        return plain - (self._correction @ columns).square().sum((-2, -1))

    def _precision_diagonal(self) -> Tensor:
        return self._diagonal.reciprocal() - self._correction.square().sum(-2)

    def _mean_mahalanobis(self, other: VectorNormal) -> Tensor:
        own = (self._diagonal * other._precision_diagonal()).sum(-1)
        return other._mahalanobis(self._factor) + own
