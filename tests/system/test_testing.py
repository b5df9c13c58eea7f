"""`torch.testing`."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close, make_tensor

nan = float("nan")
DIFFERENT = {
    "Mismatched elements: 1 / 2": (torch.tensor([1.0, 2.0]), torch.tensor([1.0, 2.001])),
    "not equal": (torch.tensor([2**62]), torch.tensor([2**62 + 1])),
    "not close": (torch.tensor(nan), torch.tensor(nan)),
    "'dtype'": (torch.ones(1), torch.ones(1).double()),
    "'shape'": (torch.ones(1), torch.ones(())),
    "length": ([1], [1, 1]),
    "keys": ({"a": 1}, {"b": 1}),
    r"item \['a'\]\[1\]": ({"a": [1, 2j]}, {"a": [1, 3j]}),
    "None": (None, torch.ones(1)),
}


@pytest.mark.parametrize("phrase", DIFFERENT)
def test_differences_are_described(phrase):
    with pytest.raises(AssertionError, match=phrase):
        assert_close(*DIFFERENT[phrase])


def test_options_loosen_the_comparison():
    assert_close(torch.tensor(nan), torch.tensor(nan), equal_nan=True)
    assert_close(torch.ones(1), torch.ones(1).long(), check_dtype=False)
    assert_close(np.ones(2), np.full(2, 1.1), rtol=0, atol=0.2)
    with pytest.raises(TypeError):
        assert_close(torch.ones(1), np.ones(1))


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.bfloat16, torch.complex64])
def test_make_tensor_honours_its_options(dtype):
    options = {"low": 0, "high": 2, "noncontiguous": True, "exclude_zero": True}
    x = make_tensor(8, 9, dtype=dtype, device="cpu", **options)
    assert (x.shape, x.dtype, x.is_contiguous()) == ((8, 9), dtype, False)
    assert (x != 0).all() and (x.to(torch.complex64).real <= 2).all()
