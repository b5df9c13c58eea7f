"""Random programs of views, writes and indexing, against NumPy.

Their arithmetic is analytic, so NumPy gives exact derivatives too: the imaginary part of a result,
after a tiny imaginary step in the input.
"""

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch.func import functionalize, jacfwd, jacrev, vmap

STEP = 1e-30


def copy_of(x):
    return x.clone() if isinstance(x, torch.Tensor) else x.copy()


def matching(target, source):
    """A view of `source` if it has the shape of `target`, and otherwise a number made from it."""
    return source if source.shape == target.shape else source.sum() / 9


def assign(target, source):
    target[...] = copy_of(matching(target, source))
    return target


def scale(target, source):
    target *= matching(target, source)
    return target


def add_to_rows(target, source):
    target[[0, -1][: len(target)]] += source.sum() / 9
    return target


# Each takes two tensors with at least one dimension, and returns one.
ACTIONS = [
    lambda x, y: x[1:] if len(x) > 1 else x,
    lambda x, y: x[::2],
    lambda x, y: x[-1] if x.ndim > 1 else x[None],
    lambda x, y: x.swapaxes(0, -1),
    lambda x, y: x[[0, 0, -1]],
    lambda x, y: x * matching(x, y),
    lambda x, y: copy_of(x).reshape(-1),
    assign,
    scale,
    add_to_rows,
]
programs = st.lists(
    st.tuples(st.sampled_from(ACTIONS), st.integers(0, 9), st.integers(0, 9)),
    min_size=2,
    max_size=7,
)


def run(program, x):
    """Return every value that the program made, as it is at the end."""
    values = [copy_of(x)]
    for action, first, second in program:
        # Operands that a derivative saves are copies, since later steps may write to them.
        target, source = values[first % len(values)], copy_of(values[second % len(values)])
        values.append(action(copy_of(target) if action is ACTIONS[5] else target, source))
    join = np.concatenate if isinstance(x, np.ndarray) else torch.cat
    return join([value.reshape(-1) for value in values])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(programs)
def test_values_and_derivatives(program):
    start = np.random.default_rng(0).uniform(0.5, 1.5, (3, 3))
    steps = np.eye(9).reshape(9, 3, 3) * STEP * 1j
    jacobian = np.stack([run(program, start + step).imag / STEP for step in steps], 1)
    x = torch.tensor(start)

    def f(x):
        return run(program, x)

    for values in (f(x), functionalize(f)(x), vmap(f, 1)(torch.stack([x * 2, x], 1))[1]):
        assert_allclose(values.numpy(), run(program, start))
    plain = torch.autograd.functional.jacobian(f, x, vectorize=True)
    for found in (plain, jacrev(f)(x), jacfwd(f)(x)):
        assert_allclose(found.flatten(1).numpy(), jacobian, atol=1e-12)
