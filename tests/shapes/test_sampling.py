"""Random numbers: known values, distributions, and one stream however a call is run."""

import pytest
import torch

DRAWS = {
    "rand": lambda: torch.rand(5, 7),
    "randn": lambda: torch.randn(5, 7) + torch.randn(7),
    "randint": lambda: torch.randint(-3, 10, (9,)) + torch.randint(2**40 + 1, (9,)),
    "randperm": lambda: torch.randperm(9),
    "uniform_": lambda: torch.empty(4, 3).t().uniform_(-1, 2),
    "bernoulli": lambda: torch.rand(20).bernoulli() + torch.empty(20).bernoulli_(0.3),
    "multinomial": lambda: torch.rand(3, 9).multinomial(1) + torch.rand(9).multinomial(4, True),
    "poisson": lambda: torch.poisson(torch.full((9,), 3.0)),
}
MOMENTS = {
    "poisson": (lambda x: torch.poisson(x * 30), 30, 30),
    "binomial": (lambda x: torch.binomial(x * 10, x * 0.3), 3, 2.1),
    "gamma": (lambda x: torch._standard_gamma(x * 2.5), 2.5, 2.5),
    "dirichlet": (
        lambda x: torch._sample_dirichlet(torch.stack([x, 3 * x], 1))[:, 0],
        0.25,
        0.0375,
    ),
}


def test_known_values():
    torch.manual_seed(0)
    assert torch.rand(2).tolist() == pytest.approx([0.49625659, 0.76822180], abs=1e-8)
    torch.manual_seed(0)
    assert torch.randperm(5).tolist() == [4, 0, 1, 3, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draw", DRAWS.values(), ids=list(DRAWS))
def test_compile_consumes_the_same_stream(draw):
    results = []
    for function in (draw, torch.compile(draw)):
        torch.manual_seed(5)
        results.append([*(function() for _ in range(4)), torch.rand(1)])
    torch.testing.assert_close(*results)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["rand", "randn", "uniform_", "bernoulli"])
def test_a_hot_call_draws_the_same_numbers(name):
    generator = torch.manual_seed(1)
    state, first = generator.get_state(), DRAWS[name]()
    for _ in range(700):
        DRAWS[name]()
    generator.set_state(state)
    torch.testing.assert_close(DRAWS[name](), first)


@pytest.mark.parametrize(("sample", "mean", "variance"), MOMENTS.values(), ids=list(MOMENTS))
def test_moments(sample, mean, variance):
    torch.manual_seed(0)
    drawn = sample(torch.ones(40_000))
    assert (drawn.mean().item(), drawn.var().item()) == pytest.approx((mean, variance), rel=0.04)


def test_forks_and_meta_tensors_leave_the_stream_alone():
    state = torch.get_rng_state()
    with torch.random.fork_rng():
        torch.randn(3)
    torch.randn(30, device="meta").uniform_().normal_()
    assert torch.equal(torch.get_rng_state(), state)
