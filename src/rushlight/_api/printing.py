"""Tensors as text, character for character as PyTorch prints them."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from rushlight._api.values import values_of
from rushlight._core import devices, dtypes
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, method
from rushlight._core.wrapped import Wrapped

__all__ = ["set_printoptions"]


@dataclasses.dataclass
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


options = _Options()
_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors print. Those of over `threshold` elements show only `edgeitems` an end."""
    given = dict(precision=precision, threshold=threshold, edgeitems=edgeitems, linewidth=linewidth)  # noqa: C408
    if profile is not None:
        if profile not in _PROFILES:
            raise ValueError(f"profile must be one of {list(_PROFILES)}, got {profile!r}")
        vars(options).update(vars(_PROFILES[profile]))
    vars(options).update({name: value for name, value in given.items() if value is not None})
    options.sci_mode = sci_mode


class _Column:
    """One notation and one width for all the real numbers that are shown together."""

    def __init__(self, values: np.ndarray) -> None:
        self.notation, self.point = "", ""
        if values.dtype.kind == "f":
            values = values[np.isfinite(values) & (values != 0)]
            self._choose_notation(np.abs(values))
        self.width = 1
        self.width = max((len(self(value)) for value in values.ravel().tolist()), default=1)

    def _choose_notation(self, sizes: np.ndarray) -> None:
        whole = bool((sizes == np.ceil(sizes)).all())
        low, high = (sizes.min(), sizes.max()) if sizes.size else (1, 1)
        scientific = high / 1000 > low or high > 1e8 or low < 1e-4
        if sizes.size and (scientific if options.sci_mode is None else options.sci_mode):
            self.notation = f".{options.precision}e"
        elif whole:
            self.notation, self.point = ".0f", "."
        else:
            self.notation = f".{options.precision}f"

    def __call__(self, value: Any) -> str:
        point = self.point if self.point and math.isfinite(value) else ""
        return (format(value, self.notation) + point).rjust(self.width)


class _Layout:
    """Lays out the part of an array that is shown."""

    def __init__(self, array: np.ndarray) -> None:
        edge, long = options.edgeitems, array.size > options.threshold
        self.elided = [long and size > 2 * edge for size in array.shape]
        for dim, size in enumerate(array.shape):
            if self.elided[dim]:
                array = array[(slice(None),) * dim + (np.r_[:edge, size - edge : size],)]
        dtype = dtypes.from_numpy(array.dtype)
        if dtype.is_inexact:
            array = array.astype(np.complex128 if dtype.is_complex else np.float64)
        self.array, self.real = array, _Column(array.real)
        self.imag = _Column(array.imag) if dtype.is_complex else None

    def number(self, value: Any) -> str:
        if self.imag is None:
            return self.real(value)
        imag = self.imag(value.imag).lstrip()
        return f"{self.real(value.real)}{'' if imag[0] in '+-' else '+'}{imag}j"

    def text(self, array: np.ndarray, indent: int) -> str:
        if not array.ndim:
            return self.number(array.item())
        if array.ndim == 1:
            parts = [self.number(value) for value in array.tolist()]
        else:
            parts = [self.text(part, indent + 1) for part in array]
        if self.elided[-array.ndim]:
            parts.insert(options.edgeitems, " ..." if array.ndim == 1 and parts else "...")
        if array.ndim == 1:
            width = self.real.width + 2 + (self.imag.width + 1 if self.imag else 0)
            count = max(1, (options.linewidth - indent) // width)
            parts = [", ".join(parts[at : at + count]) for at in range(0, len(parts), count)]
        separator = "," + "\n" * max(array.ndim - 1, 1) + " " * (indent + 1)
        return f"[{separator.join(parts)}]"


def _annotations(self: Tensor, has_values: bool) -> list[str]:
    """Return what follows the values: whatever they do not show."""
    default, notes = dtypes.defaults.floating, []
    if self.device != devices.backend_of(None):
        notes.append(f"device='{self.device}'")
    if self.is_meta or (not self.numel() and self.ndim != 1):
        notes.append(f"size={tuple(self.shape)}")
    implied = (default, default.to_complex(), dtypes.int64, dtypes.bool)
    if self.dtype not in (implied if has_values else implied[:1]):
        notes.append(f"dtype={self.dtype}")
    if self.grad_fn is not None:
        notes.append(f"grad_fn=<{type(self.grad_fn).__name__}>")
    elif self.requires_grad:
        notes.append("requires_grad=True")
    return notes


@method
def __repr__(self: Tensor, *, tensor_contents: str | None = None) -> str:
    if type(self._array) is Wrapped:
        return f"{self._array.layer.name}({self._array.inner!r})"
    plain = type(self) is Tensor or type(self).__name__ == "Parameter"
    text = "tensor(" if plain else f"{type(self).__name__}("
    indent = len(text)
    with local.using(function_modes=(), dispatch_modes=(), subclasses_enabled=False):
        has_values = bool(self.numel()) and not self.is_meta
        if tensor_contents is not None:
            text += tensor_contents
        else:
            text += contents(self, indent)
        return with_notes(text, _annotations(self, has_values), indent)


def contents(self: Tensor, indent: int) -> str:
    """Return the values in their brackets, for a text in which they start at column `indent`."""
    if self.is_meta or not self.numel():
        return "..." if self.is_meta else "[]"
    layout = _Layout(values_of(self, "printing"))
    return layout.text(layout.array, indent)


def with_notes(text: str, notes: list[str], indent: int, force_newline: bool = False) -> str:
    """Return `text` with notes such as the dtype, and its closing bracket."""
    used = len(text) - text.rfind("\n") + 1
    for note in notes:
        if force_newline or used + len(note) + 2 > options.linewidth:
            force_newline = False
            text, used = f"{text},\n{' ' * indent}{note}", indent + len(note)
        else:
            text, used = f"{text}, {note}", used + len(note) + 2
    return text + ")"


@method
def __format__(self: Tensor, format_spec: str) -> str:
    if not self.ndim and not self.is_meta and type(self) is Tensor:
        return format(self.item(), format_spec)
    return object.__format__(self, format_spec)
