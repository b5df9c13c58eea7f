"""The generalised Pareto distribution."""

from __future__ import annotations

import math
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._location_scale import LocationScale
from rushlight.distributions._special import nan_unless
from rushlight.distributions.distribution import Parameter, Shape
from rushlight.distributions.utils import broadcast_all

__all__ = ["GeneralizedPareto"]


class GeneralizedPareto(LocationScale):
    """Excesses over `loc`, with a heavy tail if `concentration` is positive, or else an end."""

    arg_constraints = LocationScale.arg_constraints | {"concentration": constraints.real}

    def __init__(
        self,
        loc: Parameter,
        scale: Parameter,
        concentration: Parameter,
        validate_args: bool | None = None,
    ) -> None:
        loc, scale, self.concentration = broadcast_all(loc, scale, concentration)
        super().__init__(loc, scale, validate_args)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Any:
        end = self.loc - self.scale / self.concentration
        return constraints.interval(
            self.loc, rushlight.where(self.concentration < 0, end, math.inf)
        )

    @property
    def mean(self) -> Tensor:
        exists = self.concentration < 1
        return nan_unless(exists, self._placed(1 / (1 - self.concentration * exists)))

    @property
    def variance(self) -> Tensor:
        exists = self.concentration < 0.5
        shape = self.concentration * exists
        return nan_unless(exists, (self.scale / (1 - shape)).square() / (1 - 2 * shape))

    def _bent(self, curve: Any, x: Tensor) -> Tensor:
        """Return `curve(concentration * x) / concentration`, or its limit `x`."""
        is_flat = self.concentration.abs() <= 1e-8
        shape = rushlight.where(is_flat, 1, self.concentration)
        return rushlight.where(is_flat, x, curve(shape * rushlight.where(is_flat, 0, x)) / shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._empty(sample_shape).uniform_())

    def log_survival_function(self, value: Tensor) -> Tensor:
        """Return the log-probability of a sample above `value`."""
        return -self._bent(rushlight.log1p, self._standardised(value))

    def log_cdf(self, value: Tensor) -> Tensor:
        """Return the logarithm of `cdf`."""
        return self.cdf(value).log()

    def log_prob(self, value: Tensor) -> Tensor:
        return (1 + self.concentration) * self.log_survival_function(value) - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return -self.log_survival_function(value).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self._placed(self._bent(rushlight.expm1, -(-value).log1p()))

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1
