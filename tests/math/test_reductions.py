"""Reductions, scans, sorting and searching, against plain Python and NumPy."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

NAN = math.nan


def crowded(dtype, size):
    """Return two rows with many ties, and the extremes of `dtype`."""
    rng = np.random.default_rng(size)
    if np.issubdtype(dtype, np.floating):
        pool = [NAN, -NAN, math.inf, -math.inf, 0.0, -0.0, 1.5, -1.5, np.finfo(dtype).tiny]
    else:
        pool = [0, 1] if dtype is np.bool_ else [np.iinfo(dtype).min, np.iinfo(dtype).max, 1, 2]
    return rng.choice(np.array(pool, dtype), (2, size))


def stable_order(row, descending):
    keys = [(1, 0) if value != value else (0, value) for value in row.tolist()]
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=descending)


DTYPES = [np.bool_, np.uint8, np.int32, np.int64, np.float16, np.float32, np.float64]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [20, 1500])
@pytest.mark.parametrize("descending", [False, True])
def test_sort_is_stable_with_nan_above_all(dtype, size, descending):
    rows = crowded(dtype, size)
    values, indices = torch.tensor(rows).t().sort(dim=0, descending=descending, stable=True)
    want = np.array([stable_order(row, descending) for row in rows])
    assert_array_equal(indices.t().numpy(), want)
    assert_array_equal(values.t().numpy(), np.take_along_axis(rows, want, 1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [0, 1, 7, 1400, 1500])
def test_topk_of_long_rows(dtype, k):
    rows = np.random.default_rng(0).permutation(3000).reshape(2, 1500).astype(dtype) - 900
    assert_array_equal(torch.tensor(rows).topk(k).indices.numpy(), (-rows).argsort()[:, :k])


def test_extremes_report_the_first_tie_or_nan():
    x = torch.tensor([[1.0, 3.0, 3.0, 1.0], [0.0, NAN, 9.0, NAN]])
    assert x.max(1).indices.tolist() == x.argmax(1).tolist() == [1, 1]
    assert x.min(1).indices.tolist() == x.argmin(1).tolist() == [0, 1]
    assert x.cummax(1).indices.tolist() == [[0, 1, 2, 2], [0, 1, 1, 3]]
    assert x.median(1).indices.tolist() == [3, 1]
    assert x.nanmedian(1).values.tolist() == [1, 0]


def test_equal_values_have_no_variance():
    assert torch.full((4, 1001), 0.1).std(1).tolist() == [0] * 4


def test_variance_of_one_value_warns():
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert torch.ones(1).var().isnan()


def test_running_sum_does_not_drift():
    assert_allclose(torch.full((1_000_000,), 0.1).cumsum(0)[-1].item(), 100_000, rtol=1e-6)


@pytest.mark.parametrize("values", [[2, 3, 5, 7, 1], [2, 0, 5, 7, 3], [2, 0, 5, 0, 3]])
def test_products_differentiate_through_zeros(values):
    def without(index, end):
        return math.prod(values[:index] + values[index + 1 : end])

    x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.grad(x.prod(), x)[0].tolist() == [without(at, 5) for at in range(5)]
    want = [sum(without(at, end) for end in range(at + 1, 6)) for at in range(5)]
    assert torch.autograd.grad(x.cumprod(0).sum(), x)[0].tolist() == want


@pytest.mark.parametrize("order", [0.5, 1, 2, 3, math.inf])
def test_norm_of_zeros_has_a_zero_gradient(order):
    x = torch.zeros(3, requires_grad=True)
    x.norm(order).backward()
    assert x.grad.tolist() == [0, 0, 0]


@pytest.mark.parametrize("dim", [None, 0, 1])
def test_unique_matches_numpy(dim):
    values = np.random.default_rng(1).integers(0, 2, (700, 3))
    got = torch.tensor(values).unique(return_inverse=True, return_counts=True, dim=dim)
    want = np.unique(values, return_inverse=True, return_counts=True, axis=dim)
    assert [each.tolist() for each in got] == [each.tolist() for each in want]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("size", [0, 1, 8, 13])
def test_searching_many_rows(side, size):
    rng = np.random.default_rng(size)
    rows, values = np.sort(rng.integers(0, 9, (4, size))), rng.integers(-1, 10, (4, 30))
    got = torch.searchsorted(torch.tensor(rows), torch.tensor(values), side=side)
    assert_array_equal(got.numpy(), [row.searchsorted(x, side) for row, x in zip(rows, values)])


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_quantiles_match_numpy(name, method):
    values, q = np.random.default_rng(2).normal(size=(9, 3)), np.array([0, 0.3, 0.5, 1])
    values[4, 1] = NAN
    got = getattr(torch, name)(torch.tensor(values), torch.tensor(q), 0, interpolation=method)
    assert_allclose(got.numpy(), getattr(np, name)(values, q, 0, method=method))


REFUSALS = {
    "k out of range": lambda: torch.ones(3).topk(4),
    "must be in the range": lambda: torch.ones(3).quantile(torch.tensor([0.5, 1.5])),
    "non-negative": lambda: torch.tensor([1, -1]).bincount(),
    "not finite": lambda: torch.tensor([1, NAN]).histc(),
    "cannot be negative": lambda: torch.ones(2, 2).cov(fweights=torch.tensor([1, -2])),
    "sorter index": lambda: torch.searchsorted(torch.ones(2), 1, sorter=torch.tensor([0, 2])),
}


@pytest.mark.parametrize("phrase", REFUSALS)
def test_bad_values_are_refused(phrase):
    with pytest.raises(RuntimeError, match=phrase):
        REFUSALS[phrase]()


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "min"])
def test_segments(reduce):
    data = np.random.default_rng(3).normal(size=(6, 2))
    want = [getattr(np, reduce)(part, 0) for part in np.split(data, [1, 4])]
    by_length = torch.segment_reduce(torch.tensor(data), reduce, lengths=torch.tensor([1, 3, 2]))
    by_offset = torch.segment_reduce(torch.tensor(data), reduce, offsets=torch.tensor([1, 4]))
    assert_allclose(by_length.numpy(), want)
    assert_allclose(by_offset.numpy(), want[1:2])
