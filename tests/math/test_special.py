"""The native forms of special functions, against SciPy's in double precision."""

import functools

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

S = torch.special
EDGES = [-np.inf, -3, -2, -1.5, -1, 0, 0.5, 1, 2, 3.5, np.inf, np.nan]
# The reference, and the size below which errors are absolute, for functions that cross zero.
FUNCTIONS = {
    "erfc": (special.erfc, 0),
    "erfcx": (special.erfcx, 0),
    "erfinv": (special.erfinv, 0),
    "ndtri": (special.ndtri, 0),
    "log_ndtr": (special.log_ndtr, 0),
    "gammaln": (lambda x: np.where(x == -np.inf, np.inf, special.gammaln(x)), 1),
    "digamma": (special.psi, 1),
    "airy_ai": (lambda x: special.airy(x)[0], 1),
    **{name: (getattr(special, name), 0) for name in ("i0", "i1", "i0e", "i1e")},
    **{f"bessel_{name}": (getattr(special, name), 1) for name in ("j0", "j1", "y0", "y1")},
    **{f"modified_bessel_k{n}": (getattr(special, f"k{n}"), 0) for n in "01"},
    **{f"scaled_modified_bessel_k{n}": (getattr(special, f"k{n}e"), 0) for n in "01"},
}


def natively(function, *arrays):
    explanation = torch.explain(function, calls=2)(*map(torch.tensor, arrays))
    (flush,) = explanation.flushes
    assert flush.program is not None and not flush.not_lowered
    return explanation.result.numpy()


def tolerance(dtype):
    """In double precision, the references themselves are this far off in the tails."""
    return 1e-6 if dtype is np.float32 else 2e-13


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_of_one_argument(name, dtype):
    reference, floor = FUNCTIONS[name]
    rng = np.random.default_rng(0)
    parts = [rng.uniform(-9, 9, 500), rng.uniform(-1, 1, 300), np.logspace(-30, 1.5, 200), EDGES]
    x = np.concatenate([*parts, 1 - np.logspace(-7, -1, 12)]).astype(dtype)
    want = reference(x.astype(float)).astype(dtype)
    within = tolerance(dtype) * (100 if name == "digamma" and dtype is np.float64 else 1)
    assert_allclose(natively(getattr(S, name), x), want, within, max(floor * within, 1e-37))


def pairs(dtype, first, second):
    grids = (grid.ravel() for grid in np.meshgrid(EDGES, EDGES))
    return [np.concatenate(both).astype(dtype) for both in zip((first, second), grids)]


@pytest.fixture
def on_numpy(monkeypatch):
    """Call a function in double precision, on its array kernel."""
    monkeypatch.setattr("rushlight._capture.hot_plans.HOT_NANOSECONDS", 1 << 60)
    return lambda function, *arrays: function(*[torch.tensor(x).double() for x in arrays]).numpy()


@pytest.mark.parametrize("function", [torch.igamma, torch.igammac])
def test_incomplete_gamma(function, on_numpy):
    rng = np.random.default_rng(0)
    a = np.logspace(-9, 5, 880)
    a, x = pairs(np.float32, a, abs(a + rng.normal(0, 1.5, 880) * np.sqrt(a + 1)))
    assert_allclose(natively(function, a, x), on_numpy(function, a, x), 2e-6, 1e-37)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_zeta_and_polygamma(dtype, on_numpy):
    rng = np.random.default_rng(0)
    s = np.concatenate([rng.uniform(1, 20, 440), 2 * rng.integers(1, 4, 440)])
    s, q = pairs(dtype, s, np.concatenate([np.logspace(-1, 3, 440), rng.uniform(-20, 9, 440)]))
    assert_allclose(natively(S.zeta, s, q), on_numpy(S.zeta, s, q), tolerance(dtype), 1e-37)
    for n in (1, 3):
        function = functools.partial(torch.polygamma, n)
        assert_allclose(natively(function, q[:880]), on_numpy(function, q[:880]), tolerance(dtype))


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("chebyshev_polynomial_t", special.eval_chebyt),
        ("shifted_chebyshev_polynomial_u", special.eval_sh_chebyu),
        ("hermite_polynomial_he", special.eval_hermitenorm),
        ("laguerre_polynomial_l", special.eval_laguerre),
        ("legendre_polynomial_p", special.eval_legendre),
    ],
)
def test_polynomials(name, reference):
    x, n = (grid.ravel() for grid in np.meshgrid(np.linspace(-1.5, 1.5, 13), np.arange(16)))
    got = natively(getattr(S, name), x, n + 0.5)
    assert_allclose(got, reference(n, x), 1e-11, 1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["fmod", "nextafter"])
def test_exact_functions(name, dtype):
    rng = np.random.default_rng(0)
    x, y = pairs(dtype, *rng.normal(size=(2, 880)) * 2.0 ** rng.integers(-30, 30, (2, 880)))
    with np.errstate(all="ignore"):
        assert_array_equal(natively(getattr(torch, name), x, y), getattr(np, name)(x, y))


@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
def test_integer_functions(dtype):
    x, y = np.random.default_rng(0).integers(-40, 40, (2, 200)).astype(dtype)
    assert_array_equal(natively(torch.gcd, x, y), np.gcd(x, y))
    assert_array_equal(natively(torch.lcm, x, y), np.lcm(x, y))


def test_logarithms_of_powers_are_whole():
    powers = np.arange(8, dtype=np.float32)
    assert_array_equal(natively(torch.log10, (10.0 ** np.arange(8)).astype(np.float32)), powers)
    assert_array_equal(natively(lambda x: x.exp2().log2(), powers), powers)
