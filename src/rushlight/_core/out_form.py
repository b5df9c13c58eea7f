"""The `out=` form of any operator: compute, then resize and fill the given tensors."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes, history, plans, registry
from rushlight._core.arguments import tensors_in
from rushlight._core.dispatch import intercept, needs_grad
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.schema import AliasInfo, Argument, Schema, Type
from rushlight._core.state import local, special
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor

# The operators whose `out=` tensors must have the dtypes of their results. Others cast to them.
_EXACT_NAMES = """
addbmm addmm addmv alias_copy amax amin aminmax arange argmax argmin as_strided_copy baddbmm
bitwise_not bmm bucketize ceil complex conj_physical cross cummax cummin diag diagonal_copy dot
empty expand_copy eye floor frac frexp full gather gelu hardshrink heaviside histc histogram
index_add index_copy index_reduce index_select isin isneginf isposinf kthvalue linalg_cholesky
linalg_cholesky_ex linalg_cross linalg_det linalg_eigh linalg_eigvalsh linalg_inv linalg_inv_ex
linalg_ldl_factor linalg_ldl_factor_ex linalg_ldl_solve linalg_lu linalg_lu_factor
linalg_lu_factor_ex linalg_lu_solve linalg_matrix_norm linalg_multi_dot linalg_norm linalg_qr
linalg_slogdet linalg_solve linalg_solve_ex linalg_solve_triangular linalg_svd linalg_svdvals
linalg_vecdot linalg_vector_norm linear log_sigmoid logcumsumexp lu_solve lu_unpack masked_select
matmul mm mode msort multinomial mv nan_to_num nanquantile narrow_copy native_batch_norm neg
nonzero nonzero_static ones ormqr permute_copy polar qr quantile rand randn renorm round scatter
scatter_add scatter_reduce searchsorted sgn sign signbit slice_scatter softplus softshrink sort
split_with_sizes_copy squeeze_copy svd t_copy take take_along_dim tensordot topk transpose_copy
triangular_solve tril triu trunc unbind_copy unfold_copy unsqueeze_copy vdot view_copy zeros
linspace log_softmax logspace softmax max.dim median.dim min.dim nanmedian.dim
"""
_EXACT = frozenset(_EXACT_NAMES.split())


def call_with_out(entry: Any, op: Operator, args: tuple[Any, ...], out: Any) -> Any:
    """Run a call from `entry`, the public callable, that was given `out`."""
    writer = _writer(op) if type(out) is Tensor and not special else None
    if writer is not None:
        try:
            plan = writer.plans.get(writer.code.plan_key(out, *args))
        except AttributeError:
            plan = None
        if plan is not None and not needs_grad(writer, (out, *args)):
            history.run_write(writer, plan, (out, *args))
            return out
    if local.autocast:  # The dtypes are the caller's choice.
        with local.using(autocast=None):
            return call_with_out(entry, op, args, out)
    outs = tensors_in(out)
    if local.grad_enabled and any(tensor.requires_grad for tensor in (*tensors_in(args), *outs)):
        raise RuntimeError(
            "functions with out=... arguments don't support automatic differentiation, "
            "but one of the arguments requires grad"
        )
    result = intercept(entry, op, _with_dtype_of(outs, op, args))
    _fill(op, args, outs, tensors_in(result))
    if writer is not None and all(tensor._spec.plain for tensor in (out, *tensors_in(args))):
        plans.plan_for(writer, (out, *args))  # The next such call takes the short way.
    return plans.package(op, outs, None) if isinstance(result, tuple) else outs[0]


def _with_dtype_of(outs: Sequence[Tensor], op: Operator, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """A factory takes its dtype from `out`."""
    if not outs or (op.code.tensors and op.name not in ("linspace", "logspace")):
        return args
    names = [argument.name for argument in op.code.arguments]
    return tuple(outs[0].dtype if n == "dtype" and x is None else x for n, x in zip(names, args))


def _fill(
    op: Operator, args: Sequence[Any], outs: Sequence[Tensor], results: Sequence[Tensor]
) -> None:
    if len(results) != len(outs):
        raise TypeError(f"argument 'out' must hold {len(results)} tensors, got {len(outs)}")
    for target, value in zip(outs, results):
        _check(op, args, target._spec, value._spec.dtype)
    for target, value in zip(outs, results):
        (target if target.shape == value.shape else target.resize_(value.shape)).copy_(value)


def _may_cast(op: Operator, args: Sequence[Any], target: dtypes.DType) -> bool:
    if op.name == "abs":
        return args[0].dtype.is_complex
    if op.name == "lerp":
        return not getattr(args[2], "ndim", 0)
    if op.name in ("all", "any"):
        return target in (dtypes.bool, dtypes.uint8)
    return op.name not in _EXACT and f"{op.name}.{op.overload}" not in _EXACT


def _check(op: Operator, args: Sequence[Any], target: Any, dtype: dtypes.DType) -> None:
    if target.overlaps_itself:
        raise RuntimeError(
            "unsupported operation: more than one element of the out= tensor refers to a single "
            "memory location"
        )
    if target.dtype is dtype:
        return
    if not _may_cast(op, args, target.dtype):
        raise RuntimeError(
            f"Expected out tensor to have dtype {dtype}, but got {target.dtype} instead"
        )
    if op.name not in ("all", "any") and not dtypes.can_cast(dtype, target.dtype):
        raise RuntimeError(f"result type {dtype} can't be cast to {target.dtype} for out=")


@functools.cache
def _writer(op: Operator) -> Operator | None:
    """Return the call and its copy as one fused operator, whose native code writes directly."""
    if op.kind is Kind.COMPOSITE or op.written or len(op.schema.returns) > 1:
        return None

    def write(out: Tensor, *args: Any) -> None:
        results = tensors_in(op.code.boxed(*_with_dtype_of([out], op, args)))
        if local.tracer is not None and results[0].shape != out.shape:
            raise NeedsValue("out= is resized")
        _fill(op, args, [out], results)

    written = AliasInfo("a!", frozenset("a"), frozenset("a"), True)
    arguments = [dataclasses.replace(each, kwarg_only=False) for each in op.schema.arguments]
    schema = Schema(
        f"aten::_{op.name}_into", "", [Argument("out", Type("Tensor"), written), *arguments], []
    )
    writer = Operator(str(schema), Kind.FUSED, write, variants="", numbers=" ".join(op.numbers))
    writer.tags = [tag for tag in op.tags if tag is Tag.nondeterministic_bitwise]
    return writer


registry.on_invalidate.append(_writer.cache_clear)
