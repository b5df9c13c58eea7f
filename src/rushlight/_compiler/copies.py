"""Removes a copy by keeping its source in the destination's memory from the start.

This is what makes `cat`, `stack` and the transposes around attention free.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Collection, Sequence
from typing import Any

from rushlight._compiler import loops
from rushlight._compiler.coordinates import coordinates_in, merge_loops
from rushlight._compiler.items import Call, Item, buffers_read, buffers_written
from rushlight._compiler.loops import Access, Buffer, Product, Statement
from rushlight._compiler.walks import Footprints, walk_of

Moves = dict[tuple[Access, tuple[int, ...]], Access]


def remove_copies(items: Sequence[Item], external: Collection[Buffer]) -> list[Item]:
    users = _Users(items)
    kept = []
    for at, item in reversed(list(enumerate(items))):
        source = _whole_source(item)
        if source is None or source.buffer in external or not users.merge(at, source):
            kept.append(item)
    return kept[::-1]


def _whole_source(item: Item) -> Access | None:
    """If `item` only copies every element of a buffer once, return its access to that."""
    if not isinstance(item, Statement) or item.value.op != "load" or item.combine or item.indices:
        return None
    source = item.value.data
    if (
        source.lookups
        or source.dtype is not item.target.dtype
        or source.buffer is item.target.buffer
    ):
        return None
    extents, (dense,) = merge_loops(item.shape, source)
    whole = math.prod(item.shape) * source.dtype.itemsize == source.buffer.nbytes
    return source if whole and dense.strides == (1,) else None


def _accesses(item: Statement | Product) -> list[tuple[Access, bool]]:
    reads = loops.loads_of(item) if isinstance(item, Statement) else [item.left, item.right]
    return [(item.target, True), *((access, False) for access in reads)]


class _Users:
    """The positions of the items that use each buffer."""

    def __init__(self, items: Sequence[Any]) -> None:
        self.items = items
        self.positions: dict[Buffer | None, dict[int, None]] = collections.defaultdict(dict)
        self.in_python: set[Buffer | None] = set()
        self.footprints: dict[Buffer | None, Footprints] = {}
        for at, item in enumerate(items):
            for buffer in (*buffers_read(item), *buffers_written(item)):
                self.positions[buffer][at] = None
                if isinstance(item, Call):
                    self.in_python.add(buffer)

    def merge(self, position: int, source: Access) -> bool:
        """Move the source of the copy at `position` into its destination, if that is safe."""
        copy, home = self.items[position], self.items[position].target.buffer
        others = [at for at in self.positions[source.buffer] if at != position]
        if not others or not self.in_python.isdisjoint((source.buffer, home)):
            return False
        if any(at > position and self.items[at].target.buffer is source.buffer for at in others):
            return False
        moved = _relocations(copy, source, [self.items[at] for at in others])
        if moved is None or not self._is_undisturbed(position, min(others)):
            return False
        del self.positions[home][position]
        for at in others:
            _redirect(self.items[at], moved)
            self.positions[home][at] = None
            self._note(at, home)
        return True

    def _note(self, at: int, buffer: Buffer | None) -> None:
        for access, writes in _accesses(self.items[at]):
            if access.buffer is buffer:
                self.footprints[buffer].add(walk_of(access, self.items[at].shape), (at, writes))

    def _is_undisturbed(self, position: int, first: int) -> bool:
        """Return whether the destination is free from `first` on, and is not written later."""
        copy = self.items[position]
        home = copy.target.buffer
        if home not in self.footprints:
            self.footprints[home] = Footprints()
            for at in self.positions[home]:
                self._note(at, home)
        near = self.footprints[home].overlapping(walk_of(copy.target, copy.shape))
        return not any(
            at >= first
            and at != position
            and (writes or at < position)
            and at in self.positions[home]
            for at, writes in near
        )


def _relocations(
    copy: Statement, source: Access, users: Sequence[Statement | Product]
) -> Moves | None:
    """Return where each access to the source would go in the destination."""
    extents, (layout, destination) = merge_loops(copy.shape, source, copy.target)
    if destination.strides[-1] != 1:
        return None  # Every user would then have to gather or scatter.
    moved = {}
    for item in users:
        for access, _ in _accesses(item):
            if access.buffer is source.buffer:
                found = coordinates_in(layout, extents, access, item.shape)
                if found is None:
                    return None
                moved[access, item.shape] = found.move(destination)
    return moved


def _redirect(item: Statement | Product, moved: Moves) -> None:
    def move(access: Access) -> Access:
        return moved.get((access, item.shape), access)

    def change(expr: loops.Expr) -> loops.Expr:
        return expr.with_data(move(expr.data))

    item.target = move(item.target)
    if isinstance(item, Product):
        item.left, item.right = move(item.left), move(item.right)
    else:
        item.value = loops.rewrite(item.value, change)
        item.indices = tuple([loops.rewrite(index, change) for index in item.indices])
