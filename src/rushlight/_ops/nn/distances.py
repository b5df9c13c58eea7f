"""Distances, similarities and bilinear forms of vectors."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import broadcast_shapes
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.precision import widened


@fused(
    "_normalize(Tensor input, float p, int[1]? dim, float eps) -> Tensor",
    variants="",
    expands_for_modes=True,
    samples=lambda make: [(make(3, 4), 2.0, 1, 1e-12), (make(2, 3, 2), 3.0, [0, 2], 0.1)],
)
def normalize(input: Tensor, p: float, dim: Sequence[int] | None, eps: float) -> Tensor:
    """Divide by the `p`-norm over `dim`, or by `eps` where that is larger."""
    return input / aten.linalg_vector_norm(input, p, dim, True).clamp(min=eps)


def _direction(vectors: Tensor, dim: int, eps: float) -> Tensor:
    norm = aten.linalg_vector_norm(vectors, 2, dim, True)
    # The floor changes the value alone: a norm below it still has its gradient.
    return vectors / aten.where(norm < eps, eps + (norm - norm.detach()), norm)


@fused(
    "cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor",
    expands_for_modes=True,
    samples=lambda make: [(make(3, 4), make(3, 4)), (make(2, 1, 3), make(4, 3), -1)],
)
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int, eps: float) -> Tensor:
    """Return the cosine of the angle between vectors along `dim`. Norms count as at least `eps`."""
    dtype, shape = dtypes.result_type((x1, x2)), broadcast_shapes(x1.shape, x2.shape)
    if not dtype.is_floating_point or eps < 0:
        raise RuntimeError(f"expected a floating dtype and eps >= 0, got {dtype} and {eps}")
    first, second = (_direction(widened(x.to(dtype)).expand(shape), dim, eps) for x in (x1, x2))
    return (first * second).sum(dim).to(dtype)


@fused(
    "pairwise_distance(Tensor x1, Tensor x2, float p=2., float eps=9.9999999999999995e-07,"
    " bool keepdim=False) -> Tensor",
    expands_for_modes=True,
    samples=lambda make: [(make(3, 4), make(3, 4)), (make(3, 4), make(4), 3.0, 0.1, True)],
)
def pairwise_distance(x1: Tensor, x2: Tensor, p: float, eps: float, keepdim: bool) -> Tensor:
    """Return the `p`-norm of `x1 - x2 + eps` over the last dimension."""
    return aten.linalg_vector_norm(x1 - x2 + eps, p, -1, keepdim)


@fused(
    "pdist(Tensor self, float p=2.) -> Tensor",
    variants="function",
    expands_for_modes=True,
    samples=lambda make: [(make(4, 3),), (make(3, 2), 3.0), (make(1, 3),)],
)
def pdist(self: Tensor, p: float) -> Tensor:
    """Return the `p`-norm distance of every pair of rows, in the order (0, 1), (0, 2), ..."""
    if self.ndim != 2 or not self.is_floating_point() or p < 0:
        raise RuntimeError(
            f"only supports 2D floating-point tensors and non-negative p, got {self._spec} and {p}"
        )
    pairs = aten.triu_indices(self.shape[0], self.shape[0], 1, device=self.device).unsqueeze(2)
    first, second = (aten._take(self, [rows]) for rows in pairs.unbind(0))
    if not first.numel():
        return first.sum(1)
    return aten.linalg_vector_norm(first - second, p, 1)


@composite(
    "bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor",
    samples=lambda make: [(make(2, 3), make(2, 4), make(5, 3, 4), make(5))],
)
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `input1 @ weight[k] @ input2 + bias[k]` for each output feature `k`."""
    features = (*input1.shape[-1:], *input2.shape[-1:])
    if input1.shape[:-1] != input2.shape[:-1] or weight.ndim != 3 or weight.shape[1:] != features:
        raise RuntimeError(
            f"inputs of shapes {list(input1.shape)} and {list(input2.shape)} do not match each "
            f"other and a weight of shape {list(weight.shape)}"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise RuntimeError(f"bias size {list(bias.shape)} does not match {weight.shape[0]} outputs")
    halfway = aten.linear(input2, weight.flatten(0, 1)).unflatten(-1, weight.shape[:2])
    result = (halfway * input1.unsqueeze(-2)).sum(-1, dtype=input1.dtype)
    return result if bias is None else result + bias
