"""The binary Concrete distribution: a Bernoulli that can be differentiated."""

from __future__ import annotations

from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._chances import BinaryChances
from rushlight.distributions._relaxed import Relaxed
from rushlight.distributions._special import softplus
from rushlight.distributions.distribution import Parameter, Shape
from rushlight.distributions.transforms import SigmoidTransform
from rushlight.distributions.utils import probs_to_logits

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(BinaryChances):
    """The log-odds of a `RelaxedBernoulli` sample: noisy `logits`, over `temperature`."""

    support = constraints.real
    has_rsample = True

    def __init__(
        self,
        temperature: Any,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        self._set_chances(probs, logits)
        super().__init__(self.param_shape, (), validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        uniforms = self._param.new_empty(self._extended_shape(sample_shape)).uniform_()
        return (probs_to_logits(uniforms, True) + self.logits) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        noise = self._checked(value) * self.temperature - self.logits
        return rushlight.as_tensor(self.temperature).log() - softplus(noise) - softplus(-noise)


class RelaxedBernoulli(Relaxed):
    """A number between 0 and 1, which becomes a Bernoulli sample as `temperature` falls."""

    arg_constraints = BinaryChances.arg_constraints
    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self,
        temperature: Any,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args)
