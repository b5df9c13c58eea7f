"""Negative log-likelihood and cross-entropy over classes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.embedding import index_sample
from rushlight._ops.nn.loss_family import MEAN, NONE, SUM, loss, reduced
from rushlight._ops.nn.precision import widened
from rushlight._ops.nn.softmax import peak_of
from rushlight._ops.nn.standardize import along_channels, must_recompute

_ARGUMENTS = (
    "Tensor self, Tensor target, Tensor? weight=None, int reduction=1, SymInt ignore_index=-100"
)


def _class_dim(scores: Tensor) -> int:
    return 1 if scores._spec.ndim > 1 else 0


def _samples(make: Any) -> list[tuple[Any, ...]]:
    scores = make(2, 3, 4)
    weight = aten.arange(1, 4).to(scores.dtype)  # A constant: it has no derivative.
    return [
        (make(4, 3), index_sample(make, 4), None, MEAN, -100),
        (scores, index_sample(make, 2, 4), weight, SUM, 1),
        (make(3), index_sample(make), None, NONE, -100),
    ]


def _gradient_sample(make: Any) -> tuple[Any, ...]:
    return index_sample(make, 4), make(3), MEAN, 1, make(low=1, high=2)


def _check_weight(weight: Tensor | None, classes: int) -> None:
    if weight is not None and weight.shape != (classes,):
        raise RuntimeError(
            f"weight tensor should be defined either for all {classes} classes or no classes, "
            f"got shape {list(weight.shape)}"
        )


def _check(self: Tensor, target: Tensor, weight: Tensor | None) -> None:
    shape, given = list(self.shape), list(target.shape)
    if not shape:
        raise ValueError("Expected 1 or more dimensions (got 0)")
    if len(shape) == 1 and given not in ([], [1]):
        raise ValueError(f"For 1D input, 1D target must have size 1, got shape {given}")
    if len(shape) > 1 and shape[0] != (given or [0])[0]:
        raise ValueError(
            f"Expected input batch_size ({shape[0]}) to match target batch_size "
            f"({(given or [0])[0]})."
        )
    if len(shape) > 1 and given != shape[:1] + shape[2:]:
        raise RuntimeError(f"Expected target size {shape[:1] + shape[2:]}, got {given}")
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise RuntimeError(f"expected target dtype to be Long or Byte, got {target.dtype}")
    if weight is not None and weight.dtype is not self.dtype:
        raise RuntimeError(f"expected scalar type {self.dtype} for weight, got {weight.dtype}")
    _check_weight(weight, shape[_class_dim(self)])


def _counted(self: Tensor, target: Tensor, ignore_index: int) -> tuple[Tensor, Tensor]:
    """Return which targets count, and the targets with the others replaced by a valid class."""
    target = (target if self.ndim > 1 else target.reshape(())).to(dtypes.int64)
    counts = target != ignore_index
    return counts, aten.where(counts, target, 0)


def _likelihood_loss(
    to_log_probs: Callable[[Tensor], Tensor],
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
) -> tuple[Tensor, Tensor]:
    """Return the loss and the total weight. `to_log_probs` is applied to the targets' scores."""
    _check(self, target, weight)
    dim = _class_dim(self)
    message = "Target {} is out of bounds."
    aten._check_indices(target.to(dtypes.int64), 0, self.shape[dim], message, True, ignore_index)
    counts, classes = _counted(self, target, ignore_index)
    losses = -to_log_probs(widened(aten._take(self.transpose(0, dim), [classes])))
    if weight is None:
        shares = counts.to(losses.dtype)
    else:
        shares = aten.where(counts, widened(aten._take(weight, [classes])), 0)
        losses = losses * shares
    losses, total = aten.where(counts, losses, 0), shares.sum()
    result = losses.sum() / total if reduction == MEAN else reduced(losses, reduction)
    return result.to(self.dtype), total


