"""The Wishart distribution."""

from __future__ import annotations

import math
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight._core.overloads import aten
from rushlight.distributions import constraints
from rushlight.distributions._gaussian import FactoredCovariance, half_log_det
from rushlight.distributions._special import nan_unless
from rushlight.distributions.distribution import Parameter, Shape
from rushlight.distributions.exp_family import ExponentialFamily

__all__ = ["Wishart"]


class Wishart(FactoredCovariance, ExponentialFamily):
    """The sum of the outer products of `df` normal vectors that have the given covariance."""

    support = constraints.positive_definite
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        df: Parameter,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        matrices = covariance_matrix, precision_matrix, scale_tril
        self.df = df if isinstance(df, Tensor) else rushlight.tensor(df, dtype=rushlight.float64)
        self._set_up(matrices, self.df.shape, 2, validate_args)
        self.df = self.df.to(self._unbroadcasted_scale_tril).expand(self._batch_shape)

    @property
    def _size(self) -> int:
        return self._event_shape[0]

    @property
    def arg_constraints(self) -> Any:
        return self._matrix_constraints | {"df": constraints.greater_than(self._size - 1)}

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        excess = self.df - self._size - 1
        return nan_unless(excess > 0, excess)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        each = self.covariance_matrix.diagonal(0, -2, -1)
        products = self.covariance_matrix.square() + each.unsqueeze(-1) * each.unsqueeze(-2)
        return self.df[..., None, None] * products

    def _half_freedoms(self) -> Tensor:
        """Return `(df - i) / 2` for each row `i`."""
        return (self.df.unsqueeze(-1) - rushlight.arange(self._size, device=self.df.device)) / 2

    def _bartlett(self, sample_shape: Shape) -> Tensor:
        shape = self._extended_shape(sample_shape)
        lengths = (2 * aten._standard_gamma(self._half_freedoms().expand(shape[:-1]))).sqrt()
        noise = lengths.new_empty(shape).normal_().tril(-1) + lengths.diag_embed()
        root = self._unbroadcasted_scale_tril @ noise
        return root @ root.mT

    def rsample(self, sample_shape: Shape = (), max_try_correction: int | None = None) -> Tensor:
        """Draw matrices. One that rounds to singular is redrawn, by default up to ten times."""
        samples = self._bartlett(sample_shape)
        for _ in range(10 if max_try_correction is None else max_try_correction):
            valid = self.support.check(samples)
            if valid.all():
                break
            samples = rushlight.where(valid[..., None, None], samples, self._bartlett(sample_shape))
        return samples

    def _log_total(self) -> Tensor:
        log_det = 2 * half_log_det(self._unbroadcasted_scale_tril) + self._size * math.log(2)
        return self.df / 2 * log_det + (self.df / 2).mvlgamma(self._size)

    def log_prob(self, value: Tensor) -> Tensor:
        log_det = rushlight.linalg.slogdet(self._checked(value)).logabsdet
        trace = (self.precision_matrix * value).sum((-2, -1))
        return ((self.df - self._size - 1) * log_det - trace) / 2 - self._log_total()

    def entropy(self) -> Tensor:
        log_det = 2 * half_log_det(self._unbroadcasted_scale_tril) + self._size * math.log(2)
        mean_log_det = log_det + self._half_freedoms().digamma().sum(-1)
        mean_exponent = (self.df - self._size - 1) * mean_log_det - self.df * self._size
        return self._log_total() - mean_exponent / 2

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return -self.precision_matrix / 2, (self.df - self._size - 1) / 2

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        half_df = y + (self._size + 1) / 2
        return half_df.mvlgamma(self._size) - half_df * rushlight.linalg.slogdet(-x).logabsdet
