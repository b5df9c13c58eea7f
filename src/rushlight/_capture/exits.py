"""What happens when a recording ends: eager kernels the first time, a native program after that."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

from rushlight._capture.native_calls import compiling
from rushlight._capture.paths import Step
from rushlight._capture.replay import replay
from rushlight._capture.segment import Segment, picker
from rushlight._capture.tree import Tree
from rushlight._core.sizes import Equation
from rushlight._core.state import local

_MAX_LIVE_SETS = 16
_MAX_RANGES = 8
_FAMILIAR_SHARE = 0.75


def _reference_counts(tensors: Sequence[Any], pick: Any) -> Any:
    return map(sys.getrefcount, pick(tensors))


# What the count is for a tensor that only the recording's list holds.
_unheld = [object(), object()]
_is_held = next(_reference_counts(_unheld, picker([0, 1]))).__lt__


class Exits:
    """The ways in which recordings have ended at one step: by which tensors were still alive."""

    def __init__(self, step: Step) -> None:
        calls = [x for x in step.path() if x.op is not None]
        self.deferred = [at for x in calls for at in range(x.size - len(x.new_specs), x.size)]
        self.pick, self.calls = picker(self.deferred), len(calls)
        self.visits: dict[bytes, int] = {}
        # A training step's second path is its first, less setting up the optimizer's state.
        self.is_familiar = sum(x.has_run for x in calls) >= _FAMILIAR_SHARE * len(calls)
        for call in calls:
            call.has_run = True
        # If sizes vary, each of several may serve a range of them. None is a failed attempt.
        self.segments: dict[bytes, list[Segment | None]] = {}

    def _find(self, tree: Tree, step: Step, alive: bytes, scalars: list[Any]) -> Segment | None:
        segments = self.segments.get(alive, ())
        for segment in segments:
            if not step.has_sizes or (segment := segment and segment.at(scalars)):
                return segment
        if len(segments) >= _MAX_RANGES:
            return None
        if alive not in self.visits and len(self.visits) >= _MAX_LIVE_SETS:
            return None
        self.visits[alive] = self.visits.get(alive, 0) + 1
        is_early = self.is_familiar and not tree.programs
        if self.visits[alive] < tree.visits_to_compile - is_early:
            return None
        segment = self._compile(tree, step, alive, scalars)
        self.segments.setdefault(alive, []).append(segment)
        self.visits[alive] = 0
        return segment.at(scalars) if segment and step.has_sizes else segment

    def _compile(self, tree: Tree, step: Step, alive: bytes, scalars: list[Any]) -> Segment | None:
        tree.programs += 1
        for passed in step.path():
            passed.recurs = True
        # An equation here is a coincidence of these sizes, so a later call tries again.
        with compiling(), contextlib.suppress(Equation):
            shadow = tree.shadow_for_program(step, scalars, is_first=alive not in self.segments)
            live = [at for at, is_alive in zip(self.deferred, alive) if is_alive]
            # The wrappers of transforms exist only in Python.
            if all(shadow.tensors[at]._spec.plain for at in live):
                return Segment(shadow, live)
        return None

    def run(self, tree: Tree, step: Step, tensors: list[Any], scalars: list[Any]) -> Segment | None:
        """Do the deferred work, and return the native program that did it, if any."""
        tree.calls += self.calls
        alive = bytes(map(_is_held, _reference_counts(tensors, self.pick)))
        try:
            segment = self._find(tree, step, alive, scalars)
        except BaseException:  # Ctrl-C while compiling must leave the tensors whole.
            replay(step.path(), tensors, scalars)
            raise
        if segment is None or not segment.accepts(tensors):
            tree.eager_runs += 1
            # While the first paths are being learned, kernels for single calls would be wasted.
            replay(step.path(), tensors, scalars, warming=tree.eager_runs <= 4)
            return None
        timed = (
            segment
            if local.profiler is None or segment.program.graph.uses_gpu
            else local.profiler.timed(segment)
        )
        outputs = timed.compute(tensors, scalars)
        segment.bind(tensors, outputs, scalars)
        tree.native_runs += 1
        return segment
