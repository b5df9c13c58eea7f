"""What happens when a recording ends: eager kernels the first time, a native program after that."""

from __future__ import annotations

import collections
import contextlib
import sys
from collections.abc import Sequence
from typing import Any

from rushlight._capture.native_calls import compiling
from rushlight._capture.paths import Step
from rushlight._capture.replay import replay
from rushlight._capture.segment import Segment, picker
from rushlight._capture.shadow import Shadow

# Beyond these, the tree starts afresh.
MAX_STEPS = 200_000
MAX_PROGRAMS = 256
_MAX_LIVE_SETS = 16


def _reference_counts(tensors: Sequence[Any], pick: Any) -> Any:
    return map(sys.getrefcount, pick(tensors))


# What the count is for a tensor that only the recording's list holds.
_unheld = [object(), object()]
_is_held = next(_reference_counts(_unheld, picker([0, 1]))).__lt__


class Tree:
    """The paths of one compiled function, which all threads share."""

    def __init__(self) -> None:
        self.programs = 0  # Ever compiled.
        self.learned = 0  # Steps ever added.
        self.native_runs = self.eager_runs = 0
        self.clear()

    def clear(self) -> None:
        self.root = Step()
        # Shadows of the newest paths. Tracing a path again would take as long as it first did.
        self.shadows: collections.deque[Shadow] = collections.deque(maxlen=4)
        self.limits = (self.learned + MAX_STEPS, self.programs + MAX_PROGRAMS)

    def start(self) -> Step:
        if self.learned > self.limits[0] or self.programs > self.limits[1]:
            self.clear()
        return self.root

    def shadow_at(self, step: Step) -> Shadow:
        """Return a shadow that is the caller's alone, until it is put back in `shadows`."""
        others = []
        with contextlib.suppress(IndexError):
            while not (shadow := self.shadows.pop()).advance_to(step):
                others.append(shadow)
            self.shadows.extend(others[::-1])
            return shadow
        self.shadows.extend(others[::-1])
        shadow = Shadow(step.root)
        shadow.advance_to(step)
        return shadow

    @property
    def visits_to_compile(self) -> int:
        """This grows with the programs made, so that no input can cause a storm of them."""
        return 2 + (self.programs // 8) ** 2


class Exits:
    """The ways in which recordings have ended at one step: by which tensors were still alive."""

    def __init__(self, step: Step) -> None:
        calls = [x for x in step.path() if x.op is not None]
        self.deferred = [at for x in calls for at in range(x.size - len(x.new_specs), x.size)]
        self.pick, self.calls = picker(self.deferred), len(calls)
        self.visits: dict[bytes, int] = {}
        self.segments: dict[bytes, Segment | None] = {}

    def _compile(self, tree: Tree, step: Step, alive: bytes) -> Segment | None:
        if alive not in self.visits and len(self.visits) >= _MAX_LIVE_SETS:
            return None
        self.visits[alive] = self.visits.get(alive, 0) + 1
        if self.visits[alive] < tree.visits_to_compile:
            return None
        segment = None
        with compiling():
            shadow = tree.shadow_at(step)
            live = [at for at, is_alive in zip(self.deferred, alive) if is_alive]
            # The wrappers of transforms exist only in Python.
            if all(shadow.tensors[at]._spec.plain for at in live):
                segment = Segment(shadow, live)
        tree.programs += 1
        self.segments[alive] = segment
        return segment

    def run(
        self, tree: Tree, step: Step, tensors: list[Any], floats: Sequence[float]
    ) -> Segment | None:
        """Do the deferred work, and return the native program that did it, if any."""
        alive = bytes(map(_is_held, _reference_counts(tensors, self.pick)))
        try:
            segment = (
                self.segments[alive] if alive in self.segments else self._compile(tree, step, alive)
            )
        except BaseException:  # Ctrl-C while compiling must leave the tensors whole.
            replay(step.path(), tensors, floats)
            raise
        if segment is None or not segment.accepts(tensors):
            tree.eager_runs += 1
            # While the first paths are being learned, kernels for single calls would be wasted.
            replay(step.path(), tensors, floats, warming=tree.eager_runs <= 4)
            return None
        outputs = segment.compute(tensors, floats)
        segment.bind(tensors, outputs, floats)
        tree.native_runs += 1
        return segment
