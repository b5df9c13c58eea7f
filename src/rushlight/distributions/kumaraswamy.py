"""The Kumaraswamy distribution."""

from __future__ import annotations

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._special import log_beta, nan_unless
from rushlight.distributions.distribution import Parameter
from rushlight.distributions.transformed_distribution import TransformedDistribution
from rushlight.distributions.transforms import AffineTransform, PowerTransform
from rushlight.distributions.uniform import Uniform
from rushlight.distributions.utils import broadcast_all, euler_constant

__all__ = ["Kumaraswamy"]


class Kumaraswamy(TransformedDistribution):
    """A number in [0, 1] whose `cdf` is `1 - (1 - x ** concentration1) ** concentration0`."""

    arg_constraints = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self,
        concentration1: Parameter,
        concentration0: Parameter,
        validate_args: bool | None = None,
    ) -> None:
        a, b = self.concentration1, self.concentration0 = broadcast_all(
            concentration1, concentration0
        )
        steps = [PowerTransform(1 / b), AffineTransform(1, -1), PowerTransform(1 / a)]
        super().__init__(Uniform(rushlight.zeros_like(a), 1, False), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        b = self.concentration0
        return b * log_beta(1 + order / self.concentration1, b).exp()

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self.mean.square()

    @property
    def mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return nan_unless((a >= 1) & (b >= 1), ((a - 1) / (a * b - 1)) ** (1 / a))

    def log_prob(self, value: Tensor) -> Tensor:
        a, b = self.concentration1, self.concentration0
        rest = rushlight.special.xlog1py(b - 1, -(self._checked(value) ** a))
        return (a * b).log() + (a - 1).xlogy(value) + rest

    def entropy(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return 1 - 1 / b + (1 - 1 / a) * ((b + 1).digamma() + euler_constant) - (a * b).log()
