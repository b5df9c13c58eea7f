"""Which dtype autocast gives an operator's operands. A declaration holds the rule for the CPU."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.operator import Kind, Operator
from rushlight._core.state import local

# On a GPU these run in float32 too, since float16 overflows or loses too much in them.
_WIDE_ON_GPU = frozenset(
    [
        "acos",
        "asin",
        "cosh",
        "cosine_similarity",
        "cross_entropy_loss",
        "cumprod",
        "cumsum",
        "dist",
        "erfinv",
        "exp",
        "expm1",
        "group_norm",
        "layer_norm",
        "linalg_vector_norm",
        "log",
        "log10",
        "log1p",
        "log2",
        "log_softmax",
        "logsumexp",
        "native_layer_norm",
        "norm",
        "pdist",
        "pow",
        "reciprocal",
        "renorm",
        "rms_norm",
        "rsqrt",
        "sinh",
        "softmax",
        "softplus",
        "sum",
        "tan",
    ]
)


def cast_operands(op: Operator, args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """Return a call's arguments as cast, or None if autocast is to see the calls that it makes."""
    is_wide = "cuda" in local.autocast and op.name in _WIDE_ON_GPU
    if is_wide and not any(tensor.is_cuda for tensor in tensors_in(args)):
        is_wide = False
    rule = "float32" if is_wide else op.autocast
    if rule is None:
        return None if op.kind is Kind.COMPOSITE else args

    def cast(tensor: Any) -> Any:
        narrow = local.autocast.get(tensor.device.type)
        eligible = tensor.dtype.is_floating_point and tensor.dtype is not dtypes.float64
        if narrow is None or not eligible or rule not in ("lower", "float32"):
            return tensor
        with local.using(autocast=None):
            return tensor.to(narrow if rule == "lower" else dtypes.float32)

    return map_tensors(cast, args)
