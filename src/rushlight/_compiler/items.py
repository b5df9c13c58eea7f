"""A lowered program is a list of items: statements, products, and calls to array kernels."""

from __future__ import annotations

import dataclasses

from rushlight._compiler import loops
from rushlight._compiler.graph import Node
from rushlight._compiler.loops import Buffer, Operand, Product, Statement


@dataclasses.dataclass(slots=True, eq=False)
class Call:
    """A call to an array kernel, between stretches of native code."""

    node: Node
    reads: list[Operand]
    writes: list[Operand | None]


Item = Statement | Product | Call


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
