"""Questions about tensors and dtypes."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from rushlight._api.casts import as_dtype
from rushlight._core import dtypes, gpu
from rushlight._core.arguments import NUMBERS
from rushlight._core.dtypes import DType
from rushlight._core.tensor import Tensor, method

__all__ = ["finfo", "iinfo", "is_tensor", "result_type"]


class _Limits:
    _shown: tuple[str, ...]
    dtype: str

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        fields = [f"{name}={getattr(self, name):g}" for name in self._shown]
        return f"{type(self).__name__}({', '.join(fields)}, dtype={self.dtype})"


class finfo(_Limits):
    """The limits of a floating-point dtype, or of the parts of a complex one."""

    __module__ = "rushlight"
    _shown = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")

    def __init__(self, type: Any = None) -> None:
        dtype = (as_dtype(type) or dtypes.defaults.floating).to_real()
        if not dtype.is_floating_point:
            raise TypeError(f"finfo() requires a floating point input type; use iinfo for {dtype}")
        limits = dtypes.finfo(dtype)
        self.dtype, self.bits, self.eps = dtype.name, 8 * dtype.itemsize, float(limits.eps)
        self.min, self.max = float(limits.min), float(limits.max)
        self.tiny = self.smallest_normal = float(limits.tiny)
        self.resolution = 10.0 ** -int(limits.precision)


class iinfo(_Limits):
    """The limits of an integer dtype."""

    __module__ = "rushlight"
    _shown = ("min", "max")

    def __init__(self, type: Any) -> None:
        dtype = as_dtype(type)
        if dtype.kind is not dtypes.Kind.INTEGER:
            raise TypeError(f"iinfo() requires an integer input type, not {dtype}")
        limits = np.iinfo(dtype.numpy)
        self.dtype, self.bits, self.min, self.max = dtype.name, limits.bits, limits.min, limits.max


def is_tensor(obj: Any) -> bool:
    """Return whether `obj` is a tensor."""
    return isinstance(obj, Tensor)


def result_type(tensor: Any, other: Any) -> DType:
    """Return the dtype that arithmetic on two tensors or numbers gives."""
    operands = [x.item() if isinstance(x, np.generic) else x for x in (tensor, other)]
    if not all(isinstance(operand, (Tensor, *NUMBERS)) for operand in operands):
        raise TypeError(f"result_type() takes tensors or numbers, got {tensor!r} and {other!r}")
    return dtypes.result_type(operands)


@method
def is_signed(self: Tensor) -> bool:
    """Return whether the dtype has negative values."""
    return self.dtype.is_signed


@method
def is_nonzero(self: Tensor) -> bool:
    """Return whether the only element is not zero."""
    return bool(self)


@method
def is_same_size(self: Tensor, other: Tensor) -> bool:
    """Return whether two tensors have one shape."""
    return self.shape == other.shape


@method
def get_device(self: Tensor) -> int:
    """Return the index of the tensor's device, or -1 if it has none."""
    return -1 if self.device.index is None else self.device.index


@method
def is_pinned(self: Tensor, device: Any = None) -> bool:
    """Return whether this tensor is in page-locked main memory."""
    self._settle("is_pinned()")
    return self.is_cpu and isinstance(self._array, np.ndarray) and gpu.is_pinned(self._array)


@method
def is_distributed(self: Tensor) -> bool:
    """Return False: a tensor lives in one process."""
    return False


@method
def dim_order(self: Tensor) -> tuple[int, ...]:
    """Return the dimensions in the order that memory has them, outermost first."""
    strides, shape = self._spec.like().strides, self.shape
    return tuple(sorted(range(self.ndim), key=lambda at: (-strides[at], -shape[at])))


def _as_function(name: str) -> Any:
    def function(input: Tensor, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(input, Tensor):
            raise TypeError(
                f"{name}(): argument 'input' must be Tensor, not {type(input).__name__}"
            )
        return getattr(input, name)(*args, **kwargs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The function form of `Tensor.{name}`."
    return function


_QUERIES = """numel is_floating_point is_complex is_conj is_neg is_signed is_nonzero is_same_size
get_device is_distributed"""
_IN_PLACE = """abs acos acosh addmv arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan
atanh ceil clamp clamp_max clamp_min clip conj_physical cos cosh deg2rad detach erf erfc exp exp2
expm1 fix floor frac gcd i0 lcm ldexp log log10 log1p log2 logit nan_to_num neg negative rad2deg
reciprocal round rsqrt sigmoid sin sinc sinh sqrt square tan tanh trunc xlogy"""
for _name in (*_QUERIES.split(), *(f"{name}_" for name in _IN_PLACE.split())):
    globals()[_name] = _as_function(_name)
    __all__.append(_name)

Tensor.itemsize = property(operator.attrgetter("dtype.itemsize"))  # type: ignore[attr-defined]
Tensor.nbytes = property(lambda self: self.numel() * self.itemsize)  # type: ignore[attr-defined]
for _name in ("is_ipu", "is_maia", "is_mtia", "is_sparse_csr", "is_vulkan", "is_xla"):
    setattr(Tensor, _name, False)
