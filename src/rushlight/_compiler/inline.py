"""Recomputes cheap values where they are used, when that reads no more memory than loading them.

That covers constants, ranges and masks, and also a tensor with a little arithmetic on it, such as
`relu((x - mean) * scale)`: its users read `x` instead, and it is never stored.
"""

from __future__ import annotations

import bisect
import collections
import math
from collections.abc import Collection, Sequence

from rushlight._compiler import loops
from rushlight._compiler.coordinates import Coordinates, coordinates_in, merge_loops, split_loops
from rushlight._compiler.items import Call, Item, buffers_read, buffers_written
from rushlight._compiler.loops import Access, Buffer, Expr, Statement
from rushlight._core.sizes import typical

_MAX_SIZE = 16
_CHEAP = {
    "const", "position", "load", "cast", "add", "sub", "mul", "neg", "eq", "ne", "lt", "le",
    "where", "and", "or", "not", "max", "min", "abs",
}  # fmt: skip
# Smaller tensors stay in cache, so storing them costs little.
_MIN_RECOMPUTED_POINTS = 4096


def inline_cheap(items: Sequence[Item], floats: Buffer, external: Collection[Buffer]) -> list[Item]:
    readers: dict[Buffer | None, dict[int, Item]] = collections.defaultdict(dict)
    writes: dict[Buffer | None, list[int]] = collections.defaultdict(list)
    for at, item in enumerate(items):
        for buffer in buffers_read(item):
            readers[buffer][at] = item
        for buffer in buffers_written(item):
            writes[buffer].append(at)
    for at, item in enumerate(items):
        if not isinstance(item, Statement) or item.combine or item.indices:
            continue
        buffer, parts = item.target.buffer, list(loops.subexpressions(item.value))
        users = [user for position, user in readers[buffer].items() if position > at]
        if len(parts) > _MAX_SIZE or writes[buffer] != [at] or not users:
            continue
        sources = [
            part.data for part in parts if part.op == "load" and part.data.buffer is not floats
        ]
        if not sources:
            if all(x.op in _CHEAP for x in parts) or all(x.op != "position" for x in parts):
                for user in users:
                    _substitute(item, [user])
        elif buffer not in external and _is_worth_recomputing(item, parts, sources, users):
            last = max(readers[buffer])
            unchanged = all(
                bisect.bisect(writes[x.buffer], at) == bisect.bisect(writes[x.buffer], last)
                for x in sources
            )
            if unchanged and _substitute(item, users):
                for source in sources:
                    readers[source.buffer].update(readers[buffer])
    return remove_unread(items, external)


def _points(shape: Sequence[int]) -> int:
    return typical(math.prod(shape))


def _is_worth_recomputing(
    statement: Statement, parts: Sequence[Expr], sources: Sequence[Access], users: Sequence[Item]
) -> bool:
    def points(access: Access) -> int:
        return _points([n for n, stride in zip(statement.shape, access.strides) if stride])

    count, target = _points(statement.shape), statement.target
    if len(users) == 1 and isinstance(user := users[0], Statement) and user.indices:
        # Fusion leaves a scatter alone, and its only user computes nothing twice.
        return _points(user.shape) <= count and all(
            x.buffer is not user.target.buffer for x in sources
        )
    large = {access for access in sources if access.lookups or 8 * points(access) > count}
    if count < _MIN_RECOMPUTED_POINTS or len(large) > 1 or any(x.op not in _CHEAP for x in parts):
        return False
    for access in large:
        # It must be no harder to read than the result: no wider, and in the same order.
        if access.lookups or access.dtype.itemsize > target.dtype.itemsize:
            return False
        if merge_loops(statement.shape, target, access)[1][1].strides[-1] != 1:
            return False
    return all(isinstance(x, Statement) and _points(x.shape) <= 4 * count for x in users)


def _substitute(source: Statement, users: Sequence[Item]) -> bool:
    """Put the value of `source` in place of every load of it by `users`, or of none."""
    values: dict[tuple[Access, tuple[int, ...]], Expr | None] = {}
    for user in users:
        if not isinstance(user, Statement):
            return False
        first = next((x for x in loops.loads_of(user) if x.buffer is source.target.buffer), None)
        if first is not None and user.shape != source.shape:
            split_loops(user, first, source.target.strides)
        for access in loops.loads_of(user):
            if access.buffer is source.target.buffer and (access, user.shape) not in values:
                values[access, user.shape] = _value_at(source, access, user.shape)
    if None in values.values():
        return False
    for user in users:
        assert isinstance(user, Statement)

        def replace(expr: Expr, shape: tuple[int, ...] = user.shape) -> Expr:
            return values.get((expr.data, shape)) or expr

        user.value = loops.rewrite(user.value, replace)
        user.indices = tuple([loops.rewrite(index, replace) for index in user.indices])
    return True


def _value_at(source: Statement, access: Access, shape: tuple[int, ...]) -> Expr | None:
    """Return what `access` would load from the target of `source`."""
    target = source.target
    if (access, shape) == (target, source.shape):
        return source.value
    assert target.buffer is not None
    own = [x.data for x in loops.subexpressions(source.value) if x.op in ("load", "position")]
    fills_buffer = target.buffer.nbytes == target.dtype.itemsize * math.prod(source.shape)
    extents, (layout, *merged) = merge_loops(source.shape, target, *own)
    if fills_buffer and access.dtype is target.dtype and not any(any(x.strides) for x in merged):
        found: Coordinates | None = Coordinates([], [[]] * len(shape))  # It is the same everywhere.
    else:
        found = coordinates_in(layout, extents, access, shape)
    if found is None:
        return None
    moved = dict(zip(own, map(found.move, merged)))
    return loops.rewrite(source.value, lambda expr: expr.with_data(moved[expr.data]))


def remove_unread(items: Sequence[Item], external: Collection[Buffer]) -> list[Item]:
    needed: set[Buffer | None] = set(external)
    kept = []
    for item in reversed(items):
        if isinstance(item, Call) or item.target.buffer in needed:
            kept.append(item)
            needed.update(buffers_read(item))
    return kept[::-1]
