"""Runs a function with a recording open."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from rushlight._capture.interrupts import Uninterrupted
from rushlight._capture.recorder import Recording
from rushlight._capture.tree import Tree
from rushlight._core import registry
from rushlight._core.state import local, open_recordings

# After this many calls in a row that met new paths and ran nothing natively, recording rests.
_PATIENCE = 12
_LONGEST_REST = 64
_trees: weakref.WeakSet[Tree] = weakref.WeakSet()


def forget_all() -> None:
    for tree in list(_trees):
        tree.clear()


registry.on_invalidate.append(forget_all)


def new_tree() -> Tree:
    _trees.add(tree := Tree())
    return tree


def _open(recording: Recording) -> None:
    open_recordings.add(recording)
    local.change(session=recording, opened=recording)


def _close(recording: Recording) -> None:
    with Uninterrupted():
        try:
            recording.run_deferred(None)
        finally:
            local.change(session=None, opened=recording.outer)
            open_recordings.discard(recording)


@contextlib.contextmanager
def recording_on(tree: Tree, on_flush: Callable[..., None] | None = None) -> Iterator[Recording]:
    _open(recording := Recording(tree, on_flush))
    try:
        yield recording
    finally:
        _close(recording)


class Compiled:
    """The state of one compiled function. `run` calls any function under it."""

    forced_eager = False  # By `set_stance`, for all of them.

    def __init__(self, fullgraph: bool = False) -> None:
        self.tree = new_tree()
        self.on_flush: Callable[..., None] | None = _refuse_early_flush if fullgraph else None
        self.fruitless = self.resting = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.on_flush is _refuse_early_flush,)

    def run(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if local.session is not None or local.flushing or self.forced_eager:
            return function(*args, **kwargs)
        if self.resting:
            self.resting -= 1
            return function(*args, **kwargs)
        tree = self.tree
        before = tree.learned, tree.native_runs
        recording = Recording(tree, self.on_flush)
        try:
            _open(recording)
            return function(*args, **kwargs)
        finally:
            try:
                _close(recording)
            finally:
                if recording in open_recordings:  # Ctrl-C came just as that began.
                    _close(recording)
            fruitless = tree.learned != before[0] and tree.native_runs == before[1]
            self.fruitless = self.fruitless + 1 if fruitless else 0
            if self.fruitless > _PATIENCE and self.on_flush is None:
                self.resting = min(self.fruitless - _PATIENCE, _LONGEST_REST)

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def compiled(*args: Any, **kwargs: Any) -> Any:
            return self.run(function, args, kwargs)

        return compiled


def _refuse_early_flush(reason: str | None, *_: Any) -> None:
    if reason is not None:
        raise RuntimeError(f"fullgraph=True, but the recording had to be flushed early: {reason}")
