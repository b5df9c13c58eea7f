"""What normal vectors share, however their covariance is held."""

from __future__ import annotations

import math

from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions.distribution import Distribution


class VectorNormal(Distribution):
    """The density and entropy, in terms of a few measures of the covariance `S`."""

    support = constraints.real_vector
    has_rsample = True
    loc: Tensor

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    def _half_log_det(self) -> Tensor:
        raise NotImplementedError

    def _mahalanobis(self, columns: Tensor) -> Tensor:
        """Return the sum of `x.T @ inv(S) @ x` over the columns."""
        raise NotImplementedError

    def _precision_diagonal(self) -> Tensor:
        raise NotImplementedError

    def _mean_mahalanobis(self, other: VectorNormal) -> Tensor:
        """Return the trace of `S` times the inverse of the other's."""
        raise NotImplementedError

    def _log_volume(self) -> Tensor:
        return self._half_log_det() + self._event_shape[0] * math.log(2 * math.pi) / 2

    def log_prob(self, value: Tensor) -> Tensor:
        offsets = (self._checked(value) - self.loc).unsqueeze(-1)
        return -0.5 * self._mahalanobis(offsets) - self._log_volume()

    def entropy(self) -> Tensor:
        return (self._log_volume() + self._event_shape[0] / 2).expand(self._batch_shape)
