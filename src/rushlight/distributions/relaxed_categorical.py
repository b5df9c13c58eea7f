"""The Concrete, or Gumbel-softmax, distribution."""

from __future__ import annotations

import math
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._chances import CategoryChances
from rushlight.distributions._relaxed import Relaxed
from rushlight.distributions.distribution import Shape
from rushlight.distributions.transforms import ExpTransform
from rushlight.distributions.utils import clamp_probs

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(CategoryChances):
    """The logarithm of a `RelaxedOneHotCategorical` sample."""

    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        temperature: Any,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(self._set_chances(probs, logits), (self._num_events,), validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        uniforms = clamp_probs(self._param.new_empty(self._extended_shape(sample_shape)).uniform_())
        return ((self.logits - (-uniforms.log()).log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        count, scores = self._num_events, self.logits - self._checked(value) * self.temperature
        scale = math.lgamma(count) + (count - 1) * rushlight.as_tensor(self.temperature).log()
        return scores.log_softmax(-1).sum(-1) + scale


class RelaxedOneHotCategorical(Relaxed):
    """A point of the simplex, which becomes a one-hot sample as `temperature` falls."""

    arg_constraints = CategoryChances.arg_constraints
    support = constraints.simplex
    has_rsample = True

    def __init__(
        self,
        temperature: Any,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args)
        super().__init__(base, ExpTransform(), validate_args)
