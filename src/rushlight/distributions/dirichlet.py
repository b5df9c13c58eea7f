"""The Dirichlet distribution."""

from __future__ import annotations

import rushlight
from rushlight import Tensor
from rushlight._core.overloads import aten
from rushlight.distributions import constraints
from rushlight.distributions._transform_base import split_event
from rushlight.distributions.distribution import Shape
from rushlight.distributions.exp_family import ExponentialFamily

__all__ = ["Dirichlet"]


class Dirichlet(ExponentialFamily):
    """Points of the simplex, with a density proportional to `prod(x ** (concentration - 1))`."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        self.concentration = concentration
        super().__init__(*split_event(concentration.shape, 1), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def mode(self) -> Tensor:
        excess = (self.concentration - 1).clamp_min(0)
        # With every concentration below 1, the density is greatest at the corners.
        corner = aten.one_hot(self.concentration.argmax(-1), self._event_shape[0])
        at_corner = (self.concentration < 1).all(-1, True)
        return rushlight.where(at_corner, corner, excess / excess.sum(-1, True))

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self.concentration.sum(-1, True) + 1)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        concentration = self.concentration.expand(self._extended_shape(sample_shape))
        fixed = concentration.detach()
        point = aten._sample_dirichlet(fixed)
        if not concentration.requires_grad:
            return point
        # A step of length zero, along the path on which each element keeps its quantile.
        slope = aten._dirichlet_grad(point, fixed, fixed.sum(-1, True).expand(fixed.shape))
        step = (concentration - fixed) * slope
        return point + step - point * step.sum(-1, True)

    def log_prob(self, value: Tensor) -> Tensor:
        powers = (self.concentration - 1).xlogy(self._checked(value))
        return powers.sum(-1) - self._log_normalizer(self.concentration)

    def _mean_logs(self) -> Tensor:
        return self.concentration.digamma() - self.concentration.sum(-1, True).digamma()

    def entropy(self) -> Tensor:
        powers = (self.concentration - 1) * self._mean_logs()
        return self._log_normalizer(self.concentration) - powers.sum(-1)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return x.lgamma().sum(-1) - x.sum(-1).lgamma()
