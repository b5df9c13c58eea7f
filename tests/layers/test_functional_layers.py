"""Edges of the functional layers: masked rows, bad input, and the same numbers under compile."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


CLASSES = torch.tensor([0, 3, -100, 1])
LAYERS = {
    "relu": F.relu,
    "gelu": F.gelu,
    "silu": F.silu,
    "softmax": lambda x: F.softmax(x, -1),
    "layer_norm": lambda x: F.layer_norm(x, [6], x[0], x[1]),
    "rms_norm": lambda x: F.rms_norm(x, [6], x[0]),
    "group_norm": lambda x: F.group_norm(x, 2, x[0], x[1]),
    "batch_norm": lambda x: F.batch_norm(x, torch.zeros(6), torch.ones(6), x[0], x[1], True),
    "embedding": lambda x: F.embedding(CLASSES.abs() % 4, x, padding_idx=1),
    "cross_entropy": lambda x: F.cross_entropy(x, CLASSES),
    "mse_loss": lambda x: F.mse_loss(x[0], x[1]),
    "attention": lambda x: F.scaled_dot_product_attention(x, x * 2, x, is_causal=True),
}


@pytest.mark.parametrize("layer", LAYERS.values(), ids=list(LAYERS))
def test_compiled_layer_matches_eager(layer):
    def step(x):
        result = layer(x)
        return result, torch.autograd.grad(result.sin().sum(), x)

    compiled = torch.compile(step)
    for _ in range(3):
        x = torch.randn(4, 6, requires_grad=True)
        assert_close(compiled(x), step(x), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("as_float", [False, True])
def test_query_that_may_attend_to_nothing_gives_zeros(as_float):
    query, key, value = (torch.randn(2, 3, 4, requires_grad=True) for _ in range(3))
    mask = torch.tensor([[True], [False], [True]])
    mask = torch.where(mask, 0, -math.inf) if as_float else mask
    result = F.scaled_dot_product_attention(query, key, value, mask)
    result.sum().backward()
    assert not result[:, 1].any() and not query.grad[:, 1].any()
    assert all(x.grad.isfinite().all() for x in (query, key, value))


def test_lower_right_mask_continues_a_causal_sequence():
    x = torch.randn(2, 5, 4)
    with sdpa_kernel(SDPBackend.MATH):
        last = F.scaled_dot_product_attention(x[:, 3:], x, x, causal_lower_right(2, 5))
    assert_close(last, F.scaled_dot_product_attention(x, x, x, is_causal=True)[:, 3:])


def test_ignored_targets_hide_infinite_scores():
    scores = torch.tensor([[-math.inf, 0], [-1, -2]], requires_grad=True)
    result = F.nll_loss(scores, torch.tensor([-100, 1]))
    result.backward()
    assert result.item() == 2
    assert scores.grad.tolist() == [[0, 0], [0, -1]]


@pytest.mark.parametrize(
    "name", ["elu", "selu", "celu", "softplus", "mish", "silu", "logsigmoid", "gelu"]
)
def test_two_derivatives_stay_finite_far_from_zero(name):
    x = torch.tensor([-60.0, 0.0, 200.0], requires_grad=True)
    (first,) = torch.autograd.grad(getattr(F, name)(x).sum(), x, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), x)
    assert first.isfinite().all() and second.isfinite().all()


def test_evaluation_gradient_survives_a_later_update_of_the_statistics():
    x, mean, var = torch.randn(4, 2, requires_grad=True), torch.zeros(2), torch.full([2], 4.0)
    result = F.batch_norm(x, mean, var, eps=0)
    F.batch_norm(torch.randn(4, 2), mean, var, training=True)
    result.sum().backward()
    assert_close(x.grad, torch.full([4, 2], 0.5))


def test_class_weights_refuse_a_gradient():
    weight = torch.ones(6, requires_grad=True)
    with pytest.raises(RuntimeError, match="weight"):
        F.cross_entropy(torch.randn(4, 6), CLASSES, weight).backward()


X, IDS = torch.ones(2, 3), torch.tensor([0, 1, 1])
REFUSED = {
    "class too large": (IndexError, "Target 3", lambda: F.cross_entropy(X, IDS[:2] * 3)),
    "batch sizes differ": (ValueError, "batch_size", lambda: F.cross_entropy(X, IDS)),
    "negative row": (IndexError, "out of range", lambda: F.embedding(-IDS, X)),
    "float rows": (RuntimeError, "Long or Int", lambda: F.embedding(X, X)),
    "falling offsets": (
        RuntimeError,
        "decrease",
        lambda: F.embedding_bag(IDS, X, torch.tensor([0, 2, 1])),
    ),
    "one_hot class": (RuntimeError, "smaller than 1", lambda: F.one_hot(IDS, 1)),
    "not a probability": (
        RuntimeError,
        "between 0 and 1",
        lambda: F.binary_cross_entropy(X * 2, X),
    ),
    "NaN probability": (RuntimeError, "between", lambda: F.binary_cross_entropy(X * math.nan, X)),
    "dropout above 1": (ValueError, "1.5", lambda: F.dropout(X, 1.5, False)),
    "one value a channel": (
        ValueError,
        "1 value",
        lambda: F.batch_norm(X[:1], None, None, training=True),
    ),
    "norm shape": (RuntimeError, "normalized_shape", lambda: F.layer_norm(X, [2])),
    "reduction": (ValueError, "median", lambda: F.mse_loss(X, X, reduction="median")),
    "ctc label": (RuntimeError, "targets", lambda: F.ctc_loss(X, IDS[1:2] * 3, [2], [1])),
    "ctc length": (RuntimeError, "input_lengths", lambda: F.ctc_loss(X, IDS[1:2], [3], [1])),
}


@pytest.mark.parametrize(("error", "phrase", "call"), REFUSED.values(), ids=list(REFUSED))
def test_bad_input_is_refused(error, phrase, call):
    with pytest.raises(error, match=phrase):
        call()