def _target_gradients(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> tuple[Tensor, Tensor]:
    """Return where the targets are among the scores, and their log-probabilities' gradients."""
    dim = _class_dim(self)
    counts, classes = _counted(self, target, ignore_index)
    grad = -widened(grad_output)
    if reduction == MEAN:
        grad = grad / total_weight
    if weight is not None:
        grad = grad * aten._take(weight, [classes])
    every_class = along_channels(aten.arange(self.shape[dim], device=self.device), self.ndim)
    return every_class == classes.unsqueeze(dim), aten.where(counts, grad, 0).unsqueeze(dim)


@loss(
    "nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction,"
    " SymInt ignore_index) -> (Tensor output, Tensor total_weight)",
    samples=_samples,
)
def nll_loss_forward(
    self: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int
) -> tuple[Tensor, Tensor]:
    """Return `nll_loss`'s result, and the total weight of the targets that count."""
    result, total = _likelihood_loss(lambda x: x, self, target, weight, reduction, ignore_index)
    return result, total.to(self.dtype)


@fused(
    "nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight,"
    " int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor",
    variants="",
    samples=lambda make: [(make(), make(4, 3), *_gradient_sample(make))],
)
def nll_loss_backward(grad_output: Tensor, self: Tensor, *rest: Any) -> Tensor:
    """Return the gradient of `nll_loss`'s input, of which only the shape is used."""
    is_target, grad = _target_gradients(grad_output, self, *rest)
    return aten.where(is_target, grad.to(self.dtype), 0)


@nll_loss_forward.derivative("self")
def _nll_gradient(
    grad: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    result1: Tensor,
) -> Tensor:
    return nll_loss_backward.code.boxed(
        grad, self, target, weight, reduction, ignore_index, result1
    )


def nll_loss(self: Tensor, *rest: Any) -> Tensor:
    """Return minus the log-probability of each target class, weighted and reduced."""
    return nll_loss_forward.code.boxed(self, *rest)[0]


for _name in ("nll_loss", "nll_loss_nd"):
    composite(
        f"{_name}({_ARGUMENTS}) -> Tensor", variants="", autocast="float32", samples=_samples
    )(nll_loss)


def _normaliser(self: Tensor) -> tuple[Tensor, Tensor]:
    """Return each sample's largest score, and the sum of `exp(score - largest)`."""
    scores, dim = widened(self), _class_dim(self)
    peak = peak_of(scores, dim)
    return peak, (scores - peak).exp().sum(dim, True)


@fused(
    "_cross_entropy(Tensor self, Tensor target, Tensor? weight, int reduction, int ignore_index)"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    variants="",
    samples=_samples,
)
def cross_entropy(self: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    """Return the loss, the total weight and the normaliser. No log-probabilities are stored."""
    (peak, mass), dim = _normaliser(self), _class_dim(self)
    result, total = _likelihood_loss(
        lambda x: x - peak.squeeze(dim) - mass.log().squeeze(dim), self, *rest
    )
    return result, total, peak, mass


@fused(
    "_cross_entropy_backward(Tensor grad_output, Tensor self, Tensor peak, Tensor mass,"
    " Tensor target, Tensor? weight, int reduction, int ignore_index, Tensor total_weight)"
    " -> Tensor",
    variants="",
    samples=lambda make: [
        (make(), make(4, 3), make(4, 1), make(4, 1, low=1, high=2), *_gradient_sample(make))
    ],
)
def cross_entropy_backward(
    grad_output: Tensor, self: Tensor, peak: Tensor, mass: Tensor, *rest: Any
) -> Tensor:
    """Return the gradient of the logits, in one pass over them."""
    is_target, grad = _target_gradients(grad_output, self, *rest)
    spread = (widened(self) - peak).exp() * (grad / mass)
    return (aten.where(is_target, grad, 0) - spread).to(self.dtype)


@cross_entropy.derivative("self")
def _cross_entropy_gradient(
    grad: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    result1: Tensor,
    result2: Tensor,
    result3: Tensor,
) -> Tensor:
    peak, mass = _normaliser(self) if must_recompute(result3) else (result2, result3)
    return cross_entropy_backward.code.boxed(
        grad, self, peak, mass, target, weight, reduction, ignore_index, result1
    )


def _weighted_sum(terms: Tensor, weight: Tensor | None) -> Tensor:
    """Return the sum over the classes."""
    _check_weight(weight, terms.shape[_class_dim(terms)])
    terms = terms if weight is None else terms * along_channels(weight, terms.ndim)
    return terms.sum(_class_dim(terms))


def _against_probabilities(
    log_probs: Tensor, target: Tensor, weight: Tensor | None, reduction: int, smoothing: float
) -> Tensor:
    if not target.is_floating_point():
        raise RuntimeError(
            f"Expected floating point type for target with class probabilities, got {target.dtype}"
        )
    if smoothing:
        target = target * (1 - smoothing) + smoothing / target.shape[_class_dim(target)]
    return reduced(-_weighted_sum(log_probs * target, weight), reduction)


@composite(
    f"cross_entropy_loss({_ARGUMENTS}, float label_smoothing=0.) -> Tensor",
    variants="",
    autocast="float32",
    samples=lambda make: [
        *_samples(make),
        *[(*sample, 0.1) for sample in _samples(make)],
        (make(4, 3), make(4, 3, low=0, high=1), make(3), MEAN, -100, 0.1),
    ],
)
def cross_entropy_loss(
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    smoothing: float,
) -> Tensor:
    """Return the cross-entropy of logits against class indices or class probabilities."""
    if smoothing > 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0, got {smoothing}")
    smoothing, dim = max(smoothing, 0.0), _class_dim(self)
    has_probabilities = self._spec.shape == target._spec.shape
    # Dispatch modes expect to see the two operators that PyTorch calls.
    if not (smoothing or has_probabilities or local.dispatch_modes):
        return cross_entropy.code.boxed(self, target, weight, reduction, ignore_index)[0]
    log_probs = aten._log_softmax(self, dim, False)
    if has_probabilities:
        if ignore_index >= 0:
            raise RuntimeError("ignore_index is not supported for floating point target")
        return _against_probabilities(log_probs, target, weight, reduction, smoothing)
    result, total = nll_loss_forward.code.boxed(log_probs, target, weight, reduction, ignore_index)
    if not smoothing:
        return result
    counts, _ = _counted(self, target, ignore_index)
    uniform = aten.where(counts, -_weighted_sum(log_probs, weight), 0)
    uniform = uniform.sum() / total if reduction == MEAN else reduced(uniform, reduction)
    return result * (1 - smoothing) + uniform * (smoothing / self.shape[dim])
