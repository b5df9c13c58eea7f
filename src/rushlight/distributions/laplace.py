"""The Laplace distribution."""

from __future__ import annotations

import math

import rushlight
from rushlight import Tensor
from rushlight.distributions._location_scale import LocationScale
from rushlight.distributions.distribution import Shape

__all__ = ["Laplace"]


class Laplace(LocationScale):
    """A density that falls exponentially on both sides of `loc`."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale * math.sqrt(2)

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def _from_signed_uniform(self, level: Tensor) -> Tensor:
        return self._placed(-level.sign() * (-level.abs()).log1p())

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        lowest = rushlight.finfo(self.loc.dtype).eps - 1
        return self._from_signed_uniform(self._empty(sample_shape).uniform_(lowest, 1))

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardised(value).abs() - (2 * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        z = self._standardised(value)
        return 0.5 - 0.5 * z.sign() * (-z.abs()).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self._from_signed_uniform(2 * value - 1)

    def entropy(self) -> Tensor:
        return (2 * self.scale).log() + 1
