"""The paths that a compiled function has taken, and the limits on learning more."""

from __future__ import annotations

import collections
import contextlib
from typing import Any

from rushlight._capture.paths import Step
from rushlight._capture.shadow import Shadow
from rushlight._core.spec import Spec

# Beyond these, the tree starts afresh.
MAX_STEPS = 200_000
MAX_PROGRAMS = 256
# With this many ways on from one point, a new one must come back before it is learned.
_MAX_BRANCHES = 4
_MAX_STARTS = 64
_LASTING = 1000
# Once sizes change: the steps that may be learned at once, and the calls that earn another.
_FREE_STEPS = 4000
_CALLS_PER_STEP = 200


class Tree:
    """The paths of one compiled function, which all threads share."""

    def __init__(self) -> None:
        self.programs = 0  # Ever compiled.
        self.learned = 0  # Steps ever added.
        self.native_runs = self.eager_runs = 0
        self.clear()

    def clear(self) -> None:
        self.root = Step()
        self.constants: set[float] = set()  # The floats that steps were learned for.
        # Each new spec at a crowded point starts an epoch. For each spec: its first, and its count.
        self.epoch = 0
        self.learned_unchanged = 0  # Steps learned before the first epoch.
        self.calls = 0  # About how many have been made.
        self.sightings: dict[Any, list[int]] = {}
        # Shadows of the newest paths. Tracing a path again would take as long as it first did.
        self.shadows: collections.deque[Shadow] = collections.deque(maxlen=4)
        self.limits = (self.learned + MAX_STEPS, self.programs + MAX_PROGRAMS)

    def start(self) -> Step:
        if self.learned > self.limits[0] or self.programs > self.limits[1]:
            self.clear()
        return self.root

    def is_crowded(self, step: Step) -> bool:
        return len(step.next) >= (_MAX_STARTS if step is self.root else _MAX_BRANCHES)

    def accepts_input(self, parent: Step, spec: Spec) -> bool:
        """Return False for a size that is only passing, like the length of a growing cache.

        Calls on such a tensor run at once, and the stretches between them are still compiled.
        """
        if spec not in self.sightings:
            if len(self.sightings) >= MAX_STEPS:
                self.sightings.clear()
            if self.is_crowded(parent) or _relatives(spec, parent) >= 2:
                self.learned_unchanged = self.learned_unchanged if self.epoch else self.learned
                self.epoch += 1
            self.sightings[spec] = [self.epoch, 0]
        seen = self.sightings[spec]
        seen[1] += 1
        recurs = self.epoch - seen[0] >= 4 and seen[1] > 2 or seen[1] > _LASTING
        if seen[0] and recurs and self._can_afford_sizes():
            seen[0] = 0
        self.calls += 1
        return not seen[0]

    def _can_afford_sizes(self) -> bool:
        """Learning a step costs as much as many calls, so it must stay a small share of them."""
        return self.learned - self.learned_unchanged < _FREE_STEPS + self.calls // _CALLS_PER_STEP

    def accepts_call(self, parent: Step, key: Any) -> bool:
        """Return False the first times that a new call comes to a crowded point."""
        if not self.is_crowded(parent):
            return True
        if len(self.sightings) >= MAX_STEPS:
            self.sightings.clear()
        seen = self.sightings.setdefault((parent, key), [0, 0])
        seen[1] += 1
        return seen[1] > 2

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


def _relatives(spec: Spec, parent: Step) -> int:
    """Count the inputs known at `parent` whose shape is nearly that of `spec`."""

    def is_near(other: Spec) -> bool:
        gap = sum(abs(a - b) for a, b in zip(spec.shape, other.shape))
        return (other.dtype, other.ndim) == (spec.dtype, spec.ndim) and 0 < gap <= 8

    inputs = [x for x in list(parent.next.values()) if type(x) is Step and x.role is not None]
    return sum(is_near(step.new_specs[0]) for step in inputs)
