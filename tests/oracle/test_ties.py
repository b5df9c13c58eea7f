"""Equal elements come out in PyTorch's order, and bisection agrees even on unsorted rows."""

import sys

import numpy as np
import pytest
import torch

import rushlight

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the order depends on the build")
CALLS = {
    "sort": lambda x, k: x.sort(),
    "descending": lambda x, k: x.sort(-1, True),
    "stable": lambda x, k: x.sort(stable=True, descending=True),
    "columns": lambda x, k: x.t().sort(0),
    "one row": lambda x, k: x[0].topk(k),
    "topk": lambda x, k: x.topk(k),
    "smallest": lambda x, k: x.topk(k, largest=False),
    "kthvalue": lambda x, k: x.kthvalue(k),
    "mode": lambda x, k: x.mode(),
    "median": lambda x, k: x.median(1),
    "unique": lambda x, k: x.unique(return_inverse=True, return_counts=True),
}


def results(lib, call, rows, *rest):
    return [x.tolist() for x in call(lib.from_numpy(rows), *rest)]


@pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))
@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 16, 17, 50, 700])
def test_order_among_ties(call, size):
    rng = np.random.default_rng(size)
    for distinct, dtype in ((1, np.int64), (3, np.float32), (4 * size, np.float64)):
        rows = rng.integers(distinct, size=(5, size)).astype(dtype)
        k = int(rng.integers(size // 64 + 1, size + 1))
        assert results(rushlight, call, rows, k) == results(torch, call, rows, k)


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("distinct", [20, 1 << 40])
def test_few_of_a_long_row_are_the_first_of_a_stable_sort(largest, distinct):
    rows = np.random.default_rng(0).integers(distinct, size=(3, 5000)).astype(np.float64)
    rows[1, [7, 4000]] = np.nan
    expected = torch.from_numpy(rows).sort(stable=True, descending=largest).indices[:, :9]
    assert rushlight.from_numpy(rows).topk(9, largest=largest).indices.tolist() == expected.tolist()


@pytest.mark.parametrize("shape", [(11,), (3, 6)])
@pytest.mark.parametrize("right", [True, False])
def test_unsorted_rows(shape, right):
    rows, values = np.random.default_rng(0).integers(9, size=(2, *shape))
    found = [
        lib.searchsorted(lib.from_numpy(rows), lib.from_numpy(values), right=right).tolist()
        for lib in (rushlight, torch)
    ]
    assert found[0] == found[1]
