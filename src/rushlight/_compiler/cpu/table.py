"""Lays out a program's phases as the array of integers that the driver walks (see `driver.py`)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rushlight._compiler.cpu import driver, target
from rushlight._compiler.kernels import Kernel, Merge, Pointer
from rushlight._compiler.loops import Buffer
from rushlight._compiler.memory import Memory
from rushlight._compiler.schedule import MIN_TASK_CYCLES, Chain
from rushlight._core.sizes import least

# Longer programs let other Python threads run meanwhile.
_GIL_CYCLES = 50_000


class Table:
    def __init__(self, slots: Mapping[Buffer, int], memory: Memory) -> None:
        self.slots, self.memory = slots, memory
        self.words: list[int] = [0] * driver.HEADER_WORDS
        self.phases: list[int] = []
        self.cycles = 0.0
        self.kernels: list[tuple[Kernel, int]] = []  # With the position of each one's record.

    def add_phase(self, chains: Sequence[Chain]) -> None:
        cycles = sum(chain.cycles for chain in chains)
        queues: list[list[list[int]]] = [[] for _ in range(driver.QUEUES)]
        loads = [0.0] * driver.QUEUES
        room, at = 0.0, 0  # For more small chains in the last task; their records adjoin.
        for chain in sorted(chains, key=lambda chain: -chain.cycles / chain.tasks):
            start, count, is_whole = len(self.words), len(chain.kernels), chain.is_whole
            for kernel in chain.kernels:
                self._add_call(kernel, 1 if is_whole else chain.units)
            if not is_whole:
                for number in range(chain.tasks):
                    first, at = number * chain.span, number * driver.QUEUES // chain.tasks
                    stop = least(first + chain.span, chain.units)
                    queues[at].append([start, count, first, stop, chain.step, number])
                    loads[at] += chain.cycles / chain.tasks
                room = 0
                continue
            if room > 0:
                queues[at][-1][1] += count
            else:
                room, at = max(MIN_TASK_CYCLES, cycles / 16), loads.index(min(loads))
                queues[at].append([start, count, 0, 1, 1, 0])
            room -= chain.cycles
            loads[at] += chain.cycles
        tasks = [task for queue in queues for task in queue]
        is_shared = len(tasks) > 1 and cycles >= 2 * MIN_TASK_CYCLES
        self.phases += [len(self.words), len(tasks), is_shared, *map(len, queues)]
        self.words += [word for task in tasks for word in task]
        self.cycles += cycles

    def _add_call(self, kernel: Kernel, units: int) -> None:
        kernel = kernel.as_loops() if isinstance(kernel, Merge) else kernel
        self.kernels.append((kernel, len(self.words)))
        code, sizes = target.describe(kernel)
        if len(kernel.pointers) > driver.MAX_POINTERS:
            raise AssertionError(f"a kernel has {len(kernel.pointers)} operands")
        rows = kernel.rows // units
        self.words += [target.address(code), rows, len(kernel.pointers), len(sizes), 0]
        for pointer in kernel.pointers:
            self.words += self._address(kernel, pointer, rows)
        self.words += sizes

    def _address(self, kernel: Kernel, pointer: Pointer, rows_per_unit: int) -> list[int]:
        buffer, start, tasks = pointer.walk.buffer, kernel.start_of(pointer), kernel.tasks
        assert buffer is not None
        memory = self.memory
        if buffer in memory.scratch:
            start += memory.arena_bytes + memory.scratch[buffer]
            return [driver.WORKSPACE_SLOT, start, memory.scratch_bytes, driver.BY_THREAD]
        place = [self.slots.get(buffer, driver.WORKSPACE_SLOT), start + memory.arena.get(buffer, 0)]
        if pointer.is_partial:
            return [*place, buffer.nbytes // tasks, driver.BY_TASK]
        return [*place, pointer.step * rows_per_unit, driver.BY_UNIT]

    def finish(self, floats: int, stack_bytes: int) -> list[int]:
        header = [
            len(self.words),
            len(self.phases) // driver.PHASE_WORDS,
            self.cycles > _GIL_CYCLES,
        ]
        self.words[: driver.HEADER_WORDS] = [*header, floats, stack_bytes]
        return self.words + self.phases
