"""The von Mises distribution."""

from __future__ import annotations

import math

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._special import nan_unless
from rushlight.distributions.distribution import Distribution, Parameter, Shape
from rushlight.distributions.utils import broadcast_all

__all__ = ["VonMises"]


class VonMises(Distribution):
    """An angle, with a density proportional to `exp(concentration * cos(x - loc))`."""

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real

    def __init__(
        self, loc: Parameter, concentration: Parameter, validate_args: bool | None = None
    ) -> None:
        self.loc, self.concentration = broadcast_all(loc, concentration)
        super().__init__(self.loc.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        """The circular variance."""
        return 1 - rushlight.special.i1e(self.concentration) / rushlight.special.i0e(
            self.concentration
        )

    def log_prob(self, value: Tensor) -> Tensor:
        height = self.concentration * ((self._checked(value) - self.loc).cos() - 1)
        return height - (2 * math.pi * rushlight.special.i0e(self.concentration)).log()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draw angles in `[-pi, pi)`, by rejection from a wrapped Cauchy distribution."""
        shape, kappa = self._extended_shape(sample_shape), self.concentration.detach().double()
        # The tightest envelope, in a form that does not cancel for a small concentration.
        reach = (1 + (1 + 4 * kappa * kappa).sqrt()) / (2 * kappa)
        angles = kappa.new_zeros(shape)
        pending = reach.isfinite().expand(shape)
        while pending.any():
            position, height, side = kappa.new_empty((3, *shape)).uniform_()
            plain = (math.pi * position).cos()
            cosine = (1 + reach * plain) / (reach + plain)
            gap = kappa * (reach - cosine)
            accepted = height <= gap * (1 - gap).exp()
            angles = rushlight.where(accepted, (side - 0.5).sign() * cosine.acos(), angles)
            pending = pending & ~accepted & (kappa > 0)
        angles = nan_unless(kappa > 0, angles + self.loc.detach())
        return ((angles + math.pi) % (2 * math.pi) - math.pi).to(self.loc.dtype)
