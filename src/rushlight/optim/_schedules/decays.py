"""Schedules that are a function of the number of steps, or of a metric's progress."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rushlight.optim._schedules.base import (
    LRScheduler,
    check_optimizer,
    for_each_group,
    state_of_function,
)
from rushlight.optim.optimizer import Optimizer


class _FunctionSchedule(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: Any, last_epoch: int = -1) -> None:
        self.lr_lambdas = for_each_group("lr_lambda", optimizer, lr_lambda)
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"lr_lambdas": list(map(state_of_function, self.lr_lambdas))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})
        for function, state in zip(self.lr_lambdas, state_dict["lr_lambdas"]):
            if state is not None:
                vars(function).update(state)


class LambdaLR(_FunctionSchedule):
    """The initial rate times `lr_lambda(epoch)`. There may be a function for each group."""

    def get_lr(self) -> list[Any]:
        return [lr * factor(self.last_epoch) for lr, factor in zip(self.base_lrs, self.lr_lambdas)]


class MultiplicativeLR(_FunctionSchedule):
    """Multiplies the rate by `lr_lambda(epoch)`. There may be a function for each group."""

    def get_lr(self) -> list[Any]:
        rates = self._options("lr")
        if self._is_initial:
            return rates
        return [lr * factor(self.last_epoch) for lr, factor in zip(rates, self.lr_lambdas)]


class _FactorSchedule(LRScheduler):
    """Scales the initial rate by `_factor(epoch)`, as a product of each epoch's `_ratio`."""

    def _factor(self, epoch: int) -> float:
        raise NotImplementedError

    def _ratio(self, epoch: int) -> float:
        before = self._factor(epoch - 1)
        return self._factor(epoch) / before if before else 1.0

    def get_lr(self) -> list[Any]:
        if self.last_epoch == 0:
            return self._scaled(self._factor(0))
        return self._scaled(1.0 if self._is_initial else self._ratio(self.last_epoch))

    def _get_closed_form_lr(self) -> list[Any]:
        return [lr * self._factor(self.last_epoch) for lr in self.base_lrs]


class StepLR(_FactorSchedule):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)

    def _ratio(self, epoch: int) -> float:
        return 1.0 if epoch % self.step_size else self.gamma


class MultiStepLR(_FactorSchedule):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma ** sum(count for at, count in self.milestones.items() if at <= epoch)

    def _ratio(self, epoch: int) -> float:
        return self.gamma ** self.milestones.get(epoch, 0)


class ExponentialLR(_FactorSchedule):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma**epoch

    def _ratio(self, epoch: int) -> float:
        return self.gamma


class ConstantLR(_FactorSchedule):
    """Scales the rate by `factor` for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(
                f"Constant multiplicative factor expected to be between 0 and 1, got {factor}"
            )
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1.0

    def get_lr(self) -> list[Any]:
        if self.factor == 0 and self.last_epoch == self.total_iters:
            return list(self.base_lrs)  # No ratio leads back from zero.
        return super().get_lr()


class LinearLR(_FactorSchedule):
    """Scales the rate by a factor that moves linearly over the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(
                f"expected a start_factor in (0, 1] and an end_factor in [0, 1], "
                f"got {start_factor} and {end_factor}"
            )
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        progress = _progress(epoch, self.total_iters)
        return self.start_factor + (self.end_factor - self.start_factor) * progress


class PolynomialLR(_FactorSchedule):
    """Scales the rate by `(1 - epoch / total_iters) ** power`, until that is zero."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return (1 - _progress(epoch, self.total_iters)) ** self.power


def _progress(epoch: int, total: int) -> float:
    return min(epoch, total) / total if total else 0.0


def cosine_weight(fraction: float) -> float:
    """Fall from 1 to 0 along half a cosine wave, as `fraction` goes from 0 to 1."""
    return (1 + math.cos(math.pi * fraction)) / 2


class CosineAnnealingLR(LRScheduler):
    """Follows a cosine wave that takes `T_max` epochs from the initial rate down to `eta_min`."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        rates, low = self._options("lr"), self.eta_min
        if self._is_initial:
            return rates
        now, before = (cosine_weight((self.last_epoch - back) / self.T_max) for back in (0, 1))
        if (self.last_epoch - 1 - self.T_max) % (2 * self.T_max) == 0:  # Up from the trough.
            return [lr + (base - low) * now for lr, base in zip(rates, self.base_lrs)]
        return [low + (lr - low) * now / before for lr in rates]

    def _get_closed_form_lr(self) -> list[Any]:
        weight = cosine_weight(self.last_epoch / self.T_max)
        return [self.eta_min + (lr - self.eta_min) * weight for lr in self.base_lrs]


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` once a metric has not improved for over `patience` steps.

    An improvement must exceed `threshold`, relatively ("rel") or absolutely ("abs"). The next
    `cooldown` steps after a reduction do not count, and a reduction below `eps` is skipped.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: list[float] | float = 0,
        eps: float = 1e-8,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"Factor should be < 1.0, got {factor}")
        if mode not in ("min", "max"):
            raise ValueError(f"mode {mode} is unknown!")
        if threshold_mode not in ("rel", "abs"):
            raise ValueError(f"threshold mode {threshold_mode} is unknown!")
        self.optimizer = check_optimizer(optimizer)
        self.min_lrs = for_each_group("min_lr", optimizer, min_lr)
        self.default_min_lr = None if isinstance(min_lr, (list, tuple)) else min_lr
        self.factor, self.patience, self.cooldown, self.eps = factor, patience, cooldown, eps
        self.mode, self.threshold, self.threshold_mode = mode, threshold, threshold_mode
        self.mode_worse = math.inf if mode == "min" else -math.inf
        self.last_epoch, self._last_lr = 0, self._options("lr")
        self._reset()

    def _reset(self) -> None:
        self.best, self.cooldown_counter, self.num_bad_epochs = self.mode_worse, 0, 0

    @property
    def in_cooldown(self) -> bool:
        """Whether steps without improvement are being ignored."""
        return self.cooldown_counter > 0

    def _is_better(self, a: float, best: float) -> bool:
        change = -self.threshold if self.mode == "min" else self.threshold
        needed = best * (1 + change) if self.threshold_mode == "rel" else best + change
        return a < needed if self.mode == "min" else a > needed

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Note the metric's latest value, and reduce the rates if it has stalled."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.num_bad_epochs += 1
        if self._is_better(current := float(metrics), self.best):
            self.best, self.num_bad_epochs = current, 0
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self._reduce_lr(self.last_epoch)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._last_lr = self._options("lr")

    def _reduce_lr(self, epoch: int) -> None:
        rates = [float(lr) for lr in self._options("lr")]
        if len(rates) != len(self.min_lrs):
            if self.default_min_lr is None:
                raise RuntimeError(
                    f"the optimizer now has {len(rates)} groups: update `min_lrs` to match"
                )
            self.min_lrs = [self.default_min_lr] * len(rates)
        reduced = [max(lr * self.factor, low) for lr, low in zip(rates, self.min_lrs)]
        self._set_rates(new if old - new > self.eps else old for old, new in zip(rates, reduced))
