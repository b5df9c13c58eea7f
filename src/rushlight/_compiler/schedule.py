"""Orders kernels into phases, which threads finish together, and chains, which run in chunks.

If each share of a kernel's rows needs only the same share of the kernels before it, they form a
chain: a thread takes one chunk of rows through the whole chain while it is in cache, and no thread
waits. This is what fuses a product with its activation, a row's reductions with the work around
them, and attention's three steps. Chunks depend on shapes and the machine, never on timing.
"""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from rushlight._compiler.dependences import Use, find_conflicts
from rushlight._compiler.kernels import CallKernel, Kernel, ProductKernel
from rushlight._core.sizes import Sym, at_most, ceil_div, common_divisor, typical

# Less work than this is not worth handing to another thread.
MIN_TASK_CYCLES = 3000
_TASK_CYCLES = 60_000
# What one kernel may touch in one chunk, so that the next one finds it in cache.
_CHUNK_BYTES = 96 << 10
# A task adds its chunks' partial sums one after another, so their number bounds the rounding error.
_MAX_CHUNKS = 64
_MIN_DELAYED_BYTES = 128 << 10


@dataclasses.dataclass(eq=False)
class Chain:
    """Kernels that share a division into `units`. A task takes `span` of them, `step` at a time."""

    kernels: list[Kernel]
    phase: int
    units: int
    cycles: float
    step: int = 0
    span: int = 0
    tasks: int = 1

    @property
    def is_whole(self) -> bool:
        return at_most(self.units, self.step)


@dataclasses.dataclass
class Phase:
    calls: list[Any] = dataclasses.field(default_factory=list)  # These run first.
    chains: list[Chain] = dataclasses.field(default_factory=list)


_writes = operator.attrgetter("writes")
Neighbours = dict[Kernel, dict[Kernel, bool]]  # With whether the two can share a chain.


def schedule(kernels: Sequence[Kernel], cores: int) -> list[Phase]:
    before, after = _neighbours(kernels)
    chain_of: dict[Kernel, Chain] = {}
    # Small preparations, such as counting a batch's labels, go first. Otherwise the work that
    # needs one would miss the phase of the chain that it continues.
    for kernel in kernels:
        if kernel.cycles < 4 * MIN_TASK_CYCLES and all(k in chain_of for k in before[kernel]):
            _place_early(kernel, before[kernel], chain_of, cores, 0)
    start = max((chain.phase + 1 for chain in chain_of.values()), default=0)
    for kernel in kernels:
        if kernel not in chain_of:
            _place_early(kernel, before[kernel], chain_of, cores, start)
    for kernel in reversed(kernels):
        _sink(kernel, before[kernel], after[kernel], chain_of)
    chains = dict.fromkeys(map(chain_of.__getitem__, kernels))
    for chain in chains:
        chain.kernels = [k for k in chain.kernels if chain_of[k] is chain]
    for chain in sorted(chains, key=lambda chain: -chain.phase):
        _delay(chain, after, chain_of)
    order = {kernel: at for at, kernel in enumerate(kernels)}
    phases: dict[int, Phase] = {}
    for chain in chains:
        phase = phases.setdefault(chain.phase, Phase())
        chain.kernels = _depth_first(chain.kernels, order, before)
        if isinstance(chain.kernels[0], CallKernel):
            phase.calls.append(chain.kernels[0])
        else:
            _choose_chunks(chain, cores)
            phase.chains.append(chain)
    return [phases[at] for at in sorted(phases)]


def _neighbours(kernels: Sequence[Kernel]) -> tuple[Neighbours, Neighbours]:
    before: Neighbours = {kernel: {} for kernel in kernels}
    after: Neighbours = {kernel: {} for kernel in kernels}
    uses = (
        [Use(k, p.walk, p.writes, p.period) for p in sorted(k.pointers, key=_writes)]
        for k in kernels
    )
    for first, second in find_conflicts(uses):
        aligned = first.tag is not None and first.tag == second.tag
        aligned = aligned and before[second.step].get(first.step, True)
        before[second.step][first.step] = after[first.step][second.step] = aligned
    return before, after


def _place_early(
    kernel: Kernel,
    before: dict[Kernel, bool],
    chain_of: dict[Kernel, Chain],
    cores: int,
    start: int,
) -> None:
    # Calls run ahead of their phase's chains, in order, so nothing needs a new phase after one.
    native = {k: aligned for k, aligned in before.items() if not isinstance(k, CallKernel)}
    phase = max([start, *(chain_of[k].phase for k in before)])
    latest = [k for k in native if chain_of[k].phase == phase]
    own = chain_of[kernel] = Chain([kernel], phase, kernel.rows, kernel.cycles)
    if not latest:
        return
    chains = [own, *dict.fromkeys(chain_of[k] for k in latest)]
    units = functools.reduce(common_divisor, [chain.units for chain in chains])
    cycles = sum(chain.cycles for chain in chains)
    most = max(typical(chain.units) for chain in chains)
    keeps_cores_busy = typical(units) >= min(most, 4 * cores) or units % cores == 0
    if not all(native[k] for k in latest) or not (keeps_cores_busy or cycles < MIN_TASK_CYCLES):
        own.phase += 1
        return
    largest = max(chains, key=lambda chain: len(chain.kernels))
    for chain in chains:
        if chain is not largest:
            largest.kernels += chain.kernels
            chain_of.update(dict.fromkeys(chain.kernels, largest))
    largest.units, largest.cycles = units, cycles


