"""Distributions that shift and stretch one standard shape."""

from __future__ import annotations

from typing import Any

from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions.distribution import Distribution, Parameter, Shape
from rushlight.distributions.utils import broadcast_all


class LocationScale(Distribution):
    """`loc + scale * z`. A subclass describes `z`, whose mode is zero."""

    arg_constraints: Any = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True

    def __init__(self, loc: Parameter, scale: Parameter, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)

    @property
    def mode(self) -> Tensor:
        return self.loc

    def _empty(self, sample_shape: Shape) -> Tensor:
        return self.loc.new_empty(self._extended_shape(sample_shape))

    def _standardised(self, value: Tensor) -> Tensor:
        return (self._checked(value) - self.loc) / self.scale

    def _placed(self, standard: Tensor) -> Tensor:
        return self.loc + standard * self.scale
