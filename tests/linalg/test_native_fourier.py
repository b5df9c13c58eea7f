"""Compiled Fourier transforms agree with NumPy's, for every kind of pass and group of rows."""

import numpy as np
import pytest
import torch


@pytest.mark.parametrize(
    ("name", "shape", "dim"),
    [
        ("fftn", (17, 150), (1,)),
        ("ifftn", (84, 16), (0,)),
        ("fftn", (4, 2, 22), (0, 2)),
        ("ifftn", (4608,), (0,)),
        ("fftn", (5120, 2), (0,)),
        ("rfftn", (2, 16, 40), (2,)),
        ("rfftn", (22, 9), (1, 0)),
        ("irfftn", (8, 13), (0, 1)),
        ("irfftn", (6, 16), (0,)),
    ],
)
def test_compiled_transform(name, shape, dim):
    torch.manual_seed(0)
    signal = torch.randn(shape, dtype=torch.float64 if name == "rfftn" else torch.complex128)
    transform = torch.compile(lambda x: getattr(torch.fft, name)(x, dim=dim, norm="ortho"))
    expected = getattr(np.fft, name)(signal.numpy(), axes=dim, norm="ortho")
    for _ in range(3):
        np.testing.assert_allclose(transform(signal).numpy(), expected, atol=1e-13)
