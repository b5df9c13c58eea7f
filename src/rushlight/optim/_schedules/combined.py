"""Schedules that are made of other schedules."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import Any

from rushlight.optim._schedules.base import LRScheduler
from rushlight.optim._schedules.decays import ReduceLROnPlateau
from rushlight.optim.optimizer import Optimizer


class _Combined(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} expects at least one scheduler")
        for at, scheduler in enumerate(schedulers):
            if not hasattr(scheduler, "optimizer"):
                raise TypeError(f"{name} at index {at} should have `optimizer` as its attribute")
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(
                    f"{name} does not support `ReduceLROnPlateau`, which needs a metric"
                )
            optimizer = optimizer or scheduler.optimizer
            if scheduler.optimizer is not optimizer:
                raise ValueError(
                    f"{name} expects all schedulers to belong to the same optimizer, "
                    f"but the one at index {at} has another"
                )
        self.optimizer, self._schedulers = schedulers[0].optimizer, list(schedulers)

    def _update_lr(self, epoch: int | None = None) -> None:
        """Start from the initial rates, when a `SequentialLR` comes to this part of itself."""
        self._set_rates(self._options("initial_lr"))
        self._initial_step()

    def state_dict(self) -> dict[str, Any]:
        parts = [scheduler.state_dict() for scheduler in self._schedulers]
        return super().state_dict() | {"_schedulers": parts}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})
        for scheduler, state in zip(self._schedulers, state_dict["_schedulers"]):
            scheduler.load_state_dict(state)


class ChainedScheduler(_Combined):
    """Steps all of its schedulers each time, so that their effects multiply."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        super().__init__(schedulers, optimizer)
        self._last_lr = self._options("lr")

    def _initial_step(self) -> None:
        for scheduler in self._schedulers:
            scheduler._initial_step()
        self._last_lr = self._options("lr")

    def step(self) -> None:  # type: ignore[override]
        """Advance every scheduler by one."""
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = self._options("lr")


class SequentialLR(_Combined):
    """Follows one scheduler at a time. At each milestone the next starts from its beginning."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"expected the number of schedulers provided to be one more than the number of "
                f"milestones, got {len(schedulers)} and {len(milestones)}"
            )
        self._milestones, self.last_epoch = milestones, last_epoch
        # Each scheduler took its first step when it was made, and only the first one's counts.
        self._set_rates(self._options("initial_lr"))
        for scheduler in schedulers:
            self.recursive_undo(scheduler)
        self._initial_step()

    def recursive_undo(self, sched: Any = None) -> None:
        """Take back one step of a scheduler and of those that it is made of."""
        sched = self if sched is None else sched
        for part in getattr(sched, "_schedulers", ()):
            if getattr(part, "last_epoch", 0) >= 0:
                self.recursive_undo(part)
        if hasattr(sched, "last_epoch"):
            sched.last_epoch -= 1

    def _initial_step(self) -> None:
        self.last_epoch += 1
        self._schedulers[0]._initial_step()
        self._last_lr = self._schedulers[0].get_last_lr()

    def step(self) -> None:  # type: ignore[override]
        """Advance the current scheduler by one, or start the next."""
        self.last_epoch += 1
        at = bisect.bisect_right(self._milestones, self.last_epoch)
        scheduler = self._schedulers[at]
        if at and self._milestones[at - 1] == self.last_epoch:
            scheduler._update_lr(0)
        else:
            scheduler.step()
        self._last_lr = scheduler.get_last_lr()
