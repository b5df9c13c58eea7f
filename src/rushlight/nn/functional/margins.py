"""Losses that ask for a margin between scores or distances."""

from __future__ import annotations

from collections.abc import Callable

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.nn.loss_family import reduced
from rushlight._ops.nn.margins import triplet_losses
from rushlight.nn.functional.losses import reduction_code

__all__ = [
    "cosine_embedding_loss", "hinge_embedding_loss", "margin_ranking_loss", "multi_margin_loss",
    "multilabel_margin_loss", "multilabel_soft_margin_loss", "soft_margin_loss",
    "triplet_margin_loss", "triplet_margin_with_distance_loss",
]  # fmt: skip


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `max(0, margin - target * (input1 - input2))`, reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return aten.margin_ranking_loss(input1, input2, target, margin, code)


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the input where the target is 1, and `max(0, margin - input)` where -1, reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return aten.hinge_embedding_loss(input, target, margin, code)


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `1 - cos` where the target is 1, and `max(0, cos - margin)` where -1, reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return aten.cosine_embedding_loss(input1, input2, target, margin, code)


def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `log(1 + exp(-target * input))`, reduced."""
    return aten.soft_margin_loss(input, target, reduction_code(reduction, size_average, reduce))


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the mean over other classes of `max(0, margin - x[target] + x[other]) ** p`."""
    if p not in (1, 2):
        raise ValueError(f"only p == 1 and p == 2 supported, got {p}")
    if weight is not None and weight.ndim != 1:
        raise ValueError(f"weight must be one-dimensional, got shape {list(weight.shape)}")
    code = reduction_code(reduction, size_average, reduce)
    return aten.multi_margin_loss(input, target, p, margin, weight, code)


def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the hinge loss of each class listed before a -1 against all other classes, reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return aten.multilabel_margin_loss(input, target, code)


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the mean over classes of the binary cross-entropy of logits, reduced."""
    losses = (target - 1) * aten.log_sigmoid(-input) - target * aten.log_sigmoid(input)
    losses = losses if weight is None else losses * weight
    code = reduction_code(reduction, size_average, reduce)
    return reduced(losses.sum(input.ndim - 1) / input.shape[-1], code)


def _check_margin(margin: float) -> None:
    if margin <= 0:
        raise ValueError(f"margin must be greater than 0, got {margin}")


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `max(0, margin + d(anchor, positive) - d(anchor, negative))`, reduced.

    With `swap`, the negative's distance is to whichever of the other two is nearer.
    """
    _check_margin(margin)
    code = reduction_code(reduction, size_average, reduce)
    return aten.triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, code)


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """Return `triplet_margin_loss` under any distance, by default the Euclidean one."""
    _check_margin(margin)
    code = reduction_code(reduction)
    distance = aten.pairwise_distance if distance_function is None else distance_function
    return reduced(triplet_losses(distance, (anchor, positive, negative), margin, swap), code)
