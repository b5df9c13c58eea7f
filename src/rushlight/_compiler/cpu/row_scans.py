"""Routines for scans that carry more than one total."""

from __future__ import annotations

import math

from rushlight._compiler.cpu.routines import Row
from rushlight._compiler.llvm import scalars
from rushlight._compiler.llvm.functions.exponential import exp, log1p
from rushlight._compiler.llvm.ir import Reg
from rushlight._core import dtypes


def _log_sum(scratch: Reg, row: Row, result: Row) -> None:
    """Carry the largest term, and the others' sum over it. No step then waits for a logarithm."""
    function, dtype = scratch.function, row.dtype

    def add(at: Reg, peak: Reg, rest: Reg) -> list[Reg]:
        term = scalars.from_memory(row.at(at).load(scalars.STORED[dtype]), dtype)
        term = scalars.cast(term, dtype, dtypes.float64)
        # Equal infinities have no difference, and add nothing to each other.
        gap = (term.equals(peak) & abs(term).equals(math.inf)).select(math.inf, abs(term - peak))
        ratio = exp(-gap)
        rest = (term > peak).select(rest.fma(ratio, ratio), rest + ratio)
        peak = (term > peak).select(term, peak)
        total = scalars.cast(peak + log1p(rest), dtypes.float64, dtype)
        result.at(at).store(scalars.to_memory(total, dtype))
        return [peak, rest]

    function.loop(0, row.size, 1, add, [function.constant(x, "double") for x in (-math.inf, 0)])


ROUTINES = {"log_sum": _log_sum}
