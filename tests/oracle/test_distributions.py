"""`torch.distributions` against PyTorch's: values, gradients, shapes and seeded samples."""

import itertools

import numpy as np
import pytest
import torch

import rushlight

RANGES = {
    "real": (-2, 2),
    "positive": (0.5, 6),
    "unit": (0.05, 0.95),
    "low": (0.1, 0.4),
    "high": (0.6, 0.9),
    "many": (5, 9),
    "tail": (-0.4, 0.4),
}
# The class, then each parameter's kind and trailing shape, or a constant.
CASES = [
    ("Bernoulli", {"probs": ("unit",)}),
    ("Bernoulli", {"logits": ("real",)}),
    ("Beta", {"concentration1": ("positive",), "concentration0": ("positive",)}),
    ("Binomial", {"total_count": 7, "logits": ("real",)}),
    ("Categorical", {"logits": ("real", 4)}),
    ("Categorical", {"probs": ("positive", 4)}),
    ("Cauchy", {"loc": ("real",), "scale": ("positive",)}),
    ("Chi2", {"df": ("positive",)}),
    ("ContinuousBernoulli", {"probs": ("unit",)}),
    ("Dirichlet", {"concentration": ("positive", 3)}),
    ("Exponential", {"rate": ("positive",)}),
    ("FisherSnedecor", {"df1": ("positive",), "df2": ("positive",)}),
    ("Gamma", {"concentration": ("positive",), "rate": ("positive",)}),
    ("GeneralizedPareto", {"loc": ("real",), "scale": ("positive",), "concentration": ("tail",)}),
    ("Geometric", {"probs": ("unit",)}),
    ("Gumbel", {"loc": ("real",), "scale": ("positive",)}),
    ("HalfCauchy", {"scale": ("positive",)}),
    ("HalfNormal", {"scale": ("positive",)}),
    ("InverseGamma", {"concentration": ("positive",), "rate": ("positive",)}),
    ("Kumaraswamy", {"concentration1": ("positive",), "concentration0": ("positive",)}),
    ("LKJCholesky", {"dim": 4, "concentration": ("positive",)}),
    ("Laplace", {"loc": ("real",), "scale": ("positive",)}),
    ("LogNormal", {"loc": ("real",), "scale": ("unit",)}),
    ("LogisticNormal", {"loc": ("real", 3), "scale": ("unit", 3)}),
    ("LowRankMultivariateNormal",
     {"loc": ("real", 3), "cov_factor": ("real", 3, 2), "cov_diag": ("unit", 3)}),
    ("Multinomial", {"total_count": 6, "logits": ("real", 3)}),
    ("MultivariateNormal", {"loc": ("real", 3), "covariance_matrix": ("definite", 3, 3)}),
    ("MultivariateNormal", {"loc": ("real", 3), "precision_matrix": ("definite", 3, 3)}),
    ("MultivariateNormal", {"loc": ("real", 3), "scale_tril": ("lower", 3, 3)}),
    ("NegativeBinomial", {"total_count": ("positive",), "probs": ("unit",)}),
    ("Normal", {"loc": ("real",), "scale": ("positive",)}),
    ("OneHotCategorical", {"logits": ("real", 4)}),
    ("OneHotCategoricalStraightThrough", {"logits": ("real", 4)}),
    ("Pareto", {"scale": ("unit",), "alpha": ("positive",)}),
    ("Poisson", {"rate": ("positive",)}),
    ("RelaxedBernoulli", {"temperature": ("temperature",), "logits": ("real",)}),
    ("RelaxedOneHotCategorical", {"temperature": ("temperature",), "logits": ("real", 3)}),
    ("StudentT", {"df": ("positive",), "loc": ("real",), "scale": ("positive",)}),
    ("Uniform", {"low": ("low",), "high": ("high",)}),
    ("VonMises", {"loc": ("real",), "concentration": ("positive",)}),
    ("Weibull", {"scale": ("positive",), "concentration": ("positive",)}),
    ("Wishart", {"df": ("many",), "covariance_matrix": ("definite", 3, 3)}),
    ("mixture", {"logits": ("real", 4), "loc": ("real", 4, 2)}),
    ("squashed", {"loc": ("tail", 2), "scale": ("unit", 2)}),
]  # fmt: skip
# PyTorch approximates the derivatives of these samples, to about a part in a thousand.
GAMMA_FAMILY = {"Beta", "Chi2", "Dirichlet", "FisherSnedecor", "Gamma", "InverseGamma", "StudentT"}
# These build their matrices from other draws than PyTorch's.
OWN_STREAM = {"LKJCholesky", "Wishart"}
each_case = pytest.mark.parametrize("case", CASES, ids=[name for name, _ in CASES])


