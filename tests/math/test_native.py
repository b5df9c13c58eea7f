"""Operators that write their own loops must agree with their NumPy kernels, edges included."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

FLOATS = [-math.inf, -3e38, -7.5, -2, -0.5, -0.0, 0.0, 0.1, 1, 2.5, 6, 1e30, math.inf, math.nan]
INTEGERS = [-(2**31), -40, -7, -2, -1, 1, 2, 3, 31, 32, 2**31 - 1]


def rounding(x, y):
    quotients = [x.div(y, rounding_mode=mode) for mode in ("floor", "trunc")]
    return [*quotients, x % y, x.fmod(y), x.floor(), x.ceil(), x.round(), x.trunc(), x.sign()]


def logic(x, y):
    tests = [x.isnan(), x.isinf(), x.isfinite(), x.isposinf(), x.isneginf(), x.signbit()]
    return [*tests, x.logical_and(y), x.logical_xor(y), x.logical_not(), x.isclose(y)]


def selection(x, y):
    return [x.clamp(y, y + 1), x.fmax(y), x.nan_to_num(), x.masked_fill(y > 0, 3), x.copysign(y)]


def extremes(x, y):
    z = torch.where(y > 1, y, x)
    return [z.argmax(), z.argmin(0), z.argmax(1, True), *z.max(1), (z > 3).any(1), z.all(0)]


def bits(x, y):
    return [x << y, x >> y, x.pow(y)]


def scaling(x, y):
    return [x.hypot(y), x.ldexp(y.round()), x.logaddexp(y), x.xlogy(y), x.atan2(y), x.erfc()]


def searches(x, y):
    row = y[:, 0].nan_to_num().sort()[0]
    places = [torch.searchsorted(x.nan_to_num().sort()[0], y), torch.bucketize(x, row, right=True)]
    return [
        *places,
        torch.isin(x, row[::2]),
        torch.isin(x, row.repeat(3)),
        *x.cummax(1),
        *y.cummin(0),
    ]


CASES = [
    (searches, "float32"),
    (searches, "int32"),
    *((function, "float32") for function in (rounding, logic, selection, extremes, scaling)),
    *((function, "int32") for function in (rounding, logic, selection, extremes, bits)),
]


@pytest.mark.parametrize(("function", "dtype"), CASES)
def test_compiled_agrees_with_eager(function, dtype):
    values = torch.tensor(FLOATS if dtype == "float32" else INTEGERS, dtype=getattr(torch, dtype))
    x, y = (each.contiguous() for each in torch.broadcast_tensors(values, values.unsqueeze(1)))
    expected, compiled = function(x, y), torch.compile(function)
    for _ in range(3):
        results = compiled(x, y)
    for at, (got, want) in enumerate(zip(results, expected, strict=True)):
        assert got.dtype == want.dtype
        if function is scaling:
            assert_allclose(got.numpy(), want.numpy(), rtol=1e-6, atol=1e-37, err_msg=str(at))
        else:
            assert_array_equal(got.numpy(), want.numpy(), err_msg=str(at))


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "tanh", "abs", "reciprocal"])
def test_complex_functions(name, dtype):
    parts = torch.tensor([-7.5, -2, -0.5, -0.0, 0.0, 1e-20, 0.1, 0.9, 1, 30, math.inf, math.nan])
    z = torch.complex(*torch.broadcast_tensors(parts, parts.unsqueeze(1))).to(dtype)
    explanation = torch.explain(getattr(torch, name), calls=2)(z)
    assert not explanation.flushes[0].not_lowered
    got, want = explanation.result, getattr(torch, name)(z)
    is_finite = want.isfinite()
    assert_array_equal(got.isfinite().numpy(), is_finite.numpy())
    assert_array_equal(got.isinf().numpy(), want.isinf().numpy())
    assert_allclose(got[is_finite].numpy(), want[is_finite].numpy(), 5 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("hot", [0, 1 << 60], ids=["native", "numpy"])
def test_rows_on_either_tier(hot, monkeypatch):
    monkeypatch.setattr("rushlight._capture.hot_plans.HOT_NANOSECONDS", hot)
    torch.manual_seed(0)
    # A size of its own for each tier, since a signature that has gone native stays so.
    x = (torch.randn(40, 3, 301 + bool(hot)) * 300).round().transpose(0, 1)
    values = x.numpy()
    for dim in (1, 2):
        order = values.argsort(dim, "stable")
        assert_array_equal(x.sort(dim=dim, stable=True)[1].numpy(), order)
        ordered = np.take_along_axis(values, order, dim)
        assert_array_equal(x.sort(dim)[0].numpy(), ordered)
        assert_array_equal(x.topk(3, dim, False)[0].numpy(), ordered.take([0, 1, 2], dim))
        assert_array_equal(x.kthvalue(9, dim)[0].numpy(), ordered.take(8, dim))
        assert_array_equal(x.median(dim)[1].numpy(), order.take((x.size(dim) - 1) // 2, dim))
        total = np.logaddexp.accumulate(values.astype(float), dim)
        assert_allclose(x.logcumsumexp(dim).numpy(), total, 1e-6, 1e-30)
    want = np.unique(values, return_inverse=True, return_counts=True)
    for got, each in zip(x.unique(return_inverse=True, return_counts=True), want, strict=True):
        assert_array_equal(got.numpy(), each)


def test_compiled_division_by_zero_raises():
    divide = torch.compile(lambda x, y: x // (y - 1))
    x = torch.tensor([6, 7])
    assert [divide(x, x - 3).tolist() for _ in range(3)] == [[3, 2]] * 3
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        divide(x, x - 5)
