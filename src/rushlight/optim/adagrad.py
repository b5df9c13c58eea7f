"""The Adagrad optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import rules
from rushlight.optim._rule import Group, Rate, RuleOptimizer, filled_like
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adagrad"]


class Adagrad(RuleOptimizer):
    """Scales each element by the sum of its squared gradients (Duchi and others, 2011)."""

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params, lr=lr, lr_decay=lr_decay, weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value, eps=eps, foreach=foreach,
            maximize=maximize, differentiable=differentiable, fused=fused,
        )  # fmt: skip
        for group in self.param_groups:
            self._columns(group, group["params"], "sum", "step")

    def share_memory(self) -> None:
        """Move the sums to memory that other processes can share."""
        for state in self.state.values():
            state["sum"].share_memory_()

    def _initial(self, name: str, param: Tensor, group: Group) -> Tensor:
        if name == "sum":
            return filled_like(param, group["initial_accumulator_value"])
        return super()._initial(name, param, group)

    def _state_of_rows(self, group: Group) -> tuple[str, ...] | None:
        return None if group["weight_decay"] else ("sum", "step")

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        state = self._columns(group, params, "sum", "step")
        options = group["lr"], group["lr_decay"], group["eps"]
        rules.adagrad.call(
            params, grads, *state, *options, group["weight_decay"], group["maximize"]
        )