def _sink(
    kernel: Kernel,
    before: dict[Kernel, bool],
    after: dict[Kernel, bool],
    chain_of: dict[Kernel, Chain],
) -> None:
    """Move a kernel to the chain that first needs it, unless it has inputs in cache where it is."""
    own = chain_of[kernel]
    if not after or _bytes_shared(kernel, [k for k in before if chain_of[k] is own]):
        return
    phase = min(chain_of[k].phase for k in after)
    first = [k for k in after if chain_of[k].phase == phase]
    chain = chain_of[first[0]]
    if chain is not own and kernel.rows % chain.units == 0:
        if all(after[k] and chain_of[k] is chain for k in first):
            chain.kernels.append(kernel)
            chain.cycles, own.cycles = chain.cycles + kernel.cycles, own.cycles - kernel.cycles
            chain_of[kernel] = chain


def _delay(chain: Chain, after: Neighbours, chain_of: dict[Kernel, Chain]) -> None:
    """Put off a large preparation, such as packing a weight, until just before its first use.

    Otherwise those of all layers would be made in the first phase, and held at once.
    """
    if any(isinstance(k, (CallKernel, ProductKernel)) for k in chain.kernels):
        return
    pointers = [p for k in chain.kernels for p in k.pointers]
    made = {p.walk.buffer: p.nbytes for p in pointers if p.writes}
    read = {p.walk.buffer: p.nbytes for p in pointers if p.walk.buffer not in made}
    users = {chain_of[user] for k in chain.kernels for user in after[k]} - {chain}
    if users and sum(made.values()) >= max(_MIN_DELAYED_BYTES, sum(read.values())):
        chain.phase = max(chain.phase, min(user.phase for user in users) - 1)


def _bytes_shared(kernel: Kernel, producers: Sequence[Kernel]) -> bool:
    """Return whether `kernel` reads at least as much from `producers` as it writes."""
    made = {p.walk.buffer for producer in producers for p in producer.pointers if p.writes}
    read = sum(typical(p.step) for p in kernel.pointers if not p.writes and p.walk.buffer in made)
    return bool(read) and read >= sum(typical(p.step) for p in kernel.pointers if p.writes)


def _depth_first(
    kernels: list[Kernel], order: dict[Kernel, int], before: Neighbours
) -> list[Kernel]:
    """Order a chain so that each kernel follows closely on what it reads."""
    inside = set(kernels)
    waiting = {k: sum(other in inside for other in before[k]) for k in kernels}
    followers: dict[Kernel, list[Kernel]] = {k: [] for k in kernels}
    for kernel in sorted(kernels, key=order.__getitem__):
        for other in before[kernel]:
            if other in inside:
                followers[other].append(kernel)
    result: list[Kernel] = []
    done: set[Kernel] = set()
    for kernel in sorted(kernels, key=order.__getitem__):
        # A kernel that nothing here waits for runs as soon as it can; the rest keep their order.
        stack = [] if kernel in done else [kernel]
        while stack:
            result.append(current := stack.pop())
            done.add(current)
            for follower in followers[current]:
                waiting[follower] -= 1
                if not waiting[follower] and not followers[follower]:
                    stack.append(follower)
    return result


def _choose_chunks(chain: Chain, cores: int) -> None:
    units, kernels = typical(chain.units), chain.kernels
    most = min(units, *[max(1, typical(k.rows) // k.min_rows) for k in kernels])
    # More tasks than threads balance the load, but each has partial results to merge.
    partials = sum(p.nbytes for k in kernels for p in k.pointers if p.is_partial)
    tasks = int(min(chain.cycles / max(_TASK_CYCLES, 10 * partials), 8 * cores, most))
    tasks = max(1, tasks - tasks % cores, int(min(cores, units, chain.cycles / MIN_TASK_CYCLES)))
    tasks = min(tasks, *[max(1, typical(k.rows) // k.min_task_rows) for k in kernels])
    touched = max(sum(p.nbytes for p in k.pointers if p.period) for k in kernels)
    chunks = (
        min(touched / _CHUNK_BYTES, most, _MAX_CHUNKS * tasks)
        if len(kernels) > 1 or partials
        else 1
    )
    # Whole vectors and tiles, where rounding up to them does not unbalance the tasks.
    on_rows = [k for k in kernels if isinstance(k, ProductKernel) and k.outer == "m"]
    grain = 6 // common_divisor(6, on_rows[0].rows // chain.units) if on_rows else 32
    chain.span = _divide(units, tasks, grain, 16 if tasks <= 2 * cores else 6)
    chain.step = _divide(chain.span, max(1, round(chunks / tasks)), grain, 3)
    busy = chain.tasks = ceil_div(units, chain.span)
    if type(chain.units) is Sym:
        busy = _follow_units(chain, 1 if chain.span % grain else grain)
    for kernel in kernels:
        kernel.set_chunks(chain.step * (kernel.rows // chain.units), chain.tasks, busy)


def _follow_units(chain: Chain, grain: int) -> int:
    """Let the tasks grow with a number of units that varies. Return how many get any."""
    is_one_chunk = chain.step >= chain.span
    chain.span = chain.units
    if chain.tasks > 1:
        chain.span = ceil_div(chain.units, chain.tasks * grain) * grain
    chain.step = chain.span if is_one_chunk else chain.step
    return ceil_div(chain.units, chain.span) if chain.tasks > 1 else 1


def _divide(total: int, parts: int, grain: int, least_grains: int) -> int:
    size = math.ceil(total / parts)
    return size + -size % grain if parts > 1 and size >= least_grains * grain else size
