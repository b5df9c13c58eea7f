"""The LKJ distribution."""

from __future__ import annotations

import math

import rushlight
from rushlight import Tensor
from rushlight._core.overloads import aten
from rushlight.distributions import constraints
from rushlight.distributions.beta import Beta
from rushlight.distributions.distribution import Distribution, Parameter, Shape
from rushlight.distributions.utils import broadcast_all

__all__ = ["LKJCholesky"]


class LKJCholesky(Distribution):
    """Cholesky factors of correlation matrices `C`, of density `det(C) ** (concentration - 1)`.

    The rows are independent. Left of the diagonal, row `i` has a uniform direction, and its squared
    length is a beta sample.
    """

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky

    def __init__(
        self, dim: int, concentration: Parameter = 1.0, validate_args: bool | None = None
    ) -> None:
        if dim < 2:
            raise ValueError(f"Expected dim to be an integer of at least 2, found dim={dim}")
        self.dim = dim
        (self.concentration,) = broadcast_all(concentration)
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    def _beta_parameters(self) -> tuple[Tensor, Tensor]:
        """Return those of each row after the first."""
        eta = self.concentration
        half_rows = rushlight.arange(1, self.dim, dtype=eta.dtype, device=eta.device) / 2
        return half_rows, eta.unsqueeze(-1) + (self.dim - 1) / 2 - half_rows

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        squares = Beta(*self._beta_parameters(), validate_args=False).sample(sample_shape)
        directions = squares.new_empty((*squares.shape, self.dim)).normal_().tril()
        directions = directions / rushlight.linalg.vector_norm(directions, dim=-1, keepdim=True)
        below = aten.constant_pad_nd(directions * squares.sqrt().unsqueeze(-1), (0, 0, 1, 0))
        return below + aten.constant_pad_nd(1 - squares, (1, 0), 1).sqrt().diag_embed()

    def log_prob(self, value: Tensor) -> Tensor:
        a, b = self._beta_parameters()
        log_diagonal = self._checked(value).diagonal(0, -2, -1)[..., 1:].log()
        log_totals = a * math.log(math.pi) + b.lgamma() - (a + b).lgamma()
        return (2 * (b - 1) * log_diagonal - log_totals).sum(-1)
