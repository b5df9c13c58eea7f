"""What the rest of the compiler asks of the CPU target."""

from __future__ import annotations

import functools

from rushlight._compiler.cpu import loop_kernel, product_kernel, runtime
from rushlight._compiler.cpu.product_kernel import ProductCode
from rushlight._compiler.kernels import Kernel, LoopKernel, ProductKernel
from rushlight._compiler.llvm import jit
from rushlight._compiler.llvm.host import Host, host
from rushlight._compiler.loop_code import LoopCode
from rushlight._compiler.products import Tiles


def tiles() -> Tiles:
    size = functools.partial(product_kernel.tile, host=host())
    return Tiles(size, runtime.CORES, host().multiplies_bfloat16)


def describe(kernel: Kernel) -> tuple[LoopCode | ProductCode, list[int]]:
    """Return a kernel's code, and the sizes that it takes as arguments."""
    if isinstance(kernel, ProductKernel):
        return product_kernel.describe(kernel, host())
    assert isinstance(kernel, LoopKernel)
    return kernel.code, list(kernel.sizes)


def source(code: LoopCode | ProductCode, machine: Host) -> str:
    if isinstance(code, LoopCode):
        return loop_kernel.emit(code, machine)
    return product_kernel.emit(code, machine)


@functools.lru_cache(8192)
def address(code: LoopCode | ProductCode) -> int:
    return jit.function_address(source(code, host()))
