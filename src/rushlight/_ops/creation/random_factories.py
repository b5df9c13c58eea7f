"""New tensors of random numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes
from rushlight._core.tensor import Tensor
from rushlight._ops.creation import draws
from rushlight._ops.creation import random_fills as fills
from rushlight._ops.creation.draws import GENERATOR, SEEDED
from rushlight._ops.creation.factories import FORMAT, LONG_OPTIONS, OPTIONS, empty_like, new_spec
from rushlight._ops.declare import fused, primitive

Shape = Sequence[int]


def _declare_pair(
    names: str, parameters: str, options: str, example: Callable[..., Any], **declared: Any
) -> Callable[[Callable[..., Tensor]], None]:
    """Declare two overloads by a function that takes a generator; the first passes it None."""

    def decorate(body: Callable[..., Tensor]) -> None:
        count = parameters.count(",") + 1

        def with_default(*args: Any) -> Tensor:
            return body(*args[:count], None, *args[count:])

        with_default.__doc__ = body.__doc__
        plain, seeded = names.split()
        shared = {"variants": "function", "tags": SEEDED, **declared}
        schema = f"{plain}({parameters}, *, {options}) -> Tensor"
        fused(schema, samples=lambda make: [example(make)], **shared)(with_default)
        schema = f"{seeded}({parameters}, *, Generator? generator, {options}) -> Tensor"
        fused(schema, samples=lambda make: [(*example(make), {"generator": None})], **shared)(body)

    return decorate


@_declare_pair("rand rand.generator", "SymInt[] size", OPTIONS, lambda make: ([2, 3],))
def rand(size: Shape, generator: Any, *options: Any) -> Tensor:
    """Return numbers drawn uniformly from `[0, 1)`."""
    spec = new_spec(size, *options)
    return fills.uniform_values(size, spec.dtype, spec.device, generator)


@_declare_pair("randn randn.generator", "SymInt[] size", OPTIONS, lambda make: ([3, 7],))
def randn(size: Shape, generator: Any, *options: Any) -> Tensor:
    """Return numbers drawn from the standard normal distribution."""
    return _normal_of_size(0.0, 1.0, size, generator, *options)


def _randint(low: int, high: int, size: Shape, generator: Any, dtype: Any, *options: Any) -> Tensor:
    """Return integers drawn uniformly from `[low, high)`. `low` is 0 if it is left out."""
    spec = new_spec(size, dtype or dtypes.int64, *options)
    return fills.integer_values(size, spec.dtype, spec.device, generator, low, high)


@_declare_pair(
    "randint randint.generator", "SymInt high, SymInt[] size", LONG_OPTIONS, lambda make: (5, [3])
)
def randint_below(*args: Any) -> Tensor:
    """Return integers drawn uniformly from `[0, high)`."""
    return _randint(0, *args)


_declare_pair(
    "randint.low randint.low_generator",
    "SymInt low, SymInt high, SymInt[] size",
    LONG_OPTIONS,
    lambda make: (-2, 5, [3]),
)(_randint)


@_declare_pair("randperm randperm.generator", "SymInt n", LONG_OPTIONS, lambda make: (5,))
def randperm(n: int, generator: Any, dtype: Any, *options: Any) -> Tensor:
    """Return the integers from 0 up to `n` in random order."""
    spec = new_spec((n,), dtype or dtypes.int64, *options)
    if spec.dtype is dtypes.int64:
        return draws.permutation.code.boxed(n, generator, spec.device)
    if n - 1 > fills.exact_integers(spec.dtype)[1]:
        raise RuntimeError(f"n cannot be greater than what {spec.dtype} can count to, got {n}")
    return draws.permutation(n, generator, spec.device).to(spec.dtype)


def _declare_like(names: str, parameters: str, *example: Any) -> Callable[..., None]:
    options = f"{OPTIONS}, {FORMAT}"
    listed = f"Tensor self{parameters}"
    return _declare_pair(
        names, listed, options, lambda make: (make(2, 3), *example), constant="self"
    )


@_declare_like("rand_like rand_like.generator", "")
def rand_like(self: Tensor, generator: Any, *options: Any) -> Tensor:
    """Return a tensor like `input` of numbers drawn uniformly from `[0, 1)`."""
    spec, (dtype, layout, device, pin_memory, memory_format) = self._spec, options
    if spec.contiguous and memory_format is None:
        spec = new_spec(spec.shape, dtype or spec.dtype, layout, device or spec.device, pin_memory)
        return fills.uniform_values(spec.shape, spec.dtype, spec.device, generator)
    return empty_like.body(self, *options).uniform_(generator=generator)


@_declare_like("randn_like randn_like.generator", "")
def randn_like(self: Tensor, generator: Any, *options: Any) -> Tensor:
    """Return a tensor like `input` of numbers drawn from the standard normal distribution."""
    return fills.normal_.body(empty_like.body(self, *options), 0.0, 1.0, generator)


@_declare_like("randint_like randint_like.generator", ", SymInt high", 5)
def randint_below_like(self: Tensor, high: int, generator: Any, *options: Any) -> Tensor:
    """Return a tensor like `input` of integers drawn uniformly from `[0, high)`."""
    return fills.random_below_.body(empty_like.body(self, *options), high, generator)


@_declare_like(
    "randint_like.low_dtype randint_like.low_generator_dtype", ", SymInt low, SymInt high", -2, 5
)
def randint_like(self: Tensor, low: int, high: int, generator: Any, *options: Any) -> Tensor:
    """Return a tensor like `input` of integers drawn uniformly from `[low, high)`."""
    return fills.random_between_.body(empty_like.body(self, *options), low, high, generator)


def _normal(mean: Any, std: Any, generator: Any) -> Tensor:
    """Return normals with the given means and standard deviations, which broadcast."""
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    shape, first = broadcast_shapes(*[x.shape for x in tensors]), tensors[0]
    if not isinstance(std, Tensor):
        return fills.normal_values(shape, first.dtype, first.device, generator, 0.0, std) + mean
    if std.is_complex():
        raise RuntimeError("normal expects standard deviation to be non-complex")
    fills.require_all(std >= 0, "normal expects all elements of std >= 0.0")
    values = fills.normal_values(shape, first.dtype, first.device, generator, 0.0, 1.0)
    return values.mul_(std).add_(mean)


for _overload, _parameters, _samples in [
    ("Tensor_float", "Tensor mean, float std=1.", lambda make: [(make(3), 2.0)]),
    ("float_Tensor", "float mean, Tensor std", lambda make: [(1.0, make(3, low=1, high=2))]),
    ("Tensor_Tensor", "Tensor mean, Tensor std", lambda make: [(make(3), make(low=1, high=2))]),
]:
    _schema = f"normal.{_overload}({_parameters}, *, {GENERATOR}) -> Tensor"
    _op = fused(_schema, samples=_samples, tags=SEEDED)(_normal)
    for _name in ("mean", "std"):
        if f"Tensor {_name}" in _parameters:
            _op.derivative(_name)(lambda grad: aten.zeros_like(grad))


def _normal_of_size(mean: float, std: float, size: Shape, generator: Any, *options: Any) -> Tensor:
    """Return numbers drawn from one normal distribution."""
    spec = new_spec(size, *options)
    return fills.normal_values(size, spec.dtype, spec.device, generator, mean, std)


fused(
    f"normal.float_float(float mean, float std, SymInt[] size, *, {GENERATOR}, {OPTIONS})"
    " -> Tensor",
    samples=lambda make: [(1.0, 2.0, [3])],
    tags=SEEDED,
)(_normal_of_size)


@fused(
    f"multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, {GENERATOR})"
    " -> Tensor",
    constant="self",
    samples=lambda make: [(make(2, 4, low=0.1, high=1), 2), (make(4, low=0.1, high=1), 5, True)],
    tags=SEEDED,
)
def multinomial(self: Tensor, num_samples: int, replacement: bool, generator: Any) -> Tensor:
    """Return indices into each row, drawn with probabilities proportional to its elements."""
    if self.ndim not in (1, 2) or not self.is_floating_point():
        raise RuntimeError(f"prob_dist must be floating-point and 1 or 2 dim, got {self._spec}")
    count = self.shape[-1]
    if num_samples <= 0 or not count or (num_samples > count and not replacement):
        raise RuntimeError(
            f"cannot sample {num_samples} of {count} categories with replacement={replacement}"
        )
    if count > 2**24:
        raise RuntimeError(f"number of categories cannot exceed 2^24, got {count}")
    largest = self.amax(-1)
    fills.require_all(
        (self.amin(-1) >= 0) & (largest < float("inf")),
        "probability tensor contains either `inf`, `nan` or element < 0",
    )
    fills.require_all(largest > 0, "invalid multinomial distribution (sum of probabilities <= 0)")
    if replacement and num_samples > 1:
        shape = (*self.shape[:-1], num_samples)
        return inverse_cdf(self, draws.uniforms(shape, dtypes.float64, generator, self.device))
    # The categories race, each finishing after an exponential time with its weight as the rate.
    speeds = self / aten.empty_like(self).exponential_(generator=generator)
    return speeds.argmax(-1, True) if num_samples == 1 else speeds.topk(num_samples)[1]


@primitive(
    "_inverse_cdf(Tensor weights, Tensor levels) -> Tensor",
    variants="",
    constant="weights levels",
    samples=lambda make: [(make(2, 4, low=0.1, high=1), make(2, 3, low=0, high=1))],
)
def inverse_cdf(weights: Spec, levels: Spec) -> Spec:
    """Return for each level the first index at which its row's share of the weight reaches it."""
    return levels.new(dtype=dtypes.int64)


@inverse_cdf.kernel
def _bisect(weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    totals: Any = np.cumsum(weights, -1, np.float64 if weights.itemsize == 8 else np.float32)
    totals = totals / totals[..., -1:]
    low, high = np.zeros(levels.shape, np.int64), np.full(levels.shape, weights.shape[-1] - 1)
    for _ in range(weights.shape[-1].bit_length()):
        middle = (low + high) // 2
        below = np.take_along_axis(totals, middle, -1) < levels
        low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
    return low
