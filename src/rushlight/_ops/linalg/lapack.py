"""Kernels that call LAPACK, with as little Python as possible around the call."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

# The ufuncs behind `np.linalg`. Its functions take longer to check their arguments than a small
# matrix takes to factorise, and always compute in double precision.
from numpy.linalg import _umath_linalg as ufuncs

from rushlight._core.extras import require
from rushlight._core.kernels import conform
from rushlight._core.spec import Spec
from rushlight._core.storage import allocate

Kernel = Callable[..., Any]
# Up to this many rows and columns, double precision costs next to nothing.
_MAX_WIDENED = 48
_WIDER = {"f": "d", "F": "D"}


def routine(name: str, A: Spec) -> tuple[Kernel, str]:
    """Return a batched routine of NumPy's, and its signature for matrices like `A`."""
    ufunc, code = getattr(ufuncs, name), A.dtype.numpy.char
    by_code = {signature[0]: signature for signature in ufunc.types}
    widens = code not in by_code or max(A.shape[-2:]) <= _MAX_WIDENED
    return ufunc, by_code[_WIDER.get(code, code) if widens else code]


def has_nan(array: np.ndarray) -> bool:
    return bool(np.count_nonzero(array != array))


def kernel_for(name: str, A: Spec, result: Any, careful: Kernel, operands: int = 1) -> Kernel:
    """Return a kernel that runs a routine on its first `operands`. Further results are zeros.

    A routine that fails fills its results with NaN. `careful` is then the kernel, to say why.
    """
    ufunc, signature = routine(name, A)
    is_single = type(result) is Spec
    specs = [result] if is_single else result
    filled, codes = specs[: ufunc.nout], specs[ufunc.nout :]  # type: ignore[attr-defined]
    corners: Any = (..., *[-1] * min(2, specs[0].ndim - A.ndim + 2))

    def carefully(*args: Any) -> Any:
        return conform(careful(*args), result, args)

    def run(*args: Any) -> Any:
        outputs = list(map(allocate, filled))
        ufunc(*args[:operands], *outputs, signature=signature)
        if has_nan(outputs[0][corners]):
            return carefully(*args)
        for spec in codes:
            outputs.append(np.zeros(spec.shape, spec.dtype.numpy))
        return outputs[0] if is_single else outputs

    return run if A.numel and specs[0].numel else carefully


def scipy_routine(name: str, A: Spec) -> Kernel:
    """Return a routine that NumPy lacks. It takes one matrix at a time."""
    return require("scipy.linalg").get_lapack_funcs(name, dtype=A.dtype.numpy)


def each_matrix(function: Kernel, results: Sequence[Spec], *arrays: np.ndarray) -> Any:
    """Run a routine that has no batched form on each matrix; `arrays[0]` gives the batch."""
    outputs, batch = list(map(allocate, results)), arrays[0].shape[:-2]
    if not arrays[0].size:
        return [np.zeros_like(output) for output in outputs]
    rank, count = len(batch), math.prod(batch)
    stacks = [x.reshape(count, *x.shape[rank:]) for x in arrays]
    for output, values in zip(outputs, zip(*map(function, *stacks))):
        output.reshape(count, *output.shape[rank:])[...] = values if count > 1 else values[0]
    return outputs
