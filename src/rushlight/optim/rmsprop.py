"""The RMSprop optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer
from rushlight.optim.optimizer import ParamsT

__all__ = ["RMSprop"]


class RMSprop(RuleOptimizer):
    """Divides each gradient by its recent root mean square, or its deviation if `centered`."""

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params, lr=lr, alpha=alpha, eps=eps, weight_decay=weight_decay, momentum=momentum,
            centered=centered, capturable=capturable, foreach=foreach, maximize=maximize,
            differentiable=differentiable,
        )  # fmt: skip

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        optional = group["momentum"] > 0 and "momentum_buffer", group["centered"] and "grad_avg"
        state = self._columns(group, params, "square_avg", *optional, "step")
        options = group["lr"], group["alpha"], group["eps"], group["momentum"]
        rules.rmsprop.call(
            params, grads, *state, *options, group["weight_decay"], group["maximize"]
        )
