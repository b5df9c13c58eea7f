"""Sliding windows."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core.overloads import aten
from rushlight._core.plans import View
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused, view

# Windows that overlap more deeply than this are summed by index, not by a pass for each layer.
_MOST_LAYERS = 16


@view(
    "unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)",
    variants="method",
    samples=lambda make: [(make(2, 7), 1, 3, 2), (make(6, 2), 0, 2, 3), (make(), 0, 1, 1)],
)
def unfold(self: Spec, dimension: int, size: int, step: int) -> View:
    """Return the windows of `size` positions, `step` apart, each in a new last dimension."""
    dim = wrap_dim(dimension, self.ndim)
    shape, strides = list(self.shape or (1,)), list(self.strides or (1,))
    if not 0 <= size <= shape[dim] or step <= 0:
        raise RuntimeError(
            f"size must be in [0, {shape[dim]}] and step must be > 0, got {size} and {step}"
        )
    inner = strides[dim]
    shape[dim], strides[dim] = (shape[dim] - size) // step + 1, inner * step
    return View(self.viewed((*shape[: self.ndim], size), (*strides[: self.ndim], inner)))


@unfold.derivative("self")
def _unfold_gradient(grad: Tensor, self_spec: Spec, dimension: int, size: int, step: int) -> Tensor:
    return unfold_backward(grad, self_spec.shape, dimension, size, step)


@fused(
    "unfold_backward(Tensor grad_in, SymInt[] input_sizes, int dim, int size, int step) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 3, 3), [2, 7], 1, 3, 2), (make(3, 20), [22], 0, 20, 1)],
)
def unfold_backward(
    grad_in: Tensor, input_sizes: Sequence[int], dim: int, size: int, step: int
) -> Tensor:
    """Return the sum of windows, each added where `unfold` would have taken it."""
    result, dim = grad_in.new_zeros(input_sizes), wrap_dim(dim, len(input_sizes))
    if size > step * _MOST_LAYERS:
        places = aten.arange(input_sizes[dim], device=result.device).unfold(0, size, step)
        values = grad_in.movedim(-1, dim + 1).flatten(dim, dim + 1)
        return result.index_add_(dim, places.reshape(-1), values)
    windows = result.unfold(dim, size, step)
    for start in range(0, size, step):  # Within such a layer, no two windows share an element.
        windows[..., start : start + step].add_(grad_in[..., start : start + step])
    return result


unfold_backward.derivative("grad_in")(lambda grad, dim, size, step: grad.unfold(dim, size, step))
