"""Distributions that are sampled by rejection."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.extras import require
from rushlight._core.generator import default_generator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes
from rushlight._core.tensor import Tensor
from rushlight._ops.creation import streams
from rushlight._ops.creation.draws import GENERATOR, SEEDED
from rushlight._ops.creation.random_fills import require_floats
from rushlight._ops.declare import fused, primitive

_STEP = 1e-5  # The relative step of the central differences below.


def _positive(make: Any, count: int = 1) -> list[tuple[Any, ...]]:
    return [tuple(make(2, 3, low=0.5, high=4) for _ in range(count))]


def _drawing(name: str, result: Spec, parameter_count: int) -> Callable[..., np.ndarray]:
    """Return a function from a generator and parameters, which broadcast, to variates."""
    shape = result.shape
    draw = streams.native_sampler(name, shape, result.numel, parameter_count)

    def spread(values: np.ndarray) -> np.ndarray:
        doubles = np.empty(shape)
        doubles[...] = values
        return doubles

    def run(generator: Any, *parameters: np.ndarray) -> np.ndarray:
        drawn = draw(generator or default_generator, *map(spread, parameters))
        return drawn.astype(result.dtype.numpy, copy=False)

    return run


def _elementwise(first: Spec, *others: Any) -> Spec:
    require_floats(first.dtype)
    return first.new(broadcast_shapes(first.shape, *[x.shape for x in others if type(x) is Spec]))


def _sampler(name: str, parameters: str, samples: Any = _positive) -> Any:
    schema = f"{name}({parameters}, {GENERATOR}) -> Tensor"
    return primitive(schema, variants="function", runtime="generator", samples=samples, tags=SEEDED)


@_sampler("poisson", "Tensor self")
def poisson(self: Spec, generator: Any) -> Spec:
    """Return counts drawn from Poisson distributions with the given rates."""
    return _elementwise(self)


@poisson.kernel_factory
def _poisson_kernel(result: Spec, *_: Any) -> Any:
    draw = _drawing("poisson", result, 1)

    def run(self: np.ndarray, generator: Any) -> np.ndarray:
        if np.count_nonzero(self >= 0) < self.size:
            raise RuntimeError("invalid Poisson rate, expected rate to be non-negative")
        return draw(generator, self)

    return run


poisson.derivative("self")(lambda grad: aten.zeros_like(grad))


@_sampler("binomial", "Tensor count, Tensor prob", lambda m: [(m(3, low=1), m(3, low=0, high=1))])
def binomial(count: Spec, prob: Spec, generator: Any) -> Spec:
    """Return the number of successes in `count` trials of probability `prob`."""
    return _elementwise(count, prob)


@binomial.kernel_factory
def _binomial_kernel(result: Spec, *_: Any) -> Any:
    draw = _drawing("binomial", result, 2)
    return lambda count, prob, generator: draw(generator, count, prob)


binomial.derivative("count", "prob")(lambda grad: (aten.zeros_like(grad),) * 2)


@_sampler("_standard_gamma", "Tensor self")
def standard_gamma(self: Spec, generator: Any) -> Spec:
    """Return numbers drawn from gamma distributions with the given shapes and a rate of 1."""
    return _elementwise(self)


@standard_gamma.kernel_factory
def _gamma_kernel(result: Spec, *_: Any) -> Any:
    draw, least = _drawing("gamma", result, 1), dtypes.finfo(result.dtype).tiny

    def run(self: np.ndarray, generator: Any) -> np.ndarray:
        drawn = draw(generator, self)
        return np.maximum(drawn, least, out=drawn)

    return run


@standard_gamma.derivative("self")
def _gamma_gradient(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    # Right in expectation. A rejection sampler's own draw does not move smoothly with `self`.
    return grad * gamma_slope(self, result)


@fused(
    f"_sample_dirichlet(Tensor self, {GENERATOR}) -> Tensor",
    variants="function",
    constant="self",
    samples=_positive,
    tags=SEEDED,
)
def sample_dirichlet(self: Tensor, generator: Any) -> Tensor:
    """Return points drawn from Dirichlet distributions, whose concentrations are the rows."""
    require_floats(self.dtype)
    limits, drawn = dtypes.finfo(self.dtype), standard_gamma(self.double(), generator)
    shares = drawn / drawn.sum(-1, True)
    return shares.clamp(float(limits.tiny), 1 - float(limits.epsneg)).to(self.dtype)


def _falling_rate(alpha: np.ndarray, below: Callable[..., Any], above: Callable[..., Any]) -> Any:
    """Return minus the derivative of a CDF by its parameter, from the more accurate tail."""
    step = _STEP * np.minimum(alpha, np.sqrt(alpha))
    low, high = alpha - step, alpha + step
    change = np.where(below(alpha) < 0.5, below(low) - below(high), above(high) - above(low))
    return change / (2 * step)


@primitive(
    "_standard_gamma_grad(Tensor self, Tensor output) -> Tensor",
    variants="function",
    constant="output",
    samples=lambda make: _positive(make, 2),
)
def gamma_slope(self: Spec, output: Spec) -> Spec:
    """Return how a gamma sample moves with its shape parameter, its quantile staying fixed."""
    return _elementwise(self, output)


@gamma_slope.kernel
def _gamma_slope(self: np.ndarray, output: np.ndarray) -> Any:
    special, alpha, x = require("scipy.special"), self.astype(float), output.astype(float)
    rate = _falling_rate(alpha, lambda a: special.gammainc(a, x), lambda a: special.gammaincc(a, x))
    density = np.exp(special.xlogy(alpha - 1, x) - x - special.gammaln(alpha))
    return np.where(rate == 0, 0, rate / density)


@primitive(
    "_dirichlet_grad(Tensor x, Tensor alpha, Tensor total) -> Tensor",
    variants="function",
    samples=lambda make: [
        (make(3, low=0.1, high=0.9), make(3, low=1, high=2), make(3, low=3, high=4))
    ],
)
def dirichlet_slope(x: Spec, alpha: Spec, total: Spec) -> Spec:
    """Return how a beta sample moves with `alpha`, divided by `1 - x`. `total` is alpha + beta."""
    return _elementwise(x, alpha, total)


@dirichlet_slope.kernel
def _beta_slope(x: np.ndarray, alpha: np.ndarray, total: np.ndarray) -> Any:
    special, x, alpha = require("scipy.special"), x.astype(float), alpha.astype(float)
    beta = total.astype(float) - alpha
    rate = _falling_rate(
        alpha, lambda a: special.betainc(a, beta, x), lambda a: special.betaincc(a, beta, x)
    )
    scale = special.xlogy(alpha - 1, x) + special.xlog1py(beta, -x) - special.betaln(alpha, beta)
    return np.where(rate == 0, 0, rate / np.exp(scale))
