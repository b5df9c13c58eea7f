"""Operators that fill a tensor with random numbers, drawn in the order of its memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.creation import draws
from rushlight._ops.creation.draws import GENERATOR, SEEDED
from rushlight._ops.declare import fused
from rushlight._ops.shapes.copies import check_distinct_elements


def _fill(name: str, parameters: str, *example: Any, **options: Any) -> Callable[..., Operator]:
    """Declare `name` by a function that returns the values for a tensor, given in memory order."""

    def decorate(values_for: Callable[..., Tensor]) -> Operator:
        def body(self: Tensor, *args: Any) -> Tensor:
            check_distinct_elements(self._spec)
            target = in_memory_order(self)
            target.copy_(values_for(target, *args))
            return self

        body.__doc__ = values_for.__doc__
        listed = ", ".join(filter(None, ["Tensor(a!) self", parameters, "*", GENERATOR]))
        op = fused(
            f"{name}({listed}) -> Tensor(a!)",
            variants="method",
            functional_variants="",
            samples=lambda make: [(make(3, 7), *example), (make(3, 2).t(), *example)],
            tags=SEEDED,
            **options,
        )(body)
        op.derivative("self")(lambda grad: aten.zeros_like(grad))
        return op

    return decorate


def in_memory_order(self: Tensor, like: Tensor | None = None) -> Tensor:
    """Return a view whose dimensions are ordered as those of `like`, or its own, are in memory."""
    spec = (self if like is None else like)._spec
    if spec.contiguous:
        return self
    return self.permute(sorted(range(spec.ndim), key=lambda dim: -spec.strides[dim]))


def require_floats(dtype: DType, complex_too: bool = False) -> None:
    if not (dtype.is_inexact if complex_too else dtype.is_floating_point):
        raise NotImplementedError(f"not implemented for {dtype}: expected a floating-point dtype")


def _doubles(self: Tensor, generator: Any) -> Tensor:
    return draws.uniforms(self.shape, dtypes.float64, generator, self.device)


def uniform_values(size: Any, dtype: DType, device: Any, generator: Any, *bounds: float) -> Tensor:
    """Return uniforms of `dtype` between two bounds, or in [0, 1) if none are given."""
    require_floats(dtype, complex_too=True)
    if dtype.is_complex:
        parts = uniform_values((*size, 2), dtype.to_real(), device, generator, *bounds)
        return aten.view_as_complex(parts)
    values = draws.uniforms(size, dtype, generator, device)
    if not bounds and values.dtype is dtype:
        return values
    low, high = (values.new_full((), bound) for bound in bounds or (0.0, 1.0))
    # Double precision stands in for a fused multiply-add.
    values = (values.double() * (high - low).double() + low.double()).to(values.dtype).to(dtype)
    return aten.where(values == high.to(dtype), low.to(dtype), values)


@_fill("uniform_", "float from=0., float to=1.", -1.0, 2.0)
def uniform_(self: Tensor, low: float, high: float, generator: Any) -> Tensor:
    """Fill this tensor with numbers drawn uniformly from `[from, to)`."""
    require_floats(self.dtype, complex_too=True)
    largest = float(dtypes.finfo(self.dtype.to_real()).max)
    if not (-largest <= low <= high <= largest and high - low <= largest):
        raise RuntimeError(
            f"expects to return a [from, to) range within {self.dtype}, "
            f"but found from={low} and to={high}"
        )
    return uniform_values(self.shape, self.dtype, self.device, generator, low, high)


def normal_values(
    size: Any, dtype: DType, device: Any, generator: Any, mean: Any, std: Any, paired: bool = False
) -> Tensor:
    """Return normals of `dtype`. Tensors that are not contiguous get `paired` ones."""
    require_floats(dtype, complex_too=True)
    if not std >= 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {std}")
    if dtype.is_complex:
        size, std = (*size, 2), std / math.sqrt(2)
        parts = normal_values(size, dtype.to_real(), device, generator, mean, std, paired)
        return aten.view_as_complex(parts)
    if paired:
        values = draws.paired_normals(size, generator, device)
    else:
        values = draws.normals(size, dtype, generator, device)
    values = values if std == 1 else values * std
    return (values if mean == 0 else values + mean).to(dtype)


@fused(
    f"normal_(Tensor(a!) self, float mean=0., float std=1., *, {GENERATOR}) -> Tensor(a!)",
    variants="method",
    functional="normal_functional",
    functional_variants="",
    samples=lambda make: [(make(3, 7), 1.0, 2.0), (make(3, 2).t(),)],
    tags=SEEDED,
)
def normal_(self: Tensor, mean: float, std: float, generator: Any) -> Tensor:
    """Fill this tensor with numbers drawn from a normal distribution."""
    check_distinct_elements(self._spec)
    target, paired = in_memory_order(self), not self.is_contiguous()
    target.copy_(normal_values(target.shape, self.dtype, self.device, generator, mean, std, paired))
    return self


normal_.derivative("self")(lambda grad: aten.zeros_like(grad))


@_fill("exponential_", "float lambd=1.", 2.0)
def exponential_(self: Tensor, lambd: float, generator: Any) -> Tensor:
    """Fill this tensor with numbers drawn from the exponential distribution of rate `lambd`."""
    require_floats(self.dtype)
    if not lambd > 0:
        raise RuntimeError(f"expects lambda > 0.0, but found lambda={lambd}")
    return (1 - _doubles(self, generator)).log() * (-1 / lambd)  # The difference is exact.


@_fill("cauchy_", "float median=0., float sigma=1.", 1.0, 2.0)
def cauchy_(self: Tensor, median: float, sigma: float, generator: Any) -> Tensor:
    """Fill this tensor with numbers drawn from a Cauchy distribution."""
    require_floats(self.dtype)
    if not sigma > 0:
        raise RuntimeError(f"expects sigma > 0.0, but found sigma={sigma}")
    return ((_doubles(self, generator) - 0.5) * math.pi).tan() * sigma + median


@_fill("log_normal_", "float mean=1., float std=2.", 0.0, 0.5)
def log_normal_(self: Tensor, mean: float, std: float, generator: Any) -> Tensor:
    """Fill this tensor with the exponentials of normals that have the given `mean` and `std`."""
    require_floats(self.dtype)
    if not std > 0:
        raise RuntimeError(f"expects std > 0.0, but found std={std}")
    return (draws.paired_normals(self.shape, generator, self.device) * std + mean).exp()


@_fill("geometric_", "float p", 0.3)
def geometric_(self: Tensor, p: float, generator: Any) -> Tensor:
    """Fill this tensor with the number of trials up to a first success of probability `p`."""
    if not 0 < p < 1:
        raise RuntimeError(f"expects p to be in (0, 1), but got p={p}")
    values = _doubles(self, generator)
    return (values.log() / values.new_full((), -p).log1p()).ceil()


def exact_integers(dtype: DType) -> tuple[int, int]:
    """Return the first and last of the consecutive integers that `dtype` holds."""
    if dtype.is_complex:
        raise NotImplementedError(f"not implemented for {dtype}")
    if dtype.is_floating_point:
        last = 2 ** (dtypes.finfo(dtype).nmant + 1)
        return -last, last
    return (
        (0, 1) if dtype is dtypes.bool else (np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max)
    )


def integer_values(
    size: Any, dtype: DType, device: Any, generator: Any, low: int, high: int | None
) -> Tensor:
    """Return integers of `dtype` from `low` up to `high`, or as far as `dtype` is exact."""
    first, last = exact_integers(dtype)
    high = last + 1 if high is None else high
    if low >= high:
        raise RuntimeError(f"expects 'from' to be less than 'to', but got from={low} >= to={high}")
    if dtype.is_floating_point:
        last = min(int(dtypes.finfo(dtype).max), 2**63 - 1)
        first = -last - 1
    if low < first or high - 1 > last:
        raise RuntimeError(f"the range from {low} to {high} is out of bounds for {dtype}")
    return draws.integers(size, low, high, generator, device).to(dtype)


@_fill("random_.from", "int from, int? to", 1, 5)
def random_between_(self: Tensor, low: int, high: int | None, generator: Any) -> Tensor:
    """Fill this tensor with integers drawn uniformly from `[from, to)`."""
    return integer_values(self.shape, self.dtype, self.device, generator, low, high)


@_fill("random_.to", "int to", 5)
def random_below_(self: Tensor, high: int, generator: Any) -> Tensor:
    """Fill this tensor with integers drawn uniformly from `[0, to)`."""
    return integer_values(self.shape, self.dtype, self.device, generator, 0, high)


@_fill("random_", "")
def random_(self: Tensor, generator: Any) -> Tensor:
    """Fill this tensor with integers from 0 to the last that its dtype holds exactly."""
    high = min(exact_integers(self.dtype)[1] + 1, 2**63)
    if self.dtype is dtypes.int32:  # One word each, although the range is wide.
        return draws.words(self.shape, False, generator, self.device) & (high - 1)
    return draws.integers(self.shape, 0, high, generator, self.device)


def require_all(condition: Tensor, message: str) -> None:
    """Raise `RuntimeError` unless every element is true."""
    aten._check_indices(condition.view(dtypes.uint8), 1, 2, message, False)


@fused(
    f"bernoulli(Tensor self, *, {GENERATOR}) -> Tensor",
    samples=lambda make: [(make(3, 4, low=0, high=1),)],
    tags=SEEDED,
)
def bernoulli(self: Tensor, generator: Any) -> Tensor:
    """Return 1 with the probability that each element gives, and otherwise 0."""
    return bernoulli_with_tensor_.body(self.new_empty(self.shape), self, generator)


@fused(
    f"bernoulli.p(Tensor self, float p, *, {GENERATOR}) -> Tensor",
    samples=lambda make: [(make(3, 4), 0.3)],
    tags=SEEDED,
)
def bernoulli_like(self: Tensor, p: float, generator: Any) -> Tensor:
    """Return a tensor like `input` of ones with probability `p`, and otherwise zeros."""
    return bernoulli_.body(self.new_empty(self.shape), p, generator)


@fused(
    f"bernoulli_.Tensor(Tensor(a!) self, Tensor p, *, {GENERATOR}) -> Tensor(a!)",
    variants="method",
    functional_variants="",
    samples=lambda make: [(make(3, 4), make(4, low=0, high=1))],
    tags=SEEDED,
)
def bernoulli_with_tensor_(self: Tensor, p: Tensor, generator: Any) -> Tensor:
    """Fill this tensor with ones where trials of probabilities `p` succeed, and otherwise zeros."""
    require_floats(p.dtype)
    require_all((p >= 0) & (p <= 1), "expected all elements of p to be in [0, 1]")
    target, p = in_memory_order(self), in_memory_order(p.expand(self.shape), self)
    values = draws.uniforms(target.shape, p.dtype, generator, self.device)
    target.copy_(values < p.to(values.dtype))
    return self


@_fill("bernoulli_.float", "float p=0.5", 0.3)
def bernoulli_(self: Tensor, p: float, generator: Any) -> Tensor:
    """Fill this tensor with ones with probability `p`, and otherwise zeros."""
    if not 0 <= p <= 1:
        raise RuntimeError(f"expects p to be in [0, 1], but got p={p}")
    return _doubles(self, generator) < p


for _op in (bernoulli, bernoulli_like, bernoulli_with_tensor_):
    _op.derivative("self")(lambda grad: aten.zeros_like(grad))
bernoulli_with_tensor_.derivative("p")(lambda grad: aten.zeros_like(grad))
