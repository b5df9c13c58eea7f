"""Flexible attention agrees with plain attention under the equivalent mask."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import flex_attention as flex
from torch.testing import assert_close


def causal(batch, head, query, key):
    return query >= key


def test_score_and_mask_functions_see_their_positions():
    torch.manual_seed(0)
    query, key = torch.randn(2, 4, 5, 3), torch.randn(2, 2, 5, 3)
    slopes, lengths = torch.randn(4, requires_grad=True), torch.tensor([5, 3])
    allowed = flex.and_masks(causal, lambda b, h, q, k: k < lengths[b])
    result = flex.flex_attention(
        query,
        key,
        key,
        lambda score, b, h, q, k: score + slopes[h] * (q - k),
        flex.create_block_mask(allowed, 2, None, 5, 5),
        enable_gqa=True,
    )
    distance = torch.arange(5)[:, None] - torch.arange(5)
    mask = (distance >= 0) & (torch.arange(5) < lengths.view(2, 1, 1, 1))
    bias = torch.where(mask, slopes.view(4, 1, 1) * distance, -math.inf)
    expected = F.scaled_dot_product_attention(query, key, key, bias, enable_gqa=True)
    assert_close(result, expected)
    assert_close(*(torch.autograd.grad(x.square().sum(), slopes) for x in (result, expected)))


def test_statistics_of_the_scores():
    x = torch.arange(6.0).view(1, 1, 3, 2)
    _, aux = flex.flex_attention(x, x, x, scale=0.1, return_aux=flex.AuxRequest(True, True))
    assert_close(aux.lse, (x @ x.mT * 0.1).logsumexp(-1))
    assert_close(aux.max_scores, (x @ x.mT * 0.1).amax(-1))


def test_block_mask_knows_its_blocks_and_lengths():
    mask = flex.create_block_mask(flex.or_masks(causal), None, None, 3, 3, BLOCK_SIZE=2)
    assert mask.to_dense().tolist() == [[[[1, 0], [1, 1]]]]
    with pytest.raises(ValueError, match="block_mask was created for"):
        flex.flex_attention(*[torch.ones(1, 1, 4, 2)] * 3, block_mask=mask)
