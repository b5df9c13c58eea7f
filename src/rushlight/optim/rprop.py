"""The Rprop optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer, filled_like
from rushlight.optim.optimizer import ParamsT

__all__ = ["Rprop"]


class Rprop(RuleOptimizer):
    """Resilient backpropagation, which uses only signs (Riedmiller and Braun, 1993)."""

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Invalid eta values: {etas[0]}, {etas[1]}")
        super().__init__(
            params, lr=lr, etas=etas, step_sizes=step_sizes, capturable=capturable, foreach=foreach,
            maximize=maximize, differentiable=differentiable,
        )  # fmt: skip

    def _initial(self, name: str, param: Tensor, group: Group) -> Tensor:
        if name == "step_size":
            return filled_like(param, group["lr"])
        return super()._initial(name, param, group)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        state = self._columns(group, params, "prev", "step_size", "step")
        options = group["lr"], *group["etas"], *group["step_sizes"], group["maximize"]
        rules.rprop.call(params, grads, *state, *options)
