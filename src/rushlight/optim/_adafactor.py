"""The Adafactor optimizer."""

from __future__ import annotations

import rushlight
from rushlight._core.tensor import Tensor
from rushlight._ops.optim import matrices
from rushlight.optim._rule import Group, Rate, RuleOptimizer
from rushlight.optim.optimizer import ParamsT

__all__ = ["Adafactor"]


class Adafactor(RuleOptimizer):
    """Keeps a matrix's second moment as row and column means (Shazeer and Stern, 2018).

    A step is relative to the parameter's size, which counts as at least `eps[1]`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        if beta2_decay > 0 or d < 1:
            raise ValueError(f"expected beta2_decay <= 0 and d >= 1, got {beta2_decay} and {d}")
        super().__init__(
            params, lr=lr, beta2_decay=beta2_decay, eps=eps, d=d, weight_decay=weight_decay,
            foreach=foreach, maximize=maximize,
        )  # fmt: skip

    def _initial(self, name: str, param: Tensor, group: Group) -> Tensor:
        if param.is_complex():
            raise RuntimeError("Adafactor does not support complex parameters")
        if name in ("row_var", "col_var"):
            return rushlight.zeros_like(param.narrow(-1 if name == "row_var" else -2, 0, 1))
        return super()._initial(name, param, group)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        for factored, names in (
            (True, ("row_var", "col_var", None)),
            (False, (None, None, "variance")),
        ):
            chosen = [param for param in params if (param.ndim > 1) is factored]
            if chosen:
                floor, least = group["eps"]
                options = group["lr"], group["beta2_decay"], floor, least, group["d"]
                state = self._columns(group, chosen, *names, "step")
                matrices.adafactor.call(
                    chosen, [param.grad for param in chosen], *state, *options,
                    group["weight_decay"], group["maximize"],
                )  # fmt: skip
