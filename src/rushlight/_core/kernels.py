"""Specialises a primitive's array kernel to one signature, for eager mode and the compiler."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core.operator import Operator
from rushlight._core.spec import Spec
from rushlight._core.storage import allocate

_quiet = contextvars.Context()
_quiet.run(np.seterr, all="ignore")
# `quiet().run(f, *args)` calls `f` with NumPy's float warnings off, far faster than `np.errstate`.
quiet = _quiet.copy


def specialise(op: Operator, result: Any, specs: Sequence[Any]) -> Callable[..., Any]:
    """Return a function from arrays to new arrays laid out exactly as `result` says.

    A kernel that writes to `self` returns nothing. Run it under `quiet`.
    """
    if op.make_kernel is not None:
        kernel = op.make_kernel(result, *specs)
    elif op.array_kernel is None:
        raise NotImplementedError(f"{op} has no kernel for this device")
    else:
        kernel = op.array_kernel
        if "result" in getattr(kernel, "__annotations__", ()):
            kernel = functools.partial(kernel, result=result)
        if not op.writes_self:
            kernel = _conforming(kernel, result)
    return _resolving_flags(kernel, specs, op.writes_self) if _has_flags(specs) else kernel


def _conforming(kernel: Callable[..., Any], result: Any) -> Callable[..., Any]:
    def run(*args: Any) -> Any:
        return conform(kernel(*args), result, args)

    return run


def conform(value: Any, spec: Any, args: Sequence[Any]) -> Any:
    """Return a kernel's result as arrays of their own, in the dtype and layout of `spec`."""
    if type(spec) is not Spec:
        if not isinstance(value, (np.ndarray, np.generic, tuple, list)):
            return value
        if isinstance(value, (tuple, list)):
            return [conform(*pair, args) for pair in zip(value, spec or [None] * len(value))]
        return np.array(value, order="C")  # The shape depends on the data.
    array = np.asarray(value)
    if array.shape != spec.shape:
        raise AssertionError(f"a kernel gave shape {array.shape}, but its shape rule says {spec}")
    laid_out = array.flags.c_contiguous if spec.contiguous else array.strides == spec.byte_strides
    if laid_out and array.dtype == spec.dtype.numpy and _is_new(array, args):
        return array
    copy = allocate(spec)
    np.copyto(copy, array, casting="unsafe")
    return copy


def _is_new(array: np.ndarray, args: Sequence[Any]) -> bool:
    for arg in args:
        if type(arg) is tuple and not _is_new(array, arg):
            return False
        if arg is array:
            return False
        if array.base is not None and type(arg) is np.ndarray and np.may_share_memory(array, arg):
            return False
    return array.flags.writeable


def _has_flags(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(_has_flags, value))
    return type(value) is Spec and (value.conj or value.neg)


def apply_flags(array: Any, spec: Any) -> Any:
    """Turn stored values into the ones that a lazily conjugated or negated view shows, or back."""
    if type(spec) is tuple:
        return tuple(map(apply_flags, array, spec))
    if type(spec) is Spec and spec.conj:
        array = np.asarray(np.conjugate(array))
    return np.asarray(np.negative(array)) if type(spec) is Spec and spec.neg else array


def _resolving_flags(
    kernel: Callable[..., Any], specs: Sequence[Any], writes_self: bool
) -> Callable[..., Any]:
    def run(*args: Any) -> Any:
        shown = list(map(apply_flags, args, specs))
        result = kernel(*shown)
        if writes_self and shown[0] is not args[0]:
            args[0][...] = apply_flags(shown[0], specs[0])
        return result

    return run
