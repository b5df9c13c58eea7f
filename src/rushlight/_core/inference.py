"""Inference tensors: those that are made under `inference_mode`.

The mark is the class of a tensor's version counter, so views of one are inference tensors too.
While no thread is in the mode and no such tensor lives, each check is a test of an empty set.
"""

from __future__ import annotations

import os
import threading
from typing import Any

from rushlight._core.state import local, open_recordings
from rushlight._core.storage import Version

inferring: dict[int, Block] = {}  # By thread.
alive: set[int] = set()  # The blocks that have not ended, or whose tensors live on.


class Block:
    """One stay in the mode."""

    def __init__(self) -> None:
        self.alive = alive  # Still there while the interpreter exits.
        alive.add(id(self))

    def __del__(self) -> None:
        self.alive.discard(id(self))


class InferenceVersion(Version):
    """The version counter of an inference tensor, which refuses to count outside the mode."""

    __slots__ = ("_count", "block")
    block: Block

    @property
    def count(self) -> int:
        return self._count

    @count.setter
    def count(self, count: int) -> None:
        if not is_allowed():
            raise RuntimeError(
                "Inplace update to inference tensor outside InferenceMode is not allowed: write "
                "to a clone"
            )
        self._count = count


def is_allowed() -> bool:
    """Return whether inference tensors are free of limits. Deferred work may run in any mode."""
    return threading.get_ident() in inferring or bool(open_recordings)


def switch(block: Block | None) -> Block | None:
    """Put this thread in a block or in none, and return the one that it was in."""
    before = inferring.pop(threading.get_ident(), None)
    if block is not None:
        inferring[threading.get_ident()] = block
    return before


def mark(result: Any) -> Any:
    """Make an operator's new results inference tensors, if this thread is in the mode."""
    block = inferring.get(threading.get_ident())
    if block is None or local.flushing or local.tracer is not None or local.transforms:
        return result
    for tensor in result if isinstance(result, tuple) else (result,):
        if getattr(tensor, "_version_counter", True) is None:
            tensor._version_counter = version = object.__new__(InferenceVersion)
            version._count, version.written_at, version.block = 0, 0, block
    return result


def is_marked(tensor: Any) -> bool:
    return type(getattr(tensor, "_version_counter", None)) is InferenceVersion


def check_saved(values: Any) -> None:
    """Refuse to keep an inference tensor for a backward pass."""
    for value in values:
        if type(value) is tuple:
            check_saved(value)
        elif is_marked(value) and not is_allowed():
            raise RuntimeError(
                f"Inference tensors cannot be saved for backward, and this call needs a "
                f"{value._spec} one. Clone it, or make it under no_grad."
            )


def _forget_other_threads() -> None:
    for thread in inferring.keys() - {threading.get_ident()}:
        del inferring[thread]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
