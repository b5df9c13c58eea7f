"""The passes from a simplified graph to lists of kernel launches."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from rushlight._compiler.cuda import loop_kernel, products
from rushlight._compiler.cuda.loop_kernel import GpuCode
from rushlight._compiler.cuda.products import Gemm
from rushlight._compiler.fusion import fuse
from rushlight._compiler.items import Item
from rushlight._compiler.kernels import (
    CallKernel,
    Kernel,
    LoopKernel,
    Merge,
    ProductKernel,
    make_kernels,
)
from rushlight._compiler.llvm.host import Host
from rushlight._compiler.llvm.support import supports
from rushlight._compiler.loops import Product, Statement
from rushlight._compiler.pipeline import Compilation
from rushlight._compiler.schedule import Phase
from rushlight._core import gpu
from rushlight._core.sizes import ceil_div, typical

# The oldest that CUDA 13 supports. The driver compiles its code for whatever GPU there is.
MACHINE = Host("nvptx64-nvidia-cuda", "sm_75", "+ptx70")
NO_SLOT = -1
# A reduction is split until it has about this many threads, or each has this few terms left.
_BUSY_THREADS = 1 << 16
_MIN_TERMS = 16
_MAX_TASKS = 1024


class Launch(NamedTuple):
    code: GpuCode | Gemm
    start: int  # Of its parameters among the stretch's words.


class GpuStretch(NamedTuple):
    """Each word is a parameter: a number, or an offset into the array that `slots` has for it."""

    words: np.ndarray
    slots: np.ndarray
    varying_at: np.ndarray
    launches: list[Launch]


class GpuCompilation(Compilation):
    """There are no chains: a GPU runs one kernel after another, each over all its points."""

    def _supports(self, item: Statement | Product) -> bool:
        return supports(item, MACHINE)

    def _schedule(self, items: list[Item]) -> list[Phase]:
        groups = fuse(products.prepare_products(items))
        kernels = make_kernels(groups, self.slots)
        for kernel in kernels:
            kernel.set_chunks(*_shares(kernel))
        # Leading calls that read nothing, such as random draws, then split no stretch of kernels.
        calls = [kernel for kernel in kernels if isinstance(kernel, CallKernel)]
        count = next((at for at, x in enumerate(calls) if x.call.reads), len(calls))
        early = dict.fromkeys(calls[:count])
        return [Phase([k]) for k in (*early, *(k for k in kernels if k not in early))]

    def _parts(self) -> list[Any]:
        parts: list[Any] = []
        for (kernel,) in (phase.calls for phase in self.phases):
            if isinstance(kernel, CallKernel):
                parts.append(kernel.call)
            elif parts and isinstance(parts[-1], list):
                parts[-1].append(kernel)
            else:
                parts.append([kernel])
        return parts

    def _native_stretch(self, part: list[Kernel], numbers: int, stack_bytes: int) -> GpuStretch:
        parameters: list[tuple[int, int]] = []
        launches = []
        for kernel in part:
            kernel = kernel.as_loops() if isinstance(kernel, Merge) else kernel
            code, before, after = _describe(kernel)
            launches.append(Launch(code, len(parameters)))
            parameters += [(NO_SLOT, number) for number in before]
            parameters += [self.place(x.walk.buffer, kernel.start_of(x)) for x in kernel.pointers]
            parameters += [(NO_SLOT, number) for number in after]
        slots, words = zip(*parameters)
        array, varying_at = self.formulas.add_all(words)
        return GpuStretch(array, np.array(slots), varying_at, launches)


def _shares(kernel: Kernel) -> tuple[int, int, int]:
    """Return the rows of a task, the number of tasks, and the number that get any rows."""
    if not isinstance(kernel, LoopKernel) or not kernel.merges:
        return kernel.rows, 1, 1
    pairs = list(zip(map(typical, kernel.extents), kernel.reduced))
    results = math.prod([n for n, is_reduced in pairs if not is_reduced])
    lanes = loop_kernel.WARP if kernel.reduced[-1] else 1
    terms = math.prod([n for n, is_reduced in pairs if is_reduced]) // lanes
    wanted = min(_BUSY_THREADS // (results * lanes), terms // _MIN_TERMS, _MAX_TASKS)
    tasks = max(1, min(wanted, typical(kernel.rows)))
    share = ceil_div(kernel.rows, tasks)
    return share, tasks, ceil_div(kernel.rows, share) if tasks > 1 else 1


def _describe(kernel: Kernel) -> tuple[GpuCode | Gemm, list[int], list[int]]:
    """Return a kernel's code, and its parameters before and after the pointers."""
    if isinstance(kernel, ProductKernel):
        gemm, sizes = products.describe(kernel.product)
        return gemm, [], sizes
    assert isinstance(kernel, LoopKernel)
    code = loop_kernel.plan(kernel.code, gpu.state.is_deterministic)
    points = math.prod(
        [n for n, is_serial in zip(kernel.lengths_in_order, code.serial) if not is_serial]
    )
    threads = points * code.lanes * (kernel.busy_tasks if kernel.merges else 1)
    return code, [threads, kernel.rows, kernel.chunk_rows], list(kernel.sizes)
