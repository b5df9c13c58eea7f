"""Equal elements come out in PyTorch's order, and bisection agrees even on unsorted rows."""

import sys

import numpy as np
import pytest
import torch

import rushlight
from rushlight._core import registry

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


@pytest.fixture(autouse=True, params=[0, 1 << 60], ids=["native", "numpy"])
def tier(request, monkeypatch):
    monkeypatch.setattr("rushlight._capture.hot_plans.HOT_NANOSECONDS", request.param)
    for name in ("sort", "topk", "kthvalue", "mode", "median", "_unique2", "_search"):
        for op in registry.overloads_of(name):
            op.plans.clear()


def results(lib, call, rows, *rest):
    return [x.tolist() for x in call(lib.from_numpy(rows), *rest)]


@pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))
@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 16, 17, 50, 700])
def test_order_among_ties(call, size):
    rng = np.random.default_rng(size)
    for distinct, dtype in ((1, np.int64), (3, np.float32), (4 * size, np.float64)):
        rows = rng.integers(distinct, size=(5, size)).astype(dtype)
        for k in (int(rng.integers(1, size + 1)), size // 64 + 1, max(size // 64, 1), 1):
            assert results(rushlight, call, rows, k) == results(torch, call, rows, k)


@pytest.mark.parametrize("name", ["sort", "descending", "topk", "smallest", "kthvalue"])
@pytest.mark.parametrize("k", [9, 2500])
def test_long_rows_and_bad_cases_of_quicksort(name, k):
    steps = np.arange(5000.0)
    random = np.random.default_rng(0).integers([[20], [10**6], [1 << 40]], size=(3, 5000))
    rows = np.stack([*random, np.minimum(steps, steps[::-1]), steps % 1250, steps // 2])
    rows[2, [7, 90, 4000]] = np.nan
    ours, theirs = (results(lib, CALLS[name], rows, k)[1] for lib in (rushlight, torch))
    assert ours == theirs


@pytest.mark.parametrize("name", ["sort", "descending", "stable"])
@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float16])
def test_one_very_long_row(name, dtype):
    row = np.random.default_rng(0).integers(200, size=40_000).astype(dtype)
    assert results(rushlight, CALLS[name], row, 1) == results(torch, CALLS[name], row, 1)


@pytest.mark.parametrize("shape", [(11,), (3, 6)])
@pytest.mark.parametrize("right", [True, False])
def test_unsorted_rows(shape, right):
    rows, values = np.random.default_rng(0).integers(9, size=(2, *shape))
    found = [
        lib.searchsorted(lib.from_numpy(rows), lib.from_numpy(values), right=right).tolist()
        for lib in (rushlight, torch)
    ]
    assert found[0] == found[1]
