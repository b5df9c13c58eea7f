"""The NAdam optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer, counter
from rushlight.optim.optimizer import ParamsT

__all__ = ["NAdam"]


class NAdam(RuleOptimizer):
    """Adam with Nesterov momentum (Dozat, 2016)."""

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay,
            momentum_decay=momentum_decay, decoupled_weight_decay=decoupled_weight_decay,
            foreach=foreach, maximize=maximize, capturable=capturable,
            differentiable=differentiable,
        )  # fmt: skip

    def _initial(self, name: str, param: Tensor, group: Group) -> Tensor:
        return counter(1, param) if name == "mu_product" else super()._initial(name, param, group)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        state = self._columns(group, params, "exp_avg", "exp_avg_sq", "mu_product", "step")
        options = group["lr"], group["momentum_decay"], *group["betas"], group["eps"]
        decay = group["decoupled_weight_decay"], group["weight_decay"], group["maximize"]
        rules.nadam.call(params, grads, *state, *options, *decay)
