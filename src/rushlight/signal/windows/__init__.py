"""Windows of `M` points: symmetric by default, for filter design, or periodic, for spectra.

Each takes a factory's keyword arguments: `dtype`, `layout`, `device` and `requires_grad`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._ops.fft import windows as profiles

__all__ = [
    "bartlett", "blackman", "cosine", "exponential", "gaussian", "general_cosine",
    "general_hamming", "hamming", "hann", "kaiser", "nuttall",
]  # fmt: skip


def _window(
    profile: str,
    parameters: Iterable[float],
    length: int,
    sym: bool,
    *,
    dtype: dtypes.DType | None = None,
    layout: Any = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    if length < 0:
        raise ValueError(f"a window requires non-negative window length, got M={length}")
    if (dtype or dtypes.defaults.floating) not in (dtypes.float32, dtypes.float64):
        raise ValueError(f"a window expects float32 or float64 dtypes, got: {dtype}")
    if layout is not None and layout is not Tensor.layout:
        raise ValueError(f"a window is implemented for strided tensors only, got: {layout}")
    dtype, parameters = dtype or dtypes.defaults.floating, [float(x) for x in parameters]
    window = profiles.sample(profile, parameters, length, not sym, dtype=dtype, device=device)
    return window.requires_grad_(requires_grad)


def _span(length: int, sym: bool) -> int:
    """Return how many steps the profile's unit interval takes."""
    return length - 1 if sym else length


def exponential(
    M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True, **options: Any
) -> Tensor:
    """Return `exp(-|n - center| / tau)`. The centre is by default the middle."""
    if tau <= 0:
        raise ValueError(f"Tau must be positive, got: {tau}")
    if sym and center is not None:
        raise ValueError(f"Center must be None for symmetric windows, got: {center}")
    span = _span(M, sym)
    peak = span / 2 if center is None else center
    return _window("exponential", (span, peak, tau), M, sym, **options)


def cosine(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return half a period of a sine, sampled at the middles of `M` equal steps."""
    return _window("sine", [_span(M, sym)], M, sym, **options)


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Any) -> Tensor:
    """Return a bell curve whose standard deviation is `std` points."""
    if std <= 0:
        raise ValueError(f"Standard deviation must be positive, got: {std}")
    return _window("gaussian", [_span(M, sym) / std], M, sym, **options)


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Any) -> Tensor:
    """Return a Kaiser window, which is narrower for a larger `beta`."""
    if beta < 0:
        raise ValueError(f"beta must be non-negative, got: {beta}")
    return _window("kaiser", [beta], M, sym, **options)


def bartlett(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return a triangle that starts at zero."""
    return _window("triangle", (), M, sym, **options)


def general_cosine(M: int, *, a: Iterable[float], sym: bool = True, **options: Any) -> Tensor:
    """Return a sum of cosines of rising frequency and alternating sign, with weights `a`."""
    weights = list(a)
    if not weights:
        raise ValueError("Coefficients cannot be empty")
    return _window("cosine sum", weights, M, sym, **options)


def general_hamming(M: int, *, alpha: float = 0.54, sym: bool = True, **options: Any) -> Tensor:
    """Return the sum of cosines with weights `alpha` and `1 - alpha`."""
    return general_cosine(M, a=(alpha, 1 - alpha), sym=sym, **options)


def hamming(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return a Hamming window."""
    return general_hamming(M, alpha=0.54, sym=sym, **options)


def hann(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return a Hann window."""
    return general_hamming(M, alpha=0.5, sym=sym, **options)


def blackman(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return a Blackman window."""
    return general_cosine(M, a=profiles.BLACKMAN, sym=sym, **options)


def nuttall(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Return Nuttall's four-term window with the lowest side lobes."""
    return general_cosine(M, a=(0.3635819, 0.4891775, 0.1365995, 0.0106411), sym=sym, **options)
