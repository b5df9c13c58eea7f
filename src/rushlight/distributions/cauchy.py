"""The Cauchy distribution."""

from __future__ import annotations

import math

import rushlight
from rushlight import Tensor
from rushlight.distributions._location_scale import LocationScale
from rushlight.distributions.distribution import Shape

__all__ = ["Cauchy"]


class Cauchy(LocationScale):
    """The ratio of two normals, with median `loc` and half width `scale`."""

    @property
    def mean(self) -> Tensor:
        return rushlight.full_like(self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        return rushlight.full_like(self.loc, math.inf)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._placed(self._empty(sample_shape).cauchy_())

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardised(value).square().log1p() - (self.scale * math.pi).log()

    def cdf(self, value: Tensor) -> Tensor:
        return self._standardised(value).atan() / math.pi + 0.5

    def icdf(self, value: Tensor) -> Tensor:
        return self._placed((math.pi * (value - 0.5)).tan())

    def entropy(self) -> Tensor:
        return (self.scale * (4 * math.pi)).log()
