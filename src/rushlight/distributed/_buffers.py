"""Tensors as the flat buffers that MPI reads and writes. Dense CPU ones are not copied."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._api.values import values_of
from rushlight._core import devices, dtypes
from rushlight._core.tensor import Tensor


class ReduceOp(enum.Enum):
    """How a reduction combines the ranks' elements."""

    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)


ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]

# MPI's name for each reduction that a kind of NumPy dtype has.
_COMPLEX = {ReduceOp.SUM: "SUM", ReduceOp.AVG: "SUM", ReduceOp.PRODUCT: "PROD"}
_REAL = _COMPLEX | {ReduceOp.MIN: "MIN", ReduceOp.MAX: "MAX"}
_INTEGER = _REAL | {ReduceOp.BAND: "BAND", ReduceOp.BOR: "BOR", ReduceOp.BXOR: "BXOR"}
_BOOLEAN = {
    **dict.fromkeys((ReduceOp.SUM, ReduceOp.MAX, ReduceOp.BOR), "LOR"),
    **dict.fromkeys((ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.BAND), "LAND"),
    ReduceOp.BXOR: "LXOR",
}
_REDUCTIONS = {"c": _COMPLEX, "f": _REAL, "i": _INTEGER, "u": _INTEGER, "b": _BOOLEAN}


def check_operand(name: str, tensor: Tensor, writes: bool) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name}: expected a Tensor, got {type(tensor).__name__}")
    if tensor.layout is not devices.strided:
        raise RuntimeError(f"{name} takes dense tensors, not {tensor.layout}; call to_dense()")
    if writes and (tensor._spec.conj or tensor._spec.neg):
        raise RuntimeError(f"{name} cannot write to a lazy conjugate or negation")


class Buffer:
    """The bytes of tensors, end to end. After MPI has written to `flat`, call `unpack`."""

    def __init__(
        self,
        name: str,
        tensors: Sequence[Tensor],
        *,
        reads: bool = True,
        writes: bool = False,
    ) -> None:
        for tensor in tensors:
            check_operand(name, tensor, writes)
        # A GPU's tensors travel through copies in main memory.
        hosted = [tensor.data.cpu() if tensor.is_cuda else tensor for tensor in tensors]
        self.staged = [pair for pair in zip(tensors, hosted) if pair[0].is_cuda]
        self.arrays = arrays = [values_of(tensor, name) for tensor in hosted]
        if writes and not all(array.flags.writeable for array in arrays):
            raise RuntimeError(f"{name} cannot write to a tensor on read-only memory")
        self.is_copy = len(arrays) != 1 or not arrays[0].flags.c_contiguous
        self.sizes = [array.nbytes for array in arrays]
        if self.is_copy:
            self.flat = np.empty(sum(self.sizes), np.uint8)
            for array, piece in self._pieces() if reads else ():
                piece[...] = array
        else:
            self.flat = arrays[0].reshape(-1).view(np.uint8)

    def _pieces(self) -> Any:
        offset = 0
        for array in self.arrays:
            yield array, np.ndarray(array.shape, array.dtype, self.flat, offset)
            offset += array.nbytes

    def apart_from(self, other: Buffer) -> np.ndarray:
        """Return `flat`, or a copy if it overlaps `other`, which MPI forbids."""
        return self.flat.copy() if np.may_share_memory(self.flat, other.flat) else self.flat

    def unpack(self) -> None:
        for array, piece in self._pieces() if self.is_copy else ():
            array[...] = piece
        for tensor, copy in self.staged:
            tensor.data.copy_(copy)


class Reduction:
    """One reduction of one dtype among `size` ranks. Narrow floats are added up in float32."""

    def __init__(self, mpi: Any, op: ReduceOp, dtype: dtypes.DType, size: int) -> None:
        if not isinstance(op, ReduceOp):
            raise TypeError(f"expected a ReduceOp, got {op!r}")
        self.stored = dtype.numpy
        self.wide = (dtypes.for_arithmetic(dtype) if dtype.is_inexact else dtype).numpy
        name = _REDUCTIONS[self.wide.kind].get(op)
        if name is None:
            raise ValueError(f"{op} cannot be used with {dtype} tensors")
        self.op, self.divisor = getattr(mpi, name), size if op is ReduceOp.AVG else 1

    def operand(self, flat: np.ndarray) -> np.ndarray:
        """Return bytes as the numbers that MPI works on, in the same memory if possible."""
        return flat.view(self.stored).astype(self.wide, copy=False)

    def finish(self, numbers: np.ndarray, target: Buffer) -> None:
        """Put MPI's result, which is the `operand` of `target`, into that buffer's tensors."""
        if self.divisor != 1 and self.wide.kind in "iu":  # Rounds towards zero.
            numbers[...] = (numbers - np.fmod(numbers, self.divisor)) // self.divisor
        elif self.divisor != 1:
            with np.errstate(all="ignore"):
                numbers /= self.divisor
        if self.wide != self.stored:
            with np.errstate(all="ignore"):
                target.flat.view(self.stored)[...] = numbers
        target.unpack()
