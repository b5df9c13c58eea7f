"""Settings that a call changes for good, and that a block or a decorator changes for a while."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._api.modes import Mode


class Switch(Mode):
    """Assigns `mode` at once to the attribute that a subclass names as its `target`."""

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
