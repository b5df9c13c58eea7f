"""The loop IR's scalar operations, on vectors. They round exactly as NumPy's do."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._compiler.llvm.functions import (
    arithmetic,
    bessel,
    exponential,
    gamma,
    gaussian,
    trigonometric,
)
from rushlight._compiler.llvm.ir import BITS, Function, Reg
from rushlight._core import dtypes
from rushlight._core.dtypes import DType, Kind
from rushlight._core.kernels import quiet

# The type of each dtype in memory. In registers a bool is `i1`, and narrow floats are `float`.
STORED = {
    dtypes.bool: "i8", dtypes.uint8: "i8", dtypes.int8: "i8", dtypes.int16: "i16",
    dtypes.uint16: "i16", dtypes.int32: "i32", dtypes.uint32: "i32", dtypes.int64: "i64",
    dtypes.uint64: "i64", dtypes.float16: "half", dtypes.bfloat16: "i16", dtypes.float32: "float",
    dtypes.float64: "double",
}  # fmt: skip
_NARROW = (dtypes.float16, dtypes.bfloat16)


def element_of(dtype: DType) -> str:
    return "i1" if dtype is dtypes.bool else "float" if dtype in _NARROW else STORED[dtype]


def from_memory(value: Reg, dtype: DType) -> Reg:
    if dtype is dtypes.bfloat16:
        return (value.convert("zext", "i32") << 16).convert("bitcast", "float")
    if dtype is dtypes.float16:
        return value.convert("fpext", "float")
    return value.differs(0) if dtype is dtypes.bool else value


def to_memory(value: Reg, dtype: DType) -> Reg:
    if dtype is dtypes.bfloat16:
        bits = value.convert("bitcast", "i32")
        rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
        return value.differs(value).select(0x7FC0, rounded).convert("trunc", "i16")
    if dtype is dtypes.float16:
        return value.convert("fptrunc", "half")
    return value.convert("zext", "i8") if dtype is dtypes.bool else value


def constant(function: Function, text: str, dtype: DType) -> Reg:
    """Return the number whose `repr` is `text`, rounded or wrapped to `dtype`."""
    if text in ("True", "False") or text.lstrip("-").isdigit():
        number: Any = text == "True" if text.isalpha() else int(text)
    else:
        number = float(text)
    element = quiet().run(np.asarray(number).astype, dtype.numpy).item()
    return function.constant(element, element_of(dtype))


def cast(value: Reg, source: DType, target: DType) -> Reg:
    element = element_of(target)
    if target is dtypes.bool:
        return value.differs(0)
    if target in _NARROW:
        return from_memory(to_memory(cast(value, source, dtypes.float32), target), target)
    if value.element == element:
        return value
    widens = BITS[element] > BITS[value.element]
    if target.is_floating_point:
        from_integer = "sitofp" if source.is_signed else "uitofp"
        return value.convert(
            ("fpext" if widens else "fptrunc") if value.is_float else from_integer, element
        )
    if not value.is_float:
        return value.convert(
            ("sext" if source.is_signed else "zext") if widens else "trunc", element
        )
    # Out of range, x86 gives the smallest integer, and LLVM nothing in particular.
    wide = "i64" if target.itemsize > 4 or target is dtypes.uint32 else "i32"
    limit = 2.0 ** (BITS[wide] - 1)
    whole = (abs(value) < limit).select(value, -limit).convert("fptosi", wide)
    return whole if wide == element else whole.convert("trunc", element)


def _less(dtype: DType, x: Reg, y: Reg) -> Reg:
    return x < y if dtype.is_signed else x.compare("ult", y)


def _extreme(dtype: DType, x: Reg, y: Reg, largest: bool) -> Reg:
    if (
        x.is_float
        and not y.name.startswith("%")
        and "0x7FF8" not in y.name
        and "0xFFF8" not in y.name
    ):
        return (y > x if largest else y < x).select(y, x)  # One instruction, for a constant.
    chosen = (_less(dtype, y, x) if largest else _less(dtype, x, y)).select(x, y)
    return x.differs(x).select(x, chosen) if x.is_float else chosen


def _divide(dtype: DType, x: Reg, y: Reg, op: str) -> Reg:
    """Integer division or remainder that cannot trap. A zero divisor is refused beforehand."""
    if not dtype.is_signed:
        return x.binary(f"u{op}", y.equals(0).select(1, y))
    result = x.binary(f"s{op}", (y.equals(0) | y.equals(-1)).select(1, y))
    return y.equals(-1).select(-x, result) if op == "div" else result


def _shift(dtype: DType, x: Reg, y: Reg, left: bool) -> Reg:
    last = BITS[x.element] - 1
    within = y.compare("ule", last)
    shifted = x.binary(
        "shl" if left else "ashr" if dtype.is_signed else "lshr", within.select(y, last)
    )
    return shifted if dtype.is_signed and not left else within.select(shifted, 0)


def _magnitude(dtype: DType, x: Reg) -> Reg:
    return abs(x) if dtype.is_signed else x


def _integer_power(dtype: DType, x: Reg, y: Reg) -> Reg:
    """Truncated, a negative power is zero unless the base is 1 or -1."""
    if not dtype.is_signed:
        return arithmetic.integer_power(x, y)
    value = arithmetic.integer_power(x, (y < 0).select(y & 1, y))
    return ((y < 0) & abs(x).differs(1)).select(0, value)


Operation = Callable[..., Reg]


def _untyped(function: Callable[..., Reg]) -> Operation:
    return lambda dtype, *args: function(*args)


_ANY: dict[str, Operation] = {
    "eq": _untyped(Reg.equals),
    "ne": _untyped(Reg.differs),
    "lt": _less,
    "le": lambda dtype, x, y: x <= y if dtype.is_signed else x.compare("ule", y),
    "max": functools.partial(_extreme, largest=True),
    "min": functools.partial(_extreme, largest=False),
    "where": _untyped(Reg.select),
    "mul": _untyped(operator.mul),
}
_BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor, "not": operator.invert}
_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "neg": operator.neg}
_INTRINSICS = {name: name for name in ("sqrt", "floor", "ceil", "trunc", "copysign")} | {
    "round": "roundeven"
}
_FUNCTIONS: dict[str, Any] = {
    name: function
    for family in (exponential, trigonometric, gaussian, gamma, bessel)
    for name, function in family.FUNCTIONS.items()
}
_FUNCTIONS |= {f.__name__: f for f in (arithmetic.fmod, arithmetic.hypot, arithmetic.recurrence)}
SLOW = {*_FUNCTIONS, "gcd"}


def _all_untyped(functions: dict[str, Any]) -> dict[str, Operation]:
    return {name: _untyped(function) for name, function in functions.items()}


OPERATIONS: dict[Kind, dict[str, Operation]] = {
    Kind.BOOL: _ANY | _all_untyped(_BITWISE | {"add": operator.or_}),
    Kind.INTEGER: _ANY
    | _all_untyped(
        _BITWISE | _ARITHMETIC | dict.fromkeys(("floor", "ceil", "trunc", "round"), lambda x: x)
    )
    | {
        "abs": _magnitude,
        "gcd": lambda dtype, x, y: arithmetic.gcd(_magnitude(dtype, x), _magnitude(dtype, y)),
        "pow": _integer_power,
        "truncdiv": functools.partial(_divide, op="div"),
        "fmod": functools.partial(_divide, op="rem"),
        "shl": functools.partial(_shift, left=True),
        "shr": functools.partial(_shift, left=False),
    },
    Kind.FLOAT: _ANY
    | _all_untyped(
        _ARITHMETIC
        | _FUNCTIONS
        | {
            name: (lambda x, *rest, own=own: x.intrinsic(own, *rest))
            for name, own in _INTRINSICS.items()
        }
        | {"div": operator.truediv, "abs": abs, "nextafter": arithmetic.nextafter}
        | {"truncdiv": lambda x, y: (x / y).intrinsic("trunc")}
    ),
}


def identity(combine: str, dtype: DType) -> Any:
    """Return the value that leaves any other unchanged under `combine`."""
    if combine in ("add", "mul") or dtype is dtypes.bool:
        return int(combine in ("mul", "min"))
    if dtype.is_floating_point:
        return math.inf if combine == "min" else -math.inf
    limits = np.iinfo(dtype.numpy)
    return limits.max if combine == "min" else limits.min
