"""`einsum` on random equations: PyTorch's values, and its layout, on which `view` depends."""

import random

import numpy as np
import pytest
import torch

import rushlight


@pytest.mark.parametrize("seed", range(4))
def test_random_pairs(seed):
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    for _ in range(100):
        sizes = {letter: chance.randint(1, 4) for letter in "abcdef"}
        terms = [chance.sample("abcdef", chance.randint(1, 4)) for _ in range(2)]
        used = sorted({*terms[0], *terms[1]})
        output = chance.sample(used, chance.randint(0, len(used)))
        equation = ",".join(map("".join, terms)) + "->" + "".join(output)
        arrays = [rng.normal(size=[sizes[letter] for letter in term]) for term in terms]
        ours, theirs = (x.einsum(equation, *map(x.from_numpy, arrays)) for x in (rushlight, torch))
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-12, strict=True)
        assert ours.is_contiguous() or not theirs.is_contiguous(), (equation, sizes)
