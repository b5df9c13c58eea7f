"""Losses that ask for a margin between scores or distances."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.nn.embedding import index_sample
from rushlight._ops.nn.loss_family import loss, reduced
from rushlight._ops.nn.precision import widened

_SQUARED_NORM_FLOOR = 1e-12


def _check_same_rank(**tensors: Tensor) -> None:
    if len({tensor.ndim for tensor in tensors.values()}) > 1:
        shapes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in tensors.items())
        raise RuntimeError(f"expected the same number of dimensions in all inputs, got {shapes}")


@loss(
    "margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.,"
    " int reduction=1) -> Tensor",
    "function",
    samples=lambda make: [(make(5), make(5), make(5), 0.5)],
)
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float, reduction: int
) -> Tensor:
    """Return `max(0, margin - target * (input1 - input2))`, reduced."""
    _check_same_rank(input1=input1, input2=input2, target=target)
    return reduced((-target * (input1 - input2) + margin).clamp(min=0), reduction)


@loss(
    "hinge_embedding_loss(Tensor self, Tensor target, float margin=1., int reduction=1) -> Tensor",
    "function",
    samples=lambda make: [(make(3, 4), index_sample(make, 3, 4) - 1)],
)
def hinge_embedding_loss(self: Tensor, target: Tensor, margin: float, reduction: int) -> Tensor:
    """Return the input where the target is 1, and `max(0, margin - input)` where -1, reduced."""
    apart = aten.where(target != 1, (margin - self).clamp(min=0), 0)
    return reduced(apart + aten.where(target != -1, self, 0), reduction)


@loss(
    "cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.,"
    " int reduction=1) -> Tensor",
    "function",
    samples=lambda make: [(make(5, 4), make(5, 4), index_sample(make, 5) - 1)],
)
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float, reduction: int
) -> Tensor:
    """Return `1 - cos` where the target is 1, and `max(0, cos - margin)` where -1, reduced."""
    if target.ndim > 1 or not input1.ndim == input2.ndim == target.ndim + 1:
        raise RuntimeError(
            f"expected 2D inputs with a 1D target, or 1D inputs with a 0D target, got shapes "
            f"{list(input1.shape)}, {list(input2.shape)} and {list(target.shape)}"
        )
    first, second = ((x * x).sum(-1) + _SQUARED_NORM_FLOOR for x in (input1, input2))
    cosine = (input1 * input2).sum(-1) / (first * second).sqrt()
    apart = aten.where(target == -1, (cosine - margin).clamp(min=0), 0)
    return reduced(aten.where(target == 1, 1 - cosine, apart), reduction)


def triplet_losses(distance: Any, triplet: tuple[Tensor, ...], margin: float, swap: bool) -> Tensor:
    """Return by how much each negative fails to be `margin` further away than the positive."""
    anchor, positive, negative = triplet
    _check_same_rank(anchor=anchor, positive=positive, negative=negative)
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = aten.minimum(far, distance(positive, negative))
    return (margin + near - far).clamp(min=0)


@loss(
    "triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.,"
    " float p=2., float eps=9.9999999999999995e-07, bool swap=False, int reduction=1) -> Tensor",
    "function",
    samples=lambda make: [(make(5, 4), make(5, 4), make(5, 4), 1.0, 2.0, 1e-6, True)],
)
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float,
    p: float,
    eps: float,
    swap: bool,
    reduction: int,
) -> Tensor:
    """Return `max(0, margin + d(anchor, positive) - d(anchor, negative))`, reduced."""

    def distance(first: Tensor, second: Tensor) -> Tensor:
        return aten.pairwise_distance(first, second, p, eps)

    return reduced(triplet_losses(distance, (anchor, positive, negative), margin, swap), reduction)


def _as_rows(self: Tensor, target: Tensor) -> Tensor:
    """Return the scores as a matrix with a row for each sample."""
    if self.ndim > 2 or self.shape[-1:] == (0,):
        raise RuntimeError(
            f"Expected non-empty vector or matrix with optional 0-dim batch size, "
            f"got shape {list(self.shape)}"
        )
    if target.dtype is not dtypes.int64:
        raise RuntimeError(f"expected scalar type Long for the target, got {target.dtype}")
    return widened(self if self.ndim == 2 else self.reshape(1, -1))


def _inconsistent(self: Tensor, target: Tensor) -> RuntimeError:
    return RuntimeError(
        f"inconsistent target size {list(target.shape)} for input of size {list(self.shape)}"
    )


@loss(
    "multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1,"
    " Tensor? weight=None, int reduction=1) -> Tensor",
    samples=lambda make: [(make(4, 3), index_sample(make, 4), p, 1, make(3)) for p in (1, 2)],
)
def multi_margin_loss(
    self: Tensor, target: Tensor, p: Any, margin: Any, weight: Tensor | None, reduction: int
) -> Tensor:
    """Return the mean over other classes of `max(0, margin - x[target] + x[other]) ** p`."""
    if p not in (1, 2):
        raise RuntimeError(f"only p == 1 and p == 2 supported, got {p}")
    scores = _as_rows(self, target)
    rows, classes = scores.shape
    if target.ndim > 1 or target.numel() != rows:
        raise _inconsistent(self, target)
    if weight is not None and (weight.ndim > 1 or weight.numel() != classes):
        raise RuntimeError(f"inconsistent weight size {list(weight.shape)} for {classes} classes")
    aten._check_indices(target, 0, classes, "target out of range: {}", False)
    column = target.reshape(rows, 1)
    gaps = (margin - scores.gather(1, column) + scores).relu().pow(p)
    losses = aten.where(aten.arange(classes, device=self.device) == column, 0, gaps).mean(1)
    if weight is not None:
        losses = losses * aten._take(weight.reshape(classes), [target.reshape(rows)])
    return reduced(losses if self.ndim == 2 else losses.view(target.shape), reduction).to(
        self.dtype
    )


@loss(
    "multilabel_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor",
    samples=lambda make: [(make(4, 3), index_sample(make, 4, 3) - 1)],
)
def multilabel_margin_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """Return the hinge loss of every target class against every other class, reduced.

    Each row of `target` lists a sample's classes, up to its first -1.
    """
    scores = _as_rows(self, target)
    rows, classes = scores.shape
    if target.shape != self.shape and (self.ndim == 2 or target.numel() != classes):
        raise _inconsistent(self, target)
    aten._check_indices(target, -1, classes, "target out of range: {}", False)
    labels = target.reshape(rows, classes)
    listed = ((labels < 0).cumsum(1) == 0).unsqueeze(2)
    is_target = (labels.unsqueeze(2) == aten.arange(classes, device=self.device)) & listed
    gaps = 1 - scores.gather(1, labels.clamp(min=0)).unsqueeze(2) + scores.unsqueeze(1)
    losses = aten.where(listed & ~is_target.any(1, True), gaps.relu(), 0).sum((1, 2)) / classes
    return reduced(losses if self.ndim == 2 else losses.view(()), reduction).to(self.dtype)
