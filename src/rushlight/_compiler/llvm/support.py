"""Which statements can be written as LLVM IR. The others are left to array kernels."""

from __future__ import annotations

from rushlight._compiler import loops
from rushlight._compiler.llvm import scalars
from rushlight._compiler.llvm.host import Host
from rushlight._compiler.loops import Expr, Product, Statement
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
