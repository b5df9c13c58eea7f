"""Long sequences are attended to in blocks, which must change no result and keep no weights."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close


def plain(query, key, value, mask, is_causal):
    scores = query @ key.mT / query.shape[-1] ** 0.5
    if is_causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf)
    return (scores if mask is None else scores + mask).softmax(-1) @ value


def blocked(query, key, value, mask, is_causal):
    return F.scaled_dot_product_attention(query, key, value, mask, is_causal=is_causal)


def operands(rows, columns, mask_shape=None):
    torch.manual_seed(rows)
    shapes = (2, rows, 2, 4), (2, columns, 1, 4), (2, columns, 1, 4)
    heads = [
        torch.randn(x, dtype=torch.float64, requires_grad=True).transpose(1, 2) for x in shapes
    ]
    return *heads, mask_shape and torch.randn(mask_shape, dtype=torch.float64, requires_grad=True)


def with_gradients(attend, inputs, is_causal):
    mixed = attend(*inputs, is_causal)
    return mixed, *torch.autograd.grad(mixed.sin().sum(), [x for x in inputs if x is not None])


@pytest.mark.parametrize(
    ("rows", "columns", "mask_shape", "is_causal"),
    [
        (1100, 1100, None, True),
        (700, 300, None, True),
        (300, 700, None, True),
        (400, 700, (2, 1, 1, 700), False),
        (600, 500, (600, 500), False),
        (100, 3000, None, False),
    ],
)
def test_values_and_gradients(rows, columns, mask_shape, is_causal):
    inputs = operands(rows, columns, mask_shape)
    expected = with_gradients(plain, inputs, is_causal)
    compiled = torch.compile(with_gradients)
    for function in (with_gradients, compiled, compiled, compiled):
        found = function(blocked, inputs, is_causal)
        assert_close(found, expected)
        assert found[0].stride() == inputs[0].stride()


def test_second_derivatives_and_transforms():
    query, key, value, _ = operands(400, 400)

    def derived(attend):
        def loss(query):
            return attend(query, key[0], value[0], None, True).sin().sum()

        each = torch.func.vmap(torch.func.grad(loss))(query)
        return (
            each,
            torch.autograd.grad(each.square().sum(), key),
            torch.func.jvp(loss, (query,), (query,)),
        )

    assert_close(derived(blocked), derived(plain))


def test_nothing_saved_grows_with_the_square_of_the_length():
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        blocked(*(inputs := operands(1000, 1000)), False)
    assert max(x.numel() for x in saved) <= inputs[0].numel()


def test_operands_that_do_not_fit_are_refused():
    query, key, value, _ = operands(600, 600)
    with pytest.raises(RuntimeError, match="600 keys and 599 values"):
        blocked(query, key, value[..., 1:, :], None, True)
    with pytest.raises(RuntimeError):
        blocked(query, key, value, torch.zeros(601, 600), False)
