"""Recomputes constants, ranges and masks where they are used, which is cheaper than loading them."""

from __future__ import annotations

import collections
import math
from collections.abc import Collection, Sequence

from rushlight._compiler import loops
from rushlight._compiler.coordinates import Coordinates, coordinates_in
from rushlight._compiler.loops import Access, Buffer, Expr, Product, Statement
from rushlight._compiler.lower import Call, Item

_MAX_SIZE = 12
_CHEAP = {
    "const", "position", "cast", "add", "sub", "mul", "neg", "eq", "ne", "lt", "le", "where", "and",
    "or", "not", "max", "min",
}  # fmt: skip


def buffers_read(item: Item) -> list[Buffer | None]:
    if isinstance(item, Statement):
        return [access.buffer for access in loops.loads_of(item)]
    if isinstance(item, Product):
        return [item.left.buffer, item.right.buffer]
    return [operand.buffer for operand in item.reads]


def buffers_written(item: Item) -> list[Buffer | None]:
    if isinstance(item, Call):
        return [operand.buffer for operand in item.writes if operand]
    return [item.target.buffer]


def inline_cheap(items: Sequence[Item], floats: Buffer, external: Collection[Buffer]) -> list[Item]:
    writers = collections.Counter(buffer for item in items for buffer in buffers_written(item))
    cheap: dict[Buffer | None, Statement] = {}
    for item in items:
        if not isinstance(item, Statement):
            continue

        def substitute(expr: Expr, shape: tuple[int, ...] = item.shape) -> Expr:
            source = cheap.get(expr.data.buffer)
            return (source and _value_at(source, expr.data, shape)) or expr

        if any(buffer in cheap for buffer in buffers_read(item)):
            item.value = loops.rewrite(item.value, substitute)
            item.indices = tuple([loops.rewrite(index, substitute) for index in item.indices])
        if writers[item.target.buffer] == 1 and _is_cheap(item, floats):
            cheap[item.target.buffer] = item
    return remove_unread(items, external)


def remove_unread(items: Sequence[Item], external: Collection[Buffer]) -> list[Item]:
    needed: set[Buffer | None] = set(external)
    kept = []
    for item in reversed(items):
        if isinstance(item, Call) or item.target.buffer in needed:
            kept.append(item)
            needed.update(buffers_read(item))
    return kept[::-1]


def _is_cheap(statement: Statement, floats: Buffer) -> bool:
    if statement.combine or statement.indices:
        return False
    parts = list(loops.subexpressions(statement.value))
    uniform = all(part.op != "position" for part in parts)
    return len(parts) <= _MAX_SIZE and all(
        part.data.buffer is floats if part.op == "load" else uniform or part.op in _CHEAP
        for part in parts
    )


def _value_at(source: Statement, access: Access, shape: Sequence[int]) -> Expr | None:
    """Return what `access` would load from the target of `source`."""
    target, parts = source.target, list(loops.subexpressions(source.value))
    assert target.buffer is not None
    fills_buffer = target.buffer.nbytes == target.dtype.itemsize * math.prod(source.shape)
    if fills_buffer and access.dtype is target.dtype and all(x.op != "position" for x in parts):
        found: Coordinates | None = Coordinates([], [[]] * len(shape))  # It is the same everywhere.
    else:
        found = coordinates_in(target, source.shape, access, shape)
    if found is None:
        return None
    return loops.rewrite(source.value, lambda expr: expr._replace(data=found.move(expr.data)))
