"""The closed forms of `kl_divergence`.

Most are `-p.entropy() - E[q.log_prob(x)]`. The second term is written once for each `q`, in terms
of a few expectations under `p`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions._special import log_beta, softplus
from rushlight.distributions._vector_normal import VectorNormal
from rushlight.distributions.bernoulli import Bernoulli
from rushlight.distributions.beta import Beta
from rushlight.distributions.binomial import Binomial
from rushlight.distributions.categorical import Categorical
from rushlight.distributions.cauchy import Cauchy
from rushlight.distributions.continuous_bernoulli import ContinuousBernoulli
from rushlight.distributions.dirichlet import Dirichlet
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.exponential import Exponential
from rushlight.distributions.gamma import Gamma
from rushlight.distributions.geometric import Geometric
from rushlight.distributions.gumbel import Gumbel
from rushlight.distributions.half_normal import HalfNormal
from rushlight.distributions.independent import Independent
from rushlight.distributions.kl import kl_divergence, register_kl
from rushlight.distributions.laplace import Laplace
from rushlight.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from rushlight.distributions.multivariate_normal import MultivariateNormal
from rushlight.distributions.normal import Normal
from rushlight.distributions.one_hot_categorical import OneHotCategorical
from rushlight.distributions.pareto import Pareto
from rushlight.distributions.poisson import Poisson
from rushlight.distributions.transformed_distribution import TransformedDistribution
from rushlight.distributions.uniform import Uniform
from rushlight.distributions.utils import _sum_rightmost, euler_constant


def _infinite_where(condition: Any, values: Tensor) -> Tensor:
    return rushlight.where(condition, math.inf, values)


def _infinite(p: Any, q: Any) -> Tensor:
    return (p.mean + q.mean).detach().fill_(math.inf)


# Within one family.


@register_kl(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Tensor:
    ratio, shift = (p.scale / q.scale).square(), (p.loc - q.loc) / q.scale
    return 0.5 * (ratio + shift.square() - 1 - ratio.log())


@register_kl(HalfNormal, HalfNormal)
def _half_normals(p: HalfNormal, q: HalfNormal) -> Tensor:
    return _normals(p.base_dist, q.base_dist)


def _vector_normals(p: VectorNormal, q: VectorNormal) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"normals of different event shapes: {p.event_shape} and {q.event_shape}")
    spread = p._mean_mahalanobis(q) + q._mahalanobis((p.loc - q.loc).unsqueeze(-1))
    return q._half_log_det() - p._half_log_det() + 0.5 * (spread - p.event_shape[0])


for _p in (MultivariateNormal, LowRankMultivariateNormal):
    for _q in (MultivariateNormal, LowRankMultivariateNormal):
        register_kl(_p, _q)(_vector_normals)


@register_kl(Cauchy, Cauchy)
def _cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    distance = (p.scale - q.scale).square() + (p.loc - q.loc).square()
    return (distance / (4 * p.scale * q.scale)).log1p()


def _weighted(p_probs: Tensor, log_ratio: Tensor, q_probs: Tensor) -> Tensor:
    """Return one outcome's term, which is zero if `p` excludes it and infinite if only `q` does."""
    possible = p_probs != 0
    terms = p_probs * rushlight.where(possible, log_ratio, 0)
    return _infinite_where(possible & (q_probs == 0), terms)


@register_kl(Bernoulli, Bernoulli)
def _trials(p: Any, q: Any) -> Tensor:
    success = _weighted(p.probs, softplus(-q.logits) - softplus(-p.logits), q.probs)
    return success + _weighted(1 - p.probs, softplus(q.logits) - softplus(p.logits), 1 - q.probs)


@register_kl(Geometric, Geometric)
def _geometrics(p: Geometric, q: Geometric) -> Tensor:
    return _trials(p, q) / p.probs


