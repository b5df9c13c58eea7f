"""Fourier transforms against NumPy's in double precision, and windows against SciPy's."""

import numpy as np
import pytest
import scipy.signal
import torch


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
@pytest.mark.parametrize("shape", [(3, 5), (30, 72)])
@pytest.mark.parametrize(
    "name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fft2", "ifftn", "rfft2", "irfftn"]
)
def test_single_precision_transforms(name, shape, norm):
    torch.manual_seed(0)
    is_real = name.startswith(("rfft", "ihfft"))
    signal = torch.randn(shape[::-1], dtype=torch.float32 if is_real else torch.complex64).T
    kept = signal.clone()
    result = getattr(torch.fft, name)(signal, norm=norm)
    expected = getattr(np.fft, name)(signal.numpy() * np.float64(1), norm=norm)
    assert result.dtype.to_real() == torch.float32
    np.testing.assert_allclose(result.numpy(), expected, atol=1e-6 * np.abs(expected).max())
    assert torch.equal(signal, kept)


@pytest.mark.parametrize("options", [{}, {"normalized": True, "onesided": False}])
def test_the_short_time_transform_inverts(options):
    torch.manual_seed(0)
    signal, window = torch.randn(2, 100), torch.hann_window(12)
    spectra = torch.stft(signal, 16, 4, 12, window, return_complex=True, **options)
    restored = torch.istft(spectra, 16, 4, 12, window, length=100, **options)
    torch.testing.assert_close(restored, signal)


def test_frames_that_leave_gaps_cannot_be_inverted():
    with pytest.raises(RuntimeError, match="overlap add"):
        torch.istft(torch.ones(5, 4, dtype=torch.complex64), 8, 8, window=torch.hann_window(8))


WINDOWS = {name: {} for name in ["bartlett", "blackman", "cosine", "hamming", "hann", "nuttall"]}
WINDOWS |= {"exponential": {"tau": 2.0}, "gaussian": {"std": 2.0}, "kaiser": {"beta": 100.0}}


@pytest.mark.parametrize("length", [0, 1, 2, 9])
@pytest.mark.parametrize("sym", [True, False])
@pytest.mark.parametrize(("name", "options"), WINDOWS.items(), ids=list(WINDOWS))
def test_windows(name, options, sym, length):
    expected = getattr(scipy.signal.windows, name)(length, sym=sym, **options)
    window = getattr(torch.signal.windows, name)(length, sym=sym, **options)
    np.testing.assert_allclose(window.numpy(), expected, atol=1e-6)
    if name in ("bartlett", "blackman", "hamming", "hann", "kaiser"):
        window = getattr(torch, f"{name}_window")(length, not sym, *options.values())
        np.testing.assert_allclose(window.numpy(), expected, atol=1e-6)
