"""Pointwise operators at the edges that PyTorch's own samples seldom reach."""

import itertools
import math
import operator
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

INF, NAN = math.inf, math.nan


def ulps(got, want):
    return np.abs(got - want) / np.spacing(np.abs(want).astype(got.dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "reach", "allowed"), [("erf", 7, 2), ("erfc", 9, 4)])
def test_error_functions_are_accurate(name, reach, allowed, dtype):
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-reach, reach, 20_000), 10 ** rng.uniform(-30, 0, 5_000)])
    x = x.astype(dtype)
    want = np.array([getattr(math, name)(value) for value in x.tolist()])
    assert ulps(getattr(torch, name)(torch.tensor(x)).numpy(), want).max() <= allowed


def test_erfinv_inverts_erf_into_the_tails():
    y = np.concatenate([np.linspace(-0.99, 0.99, 100), 10.0 ** -np.arange(1, 300, 7)])
    x = torch.erfinv(torch.tensor(y)).tolist()
    assert_allclose([math.erf(value) for value in x], y, rtol=1e-15)
    tail = 2.0 ** -np.arange(2, 53)
    x = torch.erfinv(torch.tensor(1 - tail)).tolist()
    assert_allclose([math.erfc(value) for value in x], tail, rtol=1e-13)


WITHOUT_SCIPY = """
import sys
sys.modules["scipy"] = None
import rushlight as torch
x = torch.tensor([0.5])
assert abs(x.erf().erfinv().item() - 0.5) < 1e-6 and 0 < torch.special.ndtr(x).item() < 1
x.lgamma()
"""


def test_only_rare_functions_need_scipy():
    done = subprocess.run([sys.executable, "-c", WITHOUT_SCIPY], capture_output=True, text=True)
    assert "x.lgamma()" in done.stderr or "line 7" in done.stderr
    assert "pip install scipy" in done.stderr


SPECIAL_VALUES = {
    "erf": ([-INF, -0.0, INF, NAN], [-1, -0.0, 1, NAN]),
    "erfc": ([-INF, 0, INF, NAN], [2, 1, 0, NAN]),
    "erfinv": ([-1, 0, 1, 1.5, NAN], [-INF, 0, INF, NAN, NAN]),
    "round": ([0.5, 1.5, 2.5, -0.5], [0, 2, 2, -0.0]),
    "sign": ([NAN, -2, 0, INF], [0, -1, 0, 1]),
    "frac": ([-1.25, 3.5, INF], [-0.25, 0.5, NAN]),
    "logit": ([0, 0.5, 1, 2], [-INF, 0, INF, NAN]),
    "lgamma": ([0, 1, -1, -INF], [INF, 0, INF, INF]),
    "sinc": ([0, INF], [1, NAN]),
    "signbit": ([-0.0, 0.0, -INF], [True, False, True]),
}


@pytest.mark.parametrize("name", SPECIAL_VALUES)
@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_special_values(name, dtype):
    given, want = SPECIAL_VALUES[name]
    got = getattr(torch, name)(torch.tensor(given, dtype=getattr(torch, dtype)))
    assert_array_equal(got.tolist(), want)


def truncated(x, y):
    return math.trunc(x / y)


DIVISIONS = {
    "floor": (lambda x, y: x // y, operator.floordiv),
    "remainder": (lambda x, y: x % y, operator.mod),
    "trunc": (lambda x, y: torch.div(x, y, rounding_mode="trunc"), truncated),
    "fmod": (lambda x, y: torch.fmod(x, y), math.fmod),
}


@pytest.mark.parametrize("name", DIVISIONS)
@pytest.mark.parametrize("dtype", ["int8", "int64", "float32"])
def test_division_follows_python_for_every_sign(name, dtype):
    ours, python = DIVISIONS[name]
    pairs = list(itertools.product(range(-7, 8), (-3, -1, 2, 5)))
    x, y = torch.tensor(pairs, dtype=getattr(torch, dtype)).unbind(1)
    assert ours(x, y).tolist() == [python(*pair) for pair in pairs]


@pytest.mark.parametrize("name", DIVISIONS)
@pytest.mark.parametrize("zero", [lambda: 0, lambda: 256, lambda: torch.tensor([1, 0]).byte()])
def test_integer_division_by_zero_raises(name, zero):
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        DIVISIONS[name][0](torch.tensor([4, 5], dtype=torch.uint8), zero())


def test_shifts_beyond_the_width_saturate():
    values, by = torch.tensor([5, -5, 5, -5], dtype=torch.int32), torch.tensor([32, 40, -1, -1])
    assert (values << by.int()).tolist() == [0, 0, 0, 0]
    assert (values >> by.int()).tolist() == [0, -1, 0, -1]


def test_negative_integer_powers_truncate():
    assert torch.tensor([2, 1, -1, -1]).pow(torch.tensor([-1, -5, -3, -2])).tolist() == [
        0,
        1,
        -1,
        1,
    ]


def test_alpha_may_change_between_calls():
    x = torch.tensor([1.0, 2.0])
    assert [x.add(x, alpha=alpha).tolist()[1] for alpha in (1, 3, 1, 0.5, 1.0)] == [4, 8, 4, 3, 4]


def test_lerp_reaches_both_ends_exactly():
    start, end = torch.tensor([1e8, 0.1]), torch.tensor([0.3, 1e8])
    for weight, want in ((0.0, start), (1.0, end)):
        assert torch.equal(start.lerp(end, weight), want)
        assert torch.equal(start.lerp(end, torch.full((2,), weight)), want)


def test_ldexp_undoes_frexp_across_the_whole_range():
    x = torch.tensor([1e-45, -1e-38, 0.0, 0.3, 3.4e38])
    assert torch.equal(torch.ldexp(*x.frexp()), x)


def test_complex_log1p_keeps_small_arguments():
    z = torch.tensor([1e-20 + 3e-20j], dtype=torch.complex128)
    assert_allclose(z.log1p().numpy().real, 1e-20, rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "basis"),
    [
        ("chebyshev_polynomial_t", np.polynomial.Chebyshev),
        ("hermite_polynomial_h", np.polynomial.Hermite),
        ("hermite_polynomial_he", np.polynomial.HermiteE),
        ("laguerre_polynomial_l", np.polynomial.Laguerre),
        ("legendre_polynomial_p", np.polynomial.Legendre),
    ],
)
def test_polynomials_of_mixed_degrees(name, basis):
    x = np.array([-1.5, -1, -0.3, 0.7, 1, 2])
    got = getattr(torch.special, name)(torch.tensor(x), torch.arange(-1, 14).unsqueeze(1))
    want = [0 * x, *(basis.basis(degree)(x) for degree in range(14))]
    assert_allclose(got.numpy(), want, rtol=1e-11, atol=1e-13)
