"""`Variable`, the name that tensors with a history once had."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._core import engine
from rushlight._core.tensor import Tensor


class _Engine:
    def queue_callback(self, callback: Callable[[], Any]) -> None:
        """Call `callback` when the backward pass that is running is complete."""
        if engine.running.current is None:
            raise RuntimeError("Final callbacks can only be installed during backward pass.")
        engine.running.current.callbacks.append(callback)


class _EveryTensor(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_EveryTensor):
    """Calling this returns a new leaf on a tensor's memory. Every tensor is an instance."""

    _execution_engine = _Engine()

    def __new__(cls, data: Tensor, requires_grad: bool = False, volatile: bool = False) -> Any:
        if not isinstance(data, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        if volatile and requires_grad:
            raise ValueError("Variable can't be volatile and require_grad at the same time!")
        return data.detach().requires_grad_(requires_grad)
