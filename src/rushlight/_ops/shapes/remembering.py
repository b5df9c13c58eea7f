"""Saves a composite operator from working out the same geometry on every call."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from rushlight._core.state import special

T = TypeVar("T")


def remembered(rule: Callable[..., T]) -> Callable[..., T]:
    """Cache a function of specs and integers, in eager mode: elsewhere they may be symbols."""
    cached = functools.lru_cache(512)(rule)

    def call(*args: Any) -> T:
        return rule(*args) if special else cached(*args)

    return call
