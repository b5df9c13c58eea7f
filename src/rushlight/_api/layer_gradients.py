"""ATen's backward operators for layers that autograd differentiates through their parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite
from rushlight._ops.nn.embedding import index_sample
from rushlight._ops.nn.loss_family import MEAN


def _pull_back(grad: Tensor, function: Callable[..., Tensor], *inputs: Tensor) -> list[Tensor]:
    """Return the gradients of the inputs. Autograd and the transforms see through this."""
    from rushlight._transforms import reverse  # Spares most programs the import.

    def run() -> list[Tensor]:
        watched = reverse.watch(inputs)
        result = function(*watched)
        seed = grad.expand(result.shape)
        return reverse.unwrapped(
            reverse.sealed(reverse.pull_back, [result], watched, [seed], True, True)
        )

    return reverse.differentiating(run)


def _declare(schema: str, sample: Callable[[Any], Any]) -> Callable[..., Any]:
    return composite(schema, variants="", samples=lambda make: [sample(make)])


def _grid_sampler_backward(grad: Tensor, input: Tensor, grid: Tensor, *rest: Any) -> Any:
    """Return the gradients of `grid_sampler`'s input, if the mask asks for it, and of its grid."""
    *options, wanted = rest
    of_input, of_grid = _pull_back(grad, lambda *x: aten.grid_sampler(*x, *options), input, grid)
    return of_input if wanted[0] else None, of_grid


for _rank in (2, 3):
    _declare(
        f"grid_sampler_{_rank}d_backward(Tensor grad_output, Tensor input, Tensor grid,"
        " int interpolation_mode, int padding_mode, bool align_corners, bool[2] output_mask)"
        " -> (Tensor, Tensor)",
        lambda make, rank=_rank: (  # type: ignore[misc]
            *(make(1, 2, *[size] * rank) for size in (2, 3)),
            *(make(1, *[2] * rank, rank, low=-1, high=1), 0, 0, False, [True] * 2),
        ),
    )(_grid_sampler_backward)


@_declare(
    "affine_grid_generator_backward(Tensor grad, SymInt[] size, bool align_corners) -> Tensor",
    lambda make: (make(2, 3, 4, 2), [2, 1, 3, 4], False),
)
def affine_grid_backward(grad: Tensor, size: Sequence[int], align_corners: bool) -> Tensor:
    """Return the gradient of `affine_grid_generator`'s maps."""
    theta = grad.new_zeros(size[0], len(size) - 2, len(size) - 1)
    return _pull_back(grad, lambda x: aten.affine_grid_generator(x, size, align_corners), theta)[0]


@_declare(
    "multi_margin_loss_backward(Tensor grad_output, Tensor self, Tensor target, Scalar p,"
    " Scalar margin, Tensor? weight=None, int reduction=1) -> Tensor",
    lambda make: (make(), make(4, 3), index_sample(make, 4), 2, 1),
)
def multi_margin_loss_backward(grad: Tensor, self: Tensor, *rest: Any) -> Tensor:
    """Return the gradient of `multi_margin_loss`'s input."""
    return _pull_back(grad, lambda x: aten.multi_margin_loss(x, *rest), self)[0]


@_declare(
    "multilabel_margin_loss_backward(Tensor grad_output, Tensor self, Tensor target,"
    " int reduction, Tensor is_target) -> Tensor",
    lambda make: (make(), make(4, 3), index_sample(make, 4, 3) - 1, MEAN, make(4, 3)),
)
def multilabel_margin_loss_backward(grad: Tensor, self: Tensor, *rest: Any) -> Tensor:
    """Return the gradient of `multilabel_margin_loss`'s input."""
    return _pull_back(grad, lambda x: aten.multilabel_margin_loss(x, *rest[:2]), self)[0]


@_declare(
    "_cdist_backward(Tensor grad, Tensor x1, Tensor x2, float p, Tensor cdist) -> Tensor",
    lambda make: (make(3, 2), make(3, 4), make(2, 4), 3.0, make(3, 2)),
)
def cdist_backward(grad: Tensor, x1: Tensor, x2: Tensor, p: float, _: Tensor) -> Tensor:
    """Return the gradient of `cdist`'s first points, for each member of the batch."""
    x1 = x1.expand(*grad.shape[:-1], -1)
    return _pull_back(grad, lambda x: aten.cdist(x, x2, p, 2), x1)[0]


@_declare(
    "_pdist_backward(Tensor grad, Tensor self, float p, Tensor pdist) -> Tensor",
    lambda make: (make(3), make(3, 4), 3.0, make(3)),
)
def pdist_backward(grad: Tensor, self: Tensor, p: float, _: Tensor) -> Tensor:
    """Return the gradient of `pdist`'s input."""
    return _pull_back(grad, lambda x: aten.pdist(x, p), self)[0]
