"""The F distribution."""

from __future__ import annotations

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._special import log_beta, nan_unless
from rushlight.distributions.distribution import Distribution, Parameter, Shape
from rushlight.distributions.gamma import Gamma
from rushlight.distributions.utils import broadcast_all

__all__ = ["FisherSnedecor"]


class FisherSnedecor(Distribution):
    """The ratio of two chi-squared samples, each divided by its degrees of freedom."""

    arg_constraints = {"df1": constraints.positive, "df2": constraints.positive}
    support = constraints.positive
    has_rsample = True

    def __init__(self, df1: Parameter, df2: Parameter, validate_args: bool | None = None) -> None:
        self.df1, self.df2 = broadcast_all(df1, df2)
        super().__init__(self.df1.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.df2 / nan_unless(self.df2 > 2, self.df2 - 2)

    @property
    def mode(self) -> Tensor:
        return nan_unless(self.df1 > 2, (self.df1 - 2) / self.df1 * self.df2 / (self.df2 + 2))

    @property
    def variance(self) -> Tensor:
        spread = 2 * (self.df1 + self.df2 - 2) / (self.df1 * nan_unless(self.df2 > 4, self.df2 - 4))
        return self.mean.square() * spread

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        above, below = (
            Gamma(df / 2, df, False).rsample(sample_shape) for df in (self.df1, self.df2)
        )
        return (above / below).clamp_min(rushlight.finfo(above.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        a, b = self.df1 / 2, self.df2 / 2
        odds = self._checked(value) * a / b
        return a * odds.log() - (a + b) * odds.log1p() - value.log() - log_beta(a, b)
