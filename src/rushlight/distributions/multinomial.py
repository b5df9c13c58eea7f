"""The multinomial distribution."""

from __future__ import annotations

import math
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._chances import CategoryChances
from rushlight.distributions.binomial import Binomial
from rushlight.distributions.distribution import Shape

__all__ = ["Multinomial"]


class Multinomial(CategoryChances):
    """How often each category comes up in `total_count` draws. `log_prob` takes any total."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError("inhomogeneous total_count is not supported")
        self.total_count = total_count
        super().__init__(self._set_chances(probs, logits), (self._num_events,), validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> Any:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        drawn = self._draw_categories((self.total_count, *sample_shape)).movedim(0, -1)
        counts = drawn.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add(-1, drawn, rushlight.ones_like(drawn)).to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        impossible = (self._checked(value) == 0) & (self.logits == -math.inf)
        each = value * rushlight.where(impossible, 0, self.logits) - (value + 1).lgamma()
        return (value.sum(-1) + 1).lgamma() + each.sum(-1)

    def entropy(self) -> Tensor:
        marginals = Binomial(self.total_count, self.probs, validate_args=False)
        counts = marginals.enumerate_support(False)
        log_factorials = (marginals.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        orders = math.lgamma(self.total_count + 1) - log_factorials
        return self.total_count * self._category_entropy() - orders
