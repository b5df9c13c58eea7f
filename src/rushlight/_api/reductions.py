"""Reductions whose Python signatures are not those of an operator."""

from __future__ import annotations

from typing import Any

from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor, method

__all__ = ["norm"]


def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Any = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: DType | None = None,
) -> Tensor:
    """Return the vector norm of order `p` over `dim`, or the "fro" or "nuc" matrix norm."""
    if p == "nuc":
        dim = (-2, -1) if dim is None else dim
        return aten.linalg_matrix_norm(input, "nuc", dim, keepdim, dtype=dtype, out=out)
    if isinstance(p, str) and p != "fro":
        raise RuntimeError(f"norm(): the order must be a number, 'fro' or 'nuc', got {p!r}")
    order = 2 if p is None or isinstance(p, str) else p
    return aten.linalg_vector_norm(input, order, dim, keepdim, dtype=dtype, out=out)


class _Methods:
    @method
    def norm(
        self: Any,
        p: float | str | None = "fro",
        dim: Any = None,
        keepdim: bool = False,
        dtype: DType | None = None,
    ) -> Tensor:
        """Return `torch.norm` of this tensor."""
        return norm(self, p, dim, keepdim, dtype=dtype)
