"""`assert_close`: compares tensors, numbers and containers of them."""

from __future__ import annotations

import dataclasses
import numbers
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rushlight._api.values import values_of
from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.kernels import quiet
from rushlight._core.tensor import Tensor

# (rtol, atol) by the dtype of the real part. Every other dtype must match exactly.
_TOLERANCES = {
    dtypes.float16: (1e-3, 1e-5),
    dtypes.bfloat16: (1.6e-2, 1e-5),
    dtypes.float32: (1.3e-6, 1e-5),
    dtypes.float64: (1e-7, 1e-7),
}
_NUMBER_DTYPES = {
    numbers.Integral: dtypes.int64,
    numbers.Real: dtypes.float64,
    numbers.Complex: dtypes.complex128,
}


def default_tolerances(*kinds: DType) -> tuple[float, float]:
    """Return the loosest default `(rtol, atol)` among some dtypes."""
    return max(_TOLERANCES.get(dtype.to_real(), (0.0, 0.0)) for dtype in kinds)


class _Mismatch(Exception):
    """Two values differ. `path` leads to them through the containers."""

    def __init__(self, text: str) -> None:
        self.text, self.path = text, ""


@dataclasses.dataclass
class _Comparison:
    allow_subclasses: bool
    rtol: float | None
    atol: float | None
    equal_nan: bool
    attributes: list[str]

    def compare(self, actual: Any, expected: Any) -> None:
        def both(*types: type) -> bool:
            return isinstance(actual, types) and isinstance(expected, types)

        if both(Sequence) and not (isinstance(actual, str) or isinstance(expected, str)):
            if len(actual) != len(expected):
                raise _Mismatch(
                    f"The length of the sequences mismatch: {len(actual)} != {len(expected)}"
                )
            self._items(range(len(actual)), actual, expected)
        elif both(Mapping):
            if odd := actual.keys() ^ expected.keys():
                raise _Mismatch(f"The keys of the mappings do not match: only one has {odd}")
            self._items(list(actual), actual, expected)
        elif actual is None or expected is None:
            if actual is not expected:
                raise _Mismatch(f"None mismatch: {actual} is not {expected}")
        elif both(bool, np.bool_):
            if actual != expected:
                raise _Mismatch(f"Booleans mismatch: {actual} is not {expected}")
        elif both(int, float, complex, np.number):
            self._numbers(actual, expected)
        elif (both(Tensor) or both(np.ndarray)) and self._related(actual, expected):
            self._tensors(actual, expected)
        else:
            raise TypeError(
                f"No comparison pair was able to handle inputs of type {type(actual)} and "
                f"{type(expected)}."
            )

    def _related(self, actual: Any, expected: Any) -> bool:
        if not self.allow_subclasses:
            return type(actual) is type(expected)
        return isinstance(actual, type(expected)) or isinstance(expected, type(actual))

    def _items(self, keys: Sequence[Any], actual: Any, expected: Any) -> None:
        for key in keys:
            try:
                self.compare(actual[key], expected[key])
            except _Mismatch as mismatch:
                mismatch.path = f"[{key!r}]{mismatch.path}"
                raise

    def _numbers(self, actual: Any, expected: Any) -> None:
        kinds = [
            next(dtype for cls, dtype in _NUMBER_DTYPES.items() if isinstance(value, cls))
            for value in (actual, expected)
        ]
        if "dtype" in self.attributes and kinds[0] is not kinds[1]:
            raise _Mismatch(f"The (d)types do not match: {type(actual)} != {type(expected)}.")
        if actual != expected:
            self._values(np.array(actual), np.array(expected), kinds)

    def _tensors(self, actual: Any, expected: Any) -> None:
        left, right = _attributes(actual), _attributes(expected)
        for name in self.attributes:
            if left[name] != right[name]:
                raise _Mismatch(
                    f"The values for attribute '{name}' do not match: "
                    f"{left[name]} != {right[name]}."
                )
        if "meta" not in (left["device"], right["device"]):
            self._values(_array(actual), _array(expected), [left["dtype"], right["dtype"]])

    def _values(self, actual: np.ndarray, expected: np.ndarray, kinds: list[DType]) -> None:
        rtol, atol = default_tolerances(*kinds)
        if self.rtol is not None and self.atol is not None:
            rtol, atol = self.rtol, self.atol
        kind = max(dtype.kind for dtype in kinds)
        wide = np.complex128 if kind is dtypes.Kind.COMPLEX else np.float64
        if kind >= dtypes.Kind.FLOAT or rtol or atol:
            actual, expected = actual.astype(wide), expected.astype(wide)
            close = np.isclose(actual, expected, rtol, atol, self.equal_nan)
        else:
            close = actual == expected
        if not close.all():
            raise _Mismatch(_report(actual.astype(wide), expected.astype(wide), close, rtol, atol))


