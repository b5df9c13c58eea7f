"""Averaging a model's weights over training (Izmailov and others, 2018)."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.nn.modules.batchnorm import _BatchNorm
from rushlight.nn.modules.module import Module
from rushlight.optim._schedules.base import LRScheduler, for_each_group
from rushlight.optim._schedules.decays import cosine_weight
from rushlight.optim.optimizer import Optimizer

__all__ = [
    "SWALR", "AveragedModel", "get_ema_avg_fn", "get_ema_multi_avg_fn", "get_swa_avg_fn",
    "get_swa_multi_avg_fn", "update_bn",
]  # fmt: skip

# Each takes the average so far, the new value, and the number of values averaged so far.
Average = Callable[[Tensor, Tensor, Any], Tensor]
ListAverage = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


def get_swa_avg_fn() -> Average:
    """Return the update of a mean that weighs all values equally."""
    return lambda average, value, count: average + (value - average) / (count + 1)


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """Return the update of an exponential moving average."""
    if not 0 <= decay <= 1:
        raise ValueError(f"Invalid decay value {decay}: it must be between 0 and 1")
    return lambda average, value, count: decay * average + (1 - decay) * value


def _in_place(average: Average) -> ListAverage:
    @rushlight.no_grad()
    def update(averages: Sequence[Tensor], values: Sequence[Tensor], count: Any) -> None:
        for target, value in zip(averages, values, strict=True):
            target.copy_(average(target, value, count))

    return update


def get_swa_multi_avg_fn() -> ListAverage:
    """Return `get_swa_avg_fn` as an update of lists of tensors, in place."""
    return _in_place(get_swa_avg_fn())


def get_ema_multi_avg_fn(decay: float = 0.999) -> ListAverage:
    """Return `get_ema_avg_fn` as an update of lists of tensors, in place."""
    return _in_place(get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of `model` that holds a running average of its parameters, by default their mean.

    Buffers are averaged too if `use_buffers`, and are otherwise copied.
    """

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: Average | None = None,
        multi_avg_fn: ListAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("Only one of avg_fn and multi_avg_fn should be provided")
        self.module = copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", rushlight.tensor(0, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def _averaged(self, model: Module) -> list[Tensor]:
        return [*model.parameters(), *(model.buffers() if self.use_buffers else ())]

    def update_parameters(self, model: Module) -> None:
        """Add the current weights of `model` to the average."""
        take_latest = _in_place(lambda average, value, count: value)
        update = self.multi_avg_fn or _in_place(self.avg_fn or get_swa_avg_fn())
        update = update if self.n_averaged else take_latest
        with rushlight.no_grad():
            update(self._averaged(self.module), self._averaged(model), self.n_averaged)
        if not self.use_buffers:
            take_latest(list(self.module.buffers()), list(model.buffers()), None)
        self.n_averaged.add_(1)


def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Recompute the statistics of batch normalization from one pass over `loader`."""
    momenta = {layer: layer.momentum for layer in model.modules() if isinstance(layer, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    for layer in momenta:
        layer.reset_running_stats()
        layer.momentum = None
    try:
        model.train()
        with rushlight.no_grad():
            for batch in loader:
                inputs = batch[0] if isinstance(batch, (list, tuple)) else batch
                model(inputs if device is None else inputs.to(device))
    finally:
        for layer, momentum in momenta.items():
            layer.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Moves each rate to `swa_lr` over `anneal_epochs`, along a "cos" or "linear" curve."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | list[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', got {anneal_strategy!r}")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be equal or greater than 0, got {anneal_epochs}")
        for lr, group in zip(for_each_group("swa_lr", optimizer, swa_lr), optimizer.param_groups):
            group["swa_lr"] = lr
        self._anneal_strategy, self.anneal_epochs = anneal_strategy, anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _remaining(self, step: int) -> float:
        """Return how much of the way to `swa_lr` is left after `step` steps."""
        done = min(max(step / self.anneal_epochs, 0), 1) if self.anneal_epochs else 1
        return cosine_weight(done) if self._anneal_strategy == "cos" else 1 - done

    def get_lr(self) -> list[Any]:
        now, before = (self._remaining(self._step_count - back) for back in (1, 2))
        ratio = now / before if before else 0.0
        pairs = zip(self._options("lr"), self._options("swa_lr"))
        return [target + (lr - target) * ratio for lr, target in pairs]
