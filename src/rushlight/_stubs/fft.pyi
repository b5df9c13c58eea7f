# Generated from the operator declarations by `python -m rushlight._stubs`. Do not edit.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap,overload-cannot-match,misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int
from collections.abc import Sequence
from typing import Any, overload

from rushlight._core.devices import Device, Layout, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor

def fft(input: Tensor, n: _int | None = None, dim: _int = -1, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the discrete Fourier transform over `dim`, after cutting or padding the signal to a given length.'
def fft2(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] = ..., norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the discrete Fourier transform over `dim`, after cutting or padding the signal to a given length.'
def fftfreq(n: _int, d: _float = ..., *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return the frequency of each term of `fft`, for `n` samples that are `d` apart.'
def fftn(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] | None = None, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the discrete Fourier transform over `dim`, after cutting or padding the signal to a given length.'
def fftshift(input: Tensor, dim: _int | Sequence[_int] | None = None, *, out: Any = None) -> Tensor: 'Move the zero frequency to the middle of each of `dim`, by default every dimension.'
def hfft(input: Tensor, n: _int | None = None, dim: _int = -1, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the real spectrum of a Hermitian signal, from its half over `dim`, after cutting or padding the signal to a given length.'
def hfft2(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] = ..., norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the real spectrum of a Hermitian signal, from its half over `dim`, after cutting or padding the signal to a given length.'
def hfftn(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] | None = None, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the real spectrum of a Hermitian signal, from its half over `dim`, after cutting or padding the signal to a given length.'
def ifft(input: Tensor, n: _int | None = None, dim: _int = -1, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the inverse discrete Fourier transform over `dim`, after cutting or padding the signal to a given length.'
def ifft2(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] = ..., norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the inverse discrete Fourier transform over `dim`, after cutting or padding the signal to a given length.'
def ifftn(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] | None = None, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the inverse discrete Fourier transform over `dim`, after cutting or padding the signal to a given length.'
def ifftshift(input: Tensor, dim: _int | Sequence[_int] | None = None, *, out: Any = None) -> Tensor: 'Undo `fftshift`.'
def ihfft(input: Tensor, n: _int | None = None, dim: _int = -1, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return half of the Hermitian signal that has a real spectrum over `dim`, after cutting or padding the signal to a given length.'
def ihfft2(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] = ..., norm: str | None = None, *, out: Any = None) -> Tensor: 'Return half of the Hermitian signal that has a real spectrum over `dim`, after cutting or padding the signal to a given length.'
def ihfftn(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] | None = None, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return half of the Hermitian signal that has a real spectrum over `dim`, after cutting or padding the signal to a given length.'
def irfft(input: Tensor, n: _int | None = None, dim: _int = -1, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the real signal that has the given half spectrum over `dim`, after cutting or padding the signal to a given length.'
def irfft2(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] = ..., norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the real signal that has the given half spectrum over `dim`, after cutting or padding the signal to a given length.'
def irfftn(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] | None = None, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the real signal that has the given half spectrum over `dim`, after cutting or padding the signal to a given length.'
def rfft(input: Tensor, n: _int | None = None, dim: _int = -1, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the first half of the spectrum of a real signal over `dim`, after cutting or padding the signal to a given length.'
def rfft2(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] = ..., norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the first half of the spectrum of a real signal over `dim`, after cutting or padding the signal to a given length.'
def rfftfreq(n: _int, d: _float = ..., *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return the frequency of each term of `rfft`, for `n` samples that are `d` apart.'
def rfftn(input: Tensor, s: _int | Sequence[_int] | None = None, dim: _int | Sequence[_int] | None = None, norm: str | None = None, *, out: Any = None) -> Tensor: 'Return the first half of the spectrum of a real signal over `dim`, after cutting or padding the signal to a given length.'
