"""The ASGD optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer, counter
from rushlight.optim.optimizer import ParamsT

__all__ = ["ASGD"]


class ASGD(RuleOptimizer):
    """Gradient descent that also keeps the average of its iterates (Polyak and Juditsky, 1992)."""

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(
            params, lr=lr, lambd=lambd, alpha=alpha, t0=t0, weight_decay=weight_decay,
            foreach=foreach, maximize=maximize, differentiable=differentiable,
            capturable=capturable,
        )  # fmt: skip

    def _initial(self, name: str, param: Tensor, group: Group) -> Tensor:
        if name in ("eta", "mu"):
            return counter(group["lr"] if name == "eta" else 1, param)
        return super()._initial(name, param, group)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        state = self._columns(group, params, "ax", "eta", "mu", "step")
        options = group["lr"], group["lambd"], group["alpha"], group["t0"]
        rules.asgd.call(params, grads, *state, *options, group["weight_decay"], group["maximize"])
