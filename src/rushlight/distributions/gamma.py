"""The gamma distribution."""

from __future__ import annotations

import rushlight
from rushlight import Tensor
from rushlight._core.overloads import aten
from rushlight.distributions import constraints
from rushlight.distributions.distribution import Parameter, Shape
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.utils import broadcast_all

__all__ = ["Gamma"]


class Gamma(ExponentialFamily):
    """A density that is proportional to `x ** (concentration - 1) * exp(-rate * x)`."""

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    _mean_carrier_measure = 0
    _batched = ("concentration", "rate")

    def __init__(
        self, concentration: Parameter, rate: Parameter, validate_args: bool | None = None
    ) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return ((self.concentration - 1) / self.rate).clamp_min(0)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        standard = aten._standard_gamma(
            self.concentration.expand(self._extended_shape(sample_shape))
        )
        return (standard / self.rate).clamp_min(rushlight.finfo(standard.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(rushlight.as_tensor(value, dtype=self.rate.dtype))
        power, decay = self._natural_params
        return power.xlogy(value) + decay * value - self._log_total()

    def _log_total(self) -> Tensor:
        return self.concentration.lgamma() - self.concentration * self.rate.log()

    def cdf(self, value: Tensor) -> Tensor:
        return rushlight.igamma(self.concentration, self.rate * self._checked(value))

    def entropy(self) -> Tensor:
        shape = self.concentration
        return shape + shape.lgamma() + (1 - shape) * shape.digamma() - self.rate.log()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        return (x + 1).lgamma() - (x + 1) * (-y).log()
