"""What all learning-rate schedulers share."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.optim.optimizer import Optimizer


def snapshot(value: Any) -> Any:
    """Return a rate that later steps cannot change, since a tensor is updated in place."""
    return value.clone() if isinstance(value, Tensor) else value


def set_option(group: dict[str, Any], name: str, value: Any) -> None:
    if isinstance(group[name], Tensor):
        group[name].fill_(value.reshape(()) if isinstance(value, Tensor) else value)
    else:
        group[name] = value


def check_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
    return optimizer


def for_each_group(name: str, optimizer: Optimizer, value: Any) -> list[Any]:
    """Return a setting for each parameter group, given one for all or a list."""
    count = len(check_optimizer(optimizer).param_groups)
    if not isinstance(value, (list, tuple)):
        value = [value] * count
    if len(value) != count:
        raise ValueError(f"expected {count} values for {name}, got {len(value)}")
    return [snapshot(item) for item in value]


def state_of_function(function: Any) -> dict[str, Any] | None:
    """Return what to save of a callable: the attributes of an object, nothing of a function."""
    is_object = hasattr(function, "__dict__") and not hasattr(function, "__code__")
    return dict(vars(function)) if is_object else None


class LRScheduler:
    """Sets the learning rate of each parameter group. Subclasses define `get_lr`.

    Call `step` after the optimizer's. To resume, load a state dictionary or give `last_epoch`.
    """

    _get_lr_called_within_step = False
    _is_initial = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = check_optimizer(optimizer)
        for at, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"param 'initial_lr' is not specified in param_groups[{at}] when resuming: "
                    f"load the optimizer's state first"
                )
        self.base_lrs = self._options("initial_lr")
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        self.step()
        self._is_initial = False

    def _options(self, name: str) -> list[Any]:
        return [snapshot(group[name]) for group in self.optimizer.param_groups]

    def _scaled(self, factor: float) -> list[Any]:
        """Return the current rates times `factor`, so that several schedulers can be combined."""
        return [group["lr"] * factor for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[Any]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates):
            set_option(group, "lr", rate)
        self._last_lr = self._options("lr")

    def state_dict(self) -> dict[str, Any]:
        """Return the scheduler's state, which leaves out the optimizer's."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore what `state_dict` returned."""
        vars(self).update(state_dict)

    def get_last_lr(self) -> list[Any]:
        """Return the rate that the last step set for each group."""
        return self._last_lr

    def get_lr(self) -> list[Any]:
        """Compute the next rate of each group, for `step`. To look at them, use `get_last_lr`."""
        raise NotImplementedError

    def step(self, epoch: int | None = None) -> None:
        """Advance the schedule by one, or jump to `epoch`."""
        is_watched = getattr(type(self.optimizer).step, "hooked", False)
        if (
            self._step_count == 1
            and is_watched
            and not getattr(self.optimizer, "_opt_called", False)
        ):
            warnings.warn(
                "Detected call of `lr_scheduler.step()` before `optimizer.step()`, which skips "
                "the first value of the schedule",
                stacklevel=2,
            )
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        compute = (
            self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr)
        )
        with _enable_get_lr_call(self):
            self._set_rates(compute())


class _enable_get_lr_call:
    """Tells a subclass's `get_lr` that `step` is its caller."""

    def __init__(self, o: LRScheduler) -> None:
        self.o = o

    def __enter__(self) -> None:
        self.o._get_lr_called_within_step = True

    def __exit__(self, *exception: object) -> None:
        self.o._get_lr_called_within_step = False
