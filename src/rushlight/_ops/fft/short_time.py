"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.fft.transforms import resized
from rushlight._ops.nn.windows import overlap_add

_FRAMING = "int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None"


def _framing(
    like: Tensor, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, int, Tensor]:
    """Return the hop, the window's own length, and the window centred in a frame."""
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    if hop <= 0 or not 0 < width <= n_fft:
        raise RuntimeError(
            f"expected hop_length > 0 and 0 < win_length <= n_fft, but got hop_length={hop}, "
            f"win_length={width} and n_fft={n_fft}"
        )
    if window is None:
        window = like.new_ones(width, dtype=like.dtype.to_real())
    elif window.shape != (width,):
        raise RuntimeError(
            f"expected a 1D window tensor of size equal to win_length={width}, "
            f"but got a window of size {list(window.shape)}"
        )
    if width < n_fft:
        before = (n_fft - width) // 2
        window = aten.constant_pad_nd(window, (before, n_fft - width - before))
    return hop, width, window


@fused(
    f'stft.center(Tensor self, {_FRAMING}, bool center=True, str pad_mode="reflect",'
    " bool normalized=False, bool? onesided=None, bool? return_complex=None,"
    " bool? align_to_window=None) -> Tensor",
    autocast="float32",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 20), 8, 3, 6, make(6), {"return_complex": True})],
)
def stft(
    self: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
    center: bool,
    pad_mode: str,
    normalized: bool,
    onesided: bool | None,
    return_complex: bool | None,
    align_to_window: bool | None,
) -> Tensor:
    """Return the spectra of overlapping windowed frames, as `(batch, frequency, frame)`."""
    if self.ndim not in (1, 2) or not self.dtype.is_inexact:
        raise RuntimeError(f"expected a 1D or 2D floating or complex tensor, got {self._spec}")
    if center and align_to_window is not None:
        raise RuntimeError("align_to_window should only be set when center is False")
    hop, width, window = _framing(self, n_fft, hop_length, win_length, window)
    is_complex = self.is_complex() or window.is_complex()
    if return_complex is None and not is_complex:
        raise RuntimeError("requires the return_complex parameter be given for real inputs")
    if onesided and is_complex:
        raise RuntimeError("Cannot have onesided output if window or input is complex")
    if center:
        self = aten.pad(self.unsqueeze(0), (n_fft // 2, n_fft // 2), pad_mode).squeeze(0)
    if n_fft > self.shape[-1]:
        raise RuntimeError(f"expected 0 < n_fft <= {self.shape[-1]}, but got n_fft={n_fft}")
    if align_to_window:
        self = aten.constant_pad_nd(self, ((n_fft - width) // 2, (n_fft - width + 1) // 2))
    transform = aten.fft_fft if is_complex or onesided is False else aten.fft_rfft
    frames = self.unfold(-1, n_fft, hop) * window
    spectra = transform(frames, norm="ortho" if normalized else None).transpose(-1, -2)
    return aten.view_as_real(spectra) if return_complex is False else spectra


def _overlap_add(frames: Tensor, hop: int) -> Tensor:
    """Sum `(..., frame, sample)` into one signal, in which frames start `hop` apart."""
    count, size = frames.shape[-2:]
    return overlap_add(frames.mT, (size + hop * (count - 1),), (hop,), (0,), (1,))


def _spectra(make: Any) -> list[Any]:
    return [(make(2, 5, 4, dtype=dtypes.complex128), 8, 3)]


@fused(
    f"istft(Tensor self, {_FRAMING}, bool center=True, bool normalized=False,"
    " bool? onesided=None, int? length=None, bool return_complex=False) -> Tensor",
    expands_for_modes=True,
    samples=_spectra,
)
def istft(
    self: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
    center: bool,
    normalized: bool,
    onesided: bool | None,
    length: int | None,
    return_complex: bool,
) -> Tensor:
    """Return the signal whose `stft` is nearest to the input, in the least-squares sense."""
    if not self.is_complex() or self.ndim not in (2, 3) or not self.numel():
        raise RuntimeError(f"requires a non-empty complex input tensor, 2D or 3D, got {self._spec}")
    hop, width, window = _framing(self, n_fft, hop_length, win_length, window)
    if hop > width:
        raise RuntimeError(f"expected 0 < hop_length <= win_length, got {hop} and {width}")
    onesided = self.shape[-2] != n_fft if onesided is None else onesided
    if self.shape[-2] != (bins := n_fft // 2 + 1 if onesided else n_fft):
        raise RuntimeError(f"expected {bins} frequencies for n_fft={n_fft}, got {self.shape[-2]}")
    if onesided if return_complex else window.is_complex():
        raise RuntimeError("a complex window or result needs return_complex and onesided=False")
    transform = aten.fft_ifft if return_complex else aten.fft_irfft
    frames = transform(self.transpose(-1, -2), n_fft, norm="ortho" if normalized else None)
    signal = _overlap_add(frames * window, hop)
    envelope = _overlap_add((window * window).expand(self.shape[-1], n_fft), hop)
    start = n_fft // 2 if center else 0
    kept = slice(start, envelope.shape[0] - start if length is None else start + length)
    signal, envelope = signal[..., kept], envelope[kept]
    uncovered = (envelope.abs() < 1e-11).to(dtypes.int64)
    aten._check_indices(uncovered, 0, 1, "window overlap add min is zero somewhere", False)
    return signal / envelope if length is None else resized(signal / envelope, (-1,), (length,))
