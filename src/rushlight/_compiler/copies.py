"""Removes a copy by keeping its source in the destination's memory from the start.

This is what makes `cat`, `stack` and the transposes around attention free.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Collection, Sequence

from rushlight._compiler import loops
from rushlight._compiler.coordinates import coordinates_in, merge_loops
from rushlight._compiler.inline import buffers_read, buffers_written
from rushlight._compiler.loops import Access, Buffer, Product, Statement
from rushlight._compiler.lower import Call, Item
from rushlight._compiler.walks import may_overlap, walk_of

# Each piece of a destination is compared with every other, so very many are left to be copied.
_MAX_USERS = 200


def remove_copies(items: Sequence[Item], external: Collection[Buffer]) -> list[Item]:
    users: dict[Buffer | None, dict[int, Item]] = collections.defaultdict(dict)
    for at, item in enumerate(items):
        for buffer in (*buffers_read(item), *buffers_written(item)):
            users[buffer][at] = item
    kept = []
    for at, item in reversed(list(enumerate(items))):
        source = _whole_source(item)
        if source is None or source.buffer in external or not _merge(item, at, source, users):  # type: ignore[arg-type]
            kept.append(item)
    return kept[::-1]


def _whole_source(item: Item) -> Access | None:
    """If `item` only copies every element of a buffer once, return its access to that."""
    if not isinstance(item, Statement) or item.value.op != "load" or item.combine or item.indices:
        return None
    source = item.value.data
    if source.lookups or source.dtype is not item.target.dtype or source.buffer is item.target.buffer:
        return None
    extents, (dense,) = merge_loops(item.shape, source)
    whole = math.prod(item.shape) * source.dtype.itemsize == source.buffer.nbytes
    return source if whole and dense.strides == (1,) else None


def _accesses(item: Statement | Product) -> list[tuple[Access, bool]]:
    reads = loops.loads_of(item) if isinstance(item, Statement) else [item.left, item.right]
    return [(item.target, True), *((access, False) for access in reads)]


def _merge(copy: Statement, position: int, source: Access, users: dict[Buffer | None, dict[int, Item]]) -> bool:
    others = {at: item for at, item in users[source.buffer].items() if item is not copy}
    neighbours = users[copy.target.buffer]
    if not others or len(neighbours) > _MAX_USERS:
        return False
    if any(isinstance(item, Call) for item in (*others.values(), *neighbours.values())):
        return False
    if any(at > position and source.buffer in buffers_written(x) for at, x in others.items()):
        return False
    if not _is_undisturbed(copy, position, min(others), neighbours):
        return False
    extents, (layout, destination) = merge_loops(copy.shape, source, copy.target)
    if destination.strides[-1] != 1:
        return False  # Every user would then have to gather or scatter.
    moved: dict[tuple[Access, tuple[int, ...]], Access] = {}
    for item in others.values():
        assert not isinstance(item, Call)
        for access, _ in _accesses(item):
            if access.buffer is source.buffer:
                found = coordinates_in(layout, extents, access, item.shape)
                if found is None:
                    return False
                moved[access, item.shape] = found.move(destination)
    for item in others.values():
        _redirect(item, lambda access, shape: moved.get((access, shape), access))  # type: ignore[arg-type]
    del neighbours[position]
    neighbours.update(others)
    return True


def _is_undisturbed(copy: Statement, position: int, first: int, neighbours: dict[int, Item]) -> bool:
    """Return whether the destination is free from `first` on, and never written after the copy."""
    region = walk_of(copy.target, copy.shape)
    for at, item in neighbours.items():
        assert not isinstance(item, Call)
        for access, writes in _accesses(item) if at >= first and item is not copy else ():
            if access.buffer is region.buffer and (writes or at < position):
                if may_overlap(region, walk_of(access, item.shape)):
                    return False
    return True


def _redirect(item: Statement | Product, move: Callable[[Access, tuple[int, ...]], Access]) -> None:
    def change(expr: loops.Expr) -> loops.Expr:
        return expr._replace(data=move(expr.data, item.shape))

    item.target = move(item.target, item.shape)
    if isinstance(item, Product):
        item.left, item.right = move(item.left, item.shape), move(item.right, item.shape)
    else:
        item.value = loops.rewrite(item.value, change)
        item.indices = tuple([loops.rewrite(index, change) for index in item.indices])
