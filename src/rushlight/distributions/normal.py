"""The normal distribution."""

from __future__ import annotations

import math

from rushlight import Tensor
from rushlight.distributions._location_scale import LocationScale
from rushlight.distributions.distribution import Shape
from rushlight.distributions.exp_family import ExponentialFamily

__all__ = ["Normal"]


_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Normal(LocationScale, ExponentialFamily):
    """The bell curve with mean `loc` and standard deviation `scale`."""

    _mean_carrier_measure = 0

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._placed(self._empty(sample_shape).normal_())

    def log_prob(self, value: Tensor) -> Tensor:
        return self._standardised(value).square() * -0.5 - (self.scale.log() + _LOG_ROOT_TWO_PI)

    def cdf(self, value: Tensor) -> Tensor:
        return 0.5 * (self._standardised(value) * -math.sqrt(0.5)).erfc()

    def icdf(self, value: Tensor) -> Tensor:
        return self._placed((2 * value - 1).erfinv() * math.sqrt(2))

    def entropy(self) -> Tensor:
        return self.scale.log() + (0.5 + _LOG_ROOT_TWO_PI)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.loc / self.variance, -0.5 / self.variance

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        return 0.5 * (-math.pi / y).log() - x * x / (4 * y)
