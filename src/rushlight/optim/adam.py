"""The Adam optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer, refuse_scaling
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adam", "adam"]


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


def adam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    max_exp_avg_sqs: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    capturable: bool = False,
    differentiable: bool = False,
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    has_complex: bool = False,
    decoupled_weight_decay: bool = False,
    *,
    amsgrad: bool,
    beta1: float,
    beta2: float,
    lr: Rate,
    weight_decay: float,
    eps: float,
    maximize: bool,
) -> None:
    """Take one step of Adam, with state that the caller keeps."""
    refuse_scaling(grad_scale, found_inf)
    state = exp_avgs, exp_avg_sqs, max_exp_avg_sqs if amsgrad else (), state_steps
    decay = decoupled_weight_decay, weight_decay, maximize
    rules.adam.call(params, grads, *state, lr, beta1, beta2, eps, *decay)
