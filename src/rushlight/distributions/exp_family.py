"""Exponential families."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions.distribution import Distribution
from rushlight.distributions.utils import _sum_rightmost

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """A density `exp(<t(x), theta> - F(theta) + k(x))`, whose entropy follows from `F`.

    A subclass gives `theta` as `_natural_params`, `F` as `_log_normalizer`, and the mean of `k` as
    `_mean_carrier_measure`.
    """

    _natural_params: Any = property(Distribution._undefined)
    _mean_carrier_measure: Any = property(Distribution._undefined)
    _log_normalizer: Any = lambda self, *natural_params: self._undefined()

    def _tangent_plane(self, natural_params: Sequence[Any]) -> Tensor:
        """Return the log-normaliser at other parameters, extrapolated linearly from its own."""
        with rushlight.enable_grad():
            own = [x.clone().requires_grad_() for x in self._natural_params]
            height = self._log_normalizer(*own)
            slopes = rushlight.autograd.grad(height.sum(), own, create_graph=True)
        for start, end, slope in zip(own, natural_params, slopes):
            height = height + _sum_rightmost(
                (end - start) * slope, start.ndim - len(self._batch_shape)
            )
        return height

    def entropy(self) -> Tensor:
        return self._tangent_plane([0] * len(self._natural_params)) - self._mean_carrier_measure
