"""Variance, standard deviation and covariance."""

from __future__ import annotations

import math
import warnings
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.pointwise.common import inexact
from rushlight._ops.reductions.common import require_all, widened
from rushlight._ops.reductions.family import Dims, reduced_count, reduced_dims, restore_dims


def squared_magnitude(self: Tensor) -> Tensor:
    if self.is_complex():
        return self.real * self.real + self.imag * self.imag
    return self * self


def _deviations(self: Tensor, dim: Dims) -> Tensor:
    """Return `self` less its mean. Measuring from the first element keeps equal values at zero."""
    first = self
    for at in reduced_dims(dim, self.ndim) if self.numel() else ():
        first = first.narrow(at, 0, 1)
    shifted = self - first
    return shifted - shifted.mean(dim, True)


def _freedom(self: Tensor, dim: Dims, correction: Any) -> Any:
    return max(reduced_count(self.shape, dim) - (1 if correction is None else correction), 0)


def _wide_variance(self: Tensor, dim: Dims, correction: Any, keepdim: bool) -> Tensor:
    if not self.dtype.is_inexact:
        raise RuntimeError(f"only supports floating point and complex dtypes, got {self.dtype}")
    freedom = _freedom(self, dim, correction)
    if freedom == 0:
        warnings.warn(
            "degrees of freedom is <= 0: the correction should be less than the number of "
            "elements that are reduced",
            stacklevel=2,
        )
    return squared_magnitude(_deviations(widened(self), dim)).sum(dim, keepdim) / freedom


def _samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(3, 4),), (make(3, 4), 1), (make(2, 3, 4), [0, 2], {"correction": 0})]


_ARGUMENTS = "(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False)"


@fused(f"var.correction{_ARGUMENTS} -> Tensor", samples=_samples, tags="reduction core")
def var(self: Tensor, dim: Dims, correction: Any, keepdim: bool) -> Tensor:
    """Return the variance over `dim`, dividing by the count less `correction`, by default 1."""
    return _wide_variance(self, dim, correction, keepdim).to(self.dtype.to_real())


@var.derivative("self")
def _var_gradient(grad: Tensor, self: Tensor, dim: Dims, correction: Any, keepdim: bool) -> Tensor:
    grad, freedom = restore_dims(grad, self, dim, keepdim), _freedom(self, dim, correction)
    deviations = self - self.mean(dim, True)
    if freedom == 0:
        return grad * aten.where(deviations == 0, math.nan, math.inf)
    return grad * (2 / freedom) * deviations


@fused(f"std.correction{_ARGUMENTS} -> Tensor", samples=_samples, tags="reduction")
def std(self: Tensor, dim: Dims, correction: Any, keepdim: bool) -> Tensor:
    """Return the square root of `var`."""
    return _wide_variance(self, dim, correction, keepdim).sqrt().to(self.dtype.to_real())


@std.derivative("self")
def _std_gradient(
    grad: Tensor, self: Tensor, dim: Dims, correction: Any, keepdim: bool, result: Tensor
) -> Tensor:
    grad = aten.where(result == 0, 0, grad / (2 * result))
    return _var_gradient(grad, self, dim, correction, keepdim)


def _declare_with_mean(spread: Any) -> Any:
    def both(self: Tensor, dim: Dims, correction: Any, keepdim: bool) -> tuple[Tensor, Tensor]:
        return spread.code.boxed(self, dim, correction, keepdim), self.mean(dim, keepdim)

    both.__doc__ = f"Return `{spread.name}` and `mean` over `dim`."
    schema = f"{spread.name}_mean.correction{_ARGUMENTS} -> (Tensor, Tensor)"
    return fused(schema, variants="function", samples=_samples, tags="reduction")(both)


def _several_values(make: Any) -> list[tuple[Any, ...]]:
    return [(make(3, 4),), (make(3), False)]


def _several_rows(make: Any) -> list[tuple[Any, ...]]:
    return [(make(3, 4), 1), (make(2, 3, 4), [0, 2], False, True)]


def _declare_unbiased_forms(op: Any) -> None:
    def along(self: Tensor, dim: Dims, unbiased: bool, keepdim: bool) -> Any:
        return op.code.boxed(self, dim, int(unbiased), keepdim)

    def of_all(self: Tensor, unbiased: bool) -> Any:
        return along(self, None, unbiased, False)

    along.__doc__ = of_all.__doc__ = "`unbiased` stands for a correction of 1, or else 0."
    returns, variants = op.text.partition(" -> ")[2], " ".join(op.variants)
    schema = f"{op.name}(Tensor self, bool unbiased=True) -> {returns}"
    composite(schema, variants=variants, samples=_several_values, tags="reduction")(of_all)
    schema = f"{op.name}.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False)"
    tags = " ".join(tag.name for tag in op.tags)
    composite(f"{schema} -> {returns}", variants=variants, samples=_several_rows, tags=tags)(along)


for _op in (var, std):
    _declare_unbiased_forms(_op)
    _declare_unbiased_forms(_declare_with_mean(_op))


def _checked_weights(name: str, weights: Tensor, kind: dtypes.Kind, count: int) -> Tensor:
    if weights.ndim > 1 or weights.dtype.kind is not kind or weights.numel() != count:
        raise RuntimeError(
            f"expected {name} to be a vector of {count} {kind.name.lower()}s, one for each "
            f"observation, got {weights._spec}"
        )
    require_all(weights >= 0, f"{name} cannot be negative")
    return weights


@fused(
    "cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor",
    samples=lambda make: [(make(3, 5),), (make(4), {"aweights": make(4, low=0.5, high=2)})],
    expands_for_modes=True,
)
def cov(self: Tensor, correction: int, fweights: Tensor | None, aweights: Tensor | None) -> Tensor:
    """Return the covariances between rows, whose columns are observations.

    `fweights` says how often each observation was made, and `aweights` how much it counts.
    """
    if self.ndim > 2 or self.dtype is dtypes.bool:
        raise RuntimeError(f"expected numbers in two or fewer dimensions, got {self._spec}")
    rows = inexact(self if self.ndim == 2 else self.reshape(1, self.numel()))
    count, weights = rows.shape[1], None
    if fweights is not None:
        weights = _checked_weights("fweights", fweights, dtypes.Kind.INTEGER, count)
    if aweights is not None:
        _checked_weights("aweights", aweights, dtypes.Kind.FLOAT, count)
        weights = aweights if weights is None else weights * aweights
    if weights is None:
        centred = weighted = rows - rows.mean(1, True)
        freedom = max(count - correction, 0)
    else:
        total = weights.sum()
        require_all((total != 0) | (count == 0), "weights sum to zero, can't be normalized")
        centred = rows - (rows * weights).sum(1, True) / total
        weighted = centred * weights
        lost = correction if aweights is None else correction * (weights * aweights).sum() / total
        freedom = (total - lost).clamp_min(0)
    return (centred.mm(weighted.t().conj()) / freedom).squeeze()


@fused(
    "corrcoef(Tensor self) -> Tensor",
    expands_for_modes=True,
    samples=lambda make: [(make(3, 5),), (make(4),)],
)
def corrcoef(self: Tensor) -> Tensor:
    """Return the correlation coefficients between rows, whose columns are observations."""
    covariances = cov(self)
    if not covariances.ndim:
        return covariances / covariances
    spread = covariances.diagonal().real.sqrt()
    result = covariances / spread.unsqueeze(1) / spread
    if result.is_complex():
        return aten.complex(result.real.clamp(-1, 1), result.imag.clamp(-1, 1))
    return result.clamp(-1, 1)
