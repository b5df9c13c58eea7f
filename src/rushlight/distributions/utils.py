"""Helpers for parameters: broadcasting, lazy attributes, and probabilities against logits."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight._core.arguments import is_tensor_like

__all__ = [
    "broadcast_all", "clamp_probs", "lazy_property", "logits_to_probs", "probs_to_logits",
    "tril_matrix_to_vec", "vec_to_tril_matrix",
]  # fmt: skip

euler_constant = 0.5772156649015329


class lazy_property:
    """A property that is computed on first use, with autograd on, and then kept."""

    def __init__(self, wrapped: Callable[[Any], Any]) -> None:
        self.wrapped, self.__doc__ = wrapped, wrapped.__doc__

    def __get__(self, instance: Any, obj_type: Any = None) -> Any:
        if instance is None:
            return self
        with rushlight.enable_grad():
            value = self.wrapped(instance)
        setattr(instance, self.wrapped.__name__, value)
        return value


def broadcast_all(*values: Any) -> Sequence[Tensor]:
    """Return tensors of one shape. Numbers take the dtype and device of the first tensor."""
    tensors = [value for value in values if is_tensor_like(value)]
    if len(tensors) < len(values):
        if not all(is_tensor_like(x) or isinstance(x, numbers.Number) for x in values):
            kinds = ", ".join(type(value).__name__ for value in values)
            raise ValueError(f"Input arguments must all be numbers or tensors, got {kinds}")
        like = tensors[0] if tensors else rushlight.empty(())
        values = tuple(x if is_tensor_like(x) else like.new_full((), x) for x in values)
    if all(value.shape == values[0].shape for value in values):
        return values
    return rushlight.broadcast_tensors(*values)


def _standard_normal(shape: Sequence[int], dtype: Any, device: Any) -> Tensor:
    return rushlight.randn(shape, dtype=dtype, device=device)


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    """Sum over the last `dim` dimensions."""
    return value.sum(tuple(range(-dim, 0))) if dim else value


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """Return the probabilities that have these log-odds, or these unnormalised logarithms."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities one rounding error away from 0 and 1."""
    eps = rushlight.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def clamp_inside_unit(values: Tensor) -> Tensor:
    """Keep values positive, however small, and one rounding error below 1."""
    limits = rushlight.finfo(values.dtype)
    return values.clamp(limits.tiny, 1 - limits.eps)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Return the log-odds, or the logarithms, of probabilities. They are always finite."""
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


def _triangle(size: int, diag: int, device: Any) -> Tensor:
    """Return the places of a lower triangle in a flattened square matrix."""
    if not -size <= diag < size:
        raise ValueError(f"diag ({diag}) provided is outside [{-size}, {size - 1}]")
    rows, columns = rushlight.tril_indices(size, size, diag, device=device)
    return rows * size + columns


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """Return the elements on and below diagonal `diag`, row by row."""
    return mat.flatten(-2).index_select(-1, _triangle(mat.shape[-1], diag, mat.device))


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """Undo `tril_matrix_to_vec`, with zeros for the other elements."""
    count = vec.shape[-1]
    # It is a whole triangle of side `size + diag`, less two corners if those stick out.
    size = math.isqrt(2 * count + 2 * max(diag, 0) * (diag + 1)) - diag
    places = _triangle(size, diag, vec.device)
    if len(places) != count:
        raise ValueError(f"{count} elements do not fill a lower triangle with diag={diag}")
    flat = vec.new_zeros((*vec.shape[:-1], size * size)).index_copy(-1, places, vec)
    return flat.unflatten(-1, (size, size))
