"""Student's t distribution."""

from __future__ import annotations

import math

import rushlight
from rushlight import Tensor
from rushlight._core.overloads import aten
from rushlight.distributions import constraints
from rushlight.distributions._location_scale import LocationScale
from rushlight.distributions._special import nan_unless
from rushlight.distributions.distribution import Parameter, Shape
from rushlight.distributions.utils import broadcast_all

__all__ = ["StudentT"]


class StudentT(LocationScale):
    """A normal whose variance is estimated from `df` degrees of freedom."""

    arg_constraints = {"df": constraints.positive} | LocationScale.arg_constraints

    def __init__(
        self,
        df: Parameter,
        loc: Parameter = 0.0,
        scale: Parameter = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self.df, loc, scale = broadcast_all(df, loc, scale)
        super().__init__(loc, scale, validate_args)

    @property
    def mean(self) -> Tensor:
        return nan_unless(self.df > 1, self.loc)

    @property
    def variance(self) -> Tensor:
        df = self.df
        finite = self.scale.square() * df / rushlight.where(df > 2, df - 2, 1)
        return nan_unless(df > 1, rushlight.where(df > 2, finite, math.inf))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        normals = self._empty(sample_shape).normal_()
        half = (self.df / 2).expand(normals.shape)
        return self._placed(normals * (aten._standard_gamma(half) / half).rsqrt())

    def _log_width(self) -> Tensor:
        half = self.df / 2
        return (
            (self.scale * (math.pi * self.df).sqrt()).log() + half.lgamma() - (half + 0.5).lgamma()
        )

    def log_prob(self, value: Tensor) -> Tensor:
        tail = (self._standardised(value).square() / self.df).log1p()
        return -(self.df + 1) / 2 * tail - self._log_width()

    def entropy(self) -> Tensor:
        half = self.df / 2
        return self._log_width() + (half + 0.5) * ((half + 0.5).digamma() - half.digamma())
