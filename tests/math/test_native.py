"""Operators that write their own loops must agree with their NumPy kernels, edges included."""

import math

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


CASES = [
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


def test_compiled_division_by_zero_raises():
    divide = torch.compile(lambda x, y: x // (y - 1))
    x = torch.tensor([6, 7])
    assert [divide(x, x - 3).tolist() for _ in range(3)] == [[3, 2]] * 3
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        divide(x, x - 5)
