"""Which steps of a program must come before which, from the memory that they touch."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rushlight._compiler.walks import Footprints, Walk


class Use(NamedTuple):
    step: Any
    walk: Walk
    writes: bool
    tag: Any = None  # For the caller.


def find_conflicts(steps: Iterable[Sequence[Use]]) -> list[tuple[Use, Use]]:
    """Return the pairs of uses, earlier first, whose order matters. Others follow from them."""
    by_buffer: dict[Any, list[Use]] = collections.defaultdict(list)
    for uses in steps:
        for use in uses:
            by_buffer[use.walk.buffer].append(use)
    conflicts: list[tuple[Use, Use]] = []
    for uses in by_buffer.values():
        count = sum([use.writes for use in uses])
        if count == 1 and uses[0].writes:  # Nearly every buffer is filled once, and then read.
            conflicts += [(uses[0], use) for use in uses[1:] if use.step is not uses[0].step]
        elif count:
            conflicts += _conflicts_in_buffer(uses)
    return conflicts


def _conflicts_in_buffer(uses: Sequence[Use]) -> list[tuple[Use, Use]]:
    reads, writes, conflicts = Footprints(), Footprints(), []
    for use in uses:
        # Whatever conflicts with a use that this write repeats will conflict with the write.
        earlier = writes.overlapping(use.walk, remove_equal=use.writes)
        if use.writes:
            earlier += reads.overlapping(use.walk, remove_equal=True)
        conflicts += [(other, use) for other in earlier if other.step is not use.step]
        (writes if use.writes else reads).add(use.walk, use)
    return conflicts
