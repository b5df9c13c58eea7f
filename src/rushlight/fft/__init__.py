"""Discrete Fourier transforms."""

# ruff: noqa: F405
from typing import TYPE_CHECKING
from typing import Any as _Any

from rushlight._core.overloads import aten as _aten

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "ifft", "ifft2",
    "ifftn", "ifftshift", "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2",
    "rfftfreq", "rfftn",
]  # fmt: skip


def __getattr__(name: str) -> _Any:
    if name not in __all__:
        raise AttributeError(f"module 'torch.fft' has no attribute {name!r}")
    return globals().setdefault(name, getattr(_aten, f"fft_{name}"))


def __dir__() -> list[str]:
    return __all__


if TYPE_CHECKING:
    from rushlight._stubs.fft import *  # noqa: F403
