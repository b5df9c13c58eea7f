"""Scaling the loss, so that small gradients survive float16."""

from __future__ import annotations

import enum
import warnings
from collections.abc import Iterable
from typing import Any

import rushlight
from rushlight._api.sparse import stored_values
from rushlight._core import dtypes
from rushlight._core.devices import Device, is_available
from rushlight._core.tensor import Tensor
from rushlight._ops.optim import gradients

__all__ = ["GradScaler", "OptState"]

OptState = enum.Enum("OptState", "READY UNSCALED STEPPED", start=0)
_LARGEST_SCALE = 3.4028234663852886e38  # Of float32.
_SAVED = {
    key: f"_{key.lstrip('_')}"
    for key in ("scale", "growth_factor", "backoff_factor", "growth_interval", "_growth_tracker")
}


def _gradients_of(optimizer: Any) -> list[Tensor]:
    params = (param for group in optimizer.param_groups for param in group["params"])
    return stored_values([param.grad for param in params if param.grad is not None])


class GradScaler:
    """Multiplies the loss by a scale, and divides the gradients by it before a step.

    A step with a non-finite gradient is skipped, and multiplies the scale by `backoff_factor`.
    After `growth_interval` good steps in a row it is multiplied by `growth_factor`. A scaler for a
    device that is not available warns and is disabled, so that all its methods pass through.
    """

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and not is_available(Device(device).type):
            warnings.warn(
                f"GradScaler is enabled, but {device} is not available. Disabling.", stacklevel=2
            )
            enabled = False
        if enabled and not backoff_factor < 1 < growth_factor:
            raise AssertionError(
                f"the growth factor must be > 1.0 and the backoff factor < 1.0, "
                f"got {growth_factor} and {backoff_factor}"
            )
        self._device, self._enabled, self._scale = device, enabled, float(init_scale)
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval, self._growth_tracker = growth_interval, 0
        # Since the last update, by the optimizer's id: its stage and whether it met an overflow.
        self._stages: dict[int, tuple[OptState, Tensor]] = {}

    def scale(self, outputs: Any) -> Any:
        """Return a tensor, or each in nested iterables, times the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            return outputs * rushlight.full((), self._scale, dtype=dtypes.float32)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(
                f"outputs must be a Tensor or an iterable of Tensors, got {type(outputs)}"
            )
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def unscale_(self, optimizer: Any) -> None:
        """Divide an optimizer's gradients by the scale, as before clipping. Once for each step."""
        if not self._enabled:
            return
        if id(optimizer) in self._stages:
            raise RuntimeError(
                "unscale_() has already been called on this optimizer, directly or by step(), "
                "since the last update()"
            )
        grads = _gradients_of(optimizer)
        if any(grad.dtype is dtypes.float16 for grad in grads):
            raise ValueError("Attempting to unscale FP16 gradients.")
        overflowed = rushlight.zeros((), dtype=dtypes.bool)
        with rushlight.no_grad():
            gradients.unscale_.call(grads, overflowed, 1 / self._scale)
        self._stages[id(optimizer)] = OptState.UNSCALED, overflowed

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients, and call `optimizer.step` if they are all finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("Closure use is not currently supported if GradScaler is enabled.")
        if id(optimizer) not in self._stages:
            self.unscale_(optimizer)
        stage, overflowed = self._stages[id(optimizer)]
        if stage is OptState.STEPPED:
            raise RuntimeError("step() has already been called since the last update().")
        self._stages[id(optimizer)] = OptState.STEPPED, overflowed
        return None if overflowed else optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """End an iteration: adapt the scale, or set it to `new_scale`."""
        if not self._enabled:
            return
        stages, self._stages = self._stages, {}
        if new_scale is not None:
            self._scale = float(new_scale)
        elif not stages:
            raise AssertionError("No inf checks were recorded prior to update.")
        elif any(overflowed for _, overflowed in stages.values()):
            # At zero it could never grow again, nor be divided by.
            self._scale = max(self._scale * self._backoff_factor, 1 / _LARGEST_SCALE)
            self._growth_tracker = 0
        else:
            self._growth_tracker += 1
            if self._growth_tracker >= self._growth_interval:
                grown, self._growth_tracker = self._scale * self._growth_factor, 0
                self._scale = grown if grown <= _LARGEST_SCALE else self._scale

    def is_enabled(self) -> bool:
        """Return whether this scaler does anything."""
        return self._enabled

    def get_scale(self) -> float:
        """Return the current scale; 1 if disabled."""
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """Return the factor by which the scale grows."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Set the factor by which the scale grows."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """Return the factor by which the scale shrinks."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Set the factor by which the scale shrinks."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """Return the number of good steps after which the scale grows."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Set the number of good steps after which the scale grows."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """Return the scale and its settings; nothing if disabled."""
        return {key: getattr(self, name) for key, name in _SAVED.items() if self._enabled}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore what `state_dict` returned, unless disabled."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("The source state dict is empty: it is from a disabled GradScaler")
        vars(self).update({name: state_dict[key] for key, name in _SAVED.items()})
