"""The paths that a compiled function has taken, and what it has learned about their numbers."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Sequence
from typing import Any

from rushlight._capture import variants as varying
from rushlight._capture.paths import Role, Step
from rushlight._capture.shadow import Shadow
from rushlight._capture.variants import NewScalars
from rushlight._core.operator import Operator
from rushlight._core.spec import Spec

# Beyond these, the tree starts afresh.
MAX_STEPS = 200_000
MAX_PROGRAMS = 256
# With this many ways on from one point, a new one must come back before it is learned.
_MAX_BRANCHES = 4
_MAX_STARTS = 64
# The variants of a call or an input that are learned at first sight, and in all.
_FREE_VARIANTS = 4
_MAX_VARIANTS = 64
# A size gets a path of its own after this many visits, if they are this share of all.
_LASTING, _LASTING_SHARE = 16, 1 / 4
# For sizes that recur: the steps that may be learned at once, and the calls that earn another.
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
        # What steps were learned for, as constants: floats, integers by their place in a call, and
        # inputs by their dtype and rank. Once one number changes, so may any that is not here.
        self.floats: set[float] = set()
        self.integers: dict[Any, set[int]] = collections.defaultdict(set)
        self.inputs: dict[Any, dict[Spec, None]] = collections.defaultdict(dict)
        self.sightings: collections.Counter[Any] = collections.Counter()
        self.calls = 0  # About how many have been made.
        self.learned_at_first: int | None = None  # Before any recurring size was taken on.
        # Shadows of the newest paths. Tracing a path again would take as long as it first did.
        self.shadows: collections.deque[Shadow] = collections.deque(maxlen=4)
        self.limits = (self.learned + MAX_STEPS, self.programs + MAX_PROGRAMS)

    def start(self) -> Step:
        if self.learned > self.limits[0] or self.programs > self.limits[1]:
            self.clear()
        return self.root

    def _sight(self, what: Any) -> int:
        if len(self.sightings) >= MAX_STEPS:
            self.sightings.clear()
        self.sightings[what] += 1
        return self.sightings[what]

    def _can_afford_sizes(self) -> bool:
        """Learning a step costs as much as many calls, so it must stay a small share of them."""
        if self.learned_at_first is None:
            self.learned_at_first = self.learned
        return self.learned - self.learned_at_first < _FREE_STEPS + self.calls // _CALLS_PER_STEP

    def accepts(self, parent: Step, variants: Sequence[Step], key: Any) -> bool:
        """Return whether to learn a step. At a crowded point, `key` must come back first."""
        if len(variants) >= _FREE_VARIANTS:
            recurs = self._sight((parent, key)) > 2
            return recurs and len(variants) < _MAX_VARIANTS and self._can_afford_sizes()
        branches = sum(map(bool, list(parent.variants.values())))
        crowd = _MAX_STARTS if parent is self.root else _MAX_BRANCHES
        return bool(variants) or branches < crowd or self._sight((parent, key)) > 2

    def has_settled(self, step: Step, spec: Spec) -> bool:
        """Count a visit to a path's first varying input, and return whether its size lasts."""
        visits, own = self._sight(step), self._sight((step, spec.shape, spec.strides))
        return own >= max(_LASTING, visits * _LASTING_SHARE) and self._can_afford_sizes()

    def input_spec(
        self, parent: Step, variants: Sequence[Step], spec: Spec, role: Role, new: NewScalars
    ) -> Spec:
        """Return `spec` with scalars for the sizes that look as if they change between calls."""
        others = [step.new_specs[0] for step in variants]
        known = self.inputs[spec.dtype, spec.ndim]
        if not parent.has_sizes:
            close = [x for x in variants if varying.is_relative(spec, x.new_specs[0])]
            # A second size is often the last: that of an epoch's last batch, or of evaluation.
            is_second = len(close) == 1 and close[0].recurs and not close[0].has_sizes
            if len(variants) < _FREE_VARIANTS - 1:
                others = [] if is_second else [step.new_specs[0] for step in close]
        elif not others and spec not in known:
            similar = () if role is Role.LEAF else known  # Weights differ without changing.
            others = [min(similar, key=lambda x: len(varying.changed_dims(spec, x)), default=spec)]
        others = sorted(others, key=lambda x: len(varying.changed_dims(spec, x)))[:3]
        dims = set[int]().union(*[varying.changed_dims(spec, other) for other in others])
        dims.update(at for at, size in enumerate(spec.shape) if others and size in new.sizes)
        spec = varying.varying_spec(spec, dims, others, new) if others else spec
        if not spec.varies:
            known[spec] = None
        return spec

    def call_pattern(
        self, variants: Sequence[Step], op: Operator, numbers: Sequence[Any], new: NewScalars
    ) -> tuple[Any, ...]:
        """Return a call's numbers, with scalars for those that look as if they change."""
        changed, has_sizes = varying.changed_numbers(numbers, variants), bool(new.sizes)
        floats = {at: x for at, x in enumerate(numbers) if type(x) is float}
        # An update's new float, after a first run, is most likely a learning rate's second value.
        is_suspect = bool(new.scalars or (op.written and self.eager_runs))
        is_new = is_suspect and not self.floats.issuperset(floats.values())
        floats_change = is_new or not changed.isdisjoint(floats)

        def changes(at: int, number: Any) -> bool:
            if at in floats or not new.can_take(number):
                return at in floats and floats_change
            if variants:  # Two values are as often a flag as a size.
                return at in changed and (has_sizes or len(variants) > 1)
            known = self.integers[op, len(numbers), at]
            return has_sizes and number not in known and (bool(known) or abs(number) in new.sizes)

        return tuple([new.take(at, x) if changes(at, x) else x for at, x in enumerate(numbers)])

    def note_constants(self, op: Operator, pattern: Sequence[Any]) -> None:
        for at, number in enumerate(pattern):
            if type(number) is float:
                self.floats.add(number)
            elif type(number) is int:
                self.integers[op, len(pattern), at].add(number)

    def shadow_at(self, step: Step, pins: dict[int, Any], scalars: Sequence[Any]) -> Shadow:
        """Return a shadow that is the caller's alone, until it is put back in `shadows`."""
        others = []
        try:
            with contextlib.suppress(IndexError):
                while not (shadow := self.shadows.pop()).advance_to(step, pins, scalars):
                    others.append(shadow)
                return shadow
        finally:
            self.shadows.extend(others[::-1])
        shadow = Shadow(step.root, pins)
        shadow.advance_to(step, pins, scalars)
        return shadow

    def shadow_for_program(self, step: Step, scalars: Sequence[Any], is_first: bool) -> Shadow:
        """The sizes that a path was learned with will do for its first program."""
        for shadow in list(self.shadows) if is_first else ():
            if shadow.step is step:
                scalars = shadow.examples
        return self.shadow_at(step, step.pins, scalars)

    @property
    def visits_to_compile(self) -> int:
        """This grows with the programs made, so that no input can cause a storm of them."""
        return 2 + (self.programs // 8) ** 2
