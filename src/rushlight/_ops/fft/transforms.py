"""The functions of `torch.fft`: six kinds of transform, each over one, two or any dimensions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.factories import OPTIONS, new_spec
from rushlight._ops.declare import composite
from rushlight._ops.fft.primitives import BY_N, BY_ROOT_N, UNSCALED, c2c, c2r, r2c

Ints = Sequence[int] | None
_NORMS = {None: UNSCALED, "backward": UNSCALED, "ortho": BY_ROOT_N, "forward": BY_N}


def _normalization(norm: str | None, forward: bool) -> int:
    if norm not in _NORMS:
        raise RuntimeError(f"Invalid normalization mode: {norm!r}")
    return _NORMS[norm] if forward else BY_N - _NORMS[norm]


@functools.lru_cache(maxsize=1024)
def _extent(shape: tuple[int, ...], s: Ints, dim: Ints, is_half: bool) -> tuple[Any, Any]:
    """Return the dimensions to transform, and the signal's length in each.

    If `is_half`, the input holds half of a spectrum along the last of them.
    """
    rank = len(shape)
    if dim is None:
        if s is not None and len(s) > rank:
            raise RuntimeError(f"Got a shape of {len(s)} values for a tensor of {rank} dimensions")
        dim = range(0 if s is None else rank - len(s), rank)
    elif s is not None and len(s) != len(dim):
        raise RuntimeError(f"dim and shape arguments must have the same length: {dim} and {s}")
    if dim and not rank:
        raise IndexError(f"Dimension specified as {dim[0]} but tensor has no dimensions")
    dims = wrap_dims(dim, rank)
    natural = [shape[at] for at in dims]
    if is_half and dims:
        natural[-1] = 2 * (natural[-1] - 1)
    lengths = [own if n == -1 else n for n, own in zip(s or natural, natural)]
    if any(n < 1 for n in lengths):
        raise RuntimeError(f"Invalid number of data points ({min(lengths)}) specified")
    return dims, tuple(lengths)


def resized(signal: Tensor, dims: Sequence[int], lengths: Sequence[int]) -> Tensor:
    """Cut the end off each of `dims`, or add zeros to it."""
    for dim, length in zip(dims, lengths):
        shape = signal._spec.shape
        if length < shape[dim]:
            signal = signal.narrow(dim, 0, length)
        elif length > shape[dim]:
            signal = aten.constant_pad_nd(
                signal, (0,) * (2 * (len(shape) - dim % len(shape)) - 1) + (length - shape[dim],)
            )
    return signal


def _inexact(signal: Tensor) -> Tensor:
    dtype = signal._spec.dtype
    if dtype.is_floating_point and dtype.itemsize < 4:
        raise RuntimeError(f"Unsupported dtype {dtype}")
    return signal if dtype.is_inexact else signal.to(dtypes.defaults.floating)


def _as_complex(signal: Tensor) -> Tensor:
    if signal._spec.dtype.is_complex:
        return signal
    signal = _inexact(signal)
    return signal.to(signal.dtype.to_complex())


def _complex_to_complex(signal: Tensor, s: Ints, dim: Ints, norm: Any, forward: bool) -> Tensor:
    dims, lengths = _extent(signal._spec.shape, s, dim, False)
    signal, normalization = _as_complex(signal), _normalization(norm, forward)
    if not dims:
        return signal.clone()
    signal = signal if s is None else resized(signal, dims, lengths)
    return c2c.code.boxed(signal, dims, normalization, forward)


def _real_to_half(signal: Tensor, s: Ints, dim: Ints, norm: Any, forward: bool) -> Tensor:
    dims, lengths = _extent(signal._spec.shape, s, dim, False)
    if not dims:
        raise RuntimeError("must transform at least one axis")
    signal = _inexact(signal) if s is None else resized(_inexact(signal), dims, lengths)
    spectrum = r2c.code.boxed(signal, dims, _normalization(norm, forward), True)
    return spectrum if forward else spectrum.conj_physical()


def _half_to_real(half: Tensor, s: Ints, dim: Ints, norm: Any, forward: bool) -> Tensor:
    dims, lengths = _extent(half._spec.shape, s, dim, True)
    if not dims:
        raise RuntimeError("must transform at least one axis")
    half = resized(_as_complex(half), dims, (*lengths[:-1], lengths[-1] // 2 + 1))
    normalization = _normalization(norm, forward)
    return c2r.code.boxed(half.conj() if forward else half, dims, normalization, lengths[-1])


def _declare(name: str, transform: Callable[..., Tensor], forward: bool, result: str) -> None:
    def over_one(self: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
        if n == -1:  # Only a list of lengths may leave one open.
            raise RuntimeError(f"Invalid number of data points ({n}) specified")
        return transform(self, None if n is None else (n,), (dim,), norm, forward)

    def over_several(self: Tensor, s: Ints, dim: Ints, norm: str | None) -> Tensor:
        return transform(self, s, dim, norm, forward)

    forms: list[tuple[str, str, Any, Any]] = [
        ("", "SymInt? n=None, int dim=-1", over_one, (5, 0)),
        ("2", "SymInt[1]? s=None, int[1] dim=[-2, -1]", over_several, ([2, 5], [0, 2])),
        ("n", "SymInt[1]? s=None, int[1]? dim=None", over_several, ([5], [1])),
    ]
    for suffix, arguments, body, given in forms:
        body.__doc__ = (
            f"Return {result} over `dim`, after cutting or padding the signal to a given length."
        )
        composite(
            f"fft_{name}{suffix}(Tensor self, {arguments}, str? norm=None) -> Tensor",
            variants="",
            autocast="float32",
            samples=lambda make, given=given: [(make(2, 3, 4),), (make(2, 3, 4), *given, "ortho")],
        )(body)


_declare("fft", _complex_to_complex, True, "the discrete Fourier transform")
_declare("ifft", _complex_to_complex, False, "the inverse discrete Fourier transform")
_declare("rfft", _real_to_half, True, "the first half of the spectrum of a real signal")
_declare("irfft", _half_to_real, False, "the real signal that has the given half spectrum")
_declare("hfft", _half_to_real, True, "the real spectrum of a Hermitian signal, from its half")
_declare("ihfft", _real_to_half, False, "half of the Hermitian signal that has a real spectrum")


def _frequencies(bins: Tensor, n: int, d: float, *options: Any) -> Tensor:
    spacing = 1 / (n * d) if n * d else float("inf")
    return (bins.to(dtypes.float64) * spacing).to(new_spec((n,), *options).dtype)


@composite(
    f"fft_fftfreq(int n, float d=1., *, {OPTIONS}) -> Tensor",
    variants="",
    samples=lambda make: [(5,), (4, 0.5)],
)
def fftfreq(n: int, d: float, *options: Any) -> Tensor:
    """Return the frequency of each term of `fft`, for `n` samples that are `d` apart."""
    bins = aten.arange(n, device=options[2])
    return _frequencies(aten.where(bins * 2 < n, bins, bins - n), n, d, *options)


@composite(
    f"fft_rfftfreq(int n, float d=1., *, {OPTIONS}) -> Tensor",
    variants="",
    samples=lambda make: [(5,), (4, 0.5)],
)
def rfftfreq(n: int, d: float, *options: Any) -> Tensor:
    """Return the frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(aten.arange(n // 2 + 1, device=options[2]), n, d, *options)


def _shifted(self: Tensor, dim: Ints, direction: int) -> Tensor:
    dims = range(self.ndim) if dim is None else dim
    return self.roll([direction * (self.size(at) // 2) for at in dims], list(dims))


def _shift_samples(make: Any) -> list[Any]:
    return [(make(3, 4),), (make(3, 4), [0])]


@composite(
    "fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor", variants="", samples=_shift_samples
)
def fftshift(self: Tensor, dim: Ints) -> Tensor:
    """Move the zero frequency to the middle of each of `dim`, by default every dimension."""
    return _shifted(self, dim, 1)


@composite(
    "fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor", variants="", samples=_shift_samples
)
def ifftshift(self: Tensor, dim: Ints) -> Tensor:
    """Undo `fftshift`."""
    return _shifted(self, dim, -1)
