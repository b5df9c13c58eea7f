"""A seed gives PyTorch's numbers, and leaves the stream where PyTorch leaves it."""

import numpy as np
import pytest
import torch

import rushlight
from rushlight._capture import hot_plans
from rushlight._core import registry

FLOATS = ["float32", "float64", "float16", "bfloat16"]
EXACT = [
    *(f"t.rand(700, dtype=t.{dtype})" for dtype in [*FLOATS, "complex64"]),
    *(
        f"t.empty(999, dtype=t.{dtype}).uniform_(-0.3, 1.7)"
        for dtype in FLOATS
        if "64" not in dtype
    ),
    *(f"t.empty(9, dtype=t.{dtype}).random_()" for dtype in [*FLOATS, "bool", "int8", "uint8"]),
    *(f"t.empty(9, dtype=t.{dtype}).random_()" for dtype in ["int16", "int32", "int64"]),
    *(f"t.randint(-3, {high}, (4, 5))" for high in [5, 10, 2**28 - 4, 2**28, 2**40, 2**63 - 1]),
    *(f"t.randperm({n})" for n in [0, 1, 2, 17, 5000]),
    "t.empty(9, dtype=t.int64).random_(-2**63, None)",
    "t.empty(9, dtype=t.int32).random_(5, None)",
    "t.empty(3, 4).t().uniform_()",
    "t.empty(4, 6)[:, ::2].uniform_()",
    "t.rand_like(t.empty(2, 3, 4).permute(2, 0, 1))",
    "t.randint_like(t.empty(3, 4), 2, 9)",
    "t.rand(3, generator=t.Generator().manual_seed(7))",
    "t.empty(5, 7).bernoulli_(0.3)",
    "t.empty(5, 7).t().bernoulli_(0.3)",
    "t.empty(5, 7).t().bernoulli_(t.rand(5))",
    "t.bernoulli(t.rand(5, 7).t())",
    "t.bernoulli(t.rand(50, dtype=t.float64))",
    "t.bernoulli(t.rand(50).bfloat16())",
    "t.bernoulli(t.empty(5, 7).t(), 0.4)",
    "t.empty(20).geometric_(0.2)",
    *(f"t.poisson(t.rand(9, 70).t() * {rate})" for rate in [0, 3, 30, 1e5]),
    *(f"t.binomial((t.rand(900) * {n}).floor(), t.rand(900))" for n in [3, 60, 5000]),
    "t.binomial(t.tensor([[0.], [7.], [300.]]), t.tensor([0, 0.2, 0.5, 0.9, 1]))",
    "t.multinomial(t.rand(3, 9), 1)",
    "t.multinomial(t.rand(9, 3).t(), 4)",
    "t.multinomial(t.rand(3, 9), 20, True)",
    "t.multinomial(t.tensor([0., 1., 0., 3.]), 50, True)",
]
CLOSE = [
    *(f"t.randn({n}, dtype=t.{dtype})" for n in [3, 16, 37] for dtype in [*FLOATS, "complex64"]),
    "t.stack([t.randn(()) + t.rand(()) for _ in range(5)])",
    "t.empty(50, dtype=t.float64).uniform_(-0.3, 1.7)",
    "t.empty(5, 7).t().normal_(1, 2)",
    "t.empty(40).normal_(1, 2)",
    "t.empty(9, dtype=t.complex64).normal_(1, 2)",
    "t.randn_like(t.empty(5, 7).t())",
    "t.normal(t.rand(20), 2.0)",
    "t.normal(1.0, t.rand(20))",
    "t.normal(t.rand(4, 5), t.rand(5))",
    "t.normal(1.0, 2.0, (3, 7))",
    *(f"t._standard_gamma(t.rand(30, 21, dtype=t.{dtype}) * 4)" for dtype in FLOATS[:2]),
    "t._standard_gamma(t.rand(3, 7).t() * 500)",
    "t._standard_gamma(t.zeros(3))",
    "t.distributions.Dirichlet(t.rand(4, 5) * 3).sample((3,))",
    "t.distributions.Beta(t.rand(9) * 3, 0.5).sample()",
    "t.distributions.StudentT(t.rand(9) * 3 + 1).sample((2,))",
    "t.empty(20).exponential_(2)",
    "t.empty(20).cauchy_(1, 2)",
    "t.empty(21).log_normal_(0, 0.5)",
]


def draw(lib, expression):
    lib.manual_seed(11)
    result = eval(expression, {"t": lib})
    return str(result.dtype), np.array(result.tolist()), lib.randn(1).item(), lib.rand(2).tolist()


@pytest.fixture(params=["cold", "hot"])
def tier(request, monkeypatch):
    if request.param == "hot":
        monkeypatch.setattr(hot_plans, "HOT_NANOSECONDS", 0)
    registry.invalidate()
    yield
    registry.invalidate()


@pytest.mark.parametrize("expression", EXACT + CLOSE)
def test_same_numbers(expression, tier):
    dtype, values, normal, after = draw(rushlight, expression)
    expected = draw(torch, expression)
    tolerance = 0 if expression in EXACT else 1e-2 if "16" in dtype else 1e-5
    assert (dtype, normal, after) == (expected[0], expected[2], expected[3])
    if tolerance:
        np.testing.assert_allclose(values, expected[1], rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(values, expected[1])


@pytest.mark.parametrize("drawn", [0, 1, 620, 624, 1000])
@pytest.mark.parametrize(("source", "target"), [(torch, rushlight), (rushlight, torch)])
def test_states_interoperate(source, target, drawn):
    source.manual_seed(3)
    source.rand(drawn)
    source.randn(drawn % 3)
    target.set_rng_state(target.tensor(source.get_rng_state().tolist(), dtype=target.uint8))
    assert target.initial_seed() == 3
    assert target.randn(1).tolist() == source.randn(1).tolist()
    assert target.rand(700).tolist() == source.rand(700).tolist()


@pytest.mark.parametrize("alpha", [0.05, 0.7, 3.0, 200.0])
def test_reparameterisation_slopes(alpha):
    torch.manual_seed(0)
    alphas = torch.full((20,), alpha, dtype=torch.float64)
    x, share = torch._standard_gamma(alphas), torch.distributions.Beta(alphas, 2.0).sample()
    for name, args in [
        ("_standard_gamma_grad", (alphas, x)),
        ("_dirichlet_grad", (share, alphas, alphas + 2)),
    ]:
        ours = getattr(rushlight, name)(*[rushlight.from_numpy(arg.numpy()) for arg in args])
        # PyTorch's are rational approximations.
        np.testing.assert_allclose(ours.numpy(), getattr(torch, name)(*args).numpy(), rtol=2e-2)
