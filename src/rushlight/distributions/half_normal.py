"""The half-normal distribution."""

from __future__ import annotations

import math

from rushlight import Tensor
from rushlight.distributions._folded import Folded
from rushlight.distributions.distribution import Parameter
from rushlight.distributions.normal import Normal

__all__ = ["HalfNormal"]


class HalfNormal(Folded):
    """The absolute value of a `Normal` sample that is centred on zero."""

    def __init__(self, scale: Parameter, validate_args: bool | None = None) -> None:
        super().__init__(Normal(0, scale, False), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (1 - 2 / math.pi)
