"""Reductions whose Python signatures are not those of an operator."""

from __future__ import annotations

import itertools
from typing import Any

from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor, method

__all__ = ["norm", "unique", "unique_consecutive"]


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


def _norm_method(
    self: Tensor,
    p: float | str | None = "fro",
    dim: Any = None,
    keepdim: bool = False,
    dtype: DType | None = None,
) -> Tensor:
    """Return `torch.norm` of this tensor."""
    return norm(self, p, dim, keepdim, dtype=dtype)


_norm_method.__name__ = "norm"
method(_norm_method)


def _those_asked_for(results: tuple[Tensor, ...], *asked: bool) -> Any:
    values, *extras = results
    return (values, *itertools.compress(extras, asked)) if any(asked) else values


@method
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Return the distinct elements, or slices along `dim`, always in order.

    `return_inverse` adds each one's position among them, and `return_counts` how often each occurs.
    """
    if dim is None:
        results = aten._unique2(input, sorted, return_inverse, return_counts)
    else:
        results = aten.unique_dim(input, dim, sorted, return_inverse, return_counts)
    return _those_asked_for(results, return_inverse, return_counts)


@method
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Return the first of each run of equal elements or slices, with the extras of `unique`."""
    results = aten.unique_consecutive(input, return_inverse, return_counts, dim)
    return _those_asked_for(results, return_inverse, return_counts)
