"""Compiled convolutions share taps and keep channels last. They must agree with direct sums."""

import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F


def direct(x, weight, grad, stride, padding, dilation, groups):
    """Return the result and both gradients, from one contraction for each tap."""
    rank = x.ndim - 2
    padded = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * rank)
    result, of_padded, of_weight = np.zeros_like(grad), np.zeros_like(padded), np.zeros_like(weight)

    def grouped(values):
        return values.reshape(len(values), groups, -1, grad[0, 0].size)

    for tap in np.ndindex(weight.shape[2:]):
        spans = zip(tap, grad.shape[2:])
        at = (
            ...,
            *(slice(t * dilation, t * dilation + (n - 1) * stride + 1, stride) for t, n in spans),
        )
        filters = weight[(..., *tap)].reshape(groups, -1, weight.shape[1])
        seen, sent = grouped(padded[at]), grouped(grad)
        result += (filters @ seen).reshape(grad.shape)
        of_padded[at] += (filters.mT @ sent).reshape(padded[at].shape)
        of_weight[(..., *tap)] = (sent @ seen.mT).sum(0).reshape(weight.shape[:2])
    return result, of_padded[(..., *(slice(padding, padding + n) for n in x.shape[2:]))], of_weight


@pytest.mark.parametrize(
    ("shape", "outputs", "options", "channels_last"),
    [
        ((2, 8, 7, 13), 9, (1, 1, 1, 1), False),
        ((2, 8, 7, 13), 9, (1, 1, 1, 1), True),
        ((2, 4, 9, 27), 16, (2, 1, 1, 1), False),
        ((1, 8, 7, 13), 8, (1, 2, 2, 2), False),
        ((2, 8, 41), 8, (1, 0, 3, 1), False),
        ((1, 4, 3, 4, 12), 4, (1, 1, 1, 1), False),
        ((2, 12, 6, 7), 2, (1, 3, 1, 1), False),
        ((1, 8, 3, 3), 40, (1, 1, 1, 1), False),
        ((2, 32, 5, 6), 32, (1, 1, 1, 32), False),
        ((2, 8, 6, 7), 8, (2, 1, 1, 8), True),
    ],
)
def test_against_direct_sums(shape, outputs, options, channels_last):
    torch.manual_seed(0)
    rank = len(shape) - 2
    convolve = getattr(F, f"conv{rank}d")
    x = torch.randn(shape, dtype=torch.float64)
    x = x.contiguous(memory_format=torch.channels_last) if channels_last else x
    weight = torch.randn(outputs, shape[1] // options[-1], *[3] * rank, dtype=torch.float64)
    grad = convolve(x, weight, None, *options).normal_()
    expected = direct(x.numpy(), weight.numpy(), grad.numpy(), *options)

    @torch.compile
    def with_gradients(x, weight):
        result = convolve(x, weight, None, *options)
        return result.detach(), *torch.autograd.grad(result, (x, weight), grad)

    for _ in range(3):
        for got, want in zip(with_gradients(x.requires_grad_(), weight.requires_grad_()), expected):
            np.testing.assert_allclose(got.numpy(), want, atol=1e-11)


@pytest.mark.parametrize(
    ("shape", "outputs", "padding", "channels_last"),
    [
        ((9, 33, 19, 18), 40, 1, False),
        ((7, 48, 15, 20), 50, 0, True),
        ((1, 64, 31, 29), 65, 2, False),
        ((4, 64, 12, 11), 64, 4, False),
    ],
)
def test_large_filters_of_three_by_three_use_fewer_products(shape, outputs, padding, channels_last):
    test_against_direct_sums(shape, outputs, (1, padding, 1, 1), channels_last)
    x, weight = torch.randn(shape), torch.randn(outputs, shape[1], 3, 3)
    explanation = torch.explain(F.conv2d, calls=2)(x, weight, None, 1, padding)
    assert sum(map(int, re.findall(r"(\d+)x product", str(explanation)))) == 16
    exact = F.conv2d(x.double(), weight.double(), None, 1, padding)
    assert (explanation.result - exact).abs().max() < 4e-6 * exact.std()
