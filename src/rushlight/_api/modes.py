"""Switches for grad mode and for the default dtype and seed."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any

from rushlight._core import dtypes, inference, registry
from rushlight._core.dtypes import DType
from rushlight._core.generator import default_generator, default_gpu_generator
from rushlight._core.state import local, settle_all

__all__ = [
    "enable_grad", "get_default_dtype", "inference_mode", "is_grad_enabled",
    "is_inference_mode_enabled", "manual_seed", "no_grad",
    "set_default_dtype", "set_grad_enabled",
]  # fmt: skip


class Mode:
    """A context manager that also decorates functions and generators, with or without `()`."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and callable(args[0]):
            return cls()(args[0])
        return super().__new__(cls)

    def __enter__(self) -> Any:
        raise NotImplementedError

    def __exit__(self, *exception: object) -> None:
        raise NotImplementedError

    def clone(self) -> Mode:
        return type(self)()

    def __call__(self, function: Callable[..., Any]) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.clone():
                return function(*args, **kwargs)

        def iterate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            generator = function(*args, **kwargs)
            resume, value = generator.send, None
            while True:
                try:
                    with self.clone():
                        item = resume(value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = generator.send, (yield item)
                except BaseException as error:
                    resume, value = generator.throw, error

        return functools.wraps(function)(iterate if inspect.isgeneratorfunction(function) else call)


class no_grad(Mode):
    """Results computed under this have no history."""

    enabled = False

    def __enter__(self) -> None:
        self.prev, local.grad_enabled = local.grad_enabled, self.enabled

    def __exit__(self, *exception: object) -> None:
        local.grad_enabled = self.prev


class enable_grad(no_grad):
    """Turns grad mode back on."""

    enabled = True


class Switch(Mode):
    """Assigns `mode` at once to a subclass's `target`. A block or a decorator restores it."""

    target: tuple[Any, str]

    def __init__(self, mode: Any) -> None:
        self.mode, self.prev = mode, getattr(*self.target)
        self.__enter__()

    def __enter__(self) -> None:
        setattr(*self.target, self.mode)

    def __exit__(self, *exception: object) -> None:
        setattr(*self.target, self.prev)

    def clone(self) -> Mode:
        twin = object.__new__(type(self))
        twin.mode, twin.prev = self.mode, getattr(*self.target)
        return twin

    def __call__(self, function: Callable[..., Any]) -> Any:
        self.__exit__()
        return super().__call__(function)


class set_grad_enabled(Switch):
    """Sets grad mode at once. As a context manager or decorator, it restores it afterwards."""

    target = local, "grad_enabled"

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))


class inference_mode(Mode):
    """Like `no_grad`. Afterwards, its tensors cannot be written to or saved for backward."""

    def __init__(self, mode: bool = True) -> None:
        self.mode = bool(mode)

    def __enter__(self) -> None:
        self.prev = local.inference, local.grad_enabled
        local.inference, local.grad_enabled = self.mode, not self.mode
        self.outer = inference.switch(inference.Block() if self.mode else None)

    def __exit__(self, *exception: object) -> None:
        local.inference, local.grad_enabled = self.prev
        inference.switch(self.outer)

    def clone(self) -> Mode:
        return inference_mode(self.mode)


def is_inference_mode_enabled() -> bool:
    """Return whether this thread is inside `inference_mode`."""
    return local.inference


def is_grad_enabled() -> bool:
    """Return whether operators record their history in this thread."""
    return local.grad_enabled


def get_default_dtype() -> DType:
    """Return the dtype of Python floats and of factories."""
    return dtypes.defaults.floating


def set_default_dtype(d: DType) -> None:
    """Set the dtype of Python floats and of factories."""
    if not isinstance(d, DType) or not d.is_floating_point:
        raise TypeError("only floating-point types are supported as the default type")
    if d is not dtypes.defaults.floating:
        settle_all("set_default_dtype()")
        dtypes.defaults.floating = d
        registry.invalidate()


def manual_seed(seed: int) -> Any:
    """Seed the default generators, and return the CPU's."""
    default_gpu_generator.manual_seed(seed)
    return default_generator.manual_seed(seed)
