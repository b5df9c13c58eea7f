"""The L-BFGS optimizer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.optim._line_search import Point, WolfeSearch
from rushlight.optim._rule import Rate, check_options
from rushlight.optim.optimizer import Optimizer, ParamsT

__all__ = ["LBFGS"]


def _as_real(tensor: Tensor) -> Tensor:
    return rushlight.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def _direction(state: dict[str, Any], grad: Tensor) -> Tensor:
    """Multiply `-grad` by the estimate of the inverse Hessian, with the two-loop recursion."""
    history = list(zip(state["old_stps"], state["old_dirs"], state["ro"]))
    direction, weights = -grad, []
    for move, change, inverse_curvature in reversed(history):
        weights.append(move.dot(direction) * inverse_curvature)
        direction = direction.addcmul(change, weights[-1], value=-1)
    direction = direction * state["H_diag"]
    for (move, change, inverse_curvature), weight in zip(history, reversed(weights)):
        direction = direction.addcmul(move, weight - change.dot(direction) * inverse_curvature)
    return direction


def _remember(state: dict[str, Any], grad: Tensor, limit: int) -> None:
    """Add the last move and the change of gradient that it caused, if they show curvature."""
    move, change = state["d"] * state["t"], grad - state["prev_flat_grad"]
    curvature = move.dot(change)
    if curvature > 1e-10:
        for name, latest in (("old_stps", move), ("old_dirs", change), ("ro", 1 / curvature)):
            state[name] = [*state[name], latest][-limit:]
        state["H_diag"] = curvature / change.dot(change)


class LBFGS(Optimizer):
    """A quasi-Newton method over one group of parameters, from the last `history_size` moves.

    One `step` makes up to `max_iter` moves, of length `lr` unless `line_search_fn` is
    "strong_wolfe". It stops after `max_eval` evaluations, or when it is within a tolerance.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: Rate = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        check_options(defaults)
        super().__init__(params, defaults)

    def _check_group(self, group: dict[str, Any]) -> None:
        if self.param_groups:
            raise ValueError("LBFGS doesn't support per-parameter options (parameter groups)")
        super()._check_group(group)

    @property
    def _params(self) -> list[Tensor]:
        return self.param_groups[0]["params"]

    def _gather_flat_grad(self) -> Tensor:
        grads = [rushlight.zeros_like(p) if p.grad is None else p.grad for p in self._params]
        return rushlight.cat(
            [_as_real(g.to_dense() if g.is_sparse else g).reshape(-1) for g in grads]
        )

    def _move_to(self, start: list[Tensor], direction: Tensor, t: float) -> None:
        parts = (direction * t).split([origin.numel() for origin in start])
        for param, origin, part in zip(self._params, start, parts):
            _as_real(param).copy_(origin + part.view(origin.shape))

    @rushlight.no_grad()
    def step(self, closure: Callable[[], Any]) -> Any:
        """Minimise `closure`, which computes the gradients. Return the first loss it gave."""
        group, state = self.param_groups[0], self.state[self._params[0]]
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(f"only 'strong_wolfe' is supported, got {group['line_search_fn']!r}")
        state.setdefault("n_iter", 0)
        limit = state.setdefault("func_evals", 0) + group["max_eval"]

        def evaluate() -> tuple[Any, Tensor]:
            state["func_evals"] += 1
            with rushlight.enable_grad():
                loss = closure()
            return loss, self._gather_flat_grad()

        first, grad = evaluate()
        loss, tolerance = float(first), group["tolerance_change"]
        for moves_left in reversed(range(group["max_iter"])):
            if grad.abs().max() <= group["tolerance_grad"]:
                break
            here = self._choose_direction(state, loss, grad)
            if here.slope > -tolerance:
                break
            if group["line_search_fn"]:
                state["t"], loss, _, grad = self._search(
                    evaluate, here, limit - state["func_evals"]
                )
            else:
                self._move_to([_as_real(p) for p in self._params], state["d"], state["t"])
                if moves_left:
                    latest, grad = evaluate()
                    loss = float(latest)
            is_stuck = (state["d"] * state["t"]).abs().max() <= tolerance
            if state["func_evals"] >= limit or is_stuck or abs(loss - here.loss) < tolerance:
                break
        return first

    def _choose_direction(self, state: dict[str, Any], loss: float, grad: Tensor) -> Point:
        """Set the direction `d` and the length `t` to try, and return the current point."""
        group = self.param_groups[0]
        state["n_iter"] += 1
        length = float(group["lr"])
        if state["n_iter"] == 1:
            state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
            length /= max(1.0, float(grad.abs().sum()))
        else:
            _remember(state, grad, group["history_size"])
        state.update(d=_direction(state, grad), t=length, prev_flat_grad=grad, prev_loss=loss)
        return Point(0.0, loss, float(grad.dot(state["d"])), grad)

    def _search(self, evaluate: Callable[[], Any], here: Point, budget: int) -> Point:
        state = self.state[self._params[0]]
        start, direction = [_as_real(param).clone() for param in self._params], state["d"]

        def at(t: float) -> Point:
            self._move_to(start, direction, t)
            loss, grad = evaluate()
            return Point(t, float(loss), float(grad.dot(direction)), grad)

        resolution = 1e-9 / (float(direction.abs().max()) or 1.0)
        best = WolfeSearch(at, here, budget, resolution).run(state["t"])
        self._move_to(start, direction, best.t)
        return best
