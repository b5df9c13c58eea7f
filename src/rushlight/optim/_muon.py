"""The Muon optimizer."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.optim import matrices
from rushlight.optim._rule import Group, Rate, RuleOptimizer
from rushlight.optim.optimizer import ParamsT

__all__ = ["Muon"]


class Muon(RuleOptimizer):
    """Momentum that is orthogonalised before each step. It is for real matrices only.

    `adjust_lr_fn` is "original", or "match_rms_adamw" to reuse rates that were tuned for AdamW.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        if adjust_lr_fn not in (None, "original", "match_rms_adamw"):
            raise ValueError(f"Adjust learning rate function {adjust_lr_fn} is not supported")
        super().__init__(
            params, lr=lr, weight_decay=weight_decay, momentum=momentum, nesterov=nesterov,
            ns_coefficients=ns_coefficients, eps=eps, ns_steps=ns_steps, adjust_lr_fn=adjust_lr_fn,
        )  # fmt: skip

    def _check_group(self, group: Group) -> None:
        super()._check_group(group)
        for param in group["params"]:
            if param.ndim != 2 or param.is_complex():
                raise ValueError(f"Muon only supports 2D parameters of reals, got {param._spec}")

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        state = self._columns(group, params, "momentum_buffer")
        options = group["lr"], group["weight_decay"], group["momentum"], group["nesterov"]
        iteration = *group["ns_coefficients"], group["eps"], group["ns_steps"]
        like_adamw = group["adjust_lr_fn"] == "match_rms_adamw"
        matrices.muon.call(params, grads, *state, *options, like_adamw, *iteration)