@pytest.fixture(autouse=True)
def double_precision():
    for lib in (rushlight, torch):
        lib.set_default_dtype(lib.float64)
    yield
    for lib in (rushlight, torch):
        lib.set_default_dtype(lib.float32)


def parameter(lib, rng, batch, kind, *event):
    values = rng.uniform(
        *RANGES.get(kind, (0.5, 1)), () if kind == "temperature" else (*batch, *event)
    )
    leaf = lib.tensor(values, dtype=lib.float64, requires_grad=True)
    if kind == "definite":
        return leaf, leaf @ leaf.mT + lib.eye(event[0])
    return leaf, leaf.tril() if kind == "lower" else leaf


def build(lib, case, batch=(2, 3), seed=0):
    (name, kinds), rng, D = case, np.random.default_rng(seed), lib.distributions
    made = {k: parameter(lib, rng, batch, *x) for k, x in kinds.items() if isinstance(x, tuple)}
    given = kinds | {key: value for key, (_, value) in made.items()}
    if name == "mixture":
        parts = D.Independent(D.Normal(given["loc"], 0.5), 1)
        distribution = D.MixtureSameFamily(D.Categorical(logits=given["logits"]), parts)
    elif name == "squashed":
        steps = [D.TanhTransform(), D.AffineTransform(1.0, -2.0, event_dim=1)]
        distribution = D.TransformedDistribution(D.Normal(**given), steps)
    else:
        distribution = getattr(D, name)(**given)
    return distribution, [leaf for leaf, _ in made.values()]


def assert_same(actual, expected):
    actual, expected = actual.numpy(force=True), expected.numpy(force=True)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


def gradients(lib, value, leaves):
    found = lib.autograd.grad(value.sin().sum(), leaves, allow_unused=True, retain_graph=True)
    return [lib.zeros_like(leaf) if x is None else x for x, leaf in zip(found, leaves)]


def assert_same_function(actual, leaves, expected, their_leaves):
    assert_same(actual, expected)
    if expected.requires_grad and expected.isfinite().all():
        pairs = zip(gradients(rushlight, actual, leaves), gradients(torch, expected, their_leaves))
        for ours, theirs in pairs:
            assert_same(ours, theirs)


@each_case
@pytest.mark.parametrize("batch", [(), (2, 3)])
def test_values_and_gradients(case, batch):
    (ours, leaves), (theirs, their_leaves) = (build(lib, case, batch) for lib in (rushlight, torch))
    assert (ours.batch_shape, ours.event_shape) == (theirs.batch_shape, theirs.event_shape)
    assert ours.has_rsample == theirs.has_rsample
    torch.manual_seed(0)
    value = theirs.sample((4,))
    level = torch.rand(value.shape, dtype=torch.float64)
    uses = {"log_prob": [value], "cdf": [value], "icdf": [level], "entropy": []}
    uses |= {"enumerate_support": [], "mean": None, "mode": None, "variance": None, "stddev": None}
    for name, args in uses.items():
        if (case[0], name) == ("Kumaraswamy", "mode"):
            continue  # PyTorch's is always NaN.
        try:
            expected = getattr(theirs, name) if args is None else getattr(theirs, name)(*args)
        except NotImplementedError:
            continue
        actual = getattr(ours, name)
        if args is not None:
            actual = actual(*[rushlight.from_numpy(x.numpy()) for x in args])
        if name == "cdf" and "Gamma" in str(type(theirs).__mro__):
            expected = expected.detach()  # It has no derivative in the concentration.
        assert_same_function(actual, leaves, expected, their_leaves)


