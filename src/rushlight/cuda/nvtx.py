"""Marks for NVIDIA's profilers. They are counted, so that they nest, and are sent nowhere."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any


class _Ranges(threading.local):
    depth = 0


_ranges = _Ranges()


def range_push(msg: str) -> int:
    """Open a range, and return how many were open before."""
    _ranges.depth += 1
    return _ranges.depth - 1


def range_pop() -> int:
    """Close the innermost range, and return how many stay open."""
    _ranges.depth = max(_ranges.depth - 1, 0)
    return _ranges.depth


def mark(msg: str) -> None:
    """Do nothing: no profiler is listening."""


@contextlib.contextmanager
def range(msg: str, *args: Any, **kwargs: Any) -> Iterator[None]:
    """A range around a block or a function."""
    range_push(msg)
    try:
        yield
    finally:
        range_pop()
