"""Mixed dtypes, 0-dim tensors and numbers give PyTorch's dtypes and values.

PyTorch's operator samples use one dtype at a time, so they leave this out.
"""

import itertools

import numpy as np
import pytest
import torch

import rushlight

# Fractions that every float dtype holds exactly, so that no rounding of an operand matters.
LEFT, RIGHT = np.array([[1.5, 2.25], [4.0, 3.5]]), np.array([[3.0, 1.25], [2.0, 2.5]])
TENSORS = [(name, 2) for name in ("bool", "uint8", "int64", "bfloat16", "float32", "complex64")]
OPERANDS = [*TENSORS, ("int32", 0), ("float64", 0), True, 3, 2.5]
BINARY = (
    "add sub mul div floor_divide remainder fmod pow float_power maximum fmax atan2 hypot copysign "
    "nextafter ldexp logaddexp xlogy gcd eq lt logical_xor bitwise_and bitwise_left_shift clamp_min"
)
UNARY = (
    "abs sign round erf erfinv angle sinc nan_to_num isfinite signbit square deg2rad lgamma max "
    "argmax any var prod median nansum count_nonzero norm unique msort diff trapezoid cov"
)


def operand(lib, kind, values):
    if not isinstance(kind, tuple):
        return kind
    tensor = lib.tensor(values).to(getattr(lib, kind[0]))
    return tensor if kind[1] else tensor[0, 0]


def call(lib, name, kinds):
    return getattr(lib, name)(*[operand(lib, *pair) for pair in zip(kinds, (LEFT, RIGHT))])


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize(
    ("name", "arity"), [*((name, 2) for name in BINARY.split()), *((x, 1) for x in UNARY.split())]
)
def test_dtypes_and_values(name, arity):
    compared = 0
    for kinds in itertools.product(OPERANDS, repeat=arity):
        try:
            want = call(torch, name, kinds)
        except (RuntimeError, TypeError, IndexError, AttributeError):
            continue
        got, compared = call(rushlight, name, kinds), compared + 1
        assert (str(got.dtype), got.shape) == (str(want.dtype), want.shape), kinds
        # PyTorch's ldexp rounds the power of two to the exponent's dtype, whatever the result's.
        narrow = want.dtype is torch.bfloat16 or (name, kinds[-1]) == ("ldexp", ("bfloat16", 2))
        rtol = 2e-2 if narrow else 1e-5
        np.testing.assert_allclose(got.tolist(), want.tolist(), rtol, 1e-6, err_msg=str(kinds))
    assert compared
