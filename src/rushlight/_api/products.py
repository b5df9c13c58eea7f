"""The products whose Python signatures differ from their operators'."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

__all__ = ["chain_matmul", "einsum", "tensordot"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _subscripts(sublist: Sequence[Any]) -> str:
    for item in sublist:
        if item is not Ellipsis and not 0 <= item < len(_LETTERS):
            raise ValueError(f"einsum(): subscript {item} is not within the valid range [0, 52)")
    return "".join("..." if item is Ellipsis else _LETTERS[item] for item in sublist)


def einsum(*args: Any) -> Tensor:
    """Multiply tensors, and sum over the subscripts that the output lacks.

    Call it as `einsum("ij,jk->ik", a, b)`, or as `einsum(a, [0, 1], b, [1, 2], [0, 2])`. Three or
    more operands are multiplied in the cheapest order.
    """
    if len(args) < 2:
        raise ValueError("einsum(): must specify the equation and at least one operand")
    if isinstance(args[0], Tensor):
        equation = ",".join(map(_subscripts, args[1::2]))
        if len(args) % 2:
            equation += "->" + _subscripts(args[-1])
        return aten.einsum(equation, args[:-1:2])
    listed = len(args) == 2 and isinstance(args[1], (list, tuple))
    return aten.einsum(args[0], args[1] if listed else args[1:])


def tensordot(a: Tensor, b: Tensor, dims: Any = 2, out: Tensor | None = None) -> Tensor:
    """Contract the last `dims` dimensions of `a` with the first of `b`, or two lists of them."""
    if isinstance(dims, Tensor):
        dims = dims.tolist() if dims.numel() > 1 else int(dims)
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(
                f"tensordot(): expects dims >= 0 and no more than either rank, but got dims={dims}"
            )
        dims = list(range(-dims, 0)), list(range(dims))
    if not isinstance(dims, (tuple, list)) or len(dims) != 2:
        raise RuntimeError(f"tensordot(): expects dims to be an int or two lists, got {dims}")
    return aten.tensordot(a, b, *dims, out=out)


def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """Multiply matrices in the cheapest order."""
    return aten.chain_matmul(matrices, out=out)
