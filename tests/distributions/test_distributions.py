"""Distributions against their own definitions: moments, normalisation, shapes and validation."""

import copy
import math
import pickle

import pytest
import torch
from torch import distributions as D
from torch.distributions import constraints

DRAWS = 20_000


def t(*values):
    return torch.tensor(values, dtype=torch.float64)


COVARIANCE = t([2.0, 0.5], [0.5, 1.0])
CASES = [
    D.Bernoulli(t(0.2, 0.7)),
    D.Beta(t(0.5, 3.0), 2.0),
    D.Binomial(9, t(0.2, 0.7)),
    D.Chi2(t(1.0, 5.0)),
    D.ContinuousBernoulli(t(0.5, 0.9)),
    D.Dirichlet(t([0.5, 1.0, 2.0], [3.0, 1.0, 2.0])),
    D.Exponential(t(0.5, 2.0)),
    D.FisherSnedecor(t(4.0, 9.0), 30.0),
    D.Gamma(t(0.4, 3.0), 2.0),
    D.GeneralizedPareto(t(0.0, 1.0), 2.0, t(0.0, -0.3)),
    D.Geometric(t(0.3, 0.8)),
    D.Gumbel(t(0.0, 1.0), 2.0),
    D.HalfNormal(t(1.0, 2.0)),
    D.Independent(D.Laplace(COVARIANCE, 1.0), 1),
    D.InverseGamma(t(12.0, 20.0), 2.0),
    D.Kumaraswamy(t(0.5, 3.0), 2.0),
    D.LogNormal(t(0.0, 1.0), 0.3),
    D.LowRankMultivariateNormal(COVARIANCE, t([1.0], [2.0]), t(0.5, 1.0)),
    D.MixtureSameFamily(D.Categorical(t(0.3, 0.7)), D.Normal(COVARIANCE, 0.5)),
    D.Multinomial(5, COVARIANCE),
    D.MultivariateNormal(COVARIANCE, precision_matrix=COVARIANCE),
    D.NegativeBinomial(t(2.5, 7.0), 0.4),
    D.Normal(t(0.0, 1.0), 2.0),
    D.OneHotCategorical(COVARIANCE),
    D.Pareto(t(1.0, 2.0), 12.0),
    D.Poisson(t(0.5, 30.0)),
    D.StudentT(t(12.0, 30.0), 1.0, 2.0),
    D.Uniform(t(0.0, 1.0), 3.0),
    D.Weibull(t(1.0, 2.0), 1.5),
    D.Wishart(t(4.0, 7.5), COVARIANCE),
]
each_case = pytest.mark.parametrize("distribution", CASES, ids=lambda d: type(d).__name__)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_mean_is(samples, expected):
    error = (samples.mean(0) - expected).abs()
    assert (error <= 5 * samples.std(0) / math.sqrt(len(samples)) + 1e-6).all()


@each_case
def test_samples_have_the_stated_moments(distribution):
    samples = distribution.sample((DRAWS,))
    assert_mean_is(samples, distribution.mean)
    assert_mean_is((samples - distribution.mean) ** 2, distribution.variance)


WITHOUT_ENTROPY = (D.FisherSnedecor, D.MixtureSameFamily, D.NegativeBinomial, D.Poisson)


@pytest.mark.parametrize("distribution", [d for d in CASES if not isinstance(d, WITHOUT_ENTROPY)])
def test_entropy_is_the_mean_surprise(distribution):
    assert_mean_is(-distribution.log_prob(distribution.sample((DRAWS,))), distribution.entropy())


@each_case
def test_expand_repeats_the_batch(distribution):
    value = distribution.sample()
    expected = distribution.log_prob(value)
    expanded = distribution.expand((3, 2))
    assert type(expanded) is type(distribution)
    assert expanded.sample((4,)).shape == (4, 3, 2, *distribution.event_shape)
    torch.testing.assert_close(expanded.log_prob(value), expected.expand(3, 2))
    torch.testing.assert_close(expanded.mean, distribution.mean.expand(3, *value.shape))


@pytest.mark.parametrize(
    "make",
    [lambda a: D.Gamma(a, 2.0), lambda a: D.Beta(a, 1.5), lambda a: D.Wishart(a + 2, COVARIANCE)],
)
def test_reparameterised_gradients_are_unbiased(make):
    shapes = t(0.7).repeat(4000).requires_grad_()
    (sampled,) = torch.autograd.grad(make(shapes).rsample().sum(), shapes)
    (exact,) = torch.autograd.grad(make(shapes).mean.sum(), shapes)
    assert_mean_is(sampled, exact[0])


