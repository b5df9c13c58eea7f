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

ALIGNMENT = 64
Lifetime = tuple[int, int, int, Buffer]  # First and last moment, and size.


class Memory:
    def __init__(self, phases: Sequence[Phase], external: Collection[Buffer]) -> None:
        self.arena: dict[Buffer, int] = {}
        self.scratch: dict[Buffer, int] = {}
        self.scratch_bytes = 0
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
        for lifetimes in private.values():
            self.scratch_bytes = max(self.scratch_bytes, _pack(lifetimes, self.scratch))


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
        events += [(start, False, -size, number, buffer), (end, True, -size, number, buffer)]
    free: dict[int, list[tuple[int, int]]] = collections.defaultdict(list)  # By size class.
    blocks: dict[Buffer, tuple[int, int]] = {}
    total = 0
    for _, is_end, negated, _, buffer in sorted(events):
        if is_end:
            free[blocks[buffer][0].bit_length()].append(blocks[buffer])
            continue
        size = -negated + negated % ALIGNMENT
        block = _take(free, size)
        if block is None:
            # The gap keeps buffers of round sizes out of each other's cache sets.
            block, total = (size, total), total + size + 3 * ALIGNMENT * (size >= 2048)
        blocks[buffer], offsets[buffer] = block, block[1]
    return total


def _take(free: dict[int, list[tuple[int, int]]], size: int) -> tuple[int, int] | None:
    for size_class in range(size.bit_length(), size.bit_length() + 3):
        blocks = free[size_class]
        for at in reversed(range(max(0, len(blocks) - 16), len(blocks))):
            if blocks[at][0] >= size:
                return blocks.pop(at)
    return None
