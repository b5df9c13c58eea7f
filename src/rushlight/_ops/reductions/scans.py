"""Running sums, products and extremes, and the products that differentiate through them."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused, primitive
from rushlight._ops.reductions.common import (
    VALUES_AND_INDICES,
    accumulated_dtype,
    along_one,
    check_ordered,
    neighbours,
    put_along,
    whole,
)
from rushlight._ops.reductions.family import Dims, reduction, restore_dims, scan_lowering


def _carried_in(dtype: DType) -> np.dtype:
    """A running total is not pairwise, so it is carried one size wider than it is stored."""
    if not dtype.is_inexact:
        return dtype.numpy
    wide = dtypes.for_arithmetic(dtype)
    return (wide if wide is not dtype else dtypes.promote_types(dtype, dtypes.float64)).numpy


def _declare_scan(name: str, ufunc: np.ufunc, combine: str, word: str) -> Operator:
    def rule(self: Spec, dim: int, dtype: DType | None) -> Spec:
        wrap_dim(dim, self.ndim)
        return self.new(dtype=accumulated_dtype(self, dtype))

    def make_kernel(result: Spec, self: Spec, dim: int, dtype: Any) -> Any:
        stored, carried = result.dtype.numpy, _carried_in(result.dtype)
        if not self.ndim:
            return lambda array, *_: array.astype(stored)

        def kernel(array: np.ndarray, *_: Any) -> np.ndarray:
            terms = array.astype(stored, copy=False).astype(carried, copy=False)
            return ufunc.accumulate(terms, dim, carried).astype(stored, "C", copy=False)

        return kernel

    def lower(result: Any, self: Any, dim: int, dtype: Any) -> Any:
        carried = dtypes.from_numpy(_carried_in(result.dtype))
        return scan_lowering(combine, carried, result, self, dim)

    rule.__doc__ = f"Return the running {word} along `dim`. Integers become int64."
    schema = f"{name}(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor"
    op = primitive(schema, in_place=True, samples=along_one, tags="core" * (name == "cumsum"))(rule)
    op.kernel_factory(make_kernel)
    op.lowering(lower)
    return op


cumsum = _declare_scan("cumsum", np.add, "add", "sum")
cumprod = _declare_scan("cumprod", np.multiply, "mul", "product")
cumsum.derivative("self")(lambda grad, dim: grad.flip(dim).cumsum(dim).flip(dim))


def _product_before(self: Tensor, dim: int) -> Tensor:
    """Return the product of the elements strictly before each one."""
    ones = aten.ones_like(self.narrow(dim, 0, 1))
    return aten.cat([ones, self.narrow(dim, 0, self.shape[dim] - 1).cumprod(dim)], dim)


def _carried_back(grad: Tensor, factor: Tensor, dim: int) -> Tensor:
    """Solve `total[i] = grad[i] + factor[i] * total[i + 1]`, doubling the terms in each round."""
    total, size, reach = grad, grad.shape[dim], 1
    while reach < size:
        rest = size - reach
        extended = total.narrow(dim, 0, rest) + factor * total.narrow(dim, reach, rest)
        total = aten.cat([extended, total.narrow(dim, rest, reach)], dim)
        if rest > reach:
            factor = factor.narrow(dim, 0, rest - reach) * factor.narrow(dim, reach, rest - reach)
        reach *= 2
    return total


@cumprod.derivative("self")
def _cumprod_gradient(grad: Tensor, self: Tensor, dim: int) -> Tensor:
    # The shorter formula divides by the input, and so fails at zeros.
    if self.numel() <= 1:
        return grad
    self = self.conj().to(grad.dtype)
    total = _carried_back(grad, self.narrow(dim, 1, self.shape[dim] - 1), dim)
    return total * _product_before(self, dim)


@fused(
    "prod(Tensor self, *, ScalarType? dtype=None) -> Tensor",
    samples=whole,
    tags="reduction core",
    autocast="float32",
)
def prod_all(self: Tensor, dtype: DType | None) -> Tensor:
    """Return the product of all elements."""
    return prod_along(self.reshape(-1), 0, dtype=dtype)


@reduction(
    "prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    combine="mul",
    autocast="float32",
    samples=along_one,
    tags="core",
)
def prod_along(self: Spec, dim: Dims, keepdim: bool, dtype: DType | None) -> DType:
    """Return the product along `dim`. Integers are multiplied as int64."""
    return accumulated_dtype(self, dtype)


@prod_along.derivative("self")
def _prod_gradient(grad: Tensor, self: Tensor, dim: int, keepdim: bool) -> Tensor:
    grad = restore_dims(grad, self, dim, keepdim)
    if self.numel() <= 1:
        return grad.expand(self.shape)
    self = self.to(grad.dtype)
    others = _product_before(self, dim) * _product_before(self.flip(dim), dim).flip(dim)
    return grad * others.conj()


@prod_all.derivative("self")
def _prod_all_gradient(grad: Tensor, self: Tensor) -> Tensor:
    return _prod_gradient(grad, self.reshape(-1), 0, False).reshape(self.shape)


def _declare_running_extreme(name: str, ufunc: np.ufunc, word: str) -> None:
    def rule(self: Spec, dim: int) -> tuple[Spec, Spec]:
        check_ordered(self)
        wrap_dim(dim, self.ndim)
        return self.new(), self.new(dtype=dtypes.int64)

    def kernel(self: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
        if not self.ndim:
            return self, np.array(0)
        rows = self.swapaxes(dim, -1)
        best = ufunc.accumulate(rows, -1)
        records = np.where((rows == best) | (rows != rows), np.arange(rows.shape[-1]), 0)
        return best.swapaxes(dim, -1), np.maximum.accumulate(records, -1).swapaxes(dim, -1)

    rule.__doc__ = f"Return the {word} element so far along `dim`, and its latest position."
    op = primitive(f"{name}(Tensor self, int dim) -> {VALUES_AND_INDICES}", samples=along_one)(rule)
    op.kernel(kernel)
    op.derivative("self")(
        lambda grad, self_spec, dim, result1: put_along(grad, self_spec, result1, dim, "add")
    )


_declare_running_extreme("cummax", np.maximum, "largest")
_declare_running_extreme("cummin", np.minimum, "smallest")


@primitive("logcumsumexp(Tensor self, int dim) -> Tensor", samples=along_one)
def logcumsumexp(self: Spec, dim: int) -> Spec:
    """Return `log(cumsum(exp(input)))` along `dim`, without overflow."""
    if not self.dtype.is_inexact:
        raise NotImplementedError(f"not implemented for {self.dtype}")
    wrap_dim(dim, self.ndim)
    return self.new()


@logcumsumexp.kernel
def _running_log_sum(self: np.ndarray, dim: int, result: Spec) -> np.ndarray:
    if not self.ndim:
        return self
    if not result.dtype.is_complex:
        return np.logaddexp.accumulate(self.astype(_carried_in(result.dtype)), dim)
    return _complex_log_sum(self.astype(np.complex128).swapaxes(dim, 0)).swapaxes(dim, 0)


def _larger_and_rest(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split `log(exp(x) + exp(y))` into the argument with the larger real part, and the rest."""
    high, low = np.where(x.real < y.real, y, x), np.where(x.real < y.real, x, y)
    return high, np.where(low.real == -np.inf, 0, np.log1p(np.exp(low - high)))