def _attributes(value: Any) -> dict[str, Any]:
    if isinstance(value, Tensor):
        dtype, device, strides = value.dtype, value.device.type, value.stride()
    else:
        dtype, device, strides = dtypes.from_numpy(value.dtype), "cpu", value.strides
    layout = getattr(value, "layout", None)
    return {
        "shape": value.shape, "dtype": dtype, "device": device, "layout": layout,
        "stride()": strides,
    }  # fmt: skip


def _array(value: Any) -> np.ndarray:
    return values_of(value, "assert_close()") if isinstance(value, Tensor) else value


def _report(actual: Any, expected: Any, close: Any, rtol: float, atol: float) -> str:
    absolute = np.where(close, -1, np.abs(actual - expected))
    relative = np.where(close, -1, absolute / np.abs(expected))
    verdict = "close" if rtol or atol else "equal"
    if actual.ndim:
        count = np.count_nonzero(~close)
        lines = [f"Tensor-likes are not {verdict}!\n"]
        lines += [f"Mismatched elements: {count} / {actual.size} ({count / actual.size:.1%})"]
    else:
        lines = [f"Scalars are not {verdict}!\n", f"Expected {expected} but got {actual}."]
    for name, errors, limit in (("absolute", absolute, atol), ("relative", relative, rtol)):
        at = tuple(map(int, np.unravel_index(np.argmax(errors), errors.shape)))
        where = f" at index {at}" if at else ""
        lines.append(f"Greatest {name} difference: {errors[at]}{where} (up to {limit} allowed)")
    return "\n".join(lines)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise `AssertionError` unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    Sequences and mappings are compared item by item. The tolerances default to what suits the
    dtype. `msg` replaces the message, or is a function that rewrites it.
    """
    __tracebackhide__ = True  # Keeps this frame out of pytest's reports.
    if (rtol is None) != (atol is None):
        raise ValueError("Both 'rtol' and 'atol' must be either specified or omitted")
    checked = {
        "shape": True, "layout": check_layout, "stride()": check_stride, "device": check_device,
        "dtype": check_dtype,
    }  # fmt: skip
    attributes = [name for name, wanted in checked.items() if wanted]
    comparison = _Comparison(allow_subclasses, rtol, atol, equal_nan, attributes)
    try:
        quiet().run(comparison.compare, actual, expected)
    except _Mismatch as mismatch:
        text = mismatch.text
        text += f"\n\nThe failure occurred for item {mismatch.path}" if mismatch.path else ""
        raise AssertionError(msg(text) if callable(msg) else msg or text) from None


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """Compare values alone, with looser defaults. Deprecated in favour of `assert_close`."""
    warnings.warn("assert_allclose is deprecated; use assert_close", FutureWarning, stacklevel=2)
    actual, expected = (np.asarray(_array(value)) for value in (actual, expected))
    if rtol is None and atol is None:
        limits = {"float16": (1e-3, 1e-3), "float32": (1e-4, 1e-5), "float64": (1e-5, 1e-8)}
        rtol, atol = max(limits.get(x.dtype.name, (0.0, 0.0)) for x in (actual, expected))
    assert_close(
        actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan, check_dtype=False, msg=msg
    )
