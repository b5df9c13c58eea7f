"""Schedules that rise and fall."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rushlight.optim._schedules.base import (
    LRScheduler,
    for_each_group,
    set_option,
    state_of_function,
)
from rushlight.optim._schedules.decays import cosine_weight
from rushlight.optim.optimizer import Optimizer

PerGroup = float | list[float]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls to `eta_min` along a cosine, and restarts: after `T_0` epochs, then `T_mult` times as
    many each time (Loshchilov and Hutter, 2017).
    """

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        for name, value in (("T_0", T_0), ("T_mult", T_mult)):
            if not isinstance(value, int) or value < 1:
                raise ValueError(f"Expected positive integer {name}, but got {value}")
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        weight = cosine_weight(self.T_cur / self.T_i)
        return [self.eta_min + (lr - self.eta_min) * weight for lr in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Advance by one epoch, or jump to `epoch`, which may be a fraction."""
        if epoch is None:
            epoch, self.T_cur = self.last_epoch + 1, self.T_cur + 1
        elif epoch < 0:
            raise ValueError(f"Expected non-negative epoch, but got {epoch}")
        else:
            self.T_cur, self.T_i = epoch % self.T_0 if self.T_mult == 1 else epoch, self.T_0
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        self._update_lr(math.floor(epoch))


class _MomentumCycle(LRScheduler):
    """A schedule that can move the momentum, or Adam's first beta, against the rate."""

    def _prepare_momentum(
        self, optimizer: Optimizer, base: PerGroup, peak: PerGroup, is_new: bool
    ) -> tuple[list[float], list[float]]:
        if "momentum" not in optimizer.defaults and "betas" not in optimizer.defaults:
            raise ValueError(
                "optimizer must support momentum or beta1 with `cycle_momentum` option enabled"
            )
        self.use_beta1 = "betas" in optimizer.defaults
        bases = for_each_group("base_momentum", optimizer, base)
        peaks = for_each_group("max_momentum", optimizer, peak)
        for group, low, high in zip(optimizer.param_groups if is_new else (), bases, peaks):
            group["max_momentum"], group["base_momentum"] = high, low
        return bases, peaks

    def _set_momentum(self, group: dict[str, Any], momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class CyclicLR(_MomentumCycle):
    """Moves linearly from `base_lr` to `max_lr` and back, again and again (Smith, 2017).

    The height is constant ("triangular"), halves each cycle ("triangular2"), is `gamma ** step`
    ("exp_range"), or is `scale_fn` of the "cycle" or the "iterations", as `scale_mode` says.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: PerGroup,
        max_lr: PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.8,
        max_momentum: PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        if scale_fn is None:
            if mode not in ("triangular", "triangular2", "exp_range"):
                raise ValueError(f"mode is invalid and scale_fn is None: {mode!r}")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        base_lrs = for_each_group("base_lr", optimizer, base_lr)
        self.max_lrs = for_each_group("max_lr", optimizer, max_lr)
        self.total_size = float(
            step_size_up + (step_size_up if step_size_down is None else step_size_down)
        )
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self.scale_mode = mode, gamma, scale_mode
        self._scale_fn_custom, self.cycle_momentum = scale_fn, cycle_momentum
        is_new = last_epoch == -1
        if cycle_momentum:
            self.base_momentums, self.max_momentums = self._prepare_momentum(
                optimizer, base_momentum, max_momentum, is_new
            )
        for group, lr in zip(optimizer.param_groups if is_new else (), base_lrs):
            set_option(group, "lr", lr)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        """Return the relative height for a cycle or an iteration."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return self.gamma**x
        return 0.5 ** (x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[Any]:
        cycle, phase = divmod(self.last_epoch / self.total_size, 1)
        rising = phase <= self.step_ratio
        height = phase / self.step_ratio if rising else (1 - phase) / (1 - self.step_ratio)
        height *= self.scale_fn(int(cycle) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            ranges = zip(self.optimizer.param_groups, self.base_momentums, self.max_momentums)
            for group, low, high in ranges:
                self._set_momentum(group, high - (high - low) * height)
        return [low + (high - low) * height for low, high in zip(self.base_lrs, self.max_lrs)]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_scale_fn_custom": state_of_function(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})
        if (state := state_dict.get("_scale_fn_custom")) is not None:
            vars(self._scale_fn_custom).update(state)


def _phases(total: int, pct_start: float, three_phase: bool) -> list[dict[str, Any]]:
    """Return each phase's last step, and the group options that it moves between."""
    peak, high, low = pct_start * total - 1, "max_momentum", "base_momentum"
    rows = [(peak, "initial_lr", "max_lr", high, low)]
    if three_phase:
        rows.append((2 * peak, "max_lr", "initial_lr", low, high))
    rows.append((total - 1, rows[-1][2], "min_lr", rows[-1][4], high))
    keys = ("end_step", "start_lr", "end_lr", "start_momentum", "end_momentum")
    return [dict(zip(keys, row)) for row in rows]


class OneCycleLR(_MomentumCycle):
    """Rises from `max_lr / div_factor` to `max_lr`, then falls to `final_div_factor` times less
    than it started (Smith and Topin, 2018). It is stepped after every batch.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.85,
        max_momentum: PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        counts: Any = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError(
                f"You must define either total_steps OR (epochs AND steps_per_epoch) as positive "
                f"integers, got {total_steps}, {epochs} and {steps_per_epoch}"
            )
        if not 0 <= pct_start <= 1:
            raise ValueError(f"Expected float between 0 and 1 pct_start, but got {pct_start}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', got {anneal_strategy!r}")
        self.total_steps = math.prod(counts)
        self._schedule_phases = _phases(self.total_steps, pct_start, three_phase)
        self._anneal_func_type, self.cycle_momentum = anneal_strategy, cycle_momentum
        peaks, is_new = for_each_group("max_lr", optimizer, max_lr), last_epoch == -1
        for group, peak in zip(optimizer.param_groups if is_new else (), peaks):
            start = peak / div_factor
            group.update(initial_lr=start, max_lr=peak, min_lr=start / final_div_factor)
        if cycle_momentum:
            self._prepare_momentum(optimizer, base_momentum, max_momentum, is_new)
        super().__init__(optimizer, last_epoch)

    def _anneal_func(self, start: float, end: float, pct: float) -> float:
        weight = cosine_weight(pct) if self._anneal_func_type == "cos" else 1 - pct
        return end + (start - end) * weight

    def _position(self) -> tuple[dict[str, Any], float]:
        """Return the current phase, and the fraction of it that is over."""
        start = 0.0
        for phase in self._schedule_phases:
            if self.last_epoch <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            start = phase["end_step"]
        length = phase["end_step"] - start
        return phase, (self.last_epoch - start) / length if length else 1.0

    def get_lr(self) -> list[Any]:
        if self.last_epoch > self.total_steps:
            raise ValueError(
                f"Tried to step {self.last_epoch} times. The specified number of total steps "
                f"is {self.total_steps}"
            )
        phase, pct = self._position()

        def value(group: dict[str, Any], name: str) -> float:
            return self._anneal_func(
                group[phase[f"start_{name}"]], group[phase[f"end_{name}"]], pct
            )

        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            self._set_momentum(group, value(group, "momentum"))
        return [value(group, "lr") for group in self.optimizer.param_groups]