def _complex_log_sum(terms: np.ndarray) -> np.ndarray:
    """Scan the first dimension by doubling, and then pick the branch that a running sum takes."""
    total, size = terms.copy(), len(terms)
    for reach in (1 << bit for bit in range(max(size - 1, 0).bit_length())):
        total[reach:] = np.add(*_larger_and_rest(total[:-reach], total[reach:]))
    # A running sum starts from the angle of each term that outweighs it, and then only turns.
    turns, restarts = np.zeros(terms.shape), np.zeros(terms.shape, np.intp)
    turns[1:] = _larger_and_rest(total[:-1], terms[1:])[1].imag
    restarts[1:] = ((total[:-1].real < terms[1:].real).T * np.arange(1, size)).T
    turned, latest = turns.cumsum(0), np.maximum.accumulate(restarts, 0)
    total.imag = turned + np.take_along_axis(terms.imag + turns - turned, latest, 0)
    return total


@logcumsumexp.derivative("self")
def _logcumsumexp_gradient(grad: Tensor, self: Tensor, dim: int, result: Tensor) -> Tensor:
    # Each factor is the ratio of a running sum to the next, so for real inputs none can overflow.
    if self.numel() <= 1:
        return grad
    before, after = neighbours(result, dim)
    log_ratio = aten.where((before == after) & after.isinf(), 0, before - after)
    total = _carried_back(grad, log_ratio.exp().conj(), dim)
    return total * (self - result).exp().conj()
