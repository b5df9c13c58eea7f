"""Generated code: its accuracy, every vector width, and the products' and transforms' edges."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import special

from rushlight._compiler.cpu import target
from rushlight._compiler.llvm import cache, jit
from rushlight._compiler.llvm.host import Host, host


def natively(function, *args):
    """Return the function's result from a native program in which every operator lowered."""
    explanation = torch.explain(function, calls=2)(*args)
    (flush,) = explanation.flushes
    assert flush.program is not None and not flush.not_lowered
    return explanation.result


def everywhere(dtype, count=60_000):
    """Return numbers of every magnitude and both signs, many near 1, and the special ones."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    sizes = np.exp2(rng.uniform(info.minexp - info.nmant, info.maxexp - 1, count))
    special_values = [0.0, -0.0, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal, 1, -1]
    parts = [
        sizes * rng.choice([-1, 1], count),
        rng.normal(0, 3, count),
        rng.uniform(-110, 110, count),
    ]
    return np.concatenate([*parts, rng.normal(1, 0.01, count), special_values]).astype(dtype)


# The bounds, in units in the last place, that docs/compile.md states.
ACCURACY = {"exp": (np.exp, 2), "log": (np.log, 2), "tanh": (np.tanh, 4), "sin": (np.sin, 2)}
ACCURACY |= {"cos": (np.cos, 2), "erf": (special.erf, 8)}
ACCURACY |= {name: (getattr(np, name), 3) for name in ("expm1", "log1p", "exp2", "log2", "log10")}
ACCURACY |= {name: (getattr(np, name), 3) for name in ("sinh", "cosh", "asinh", "acosh", "atanh")}
ACCURACY |= {name: (getattr(np, name), 3) for name in ("atan", "asin", "acos", "tan")}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ACCURACY)
def test_transcendentals_are_within_their_bounds(name, dtype):
    reference, ulps = ACCURACY[name]
    x = everywhere(dtype)
    got = natively(getattr(torch, name), torch.tensor(x)).numpy()
    with np.errstate(all="ignore"):
        exact = reference(x.astype(np.float64 if name == "erf" else np.longdouble))
        want = exact.astype(dtype)
        finite = np.isfinite(want)
        error = np.abs(got[finite] - exact[finite]) / np.spacing(np.abs(want[finite]))
    np.testing.assert_array_equal(got[~finite], want[~finite])
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))
    assert error.max() <= ulps


def test_atan2_in_every_quadrant_and_at_the_edges():
    edges = np.array([0.0, -0.0, 1, -1, 0.3, -7, np.inf, -np.inf, np.nan], np.float32)
    y, x = np.meshgrid(edges, edges)
    got = natively(torch.atan2, torch.tensor(y), torch.tensor(x)).numpy()
    np.testing.assert_allclose(got, np.arctan2(y, x), rtol=2e-7)


DTYPES = [torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64, torch.bfloat16]
DTYPES += [torch.float32, torch.float64]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_pointwise_arithmetic_and_casts_have_the_bits_of_eager_mode(dtype):
    def function(x, y):
        casts = [x.to(other) for other in DTYPES]
        return *casts, x * y + x, x / y, torch.maximum(x, y), x < y, torch.where(x == y, x, y)

    torch.manual_seed(0)
    x, y = ((torch.rand(7, 37) * 100).to(dtype) for _ in range(2))
    for got, want in zip(natively(function, x, y), function(x, y), strict=True):
        torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    ("shape", "dim"), [((3_000_001,), 0), ((1_000_003, 3), 0), ((3, 700_001), 1)]
)
def test_long_sums_do_not_drift(shape, dim):
    total = natively(lambda x: x.sum(dim), torch.full(shape, 0.1))
    np.testing.assert_allclose(total.numpy(), shape[dim] * float(np.float32(0.1)), rtol=3e-6)


PRODUCTS = [
    (1, 70, 33),
    (5, 1, 9),
    (7, 19, 2),
    (13, 16, 400),
    (67, 131, 45),
    (40, 24, 1100),
    (300, 170, 530),
    (5, 700, 402),
]


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int64], ids=str
)
@pytest.mark.parametrize(("m", "n", "k"), PRODUCTS)
def test_products_in_every_layout(m, n, k, dtype):
    def layouts(a, at, b, bt, batch):
        return a @ b, at.t() @ b, a @ bt.t(), at.t() @ bt.t(), batch @ b, a @ batch.mT

    torch.manual_seed(0)
    shapes = [(m, k), (k, m), (k, n), (n, k), (2, 3, 5, k)]
    operands = [torch.randint(-3, 4, shape).to(dtype) for shape in shapes]
    wanted = layouts(*[operand.double() for operand in operands])
    for got, want in zip(natively(layouts, *operands), wanted, strict=True):
        assert torch.equal(got, want.to(dtype))


@pytest.mark.parametrize(
    ("shape", "dims"),
    [((3, 32, 64), (1, 2)), ((37, 24), (0, 1)), ((5, 15, 2), (1,)), ((20, 166), (1,))],
)
def test_fourier_transforms(shape, dims):
    torch.manual_seed(0)
    x = torch.randn(shape, dtype=torch.complex64)
    got = natively(lambda x: (torch.fft.fftn(x, dim=dims), torch.fft.ifftn(x.conj(), dim=dims)), x)
    np.testing.assert_allclose(got[0].numpy(), np.fft.fftn(x.numpy(), axes=dims), atol=1e-4)
    np.testing.assert_allclose(got[1].numpy(), np.fft.ifftn(x.numpy().conj(), axes=dims), atol=1e-6)


OTHER_HOSTS = {
    "zmm": Host("x86_64-unknown-linux-gnu", "znver4", "+avx2,+avx512f,+avx512bw,+avx512vl,+fma"),
    "ymm": Host("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma"),
    ".4s": Host("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon"),
}


@pytest.mark.parametrize("register", OTHER_HOSTS)
def test_other_processors_get_code_at_their_width(register):
    machine = OTHER_HOSTS[register]
    x, w = torch.ones(64, 128), torch.ones(128, 128)
    (flush,) = torch.explain(lambda: F.gelu(x @ w).softmax(1), calls=2)().flushes
    kernels = [kernel for kernel, _ in flush.kernels() if kernel.cycles > 1000]
    assert len(kernels) >= 3
    for kernel in kernels:
        module = jit.parse(target.source(target.describe(kernel)[0], machine), machine)
        assert register in jit.target_machine(machine).emit_assembly(module)


@pytest.fixture
def in_pairs(monkeypatch):
    """Prepare products as for a processor with bfloat16 instructions."""
    tiles = target.tiles()._replace(has_fast_pairs=True)
    monkeypatch.setattr(target, "tiles", lambda: tiles)
    monkeypatch.setattr(cache, "directory", lambda: None)


@pytest.mark.parametrize(("m", "n", "k"), [(13, 16, 400), (67, 131, 46), (40, 24, 1100)])
def test_products_on_pairs_of_bfloat16(m, n, k, in_pairs):
    test_products_in_every_layout(m, n, k, torch.bfloat16)


def test_bfloat16_instructions_are_used_where_there_are_any(in_pairs):
    machine = Host("x86_64-unknown-linux-gnu", "znver4", "+avx2,+avx512f,+avx512bf16,+fma")
    x = torch.ones(64, 128, dtype=torch.bfloat16)
    (flush,) = torch.explain(lambda: x @ x.T, calls=2)().flushes
    (kernel,) = (kernel for kernel, _ in flush.kernels() if str(kernel).startswith("product"))
    module = jit.parse(target.source(target.describe(kernel)[0], machine), machine)
    assert "vdpbf16ps" in jit.target_machine(machine).emit_assembly(module)


_AS_IF = """
import runpy
from rushlight._compiler.llvm.host import host
vars(host()).update(vector_bytes={}, registers=32)
runpy.run_module("rushlight", run_name="__main__")
"""


@pytest.mark.parametrize("vector_bytes", [16, 64])
def test_the_code_for_neon_and_avx512_runs(vector_bytes, tmp_path):
    """LLVM fits their vectors and tiles to this processor, so all but its last step is tested."""
    command = [sys.executable, "-c", _AS_IF.format(vector_bytes), "-m", "pytest", "-q", __file__]
    command += ["-k", "fourier or (layout and float32) or (bounds and float32) or drift"]
    environment = os.environ | {"RUSHLIGHT_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:]


@pytest.mark.skipif(host().vector_bytes == 16, reason="this processor has only one width")
def test_kernels_run_at_each_narrower_width():
    narrower = ["avx512"] * (host().vector_bytes == 64) + ["avx,fma,f16c,vaes,vpclmul"]
    for disabled in narrower:
        command = [sys.executable, "-m", "rushlight", "-m", "pytest", "-q", __file__, "-k"]
        command.append("fourier or (products and float32) or (bounds and float32)")
        environment = os.environ | {"RUSHLIGHT_CPU_DISABLE": disabled}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout[-2000:]


def test_outer_products_stay_factored_and_keep_their_special_values():
    def clipped_sum(left, right, weights):
        outer = left[:, :, None] * right[:, None, :]
        return outer.flatten(1).square().sum(1), torch.einsum("b,bij->ij", weights, outer)

    torch.manual_seed(0)
    left, right, weights = torch.randn(40, 50), torch.randn(40, 70), torch.randn(40)
    left[0], right[0] = left[0] * 1e25, right[0] * 1e-25  # Neither's squares fit in float32.
    left[1:4, 0], right[2, 5], right[3, 6], right[4] = torch.inf, 0, torch.nan, 0
    explanation = torch.explain(clipped_sum, calls=2)(left, right, weights)
    assert "[40, 50, 70]" not in str(explanation) and "product" in str(explanation)
    expected = clipped_sum(left, right, weights)
    assert expected[0][1].isinf() and expected[0][2].isnan()
    torch.testing.assert_close(explanation.result, expected, equal_nan=True, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("rows", [2, 3, 7, 16, 24, 33, 100])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_large_layer_on_a_narrow_batch(rows, is_transposed):
    torch.manual_seed(rows)
    x = torch.randn(rows, 500)
    weight = torch.randn(500, 1101).t() if is_transposed else torch.randn(301, 500)
    expected = (x.double() @ weight.double().T).float()
    torch.testing.assert_close(natively(F.linear, x, weight), expected, rtol=1e-4, atol=1e-4)
