"""The continuous Bernoulli distribution."""

from __future__ import annotations

from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._chances import BinaryChances
from rushlight.distributions.distribution import Parameter, Shape
from rushlight.distributions.exp_family import ExponentialFamily

__all__ = ["ContinuousBernoulli"]


class ContinuousBernoulli(BinaryChances, ExponentialFamily):
    """A density on [0, 1] that is proportional to `exp(logits * x)`.

    Its closed forms cancel as `probs` nears one half, so series stand in for them within `lims`.
    """

    support = constraints.unit_interval
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._set_chances(probs, logits)
        self._lims = lims
        super().__init__(self.param_shape, (), validate_args)

    def _evaluate(self, logits: Tensor, closed_form: Any, series: Any) -> Tensor:
        slope = logits.double()
        near = (slope.sigmoid() > self._lims[0]) & (slope.sigmoid() <= self._lims[1])
        values = rushlight.where(near, series(slope), closed_form(rushlight.where(near, 1, slope)))
        return values.to(logits.dtype)

    @property
    def mean(self) -> Tensor:
        return self._evaluate(
            self.logits,
            lambda t: 0.5 + 0.5 / (t / 2).tanh() - 1 / t,
            lambda t: 0.5 + t / 12 - t**3 / 720,
        )

    @property
    def variance(self) -> Tensor:
        return self._evaluate(
            self.logits,
            lambda t: t**-2 - (2 * (t / 2).sinh()) ** -2,
            lambda t: 1 / 12 - t * t / 240,
        )

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._param.new_empty(self._extended_shape(sample_shape)).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        return self.logits * self._checked(value) - self._log_normalizer(self.logits)

    def cdf(self, value: Tensor) -> Tensor:
        x = self._checked(value).clamp(0, 1)
        return self._evaluate(
            self.logits,
            lambda t: (
                (t.clamp_min(0) * (x - 1)).exp() * (-t.abs() * x).expm1() / (-t.abs()).expm1()
            ),
            lambda t: x + t * x * (x - 1) * (0.5 + t * (2 * x - 1) / 12),
        )

    def icdf(self, value: Tensor) -> Tensor:
        def closed_form(t: Tensor) -> Tensor:
            # Work from the dense end, where nothing overflows.
            share = rushlight.where(t > 0, 1 - value.double(), value)
            distance = -(share * (-t.abs()).expm1()).log1p() / t.abs()
            return rushlight.where(t > 0, 1 - distance, distance).clamp(0, 1)

        return self._evaluate(
            self.logits,
            closed_form,
            lambda t: value + t * value * (1 - value) * (0.5 + t * (1 - 2 * value) / 6),
        )

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.logits * self.mean

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return self._evaluate(
            x,
            lambda t: t.clamp_min(0) + (-(-t.abs()).expm1() / t.abs()).log(),
            lambda t: t / 2 + t * t / 24 - t**4 / 2880,
        )