@each_case
def test_copies_keep_the_density(distribution):
    value = distribution.sample()
    for other in (copy.deepcopy(distribution), pickle.loads(pickle.dumps(distribution))):
        torch.testing.assert_close(other.log_prob(value), distribution.log_prob(value))


def test_lkj_correlations_have_the_known_variance():
    factors = D.LKJCholesky(4, t(1.5)).sample((DRAWS,))
    correlations = D.utils.tril_matrix_to_vec(factors @ factors.mT, -1)
    assert_mean_is(correlations**2, 1 / (2 * 1.5 + 4 - 1))


def test_kumaraswamy_mode_is_the_peak():
    distribution, grid = D.Kumaraswamy(t(3.0), 2.0), torch.linspace(0, 1, 1001)
    assert abs(grid[distribution.log_prob(grid).argmax()] - distribution.mode) < 1e-3


def test_exponential_families_derive_entropy_and_divergence():
    p, q = D.Wishart(t(4.0, 7.5), COVARIANCE), D.Wishart(t(5.0, 6.0), 2 * COVARIANCE)
    torch.testing.assert_close(D.ExponentialFamily.entropy(p), p.entropy())
    samples = p.sample((DRAWS,))
    assert_mean_is(p.log_prob(samples) - q.log_prob(samples), D.kl_divergence(p, q))


@pytest.mark.parametrize(
    "bad",
    [
        lambda: D.Normal(0.0, -1.0),
        lambda: D.Normal(math.nan, 1.0),
        lambda: D.Uniform(1.0, 0.0),
        lambda: D.Bernoulli(0.5, 0.0),
        lambda: D.Geometric(0.0),
        lambda: D.Categorical(t(-1.0, 2.0)),
        lambda: D.Categorical(t(1.0, 2.0)).log_prob(torch.tensor(2)),
        lambda: D.Poisson(1.0).log_prob(t(0.5)),
        lambda: D.Dirichlet(t(1.0, 2.0)).log_prob(t(0.2, 0.3, 0.5)),
        lambda: D.MultivariateNormal(t(0.0, 0.0), -COVARIANCE),
        lambda: D.Wishart(0.5, COVARIANCE),
    ],
)
def test_invalid_arguments_are_refused(bad):
    with pytest.raises(ValueError):
        bad()


def test_masked_categories_have_finite_entropy_and_gradients():
    logits = t(0.0, -math.inf, 1.0).requires_grad_()
    masked = D.Categorical(logits=logits)
    (masked.entropy() + D.kl_divergence(masked, D.Categorical(t(1.0, 1.0, 1.0)))).backward()
    assert logits.grad.isfinite().all()
    assert (masked.sample((200,)) != 1).all()


def test_a_cached_transform_inverts_exactly():
    squash, x = D.TanhTransform(cache_size=1), t(30.0)
    assert squash.inv(squash(x)) is x
    assert squash.inv.inv is squash


@pytest.mark.parametrize(
    "constraint",
    [
        constraints.positive,
        constraints.simplex,
        constraints.corr_cholesky,
        constraints.interval(t(-1.0), t(2.0)),
        constraints.independent(constraints.less_than(1.0), 1),
        constraints.cat([constraints.positive, constraints.unit_interval], -1, [1, 2]),
    ],
    ids=repr,
)
def test_bijections_land_in_their_constraint(constraint):
    transform, x = D.biject_to(constraint), torch.randn(4, 3, dtype=torch.float64)
    assert constraint.check(transform(x)).all()
    torch.testing.assert_close(transform.inv(transform(x)), x)


@pytest.mark.parametrize("diag", range(-3, 4))
def test_triangles_flatten_and_return(diag):
    matrix = torch.randn(2, 4, 4).tril(diag)
    flat = D.utils.tril_matrix_to_vec(matrix, diag)
    assert torch.equal(D.utils.vec_to_tril_matrix(flat, diag), matrix)


def test_subclasses_register_their_own_divergence_and_expansion():
    class Unit(D.Normal):
        def __init__(self, loc):
            super().__init__(loc, 1.0)

    p, q = Unit(t(1.0)), Unit(t(3.0))
    assert D.kl_divergence(p, q) == 2
    D.register_kl(Unit, Unit)(lambda p, q: q.loc)
    assert D.kl_divergence(p, q) == 3
    with pytest.raises(NotImplementedError, match="expand"):
        p.expand((2,))
