"""Variance and standard deviation."""

from __future__ import annotations

import math
import warnings
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.reductions.common import along_one, whole, widened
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


def _declare_unbiased_forms(op: Any) -> None:
    def along(self: Tensor, dim: Dims, unbiased: bool, keepdim: bool) -> Any:
        return op.code.boxed(self, dim, int(unbiased), keepdim)

    def of_all(self: Tensor, unbiased: bool) -> Any:
        return along(self, None, unbiased, False)

    along.__doc__ = of_all.__doc__ = "`unbiased` stands for a correction of 1, or else 0."
    returns, variants = op.text.partition(" -> ")[2], " ".join(op.variants)
    schema = f"{op.name}(Tensor self, bool unbiased=True) -> {returns}"
    composite(schema, variants=variants, samples=lambda make: whole(make)[:2])(of_all)
    schema = f"{op.name}.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False)"
    samples = lambda make: along_one(make)[:3]  # noqa: E731
    composite(f"{schema} -> {returns}", variants=variants, samples=samples)(along)


for _op in (var, std):
    _declare_unbiased_forms(_op)
    _declare_unbiased_forms(_declare_with_mean(_op))
