"""The SGD optimizer."""

from __future__ import annotations

import rushlight
from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer
from rushlight.optim.optimizer import ParamsT

__all__ = ["SGD"]


class SGD(RuleOptimizer):
    """Stochastic gradient descent, with optional heavy-ball or Nesterov momentum."""

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        super().__init__(
            params, lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay,
            nesterov=nesterov, maximize=maximize, foreach=foreach, differentiable=differentiable,
            fused=fused,
        )  # fmt: skip

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        buffers = []
        if group["momentum"] != 0:
            buffers = [self.state[param].get("momentum_buffer") for param in params]
        options = group["lr"], group["momentum"]
        decay = group["nesterov"], group["weight_decay"], group["maximize"]
        if not [buffer for buffer in buffers if buffer is None]:
            rules.sgd.call(params, grads, buffers, *options, group["dampening"], *decay)
            return
        for param, grad, buffer in zip(params, grads, buffers):
            dampening = group["dampening"]
            if buffer is None:  # A buffer starts as the first gradient, undamped.
                buffer = self.state[param]["momentum_buffer"] = rushlight.zeros_like(param)
                dampening = 0.0
            rules.sgd.call([param], [grad], [buffer], *options, dampening, *decay)
