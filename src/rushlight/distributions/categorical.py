"""The categorical distribution."""

from __future__ import annotations

import math
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._chances import CategoryChances
from rushlight.distributions.distribution import Shape

__all__ = ["Categorical"]


class Categorical(CategoryChances):
    """An index into the last dimension of `probs` or `logits`, which need not be normalised."""

    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._set_chances(probs, logits), (), validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Any:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        return self._param.new_full(self._batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self.mean

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self._draw_categories(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_prob_of(self._checked(value))

    def entropy(self) -> Tensor:
        return self._category_entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(
            rushlight.arange(self._num_events, device=self._param.device), expand
        )
