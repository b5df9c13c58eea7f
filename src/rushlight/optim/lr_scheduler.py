"""Schedules for the learning rate."""

import warnings

from rushlight.optim._schedules.base import LRScheduler, _enable_get_lr_call  # noqa: F401
from rushlight.optim._schedules.combined import ChainedScheduler, SequentialLR
from rushlight.optim._schedules.cycles import CosineAnnealingWarmRestarts, CyclicLR, OneCycleLR
from rushlight.optim._schedules.decays import (
    ConstantLR,
    CosineAnnealingLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    ReduceLROnPlateau,
    StepLR,
)
from rushlight.optim.optimizer import Optimizer  # noqa: F401

__all__ = [
    "ChainedScheduler", "ConstantLR", "CosineAnnealingLR", "CosineAnnealingWarmRestarts",
    "CyclicLR", "ExponentialLR", "LRScheduler", "LambdaLR", "LinearLR", "MultiStepLR",
    "MultiplicativeLR", "OneCycleLR", "PolynomialLR", "ReduceLROnPlateau", "SequentialLR", "StepLR",
]  # fmt: skip

for _name in __all__:
    globals()[_name].__module__ = __name__  # Where PyTorch looks for a pickled scheduler.


class _LRScheduler(LRScheduler):
    """An older name of `LRScheduler`."""


def _warn_get_lr_called_within_step(lr_scheduler: LRScheduler) -> None:
    if not lr_scheduler._get_lr_called_within_step:
        warnings.warn("use `get_last_lr()` to see the current learning rate", stacklevel=3)
