"""What the rest of the compiler asks of the CPU target."""

from __future__ import annotations

import functools

from rushlight._compiler import loops
from rushlight._compiler.cpu import jit, loop_kernel, product_kernel, runtime, scalars
from rushlight._compiler.cpu.host import Host, host
from rushlight._compiler.cpu.product_kernel import ProductCode
from rushlight._compiler.kernels import Kernel, LoopKernel, ProductKernel
from rushlight._compiler.loop_code import LoopCode
from rushlight._compiler.loops import Expr, Product, Statement
from rushlight._compiler.products import Tiles
from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.sizes import Sym


def _has_operation(expr: Expr) -> bool:
    if expr.op == "cast":
        return not (expr.args[0].dtype.is_floating_point and expr.dtype is dtypes.uint64)
    if expr.op == "const":
        return type(expr.data) in (bool, float, Sym) or (
            type(expr.data) is int and abs(expr.data) < 1 << 64
        )
    return expr.op in ("load", "position") or expr.op in scalars.OPERATIONS.get(
        expr.args[-1].dtype.kind, ()
    )


def supports(item: Statement | Product, machine: Host) -> bool:
    def has_type(dtype: DType) -> bool:
        return dtype in scalars.STORED and (dtype is not dtypes.float16 or machine.converts_float16)

    if not has_type(item.target.dtype):
        return False
    parts = loops.subexpressions(item.value, *item.indices) if isinstance(item, Statement) else ()
    return all(has_type(part.dtype) and _has_operation(part) for part in parts)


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
