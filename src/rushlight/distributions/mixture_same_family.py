"""Mixtures."""

from __future__ import annotations

from typing import Any

import rushlight
from rushlight import Size, Tensor
from rushlight.distributions import constraints
from rushlight.distributions._transform_base import split_event
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.distribution import Distribution, Shape

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Distribution):
    """A mixture of the components along the last batch dimension of `component_distribution`."""

    arg_constraints: Any = {}
    _batched = ("mixture_distribution", "component_distribution")

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        weights, parts = mixture_distribution, component_distribution
        if not isinstance(weights, Categorical) or not isinstance(parts, Distribution):
            raise ValueError(f"Expected a Categorical and a Distribution, got {weights}, {parts}")
        batch, count = split_event(parts.batch_shape, 1)
        sizes = zip(reversed(batch), reversed(weights.batch_shape))
        if count != weights.param_shape[-1:] or any(n != m and 1 not in (n, m) for n, m in sizes):
            raise ValueError(
                f"mixture weights of shape {weights.param_shape} are not compatible with "
                f"components of batch shape {parts.batch_shape}"
            )
        self.mixture_distribution, self.component_distribution = weights, parts
        super().__init__(batch, parts.event_shape, validate_args)

    def _expand_part(self, part: Any, batch_shape: Size) -> Any:
        if part is self.mixture_distribution:
            return part.expand(batch_shape)
        return super()._expand_part(part, batch_shape)

    @constraints.dependent_property
    def support(self) -> Any:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    @property
    def _component_dim(self) -> int:
        return -1 - len(self._event_shape)

    def _averaged(self, values: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs
        weights = weights.reshape(*weights.shape, *[1] * len(self._event_shape))
        return (weights * values).sum(self._component_dim)

    @property
    def mean(self) -> Tensor:
        return self._averaged(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        parts = self.component_distribution
        offsets = parts.mean - self.mean.unsqueeze(self._component_dim)
        return self._averaged(parts.variance + offsets.square())

    def cdf(self, value: Tensor) -> Tensor:
        return self._averaged(self.component_distribution.cdf(value.unsqueeze(self._component_dim)))

    def log_prob(self, value: Tensor) -> Tensor:
        each = self._checked(value).unsqueeze(self._component_dim)
        log_weights = self.mixture_distribution.logits.log_softmax(-1)
        return (self.component_distribution.log_prob(each) + log_weights).logsumexp(-1)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        weights, dim = self.mixture_distribution, self._component_dim
        batch = rushlight.broadcast_shapes(weights.batch_shape, self._batch_shape)
        chosen = weights.expand(batch).sample(sample_shape)
        candidates = self.component_distribution.sample(sample_shape)
        index = chosen.reshape(*chosen.shape, *[1] * -dim)
        return candidates.take_along_dim(index, dim).squeeze(dim)

    def __repr__(self) -> str:
        parts = f"{self.mixture_distribution},\n  {self.component_distribution}"
        return f"MixtureSameFamily(\n  {parts})"
