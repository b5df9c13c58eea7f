"""The SparseAdam optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import matrices
from rushlight.optim._rule import Group, Rate, RuleOptimizer
from rushlight.optim.optimizer import ParamsT

__all__ = ["SparseAdam"]


class SparseAdam(RuleOptimizer):
    """Adam for embeddings: a row that was not looked up keeps its values and its moments.

    In a dense gradient, a row counts as looked up unless it is all zeros.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr=lr, betas=betas, eps=eps, maximize=maximize)

    def _state_of_rows(self, group: Group) -> tuple[str, ...]:
        return "exp_avg", "exp_avg_sq", "step"

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        state = self._columns(group, params, *self._state_of_rows(group))
        options = group["lr"], *group["betas"], group["eps"], group["maximize"]
        matrices.sparse_adam.call(params, grads, *state, *options, "stored_rows" in group)
