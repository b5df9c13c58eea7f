"""The Adam optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adam"]


class Adam(RuleOptimizer):
    """Adam: steps along the mean gradient, scaled by its recent size (Kingma and Ba, 2015)."""

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        super().__init__(
            params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad,
            foreach=foreach, maximize=maximize, capturable=capturable,
            differentiable=differentiable, fused=fused,
            decoupled_weight_decay=decoupled_weight_decay,
        )  # fmt: skip

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        peak = group["amsgrad"] and "max_exp_avg_sq"
        state = self._columns(group, params, "exp_avg", "exp_avg_sq", peak, "step")
        decay = group["decoupled_weight_decay"], group["weight_decay"], group["maximize"]
        rules.adam.call(params, grads, *state, group["lr"], *group["betas"], group["eps"], *decay)
