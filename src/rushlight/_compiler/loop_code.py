"""What a target compiles of a loop kernel. It is hashable, so equal kernels are compiled once."""

from __future__ import annotations

from typing import Any, NamedTuple

from rushlight._core.dtypes import DType


class Given(int):
    """In a kernel's code: one of the sizes that it is called with.

    As a number it is huge, so that whoever looks for a short stride passes it over.
    """

    FIRST = 1 << 62

    def __repr__(self) -> str:
        return f"size{self - self.FIRST}"


class Place(NamedTuple):
    """Where an instruction loads or stores: a pointer argument, and a stride for each loop."""

    pointer: int
    strides: tuple[int, ...]
    lookups: tuple[tuple[int, int], ...] = ()
    streams: bool = False  # Whether it is read once, in order, and probably from main memory.


class Instruction(NamedTuple):
    op: str
    dtype: DType
    args: tuple[int, ...]  # Earlier instructions.
    data: Any  # A load's `Place`, a position's offset and strides, or a constant's `repr`.


class Store(NamedTuple):
    place: Place
    dtype: DType
    value: int
    combine: str | None
    indices: tuple[int, ...]
    next_value: int | None = None  # What goes in the following element, as an imaginary part does.


class LoopCode(NamedTuple):
    """A nest of loops. The length of loop 0 is an argument, and others' may be given too."""

    extents: tuple[int, ...]  # Only hints, for loop 0 and those whose length is given.
    lengths: tuple[int, ...]  # Of the loops after the first.
    size_count: int
    pointer_count: int
    reduced: tuple[bool, ...]
    instructions: tuple[Instruction, ...]
    stores: tuple[Store, ...]
    scans: bool  # Whether totals are stored at every point, and not only at the end.

    def __str__(self) -> str:
        lengths = (self.extents[0], *self.lengths)
        loops_ = ", ".join(f"{'reduce ' * r}{n}" for n, r in zip(lengths, self.reduced))
        lines = [f"for {loops_}:"]
        for at, (op, dtype, args, data) in enumerate(self.instructions):
            operands = [*(f"%{arg}" for arg in args), *([] if data is None else [str(data)])]
            lines.append(f"  %{at} = {op}.{dtype.name} {', '.join(operands)}")
        lines += [f"  {x.combine or 'store'} %{x.value} to {x.place}" for x in self.stores]
        return "\n".join(lines)
