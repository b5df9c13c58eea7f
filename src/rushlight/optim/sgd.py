"""The SGD optimizer."""

from __future__ import annotations

import rushlight
from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer, refuse_scaling
from rushlight.optim.optimizer import ParamsT

__all__ = ["SGD", "sgd"]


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

    def _state_of_rows(self, group: Group) -> tuple[str, ...] | None:
        return None if group["momentum"] or group["weight_decay"] else ()

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        states = [self.state[param] for param in params] if group["momentum"] != 0 else []
        buffers = [state.get("momentum_buffer") for state in states]
        sgd(
            params, grads, buffers, weight_decay=group["weight_decay"], momentum=group["momentum"],
            lr=group["lr"], dampening=group["dampening"], nesterov=group["nesterov"],
            maximize=group["maximize"],
        )  # fmt: skip
        for state, buffer in zip(states, buffers):
            state["momentum_buffer"] = buffer


def sgd(
    params: list[Tensor],
    d_p_list: list[Tensor],
    momentum_buffer_list: list[Tensor | None],
    has_sparse_grad: bool = False,
    foreach: bool | None = None,
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    *,
    weight_decay: float,
    momentum: float,
    lr: Rate,
    dampening: float,
    nesterov: bool,
    maximize: bool,
) -> None:
    """Take one step of SGD. Each None among the caller's buffers is replaced by a new one."""
    refuse_scaling(grad_scale, found_inf)
    buffers = momentum_buffer_list if momentum != 0 else []
    rest = nesterov, weight_decay, maximize
    if not [buffer for buffer in buffers if buffer is None]:
        rules.sgd.call(params, d_p_list, buffers, lr, momentum, dampening, *rest)
        return
    for at, (param, grad, buffer) in enumerate(zip(params, d_p_list, buffers, strict=True)):
        if buffer is None:  # A buffer starts as the first gradient, undamped.
            buffers[at] = rushlight.zeros_like(param)
        damped = 0.0 if buffer is None else dampening
        rules.sgd.call([param], [grad], [buffers[at]], lr, momentum, damped, *rest)
