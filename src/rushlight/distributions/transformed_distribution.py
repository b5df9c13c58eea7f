"""Changes of variable."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight import Size, Tensor
from rushlight.distributions import constraints
from rushlight.distributions._transform_base import split_event, widened
from rushlight.distributions.distribution import Distribution, Shape
from rushlight.distributions.independent import Independent
from rushlight.distributions.transforms import ComposeTransform, Transform
from rushlight.distributions.utils import _sum_rightmost

__all__ = ["TransformedDistribution"]


class TransformedDistribution(Distribution):
    """The distribution of a sample of `base_distribution` that has gone through `transforms`."""

    arg_constraints: Any = {}
    _batched = ("base_dist",)

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | Sequence[Transform],
        validate_args: bool | None = None,
    ) -> None:
        parts = [transforms] if isinstance(transforms, Transform) else transforms
        if not isinstance(parts, list) or not all(isinstance(x, Transform) for x in parts):
            raise ValueError(f"transforms must be a Transform or a list of them, got {transforms}")
        self.transforms = parts
        whole, base = ComposeTransform(parts), base_distribution
        base_rank, needed = len(base.event_shape), whole.domain.event_dim
        split_event(base._extended_shape(), needed)
        shape = whole.forward_shape(base._extended_shape())
        base_batch, _ = split_event(whole.inverse_shape(shape), base_rank)
        base = base if base_batch == base.batch_shape else base.expand(base_batch)
        self.base_dist: Any = Independent(base, needed - base_rank) if needed > base_rank else base
        rank = whole.codomain.event_dim + max(base_rank - needed, 0)
        super().__init__(*split_event(shape, rank), validate_args)

    def _expand_part(self, part: Any, batch_shape: Size) -> Any:
        if part is not self.base_dist:
            return super()._expand_part(part, batch_shape)
        shape = ComposeTransform(self.transforms).inverse_shape(batch_shape + self._event_shape)
        return part.expand(split_event(shape, len(part.event_shape))[0])

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> Any:
        if not self.transforms:
            return self.base_dist.support
        return widened(self.transforms[-1].codomain, len(self._event_shape))

    has_rsample: Any = property(lambda self: self.base_dist.has_rsample)

    def _forward(self, value: Tensor) -> Tensor:
        for transform in self.transforms:
            value = transform(value)
        return value

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        with rushlight.no_grad():
            return self._forward(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        y, rank, stretch = self._checked(value), len(self._event_shape), 0
        for transform in reversed(self.transforms):
            x, outer = transform.inv(y), rank - transform.codomain.event_dim
            stretch = stretch + _sum_rightmost(transform.log_abs_det_jacobian(x, y), outer)
            y, rank = x, outer + transform.domain.event_dim
        base = self.base_dist
        return _sum_rightmost(base.log_prob(y), rank - len(base.event_shape)) - stretch

    def _monotonize_cdf(self, value: Tensor) -> Tensor:
        """Turn a probability into its complement where the transforms reverse the order."""
        sign = ComposeTransform(self.transforms).sign
        return value if isinstance(sign, int) and sign == 1 else sign * (value - 0.5) + 0.5

    def cdf(self, value: Tensor) -> Tensor:
        before = ComposeTransform(self.transforms).inv(value)
        base = self.base_dist
        if self._validate_args:
            base._validate_sample(before)
        return self._monotonize_cdf(base.cdf(before))

    def icdf(self, value: Tensor) -> Tensor:
        return self._forward(self.base_dist.icdf(self._monotonize_cdf(value)))