@register_kl(Binomial, Binomial)
def _binomials(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError("KL between Binomials needs q.total_count <= p.total_count")
    return _infinite_where(p.total_count > q.total_count, p.total_count * _trials(p, q))


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categories(p: Any, q: Any) -> Tensor:
    return _weighted(p.probs, p.logits - q.logits, q.probs).sum(-1)


@register_kl(Poisson, Poisson)
def _poissons(p: Poisson, q: Poisson) -> Tensor:
    return p.rate.xlogy(p.rate) - p.rate.xlogy(q.rate) + q.rate - p.rate


@register_kl(Bernoulli, Poisson)
def _bernoulli_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - p.probs.xlogy(q.rate) - p.entropy()


@register_kl(Dirichlet, Dirichlet)
def _dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    powers = ((p.concentration - q.concentration) * p._mean_logs()).sum(-1)
    return powers + q._log_normalizer(q.concentration) - p._log_normalizer(p.concentration)


@register_kl(Beta, Beta)
def _betas(p: Beta, q: Beta) -> Tensor:
    return _dirichlets(p._dirichlet, q._dirichlet)


@register_kl(ExponentialFamily, ExponentialFamily)
def _bregman(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise NotImplementedError(f"KL between {type(p).__name__} and {type(q).__name__}")
    return q._log_normalizer(*q._natural_params) - p._tangent_plane(q._natural_params)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise NotImplementedError("KL needs both distributions to have the same transforms")
    return kl_divergence(p.base_dist, q.base_dist)


@register_kl(Independent, Independent)
def _independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("KL needs both distributions to have the same event dimensions")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


# Expectations under `p`.


def _uniform_mean_log(low: Tensor, high: Tensor) -> Tensor:
    return (high.xlogy(high) - low.xlogy(low)) / (high - low) - 1


def _mean_log(p: Any) -> Tensor:
    match p:
        case Beta():
            return p._dirichlet._mean_logs()[..., 0]
        case Exponential():
            return -euler_constant - p.rate.log()
        case Gamma():
            return p.concentration.digamma() - p.rate.log()
        case Pareto():
            return p.scale.log() + 1 / p.alpha
    return _uniform_mean_log(p.low, p.high)


def _log_mean_decay(p: Any, scale: Tensor) -> Tensor:
    """Return the logarithm of the mean of `exp(-x / scale)`."""
    match p:
        case Exponential():
            return -(1 / (p.rate * scale)).log1p()
        case Gamma():
            return -p.concentration * (1 / (p.rate * scale)).log1p()
        case Normal():
            return (p.scale / scale).square() / 2 - p.loc / scale
        case Gumbel():
            return (1 + p.scale / scale).lgamma() - p.loc / scale
    width = (p.high - p.low) / scale
    return (-(-width).expm1() / width).log() - p.low / scale


def _mean_distance(p: Normal | Laplace, point: Tensor) -> Tensor:
    offset = (p.loc - point) / p.scale
    if isinstance(p, Laplace):
        return p.scale * (offset.abs() + (-offset.abs()).exp())
    peak = math.sqrt(2 / math.pi) * (offset.square() / -2).exp()
    return p.scale * (peak + offset * (offset / math.sqrt(2)).erf())


# The mean of `-q.log_prob(x)` under `p`, if `q` covers the support of `p`.


def _under_normal(p: Any, q: Normal) -> Tensor:
    return (p.variance + (p.mean - q.loc).square()) / (2 * q.variance) + q.entropy() - 0.5


def _under_laplace(p: Any, q: Laplace) -> Tensor:
    return _mean_distance(p, q.loc) / q.scale + q.entropy() - 1


def _under_gumbel(p: Any, q: Gumbel) -> Tensor:
    tail = (q.loc / q.scale + _log_mean_decay(p, q.scale)).exp()
    return (p.mean - q.loc) / q.scale + tail + q.scale.log()


def _under_exponential(p: Any, q: Exponential) -> Tensor:
    return q.rate * p.mean - q.rate.log()


def _under_gamma(p: Any, q: Gamma) -> Tensor:
    return q.rate * p.mean - (q.concentration - 1) * _mean_log(p) + q._log_total()


def _under_pareto(p: Any, q: Pareto) -> Tensor:
    return (q.alpha + 1) * _mean_log(p) - q.alpha * q.scale.log() - q.alpha.log()


def _under_continuous_bernoulli(p: Any, q: ContinuousBernoulli) -> Tensor:
    return q._log_normalizer(q.logits) - q.logits * p.mean


def _under_beta(p: Uniform, q: Beta) -> Tensor:
    a, b = q.concentration1, q.concentration0
    powers = (a - 1) * _mean_log(p) + (b - 1) * _uniform_mean_log(1 - p.high, 1 - p.low)
    return log_beta(a, b) - powers


def _bounds(distribution: Any) -> tuple[Any, Any]:
    support = distribution.support
    return getattr(support, "lower_bound", -math.inf), getattr(support, "upper_bound", math.inf)


def _by_cross_entropy(cross_entropy: Callable[..., Tensor], p: Any, q: Any) -> Tensor:
    (p_low, p_high), (q_low, q_high) = _bounds(p), _bounds(q)
    divergence = cross_entropy(p, q) - p.entropy()
    uncovered = (p_low < q_low) | (p_high > q_high)
    return _infinite_where(uncovered, divergence) if isinstance(uncovered, Tensor) else divergence


_UNIT = (Beta, ContinuousBernoulli)
_HALF_LINE = (Exponential, Gamma)
_LINE = (Gumbel, Laplace, Normal)
# For each `q`: its cross-entropy, the `p` that this is known for, and those that it never covers.
_PAIRS: dict[type, tuple[Any, tuple[type, ...], tuple[type, ...]]] = {
    Normal: (_under_normal, (*_UNIT, *_HALF_LINE, Gumbel, Laplace, Pareto, Uniform), ()),
    Laplace: (_under_laplace, (Laplace, Normal), ()),
    Gumbel: (_under_gumbel, (*_HALF_LINE, Gumbel, Normal, Uniform), ()),
    Exponential: (_under_exponential, (*_UNIT, *_HALF_LINE, Pareto, Uniform), _LINE),
    Gamma: (_under_gamma, (Beta, *_HALF_LINE, Pareto, Uniform), _LINE),
    Pareto: (_under_pareto, (Pareto, Uniform), (*_UNIT, *_HALF_LINE, *_LINE)),
    ContinuousBernoulli: (
        _under_continuous_bernoulli,
        (*_UNIT, Uniform),
        (*_HALF_LINE, *_LINE, Pareto),
    ),
    Beta: (_under_beta, (Uniform,), (*_HALF_LINE, *_LINE, Pareto)),
    Uniform: (lambda p, q: q.entropy(), (*_UNIT, Uniform), (*_HALF_LINE, *_LINE, Pareto)),
    Bernoulli: (None, (), (Poisson,)),
    Binomial: (None, (), (Poisson,)),
}
for _family, (_cross_entropy, _covered, _uncovered) in _PAIRS.items():
    for _other in _covered:
        register_kl(_other, _family)(functools.partial(_by_cross_entropy, _cross_entropy))
    for _other in _uncovered:
        register_kl(_other, _family)(_infinite)
