"""Which steps of a program must come before which, from the memory that they touch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rushlight._compiler.walks import Walk, may_overlap

# Past this many separate writes to a buffer, the next one orders them all, to keep the search short.
_MAX_WRITES = 160


class Use(NamedTuple):
    step: Any
    walk: Walk
    writes: bool
    tag: Any = None  # For the caller.
    covers_all: bool = False


def find_conflicts(steps: Iterable[Sequence[Use]]) -> list[tuple[Use, Use]]:
    """Return the pairs of uses, earlier first, whose order matters. Others follow from them."""
    conflicts = []
    history: dict[Any, tuple[list[Use], list[Use]]] = {}
    for uses in steps:
        for use in sorted(uses, key=lambda use: use.writes):
            reads, writes = history.setdefault(use.walk.buffer, ([], []))
            if use.writes and len(writes) >= _MAX_WRITES:
                use = use._replace(covers_all=True)
            for earlier in (*writes, *reads) if use.writes else writes:
                if earlier.step is not use.step and _conflict(earlier, use):
                    conflicts.append((earlier, use))
            if use.writes and (use.covers_all or _replaces(use, writes)):
                reads[:] = [] if use.covers_all else [r for r in reads if r.walk != use.walk]
                writes.clear()
            (writes if use.writes else reads).append(use)
    return conflicts


def _conflict(earlier: Use, later: Use) -> bool:
    if earlier.covers_all or later.covers_all or earlier.walk == later.walk:
        return True
    return may_overlap(earlier.walk, later.walk)


def _replaces(use: Use, writes: Sequence[Use]) -> bool:
    return all(earlier.walk == use.walk and not earlier.covers_all for earlier in writes)
