"""Dropout of elements and of whole channels."""

from __future__ import annotations

import warnings

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

__all__ = [
    "alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout",
]  # fmt: skip


def _checked(p: float) -> float:
    if p < 0 or p > 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")
    return p


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p`, and scale the rest by `1 / (1 - p)`."""
    if p == 0 or (training is False and 0 <= p <= 1):
        return input
    return (aten.dropout_ if inplace else aten.dropout)(input, _checked(p), training)


def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """In training, drop elements in the way that keeps SELU's mean and variance."""
    return (aten.alpha_dropout_ if inplace else aten.alpha_dropout)(input, _checked(p), training)


def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """In training, drop whole channels in the way that keeps SELU's mean and variance."""
    drop = aten.feature_alpha_dropout_ if inplace else aten.feature_alpha_dropout
    return drop(input, _checked(p), training)


def _drop_channels(input: Tensor, p: float, training: bool, inplace: bool, batched: bool) -> Tensor:
    drop = aten.feature_dropout_ if inplace else aten.feature_dropout
    if batched:
        return drop(input, _checked(p), training)
    result = drop(input.unsqueeze(0), _checked(p), training)
    return input if inplace else result.squeeze(0)


def _warn_of_rank(name: str, input: Tensor, ranks: tuple[int, int]) -> None:
    if input.ndim not in ranks:
        message = f"{name}: Received a {input.ndim}-D input, which is deprecated; expected {ranks}"
        warnings.warn(message, stacklevel=3)


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """In training, zero each channel of an `(N, C, L)` or `(C, L)` input with probability `p`."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: Expected 2D or 3D input, got {input.ndim}D")
    return _drop_channels(input, p, training, inplace, input.ndim == 3)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """In training, zero each channel with probability `p`. The first dimension is the batch."""
    _warn_of_rank("dropout2d", input, (3, 4))
    return _drop_channels(input, p, training, inplace, True)


def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """In training, zero each channel of a volume or a batch of them with probability `p`."""
    _warn_of_rank("dropout3d", input, (4, 5))
    return _drop_channels(input, p, training, inplace, input.ndim == 5)
