"""Translates an access to a buffer into the loops of the statement that fills or copies it."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import NamedTuple

from rushlight._compiler import loops
from rushlight._compiler.loops import Access, Statement
from rushlight._core.sizes import at_most, example


class Coordinates(NamedTuple):
    """A position in one set of loops, as a linear function of another."""

    start: list[int]
    steps: list[list[int]]

    def move(self, access: Access) -> Access:
        """Return an access over the first set of loops as one over the other."""

        def distance(point: Sequence[int]) -> int:
            return sum(map(operator.mul, point, access.strides))

        strides = tuple(map(distance, self.steps))
        return access._replace(offset=access.offset + distance(self.start), strides=strides)


def coordinates_in(
    layout: Access, extents: Sequence[int], access: Access, shape: Sequence[int]
) -> Coordinates | None:
    """Return where each point of `access` lies in `layout`, if that is a linear function.

    `layout` runs over `extents` and touches no element twice; `access` runs over `shape`.
    """
    if (
        access.dtype is not layout.dtype
        or access.lookups
        or not at_most(layout.offset, access.offset)
    ):
        return None
    dims = sorted(
        (at for at, n in enumerate(extents) if n != 1), key=lambda at: -example(layout.strides[at])
    )

    def split(distance: int) -> list[int] | None:
        found = [0] * len(extents)
        for at in dims:
            found[at], distance = divmod(distance, layout.strides[at])
        return None if distance else found

    start = split(access.offset - layout.offset)
    steps = [
        step
        for n, stride in zip(shape, access.strides)
        if (step := split(stride * (n != 1))) is not None
    ]
    if start is None or len(steps) < len(shape):
        return None
    for at in dims:
        last = start[at] + sum((n - 1) * step[at] for n, step in zip(shape, steps))
        if not at_most(last + 1, extents[at]):
            return None
    return Coordinates(start, steps)


def merge_loops(extents: Sequence[int], *accesses: Access) -> tuple[list[int], list[Access]]:
    """Return as few loops as describe all of `accesses`, in the memory order of the first."""
    merged: list[tuple[int, tuple[int, ...]]] = []
    loops = zip(extents, zip(*[access.strides for access in accesses]))
    for extent, steps in sorted(loops, key=lambda loop: -example(loop[1][0])):
        if merged and merged[-1][1] == tuple([extent * step for step in steps]):
            merged[-1] = (merged[-1][0] * extent, steps)
        elif extent != 1:
            merged.append((extent, steps))
    return [extent for extent, _ in merged], [
        access._replace(strides=tuple([steps[at] for _, steps in merged]))
        for at, access in enumerate(accesses)
    ]


def split_loops(statement: Statement, access: Access, boundaries: Sequence[int]) -> None:
    """Cut the loops along which `access` runs past one of the strides `boundaries`."""
    parts: list[tuple[int, int, int]] = []  # Each new loop's old loop, extent and step.
    for at, (extent, stride) in enumerate(zip(statement.shape, access.strides)):
        for boundary in sorted(boundaries, key=example, reverse=True):
            crosses = 0 < example(stride) < example(boundary) < example(stride * extent)
            if crosses and not boundary % stride:
                if not extent % (inner := boundary // stride):
                    parts.append((at, extent // inner, inner))
                    extent = inner
        parts.append((at, extent, 1))
    if len(parts) == len(statement.shape) or statement.scans:
        return

    def cut(old: Access) -> Access:
        return old._replace(strides=tuple([old.strides[at] * step for at, _, step in parts]))

    def change(expr: loops.Expr) -> loops.Expr:
        return expr.with_data(cut(expr.data))

    statement.shape, statement.target = (
        tuple([extent for _, extent, _ in parts]),
        cut(statement.target),
    )
    statement.value = loops.rewrite(statement.value, change)
    statement.indices = tuple([loops.rewrite(index, change) for index in statement.indices])
