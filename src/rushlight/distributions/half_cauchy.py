"""The half-Cauchy distribution."""

from __future__ import annotations

import math

import rushlight
from rushlight import Tensor
from rushlight.distributions._folded import Folded
from rushlight.distributions.cauchy import Cauchy
from rushlight.distributions.distribution import Parameter

__all__ = ["HalfCauchy"]


class HalfCauchy(Folded):
    """The absolute value of a `Cauchy` sample that is centred on zero."""

    def __init__(self, scale: Parameter, validate_args: bool | None = None) -> None:
        super().__init__(Cauchy(0, scale, False), validate_args)

    @property
    def mean(self) -> Tensor:
        return rushlight.full_like(self.scale, math.inf)

    @property
    def variance(self) -> Tensor:
        return self.mean
