"""Element types and PyTorch's rules for promoting them."""

from __future__ import annotations

import builtins
import enum
import functools
import importlib
from collections.abc import Iterable
from typing import Any

import numpy as np


class Kind(enum.IntEnum):
    """The categories of promotion, lowest first."""

    BOOL = 0
    INTEGER = 1
    FLOAT = 2
    COMPLEX = 3


BY_NAME: dict[str, DType] = {}
BY_NUMPY: dict[np.dtype, DType] = {}


class DType:
    """The type of a tensor's elements. There is one instance for each, so compare with `is`."""

    def __init__(self, name: str, numpy: Any, kind: Kind) -> None:
        """`numpy` is NumPy's type, or the size in bytes of one from ml_dtypes."""
        self.name = name
        self.kind = kind
        if not isinstance(numpy, int):
            self.numpy = np.dtype(numpy)
            BY_NUMPY[self.numpy] = self
        self.itemsize: int = numpy if isinstance(numpy, int) else self.numpy.itemsize
        self.is_floating_point = kind is Kind.FLOAT
        self.is_complex = kind is Kind.COMPLEX
        self.is_signed = kind is not Kind.BOOL and not name.startswith("uint")
        self.is_inexact = kind >= Kind.FLOAT
        BY_NAME[name] = self

    @functools.cached_property
    def numpy(self) -> np.dtype:
        """A type that NumPy lacks is found on first use, since ml_dtypes is slow to import."""
        found = np.dtype(getattr(importlib.import_module("ml_dtypes"), self.name))
        BY_NUMPY[found] = self
        return found

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> str:
        return self.name

    def to_real(self) -> DType:
        return _REAL.get(self, self)

    def to_complex(self) -> DType:
        return _COMPLEX.get(self, self)


# Pickles name a dtype as a global of the top-level package.
DType.__module__, DType.__name__, DType.__qualname__ = "rushlight", "dtype", "dtype"

bool = DType("bool", np.bool_, Kind.BOOL)
uint8 = DType("uint8", np.uint8, Kind.INTEGER)
uint16 = DType("uint16", np.uint16, Kind.INTEGER)
uint32 = DType("uint32", np.uint32, Kind.INTEGER)
uint64 = DType("uint64", np.uint64, Kind.INTEGER)
int8 = DType("int8", np.int8, Kind.INTEGER)
int16 = DType("int16", np.int16, Kind.INTEGER)
int32 = DType("int32", np.int32, Kind.INTEGER)
int64 = DType("int64", np.int64, Kind.INTEGER)
float16 = DType("float16", np.float16, Kind.FLOAT)
bfloat16 = DType("bfloat16", 2, Kind.FLOAT)
float32 = DType("float32", np.float32, Kind.FLOAT)
float64 = DType("float64", np.float64, Kind.FLOAT)
complex32 = DType("complex32", 4, Kind.COMPLEX)
complex64 = DType("complex64", np.complex64, Kind.COMPLEX)
complex128 = DType("complex128", np.complex128, Kind.COMPLEX)
for _format in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"):
    DType(f"float8_{_format}", 1, Kind.FLOAT)
# Two values packed in a byte: it can be stored and viewed, and has no arithmetic.
DType("float4_e2m1fn_x2", "V1", Kind.FLOAT)

ALIASES = {
    "half": float16,
    "float": float32,
    "double": float64,
    "short": int16,
    "int": int32,
    "long": int64,
    "chalf": complex32,
    "cfloat": complex64,
    "cdouble": complex128,
}
_REAL = {complex32: float16, complex64: float32, complex128: float64}
_COMPLEX = {real: complex_ for complex_, real in _REAL.items()} | {bfloat16: complex64}


class _Defaults:
    floating = float32


defaults = _Defaults()


def from_numpy(dtype: np.dtype) -> DType:
    try:
        return BY_NUMPY[dtype]
    except KeyError:
        if (named := BY_NAME.get(dtype.name)) and named.numpy == dtype:
            return named
        raise TypeError(f"can't convert a NumPy array of type {dtype} to a tensor") from None


def finfo(dtype: DType) -> Any:
    """Return NumPy's description of a floating dtype."""
    library = np if dtype.numpy.isbuiltin == 1 else importlib.import_module("ml_dtypes")
    return library.finfo(dtype.numpy)


def of_number(number: Any) -> DType:
    """Return the dtype that a Python number takes when nothing else decides."""
    if isinstance(number, builtins.bool):
        return bool
    if isinstance(number, int):
        return int64
    return defaults.floating.to_complex() if isinstance(number, complex) else defaults.floating


def for_arithmetic(dtype: DType) -> DType:
    """Return the dtype that arithmetic on `dtype` is carried out in, before it is rounded."""
    if dtype.is_floating_point and dtype.itemsize < 4:
        return float32
    return complex64 if dtype is complex32 else dtype


def promote_types(type1: DType, type2: DType) -> DType:
    """Return the smallest dtype that is no lower in kind or size than either argument."""
    if type1 is type2:
        return type1
    low, high = sorted((type1, type2), key=lambda dtype: (dtype.kind, dtype.itemsize))
    for dtype in (low, high):
        narrow_float = dtype.is_floating_point and dtype.itemsize == 1
        if narrow_float or (dtype in (uint16, uint32, uint64) and not high.is_inexact):
            raise RuntimeError(f"promotion of {type1} and {type2} is not supported")
    if high.is_complex and low.is_inexact:
        return promote_types(high.to_real(), low.to_real()).to_complex()
    if low.kind is high.kind and low.itemsize == high.itemsize:
        return float32 if high.is_floating_point else int16
    return high


def _combine(stronger: DType | None, weaker: DType | None) -> DType | None:
    """Let a weaker operand raise the kind of the result, but never its width."""
    if stronger is None or weaker is None:
        return stronger or weaker
    if weaker.kind <= stronger.kind:
        return stronger
    return stronger.to_complex() if stronger.is_floating_point else weaker


def result_type(operands: Iterable[Any]) -> DType:
    """Promote tensors (or their specs) and numbers: dimensions outrank 0-dim, then numbers."""
    ranked: list[DType | None] = [None, None, None]
    for operand in operands:
        if hasattr(operand, "ndim"):
            rank, dtype = (0 if operand.ndim else 1), operand.dtype
        else:
            rank, dtype = 2, of_number(operand)
        ranked[rank] = promote_types(ranked[rank] or dtype, dtype)
    return _combine(ranked[0], _combine(ranked[1], ranked[2])) or defaults.floating


def can_cast(from_: DType, to: DType) -> builtins.bool:
    """Return whether a result of type `from_` may be written to a tensor of type `to`."""
    return from_.kind <= to.kind
