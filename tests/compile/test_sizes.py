"""Symbolic sizes give what integers do, at every value that meets the conditions they noted."""

import operator
import random

import pytest

from rushlight._core import sizes
from rushlight._core.sizes import Equation, Sizes, Sym, formula

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min, max]
ARITHMETIC += [sizes.least, sizes.greatest, sizes.ceil_div]
TESTS = [operator.lt, operator.le, operator.eq, operator.ne, lambda a, b: bool(a)]


def program(seed, scalars):
    rng = random.Random(seed)
    values = [*scalars, *(rng.randrange(-3, 70) for _ in range(3))]
    for _ in range(7):
        function = rng.choice(ARITHMETIC if rng.random() < 0.8 else TESTS)
        values.append(function(rng.choice(values), rng.choice(values)))
    return values


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_a_trace_holds_wherever_its_conditions_do(first):
    checked = 0
    for seed in range(first, first + 100):
        rng, space = random.Random(seed), Sizes()
        try:
            traced = program(seed, [space.scalar(at, rng.randrange(2, 90)) for at in range(2)])
        except (Equation, ZeroDivisionError):
            continue
        for _ in range(10):
            scalars = [rng.randrange(2, 90) for _ in range(2)]
            if formula(" and ".join(space.conditions) or "True")(scalars):
                got = [x.evaluate(scalars) if type(x) is Sym else x for x in traced]
                assert got == program(seed, scalars)
                for a, b, x, y in zip(traced, traced[1:], got, got[1:]):
                    assert x <= y or not sizes.at_most(a, b)
                checked += 1
    assert checked > 300


def test_an_equation_says_how_to_give_equal_sizes_one_name():
    space = Sizes()
    n, m = space.scalar(0, 6), space.scalar(1, 14)
    with pytest.raises(Equation) as found:
        assert 2 * n + 2 == m
    assert (found.value.index, found.value.value) == (1, 2 * n + 2)
    with pytest.raises(Equation) as found:
        range(n)
    assert (found.value.index, found.value.value) == (0, 6)
