"""Random programs of views, in-place writes and indexing, against a model in NumPy.

The model keeps each element's value and its derivatives by every input along one extra last
axis. NumPy's own views alias that, so it needs no graph and shares no logic with autograd.
"""

import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

SHAPE = (3, 4, 2)
INPUTS = np.arange(1, 25.0).reshape(SHAPE) / 8


class Pair:
    """A tensor and its model."""

    def __init__(self, tensor, model):
        self.tensor, self.model, self.shape = tensor, model, model.shape[:-1]

    def dim(self, rng):
        return rng.randrange(len(self.shape))


def fresh(tensor, model):
    return Pair(tensor.clone(memory_format=torch.contiguous_format), np.array(model, order="C"))


def constant(value, like):
    model = np.zeros(like.model.shape[-1])
    model[0] = value
    return model


def operand(rng, pool, shape):
    """Return a copy of some of the program's values, in `shape`."""
    source = rng.choice(pool)
    places = np.array([rng.randrange(source.tensor.numel()) for _ in range(int(np.prod(shape)))])
    places = places.reshape(shape)
    model = source.model.reshape(-1, source.model.shape[-1])[places]
    return Pair(source.tensor.take(torch.tensor(places)), model.copy())


def product(left, right):
    model = left[..., :1] * right + right[..., :1] * left
    model[..., 0] /= 2
    return model


def basic_key(rng, shape):
    def part(size):
        start = rng.randrange(size)
        span = slice(start, rng.randint(start + 1, size), rng.randint(1, 2))
        return rng.choice([span, span, slice(None), rng.randrange(-size, size)])

    key = [part(size) for size in shape[: rng.randint(1, len(shape))]]
    if len(shape) < 4 and rng.random() < 0.2:
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)


def advanced_key(rng, shape):
    """Return a subscript that picks no element twice."""
    dim = rng.randrange(len(shape))
    chosen = rng.sample(range(shape[dim]), rng.randint(1, shape[dim]))
    key = [slice(None)] * len(shape)
    if rng.random() < 0.3:
        key[dim] = np.isin(np.arange(shape[dim]), chosen)
    else:
        other = rng.randrange(len(shape))
        key[other] = np.array([rng.randrange(-shape[other], shape[other]) for _ in chosen])
        key[dim] = np.array(chosen)
    return tuple(key)


def subscript(rng, pool, x):
    key = basic_key(rng, x.shape)
    return Pair(x.tensor[key], x.model[key])


def transpose(rng, pool, x):
    first, second = x.dim(rng), x.dim(rng)
    return Pair(x.tensor.transpose(first, second), x.model.swapaxes(first, second))


def transpose_in_place(rng, pool, x):
    first, second = x.dim(rng), x.dim(rng)
    x.__init__(x.tensor.transpose_(first, second), x.model.swapaxes(first, second))


def diagonal(rng, pool, x):
    if len(x.shape) > 1:
        model = np.einsum("ii...d->...id", x.model[: min(x.shape[:2]), : min(x.shape[:2])])
        return Pair(x.tensor.diagonal(), model)


def flatten(rng, pool, x):
    if x.model.flags.c_contiguous:
        return Pair(x.tensor.view(-1), x.model.reshape(-1, x.model.shape[-1]))


def piece(rng, pool, x):
    dim = x.dim(rng)
    parts = np.array_split(x.model, min(2, x.shape[dim]), dim)
    at = rng.randrange(len(parts))
    return Pair(x.tensor.tensor_split(len(parts), dim)[at], parts[at])


def look_up(rng, pool, x):
    key = advanced_key(rng, x.shape)
    return fresh(x.tensor[key], x.model[key])


def flip(rng, pool, x):
    dim = x.dim(rng)
    return fresh(x.tensor.flip(dim), np.flip(x.model, dim))


def assign(rng, pool, x):
    key = rng.choice([basic_key, advanced_key])(rng, x.shape)
    if rng.random() < 0.3:
        x.tensor[key], x.model[key] = 0.25, constant(0.25, x)
    else:
        value = operand(rng, pool, x.model[key].shape[rng.randint(0, 1) : -1])
        x.tensor[key], x.model[key] = value.tensor, value.model


def increment(rng, pool, x):
    key = rng.choice([basic_key, advanced_key])(rng, x.shape)
    value = operand(rng, pool, x.model[key].shape[:-1])
    x.tensor[key] += value.tensor
    x.model[key] += value.model


def multiply(rng, pool, x):
    factor = operand(rng, pool, x.shape)
    x.tensor.mul_(factor.tensor)
    x.model[...] = product(x.model, factor.model)


def index_add(rng, pool, x):
    dim = x.dim(rng)
    index = [rng.randrange(x.shape[dim]) for _ in range(3)]
    source = operand(rng, pool, (*x.shape[:dim], 3, *x.shape[dim + 1 :]))
    x.tensor.index_add_(dim, torch.tensor(index), source.tensor)
    np.add.at(x.model, (slice(None),) * dim + (index,), source.model)


VIEWS = [subscript, subscript, transpose, transpose_in_place, diagonal, flatten, piece]
STEPS = [*VIEWS, look_up, flip, assign, assign, increment, multiply, index_add]
PROGRAMS = st.lists(
    st.tuples(st.sampled_from(STEPS), st.integers(0, 9999)), min_size=3, max_size=12
)


def run(program, leaf):
    model = np.concatenate([INPUTS[..., None], np.eye(INPUTS.size).reshape(*SHAPE, -1)], -1)
    untracked = np.broadcast_to(constant(0.5, Pair(None, model)), model.shape)
    pool = [fresh(leaf, model), fresh(torch.full(SHAPE, 0.5, dtype=torch.float64), untracked)]
    for step, seed in program:
        rng = random.Random(seed)
        made = step(rng, pool, rng.choice([x for x in pool if x.shape]))
        pool += [made] if made is not None else []
    return pool


def check(program, runner, calls):
    for _ in range(calls):
        leaf = torch.tensor(INPUTS, requires_grad=True)
        pool = runner(program, leaf)
        loss, expected = 0, 0
        for x in pool:
            np.testing.assert_allclose(x.tensor.tolist(), x.model[..., 0], rtol=1e-12)
            weights = np.random.default_rng(0).random(x.shape)
            loss = loss + (x.tensor * torch.tensor(weights, dtype=torch.float64)).sum()
            expected = expected + np.tensordot(weights, x.model[..., 1:], len(x.shape))
        loss.backward()
        np.testing.assert_allclose(leaf.grad.numpy(), expected.reshape(SHAPE), rtol=1e-10)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(PROGRAMS)
def test_values_and_gradients(program):
    check(program, run, 1)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(PROGRAMS)
def test_values_and_gradients_when_compiled(program):
    check(program, torch.compile(run), 3)
