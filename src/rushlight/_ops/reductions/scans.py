"""Running sums, products and extremes, and the products that differentiate through them."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import Declare, composite, fused, primitive
from rushlight._ops.reductions.common import (
    VALUES_AND_INDICES,
    accumulated_dtype,
    along_one,
    check_ordered,
    neighbours,
    whole,
)
from rushlight._ops.reductions.family import Dims, reduction, restore_dims, scan_lowering
from rushlight._ops.reductions.rows import Routine, row_kernel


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
    op = primitive(
        schema, in_place=True, samples=along_one, numpy_cost=3, tags="core" * (name == "cumsum")
    )(rule)
    op.kernel_factory(make_kernel)
    op.lowering(lower)
    return op


cumsum = _declare_scan("cumsum", np.add, "add", "sum")
cumprod = _declare_scan("cumprod", np.multiply, "mul", "product")
cumsum.derivative("self")(lambda grad, dim: grad.flip(dim).cumsum(dim).flip(dim))


def _gradient(head: str, samples: Any) -> Declare:
    """Declare a formula of many small steps as an operator, so that they run as one call."""
    return fused(f"{head} -> Tensor", variants="", samples=samples, expands_for_modes=True)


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


def _cumprod_samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(*x.shape), x, dim, x.cumprod(dim)) for x, dim in along_one(make)]


@_gradient(
    "_cumprod_backward(Tensor grad, Tensor self, int dim)",
    lambda make: [x[:3] for x in _cumprod_samples(make)],
)
def _cumprod_gradient(grad: Tensor, self: Tensor, dim: int) -> Tensor:
    """Return the gradient of `cumprod`'s input."""
    # The shorter formula divides by the input, and so fails at zeros.
    if self.numel() <= 1:
        return grad
    self = self.conj().to(grad.dtype)
    total = _carried_back(grad, self.narrow(dim, 1, self.shape[dim] - 1), dim)
    return total * _product_before(self, dim)


cumprod.derivative("self")(lambda grad, self, dim: _cumprod_gradient(grad, self, dim))


@composite(
    "cumprod_backward(Tensor grad, Tensor input, int dim, Tensor output) -> Tensor",
    variants="",
    samples=_cumprod_samples,
)
def cumprod_backward(grad: Tensor, input: Tensor, dim: int, output: Tensor) -> Tensor:
    """Return the gradient of `cumprod`'s input, for which its output is not needed."""
    return _cumprod_gradient(grad, input, dim)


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


@_gradient(
    "_prod_backward(Tensor grad, Tensor self, int dim, bool keepdim)",
    lambda make: [(make(3), make(3, 4), 1, False), (make(1, 2), make(3, 2), 0, True)],
)
def _prod_gradient(grad: Tensor, self: Tensor, dim: int, keepdim: bool) -> Tensor:
    """Return the gradient of `prod`'s input."""
    grad = restore_dims(grad, self, dim, keepdim)
    if self.numel() <= 1:
        return grad.expand(self.shape)
    self = self.to(grad.dtype)
    others = _product_before(self, dim) * _product_before(self.flip(dim), dim).flip(dim)
    return grad * others.conj()


prod_along.derivative("self")(
    lambda grad, self, dim, keepdim: _prod_gradient(grad, self, dim, keepdim)
)


@prod_all.derivative("self")
def _prod_all_gradient(grad: Tensor, self: Tensor) -> Tensor:
    return _prod_gradient(grad, self.reshape(-1), 0, False).reshape(self.shape)


def _lower_running_extreme(combine: str, results: Any, self: loops.Operand, dim: int) -> Any:
    """Scan for the extreme, and then for the latest position that holds it or a NaN."""
    values, indices = results
    compute = dtypes.for_arithmetic(self.dtype)
    if not self.spec.ndim:
        return None
    (extreme,) = scan_lowering(combine, compute, values, self, dim)
    value, best = extreme.value, loops.cast(loops.load(extreme.target), compute)
    is_record = loops.apply("eq", value, best) | loops.apply("ne", value, value)
    place = loops.position([0] * (self.spec.ndim - 1) + [1])
    records = loops.apply("where", is_record, place, 0)
    target = indices.at(extreme.target.strides)
    return [extreme, loops.Statement(extreme.shape, target, records, "max", scans=True)]


@_gradient(
    "_running_extreme_backward(Tensor grad, Tensor indices, int dim)",
    lambda make: [(make(3, 4), make(3, 4).cummax(1)[1], 1)],
)
def _to_records(grad: Tensor, indices: Tensor, dim: int) -> Tensor:
    """Return the gradient of `cummax`'s or `cummin`'s input."""
    return aten.zeros_like(grad).scatter_add(dim, indices, grad)


@composite(
    "cummaxmin_backward(Tensor grad, Tensor input, Tensor indices, int dim) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, 4), x := make(3, 4), x.cummax(1)[1], 1)],
)
def cummaxmin_backward(grad: Tensor, input: Tensor, indices: Tensor, dim: int) -> Tensor:
    """Return the gradient of `cummax`'s or `cummin`'s input, which has the shape of `grad`."""
    return _to_records(grad, indices, dim)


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
    schema = f"{name}(Tensor self, int dim) -> {VALUES_AND_INDICES}"
    op = primitive(schema, samples=along_one, numpy_cost=5)(rule)
    op.kernel(kernel)
    op.lowering(functools.partial(_lower_running_extreme, name.removeprefix("cum")))
    op.derivative("self")(lambda grad, dim, result1: _to_records(grad, result1, dim))


_declare_running_extreme("cummax", np.maximum, "largest")
_declare_running_extreme("cummin", np.minimum, "smallest")


@primitive("logcumsumexp(Tensor self, int dim) -> Tensor", samples=along_one)
def logcumsumexp(self: Spec, dim: int) -> Spec:
    """Return `log(cumsum(exp(input)))` along `dim`, without overflow."""
    if not self.dtype.is_inexact:
        raise NotImplementedError(f"not implemented for {self.dtype}")
    wrap_dim(dim, self.ndim)
    return self.new()


@logcumsumexp.kernel_factory
def _running_log_sum(result: Spec, self: Spec, dim: int) -> Any:
    def on_numpy(rows: np.ndarray) -> list[np.ndarray]:
        if not self.dtype.is_complex:
            return [np.logaddexp.accumulate(rows.astype(_carried_in(self.dtype)), -1)]
        return [_complex_log_sum(rows.astype(np.complex128).T).T]

    is_native = self.dtype in (dtypes.float32, dtypes.float64, dtypes.bfloat16)
    routine = Routine("row_scans", "log_sum") if is_native else None
    kernel = row_kernel([result], self, dim, routine, on_numpy)
    return lambda array, _: kernel(array)[0]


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


@_gradient(
    "_logcumsumexp_backward(Tensor grad, Tensor self, int dim, Tensor result)",
    lambda make: [(make(*x.shape), x, dim, x.logcumsumexp(dim)) for x, dim in along_one(make)],
)
def _logcumsumexp_gradient(grad: Tensor, self: Tensor, dim: int, result: Tensor) -> Tensor:
    """Return the gradient of `logcumsumexp`'s input."""
    # Each factor is the ratio of a running sum to the next, so for real inputs none can overflow.
    if self.numel() <= 1:
        return grad
    before, after = neighbours(result, dim)
    log_ratio = aten.where((before == after) & after.isinf(), 0, before - after)
    total = _carried_back(grad, log_ratio.exp().conj(), dim)
    return total * (self - result).exp().conj()


logcumsumexp.derivative("self")(
    lambda grad, self, dim, result: _logcumsumexp_gradient(grad, self, dim, result)
)
