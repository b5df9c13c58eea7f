"""Optimizer steps as functions of lists of tensors, which they update in place."""

from rushlight.optim.adam import adam
from rushlight.optim.adamw import adamw
from rushlight.optim.sgd import sgd

__all__ = ["adam", "adamw", "sgd"]
