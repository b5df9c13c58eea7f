"""The negative binomial distribution."""

from __future__ import annotations

import rushlight
from rushlight import Tensor
from rushlight._core.overloads import aten
from rushlight.distributions import constraints
from rushlight.distributions._chances import BinaryChances
from rushlight.distributions._special import log_choose
from rushlight.distributions.distribution import Parameter, Shape

__all__ = ["NegativeBinomial"]


class NegativeBinomial(BinaryChances):
    """The number of successes before `total_count` failures."""

    arg_constraints = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer

    def __init__(
        self,
        total_count: Parameter,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (self.total_count,) = self._set_chances(probs, logits, total_count)
        super().__init__(self.param_shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp_min(0)

    @property
    def variance(self) -> Tensor:
        return self.mean / (-self.logits).sigmoid()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        with rushlight.no_grad():
            gammas = aten._standard_gamma(
                self.total_count.expand(self._extended_shape(sample_shape))
            )
            return rushlight.poisson(gammas * self.logits.exp())

    def log_prob(self, value: Tensor) -> Tensor:
        count = self.total_count
        orders = log_choose(count + self._checked(value) - 1, value)
        return rushlight.where(count + value == 0, 0, orders) + self._log_chances(value, count)