@each_case
def test_seeded_samples(case):
    results = []
    for lib in (rushlight, torch):
        distribution, leaves = build(lib, case)
        lib.manual_seed(3)
        draw = distribution.rsample if distribution.has_rsample else distribution.sample
        results += [draw((5,)), leaves]
    assert results[0].shape == results[2].shape
    assert results[0].requires_grad == results[2].requires_grad
    if case[0] in GAMMA_FAMILY:
        assert_same(results[0], results[2])
    elif case[0] not in OWN_STREAM:
        assert_same_function(*results)


def registered_pairs():
    kinds = [(case, type(build(torch, case)[0])) for case in CASES]
    registry = torch.distributions.kl._KL_REGISTRY
    pairs = itertools.product(kinds, kinds)
    direct = [(p, q) for (p, type_p), (q, type_q) in pairs if (type_p, type_q) in registry]
    return direct + [(case, case) for case in CASES if case[0] in ("LogNormal", "Chi2")]


@pytest.mark.parametrize(("p", "q"), registered_pairs(), ids=lambda case: case[0])
def test_kl_divergence(p, q):
    results = []
    for lib in (rushlight, torch):
        (first, leaves), (second, more) = build(lib, p), build(lib, q, seed=1)
        results += [lib.distributions.kl_divergence(first, second), leaves + more]
    assert_same_function(*results)


TRANSFORMS = {
    "affine": lambda D: D.AffineTransform(0.5, -2.0, event_dim=1),
    "cat": lambda D: D.CatTransform([D.ExpTransform(), D.TanhTransform()], -1, [1, 2]),
    "cdf": lambda D: D.CumulativeDistributionTransform(D.Normal(0.0, 2.0)),
    "compose": lambda D: D.ComposeTransform([D.SigmoidTransform(), D.StickBreakingTransform()]),
    "correlation": lambda D: D.CorrCholeskyTransform(),
    "definite": lambda D: D.PositiveDefiniteTransform(),
    "independent": lambda D: D.IndependentTransform(D.SoftplusTransform(), 2),
    "interval": lambda D: D.biject_to(D.constraints.interval(-1.0, 4.0)),
    "less": lambda D: D.biject_to(D.constraints.less_than(2.0)),
    "lower": lambda D: D.transform_to(D.constraints.lower_cholesky),
    "reshape": lambda D: D.ReshapeTransform((3, 3), (9,)),
    "softmax": lambda D: D.transform_to(D.constraints.simplex),
    "stack": lambda D: D.StackTransform([D.ExpTransform(), D.TanhTransform()], 0),
}


@pytest.mark.parametrize("make", TRANSFORMS.values(), ids=list(TRANSFORMS))
def test_transforms(make):
    ours, theirs = make(rushlight.distributions), make(torch.distributions)
    values = np.random.default_rng(0).normal(size=(2, 3, 3))
    x, their_x = rushlight.from_numpy(values), torch.from_numpy(values)
    y, their_y = ours(x), theirs(their_x)
    assert_same(y, their_y)
    assert_same(ours.inv(y), theirs.inv(their_y))
    assert ours.codomain.check(y).all()
    assert (ours.forward_shape(x.shape), ours.inverse_shape(y.shape)) == (y.shape, x.shape)
    for side in ("domain", "codomain"):
        assert getattr(ours, side).event_dim == getattr(theirs, side).event_dim
    assert ours.bijective == theirs.bijective
    if theirs.bijective:
        assert_same(ours.log_abs_det_jacobian(x, y), theirs.log_abs_det_jacobian(their_x, their_y))
