"""Distributions that are given either `probs` or `logits`, and derive the other on use."""

from __future__ import annotations

import math
from typing import Any

import rushlight
from rushlight import Size, Tensor
from rushlight.distributions import constraints
from rushlight.distributions._special import softplus
from rushlight.distributions.distribution import Distribution, Shape
from rushlight.distributions.utils import (
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)


class _Chances(Distribution):
    _is_binary: bool
    _given: str

    def _choose(self, probs: Any, logits: Any) -> Any:
        """Note which of the two was given, and return it."""
        if (probs is None) == (logits is None):
            raise ValueError("Either `probs` or `logits` must be specified, but not both")
        self._given = "logits" if probs is None else "probs"
        return logits if probs is None else probs

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of success, or the logarithms of the categories' probabilities."""
        return probs_to_logits(self.probs, self._is_binary)

    @lazy_property
    def probs(self) -> Tensor:
        """The probability of success, or of each category."""
        return logits_to_probs(self.logits, self._is_binary)

    @property
    def _param(self) -> Tensor:
        return getattr(self, self._given)

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and of `logits`."""
        return self._param.shape


class BinaryChances(_Chances):
    """Has a probability of success."""

    _is_binary = True
    arg_constraints: Any = {"probs": constraints.unit_interval, "logits": constraints.real}

    def _set_chances(self, probs: Any, logits: Any, *others: Any) -> list[Tensor]:
        """Keep the one that is given, broadcast with `others`. Return those, in its dtype."""
        chances, *rest = broadcast_all(self._choose(probs, logits), *others)
        setattr(self, self._given, chances)
        return [other.to(chances.dtype) for other in rest]

    def _log_chances(self, successes: Tensor, failures: Tensor) -> Tensor:
        """Return the log-probability of one sequence of trials. Zero times infinity is zero."""
        terms = [(successes, softplus(-self.logits)), (failures, softplus(self.logits))]
        costs = [count * rushlight.where((count == 0) & x.isinf(), 0, x) for count, x in terms]
        return -(costs[0] + costs[1])


class CategoryChances(_Chances):
    """Has a probability for each category, along the last dimension."""

    _is_binary = False
    arg_constraints: Any = {"probs": constraints.simplex, "logits": constraints.real_vector}

    def _set_chances(self, probs: Any, logits: Any) -> Size:
        """Keep the one that is given, normalised. Return the batch shape."""
        chances = self._choose(probs, logits)
        if not chances.ndim:
            raise ValueError(f"`{self._given}` parameter must be at least one-dimensional")
        if probs is None:
            self.logits = logits.log_softmax(-1)
        else:
            self.probs = probs / probs.sum(-1, True)
        self._num_events = chances.shape[-1]
        return chances.shape[:-1]

    def _draw_categories(self, sample_shape: Shape = ()) -> Tensor:
        rows = self.probs.reshape(-1, self._num_events)
        drawn = rushlight.multinomial(rows, math.prod(sample_shape), True)
        return drawn.t().reshape((*sample_shape, *self._batch_shape))

    def _log_prob_of(self, category: Tensor) -> Tensor:
        logits, index = self.logits, category.long().unsqueeze(-1)
        if index.shape[:-1] != logits.shape[:-1]:
            index, logits = rushlight.broadcast_tensors(index, logits)
            index = index[..., :1]
        return logits.gather(-1, index).squeeze(-1)

    def _category_entropy(self) -> Tensor:
        finite = self.logits.clamp_min(rushlight.finfo(self.logits.dtype).min)
        return -(finite * self.probs).sum(-1)
