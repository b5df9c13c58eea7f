"""Random programs give the same values, gradients and errors compiled as they do eagerly.

Set RUSHLIGHT_FUZZ to `first:last` for a longer run.
"""

import os
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F

SIZES = [1, 2, 3, 5, 8, 16, 19, 40, 70]
FIRST, LAST = map(int, os.environ.get("RUSHLIGHT_FUZZ", "0:40").split(":"))


def some_dim(rng, x):
    return rng.randrange(max(1, x.dim()))


def part_of(rng, x):
    index = []
    for size in x.shape:
        start = int(rng.random() * (size + 1)) * (rng.random() < 0.4)
        index.append(
            rng.choice([slice(start, None, rng.choice([1, 1, 2, 3])), slice(None), size // 2])
        )
    return x[tuple(index)]


def indices(rng, x, dim):
    return torch.tensor([int(rng.random() * x.shape[dim]) for _ in range(rng.choice(SIZES))])


def looked_up(rng, x, y, scalar):
    dim = some_dim(rng, x)
    return x.index_select(dim, indices(rng, x, dim))


def scattered(rng, x, y, scalar):
    dim = some_dim(rng, x)
    index = indices(rng, x, dim)
    return x.index_add(dim, index, x.index_select(dim, index.flip(0)))


def assigned(rng, x, y, scalar):
    place = part_of(rng, x)
    place.copy_(place * scalar + 1) if rng.random() < 0.5 else place.fill_(scalar)
    return x


def differentiated(rng, x, y, scalar):
    (slope,) = torch.autograd.grad(
        x.sin().sum(), y, create_graph=rng.random() < 0.7, retain_graph=True
    )
    return slope


def backward(rng, x, y, scalar):
    x.tanh().sum().backward(retain_graph=rng.random() < 0.8)
    return y


def without_grad(rng, x, y, scalar):
    with torch.no_grad():
        return x.mul_(0.5) if rng.random() < 0.5 else x + 1


def like(x, y):
    """Return values from `y` in a shape that broadcasts against `x`."""
    try:
        torch.broadcast_shapes(x.shape, y.shape)
    except RuntimeError:
        return y.mean()
    return y


STEPS = [
    lambda rng, x, y, s: x + like(x, y),
    lambda rng, x, y, s: x * like(x, y).tanh(),
    lambda rng, x, y, s: x / (like(x, y).abs() + 1),
    lambda rng, x, y, s: (x * s).clamp(-3, 3) - s,
    lambda rng, x, y, s: rng.choice([torch.sigmoid, torch.sin, torch.erf, F.gelu, F.softplus])(x),
    lambda rng, x, y, s: torch.where(torch.arange(x.shape[-1]) % 3 == 0, x, like(x, y)),
    lambda rng, x, y, s: x.sum(some_dim(rng, x), keepdim=rng.random() < 0.5) / 8,
    lambda rng, x, y, s: x - x.mean(some_dim(rng, x), keepdim=True),
    lambda rng, x, y, s: x.logsumexp(some_dim(rng, x)),
    lambda rng, x, y, s: x.softmax(some_dim(rng, x)),
    lambda rng, x, y, s: x.cumsum(some_dim(rng, x)) / 8,
    lambda rng, x, y, s: x.transpose(some_dim(rng, x), some_dim(rng, x)),
    lambda rng, x, y, s: x.reshape(-1, rng.choice([1, x.shape[0], x.shape[-1]])),
    lambda rng, x, y, s: x.unsqueeze(0).expand(2, *x.shape) if x.numel() < 5000 else x,
    lambda rng, x, y, s: part_of(rng, x),
    lambda rng, x, y, s: x.unbind(0)[-1],
    lambda rng, x, y, s: x.flip(some_dim(rng, x)),
    lambda rng, x, y, s: rng.choice([x.clone, x.contiguous, x.detach])(),
    lambda rng, x, y, s: x.data,
    lambda rng, x, y, s: x.detach().requires_grad_(),
    lambda rng, x, y, s: torch.cat([x, x * s], some_dim(rng, x)) if x.numel() < 5000 else x,
    lambda rng, x, y, s: (
        (x.mT @ x if rng.random() < 0.5 else x @ x.mT).tanh() if max(x.shape) < 200 else x
    ),
    lambda rng, x, y, s: x @ torch.randn(x.shape[-1], rng.choice(SIZES), dtype=x.dtype) / 8,
    lambda rng, x, y, s: F.pad(x, (1, 2)),
    lambda rng, x, y, s: F.dropout(x, 0.25),
    lambda rng, x, y, s: x * 2 if x.detach().double().sum().item() > 0.123 else x - 1,
    looked_up,
    scattered,
    differentiated,
    backward,
]
WRITES = [
    lambda rng, x, y, s: x.add_(like(x, y).clone(), alpha=s),
    lambda rng, x, y, s: x.tanh_(),
    lambda rng, x, y, s: x.detach().copy_(like(x, y).detach().clone()),
    lambda rng, x, y, s: x.detach().index_add_(0, torch.tensor([0]), x.detach()[-1:] * s),
    lambda rng, x, y, s: x.detach().mul_(s).clone(),
    assigned,
    without_grad,
]


def program(seed, inputs, scalar):
    rng, values, errors = random.Random(seed), list(inputs), []
    # A program of few kinds of step combines them in more ways. Writes are where faults hide.
    kinds = [*rng.sample(STEPS, rng.choice([3, 6, len(STEPS)])), *rng.sample(WRITES, 2)]
    for _ in range(rng.randrange(3, 22)):
        step, own = rng.choice(kinds), random.Random(rng.random())
        x, y = values[-1] if rng.random() < 0.5 else rng.choice(values), rng.choice(values)
        try:
            values.append(step(own, x, y, scalar))
        except (RuntimeError, IndexError, ValueError) as error:
            errors.append(type(error))
    kept = [value for value in values[len(inputs) :] if rng.random() < 0.3]
    return [*kept, *values[-1:]], errors


def make_inputs(seed, call):
    rng = random.Random(seed)
    shape = [rng.choice(SIZES) for _ in range(rng.choice([1, 2, 2, 2, 3]))]
    if seed % 4 < 2:
        shape[0] += call == 5
    else:  # Some sizes change at every call.
        for at in rng.sample(range(len(shape)), rng.randint(1, min(2, len(shape)))):
            shape[at] += random.Random(f"{seed} {call} {at}").randrange(20)
    dtype = rng.choice([torch.float32, torch.float64])
    torch.manual_seed(seed + call)
    a, b, c = (torch.randn(shape, dtype=dtype) for _ in range(3))
    aliased = c[...] if rng.random() < 0.2 and call != 2 else b
    return [a.requires_grad_(), aliased, c, torch.randn(shape[-1], dtype=dtype, requires_grad=True)]


def observe(function, seed, call):
    inputs = make_inputs(seed, call)
    results, errors = function(seed, inputs, 0.5 if seed % 2 else 0.25 + call / 7)
    tensors = [*inputs, *results]
    pointers = [
        tensor.untyped_storage().data_ptr() if tensor.numel() else None for tensor in tensors
    ]
    facts = [errors, [pointers.index(pointer) for pointer in pointers], torch.rand(1).item()]
    facts += [(x.shape, x.stride(), x.requires_grad, x.is_leaf, x._version) for x in tensors]
    try:
        loss = sum(x.cos().sum() for x in results if x.requires_grad)
        loss.backward(create_graph=call == 4) if torch.is_tensor(loss) else None
    except RuntimeError:
        facts.append("backward is refused")
        return facts, [x.detach() for x in tensors]
    grads = [x.grad for x in tensors if x.is_leaf]
    return [*facts, [g is None for g in grads]], [
        x.detach() for x in (*tensors, *grads) if x is not None
    ]


@pytest.mark.filterwarnings("ignore:.*create_graph")
@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_compiled_equals_eager(seed):
    compiled = torch.compile(program)
    for call in range(7 if seed % 4 < 2 else 10):
        (facts, values), (want_facts, want) = (observe(f, seed, call) for f in (compiled, program))
        assert facts == want_facts
        for got, expected in zip(values, want, strict=True):
            within = 2e-3 if got.dtype == torch.float32 else 1e-9
            scale = max(1, float(expected.abs().max())) if expected.numel() else 1
            np.testing.assert_allclose(got.numpy(), expected.numpy(), rtol=0, atol=within * scale)
