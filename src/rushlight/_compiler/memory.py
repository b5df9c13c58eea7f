"""Decides where a program's temporary buffers live.

A buffer that one chain makes and uses, row by row, needs only one chunk's worth of each thread's
*scratch* space. The others share an *arena*, by the phases in which they are alive.
"""

from __future__ import annotations

import collections
from collections.abc import Collection, Iterable, Sequence

from rushlight._compiler.kernels import Kernel, Pointer
from rushlight._compiler.loops import Buffer
from rushlight._compiler.schedule import Chain, Phase
from rushlight._core.sizes import at_most, ceil_div, greatest, typical

ALIGNMENT = 64
Lifetime = tuple[int, int, int, Buffer]  # First and last moment, and size.


class Memory:
    def __init__(self, phases: Sequence[Phase], external: Collection[Buffer]) -> None:
        self.arena: dict[Buffer, int] = {}
        self.scratch: dict[Buffer, int] = {}
        shared: list[Lifetime] = []
        private: dict[Chain, list[Lifetime]] = collections.defaultdict(list)
        for buffer, uses in _uses(phases).items():
            if buffer in external:
                continue
            (phase, chain, start, _), (last_phase, _, end, _) = uses[0], uses[-1]
            if chain and all(c is chain and p.period == buffer.nbytes for _, c, _, p in uses):
                private[chain].append(
                    (start, end, buffer.nbytes // chain.units * chain.step, buffer)
                )
            else:
                shared.append((phase, last_phase, buffer.nbytes, buffer))
        self.arena_bytes = _pack(shared, self.arena)
        self.scratch_bytes = greatest(0, *[_pack(x, self.scratch) for x in private.values()])


def _uses(phases: Sequence[Phase]) -> dict[Buffer, list[tuple[int, Chain | None, int, Pointer]]]:
    uses = collections.defaultdict(list)
    for number, phase in enumerate(phases):
        runs: list[tuple[Chain | None, Sequence[Kernel]]] = [
            (None, phase.calls),
            *((chain, chain.kernels) for chain in phase.chains),
        ]
        for chain, kernels in runs:
            for at, kernel in enumerate(kernels):
                for pointer in kernel.pointers:
                    uses[pointer.walk.buffer].append((number, chain, at, pointer))
    return uses  # type: ignore[return-value]


def _pack(lifetimes: Iterable[Lifetime], offsets: dict[Buffer, int]) -> int:
    """Give each buffer an offset, reusing the most recently freed block that fits snugly."""
    events = []
    for number, (start, end, size, buffer) in enumerate(lifetimes):
        rest = (-typical(size), number, ceil_div(size, ALIGNMENT) * ALIGNMENT, buffer)
        events += [(start, False, *rest), (end, True, *rest)]
    free: dict[int, list[tuple[int, int]]] = collections.defaultdict(list)  # By size class.
    blocks: dict[Buffer, tuple[int, int]] = {}
    total = 0
    for _, is_end, _, _, size, buffer in sorted(events):
        if is_end:
            free[_size_class(blocks[buffer][0])].append(blocks[buffer])
            continue
        block = _take(free, size)
        if block is None:
            # The gap keeps buffers of round sizes out of each other's cache sets.
            block, total = (size, total), total + size + 3 * ALIGNMENT * (typical(size) >= 2048)
        blocks[buffer], offsets[buffer] = block, block[1]
    return total


def _size_class(size: int) -> int:
    return typical(size).bit_length()


def _take(free: dict[int, list[tuple[int, int]]], size: int) -> tuple[int, int] | None:
    for size_class in range(_size_class(size), _size_class(size) + 3):
        blocks = free[size_class]
        for at in reversed(range(max(0, len(blocks) - 16), len(blocks))):
            if at_most(size, blocks[at][0]):
                return blocks.pop(at)
    return None
