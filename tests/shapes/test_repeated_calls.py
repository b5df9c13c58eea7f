"""A call gives NumPy's answer both at first and once it has been made often enough to be native."""

import itertools

import numpy as np
import pytest
import torch

CALLS = 450
CASES = {
    "x.flip(1)": "x[:, ::-1]",
    "x.flip(0, 1)": "x[::-1, ::-1]",
    "x.t().flip(0)": "x.T[::-1]",
    "x.double()[:, 3:].flip(1)": "x.astype(float)[:, :2:-1]",
    "(x > 0).flip(1)": "(x > 0)[:, ::-1]",
    "x.take(i)": "x.take(i)",
    "x.take_along_dim(i[None] - 5, 1)": "np.take_along_axis(x, i[None] - 5, 1)",
    "x.gather(1, i.expand(7, -1))": "x[:, i]",
    "x.repeat_interleave(3, 1)": "x.repeat(3, 1)",
    "(x > 0).nonzero()": "np.argwhere(x > 0)",
    "x.relu().expand(3, 2, -1, -1).nonzero()": "np.argwhere(np.broadcast_to(x > 0, (3, 2, 7, 75)))",
    "x.masked_select(x[0] > 0)": "x[:, x[0] > 0].ravel()",
    "t.combinations(i, 3)": "np.array(list(itertools.combinations(i, 3)))",
    "t.combinations(i, 2, True)": "np.array(list(itertools.combinations_with_replacement(i, 2)))",
    "t.dstack([x, x + 1])": "np.dstack([x, x + 1])",
    "t.stack(t.meshgrid(i, i[:3], indexing='xy'))": "np.stack(np.meshgrid(i, i[:3]))",
    **{
        f"t.{name}({n}, {m}, {offset})": f"np.stack(np.{name}({n}, {offset}, {m}))"
        for name in ("tril_indices", "triu_indices")
        for n, m, offset in [(5, 9, 2), (9, 4, -3), (4, 4, 7), (4, 4, -7), (0, 3, 0)]
    },
}


@pytest.mark.parametrize("call", CASES)
def test_first_and_last(call):
    rng = np.random.default_rng(0)
    arrays = {"x": rng.standard_normal((7, 75), np.float32), "i": rng.integers(75, size=11)}
    run = eval(f"lambda: {call}", {"t": torch, **{k: torch.tensor(v) for k, v in arrays.items()}})
    expected = eval(CASES[call], {"np": np, "itertools": itertools, **arrays})
    results = [run() for _ in range(4 * CALLS if "flip" in call else CALLS)]
    for result in results[0], results[-1]:
        np.testing.assert_array_equal(result.numpy(), expected, strict=True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.randn(3),
        lambda: torch.randn(5, 7),
        lambda: torch.empty(9).uniform_(1, 2),
        lambda: torch.randint(10, (9,)),
        lambda: torch.randperm(9),
        lambda: torch.bernoulli(torch.full((9,), 0.5)),
    ],
)
def test_draws_stay_the_same(draw):
    def seeded():
        torch.manual_seed(1)
        return draw(), draw(), torch.rand(1)

    first = seeded()
    for _ in range(4 * CALLS):
        draw()
    torch.testing.assert_close(seeded(), first)


def test_checks_stay():
    x, chances = torch.zeros(3, 3), torch.full((3,), 0.5)
    for _ in range(CALLS):
        x.take(torch.tensor([8]))
        chances.bernoulli()
    with pytest.raises(IndexError, match="out of bounds"):
        x.take(torch.tensor([9]))
    with pytest.raises(RuntimeError, match=r"in \[0, 1\]"):
        (chances * 3).bernoulli()
