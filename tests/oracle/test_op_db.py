"""PyTorch's own operator samples, through `op_db.py`. `pytest -s` prints each row's outcome.

`OP_DB_SEED` chooses other samples.
"""

import argparse
import collections
import os
import pathlib
import runpy
import sys

import pytest
import torch

import rushlight

SEED = int(os.environ.get("OP_DB_SEED", "1"))
# The check, dtype and other options of each row, and the percentage of operators that must pass.
ROWS = {
    "reference": ("forward", "float32", {"reference": True}, 90),
    "forward-float32": ("forward", "float32", {}, 95),
    "forward-int64": ("forward", "int64", {}, 95),
    "forward-bool": ("forward", "bool", {}, 95),
    "forward-complex64": ("forward", "complex64", {}, 95),
    "forward-bfloat16": ("forward", "bfloat16", {}, 95),
    "inplace": ("inplace", "float32", {}, 95),
    "errors": ("errors", "float32", {}, 85),
    "grad": ("grad", "float64", {}, 95),
    "grad-complex128": ("grad", "complex128", {}, 95),
    "gradgrad": ("gradgrad", "float64", {}, 95),
    "jvp": ("jvp", "float64", {}, 95),
    "vmap": ("vmap", "float32", {}, 95),
    "compile": ("compile", "float32", {"samples": 2}, 95),
}

_CHUNKED = "PyTorch gives zeros; finite differences agree with us to 2e-9"
_GRADCHECK = "PyTorch fails gradcheck on these samples, and we pass"
_OVERFLOWS = (
    "where the quotient overflows PyTorch's vector code gives NaN, and its scalar code ours"
)
_COARSE = "in float64 PyTorch is over 3e-7 away from mpmath, and we are within 1e-14"
# The operators that may be WRONG: in which rows, and the cause on the first sample that differs.
KNOWN_DIFFERENCES = {
    "as_strided_scatter": ("grad grad-complex128", _GRADCHECK),
    "scatter_reduce.prod": ("jvp", _GRADCHECK),
    "nn.functional.linear_cross_entropy.chunked": ("jvp gradgrad", _CHUNKED),
    "nn.functional.linear_cross_entropy.chunked_none": ("jvp gradgrad", _CHUNKED),
    "triangular_solve": ("jvp", "PyTorch reads the tangent's unused triangle"),
    "cholesky_inverse": ("jvp", "along a triangular tangent, PyTorch misses finite differences"),
    "logcumsumexp": ("jvp", "PyTorch is 1e-6 away from finite differences, and we are 1e-9"),
    "special.bessel_j0": ("jvp", _COARSE),
    "special.bessel_j1": ("jvp", _COARSE),
    "special.bessel_y1": ("jvp", _COARSE),
    "special.airy_ai": ("jvp reference", _COARSE + "; in float32 it is 8% off at -13437.7"),
    "special.zeta": ("reference", "at (1e20, 1e20) PyTorch gives NaN for 0"),
    "cov": (
        "jvp gradgrad forward-complex64",
        "both round float32 weights in float32, and neither is finite with no degrees of freedom",
    ),
    "fmod": ("reference", _OVERFLOWS),
    "remainder": ("reference", _OVERFLOWS),
    "nn.functional.conv_transpose2d": (
        "forward-bfloat16",
        "with AVX-512 PyTorch gives 0 for one element where float64 and we give 0.2158",
    ),
    "linalg.norm.subgradients_at_zero": (
        "gradgrad",
        "the norm has no second derivative at zero: PyTorch gives NaN and we give 0",
    ),
    "matrix_exp": ("forward-bfloat16", "PyTorch gives NaN, and we are within 0.4% of float64"),
    "nn.functional.binary_cross_entropy_with_logits": (
        "forward-bfloat16",
        "a sum that cancels: float64 gives 0.0185, we give 0.0184 and PyTorch -0.245",
    ),
    "signal.windows.kaiser": ("reference", "with beta=100 PyTorch gives NaN, and we are finite"),
}


@pytest.fixture(scope="session")
def harness():
    """Importing it takes ten seconds, so it is not done while tests are collected."""
    torch.set_num_threads(1)  # Beside another worker, its threads spin for minutes on small calls.
    names = runpy.run_path(str(pathlib.Path(__file__).with_name("op_db.py")))
    # For each operator it looks up the stack for a unittest case, which is slow under pytest.
    for module in ("common_utils", "opinfo.core"):
        sys.modules[f"torch.testing._internal.{module}"].extract_test_fn = lambda: None
    return argparse.Namespace(**names)


@pytest.mark.filterwarnings("error:compiling failed")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("row", ROWS)
def test_row(harness, row):
    check, dtype, options, required = ROWS[row]
    usual = {"check": check, "dtype": dtype, "seed": SEED, "samples": 400, "reference": False}
    args, outcomes = argparse.Namespace(**usual | options), collections.defaultdict(dict)
    for op in harness.op_db:
        if not harness.OUT_OF_SCOPE.search(op.name):
            verdict, reason = harness.judge(rushlight, op, args)
            if verdict:
                outcomes[verdict][op.full_name] = reason[:300]
    total, passed = sum(map(len, outcomes.values())), len(outcomes.pop("pass", ()))
    names = {verdict: list(reasons) for verdict, reasons in outcomes.items()}
    print(f"\n{row}: {passed} of {total} pass ({passed / total:.1%}) {names}")
    known = {name for name, (rows, _) in KNOWN_DIFFERENCES.items() if row in rows.split()}
    assert {name: why for name, why in outcomes["WRONG"].items() if name not in known} == {}
    assert 100 * passed >= required * total
