"""Kernels: fused loops and matrix products that can run on any range of their outer loop.

A kernel's `code` holds no addresses and not the length of that loop, so that one compiled function
serves every layer of a model, and every batch size.
"""

from __future__ import annotations

import collections
import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import Any

from rushlight._compiler import loops
from rushlight._compiler.coordinates import merge_loops
from rushlight._compiler.fusion import Group, Member, right_walk, uses_of
from rushlight._compiler.items import Call
from rushlight._compiler.loop_code import Given, Instruction, LoopCode, Place, Store
from rushlight._compiler.loops import STREAMED_BYTES, Buffer, Expr, Product, Statement
from rushlight._compiler.walks import Walk, coalesce, extents_of, walk_of, within_period
from rushlight._core.dtypes import DType
from rushlight._core.sizes import Sym, at_most, example, typical

# Rough cycles for a vector of eight. They only steer how work is shared among threads.
_CYCLES = {"div": 3, "sqrt": 4, "exp": 8, "log": 12, "tanh": 12, "erf": 10, "sin": 16, "cos": 16}
_CYCLES |= {"expm1": 10, "log1p": 16}
_CHEAP = {"const", "load", "position", "cast", "add", "sub", "mul", "neg", "abs", "max", "min"}
_CHEAP |= {"where", "and", "or", "xor", "not", *loops.COMPARISONS}
_CALL_CYCLES = 60
# A reduction is split along its outer loop if it is this costly, and its result this small.
_MIN_SPLIT_CYCLES = 2500
_MAX_PARTIAL_BYTES = 1 << 17


@dataclasses.dataclass(slots=True)
class Pointer:
    """An argument of a kernel. For each row of the outer loop it moves on by `step` bytes."""

    walk: Walk
    writes: bool
    step: int
    # If the rows touch consecutive, separate bands of the buffer that repeat after this many
    # bytes. Two kernels with the same period touch the same memory in the same share of their rows.
    period: int | None
    is_partial: bool = False  # Each task has a result of its own.

    @property
    def nbytes(self) -> int:
        """About how many bytes it touches in all."""
        (start, end), count = self.walk.bounds, math.prod([n for n, s in self.walk.dims if s])
        return min(typical(end - start), self.walk.dtype.itemsize * typical(count))


def _pointer(walk: Walk, writes: bool, dims: Sequence[tuple[int, int]]) -> Pointer:
    """`dims` describes `walk` with the kernel's outer loop first."""
    rows, step = dims[0][0], dims[0][1] * walk.dtype.itemsize
    banded = step and at_most(
        within_period(walk._replace(dims=tuple(dims[1:])), rows * step)[1], step
    )
    return Pointer(walk, writes, step, rows * step if banded else None)


class Kernel:
    """What scheduling needs to know of a kernel."""

    rows: int
    pointers: list[Pointer]
    cycles: float
    min_rows = 1  # Fewer in a call would be wasteful.
    min_task_rows = 1  # Fewer in a task would be slower than leaving threads idle.
    chunk_rows = 0
    tasks = 1
    busy_tasks = 1  # If the number of rows varies, the last tasks may get none.

    def set_chunks(self, rows: int, count: int, busy: int) -> None:
        self.chunk_rows, self.tasks, self.busy_tasks = rows, count, busy
        for pointer in self.pointers:
            if pointer.is_partial and pointer.walk.buffer is not None:
                pointer.walk.buffer.nbytes *= count

    def start_of(self, pointer: Pointer) -> int:
        """Return the first byte that a pointer touches, having checked that all are its buffer's.

        This is the last line of defence: generated code has no bounds checks of its own.
        """
        buffer, (start, end) = pointer.walk.buffer, pointer.walk.bounds
        assert buffer is not None
        if start < 0 or end > buffer.nbytes // (self.tasks if pointer.is_partial else 1):
            raise AssertionError(f"a kernel would touch bytes {start} to {end} of {buffer.nbytes}")
        return start

    def _split_result(self, pointer: Pointer, dtype: DType, combine: str) -> Merge:
        """Send a result that spans the outer loop to one buffer per task, to be merged later."""
        count = math.prod([n for n, stride in pointer.walk.dims if stride])
        target, partials = pointer.walk, Buffer(count * dtype.itemsize)
        pointer.walk = Walk(partials, dtype, 0, coalesce([(count, 1)]))
        pointer.is_partial = True
        return Merge(self, pointer, target._replace(dims=pointer.walk.dims), count, combine)


def is_streamed(walk: Walk) -> bool:
    """Return whether a walk goes straight through a buffer that is too large to be at hand."""
    is_straight = [stride for _, stride in walk.dims] == [1] and not walk.lookups
    return is_straight and typical(walk.dims[0][0]) * walk.dtype.itemsize >= STREAMED_BYTES


def _is_dense(walk: Walk) -> bool:
    moving = sorted([dim for dim in walk.dims if dim[1]], key=lambda dim: -example(dim[1]))
    return [stride for _, stride in coalesce(moving)] in ([], [1])


class LoopKernel(Kernel):
    def __init__(
        self, group: Group, stored: Collection[Buffer | None], may_split: bool = True
    ) -> None:
        self.members = members = group.members
        self.pointers = []
        self.merges: list[Merge] = []
        self.instructions: dict[Instruction, int] = {}
        extents = extents_of(group.cuts)
        assert extents is not None, "a kernel's statements have no loops in common"
        self.extents = extents or [1]
        reduction = next((m for m in members if m.combine and not m.indices), None)
        strides = reduction.target.strides(self.extents) if reduction else [1] * len(self.extents)
        self.reduced = [not stride for stride in strides]
        self.reduced[-1] |= bool(members[0].scans)
        self.cycles = _CALL_CYCLES + typical(members[0].points) * sum(map(_cycles, members)) / 8
        self.outer = self._choose_outer(may_split)
        self.rows = 1 if self.outer is None else self.extents[self.outer]
        self.sizes: dict[Any, Given] = {}
        self.lengths_in_order = self._outer_first(self.extents, 1)
        self.lengths = self._given(self.lengths_in_order[1:])
        self._known: dict[Walk, int] = {}
        self._places: dict[Walk, Place] = {}
        last: dict[Walk, tuple[Member, int, tuple[int, ...]]] = {}
        for member in members:
            value = self._add(member.value)
            last[member.target] = member, value, tuple(map(self._add, member.indices))
            if member.is_pointwise:
                self._known[member.target] = value
        stores = {
            walk: self._store(*parts) for walk, parts in last.items() if walk.buffer in stored
        }
        for walk in [walk for walk in stores if walk.dims and typical(walk.dims[-1][1]) > 1]:
            neighbour = stores.get(walk._replace(offset=walk.offset + 1))
            if (
                walk in stores
                and neighbour
                and stores[walk][3:] == neighbour[3:] == (None, (), None)
            ):
                stores[walk] = stores[walk]._replace(next_value=neighbour.value)
                del stores[walk._replace(offset=walk.offset + 1)]
        self.stores = list(stores.values())
        if any(
            p.writes and 0 < typical(p.step) <= 8 and len(p.walk.dims) > 1 for p in self.pointers
        ):
            self.min_rows = self.min_task_rows = 32  # Narrower strips would share cache lines.
            if self._scatters_whole_rows():
                # Within a page, each thread's prefetcher would take lines from the other's strip.
                self.min_rows = self.min_task_rows = 1024

    def _scatters_whole_rows(self) -> bool:
        parts = loops.subexpressions(*self.members[-1].indices)
        steps = [x.data.strides(self.extents)[self.outer] for x in parts if x.op == "load"]
        return bool(steps) and not any(steps)

    def _choose_outer(self, may_split: bool) -> int | None:
        target = self.members[-1].target
        if target.lookups:  # Only points that differ in a plain dimension cannot collide.
            return next((at for at, s in enumerate(target.strides(self.extents)) if s), None)
        if (
            self.reduced[0]
            and may_split
            and not self.members[0].scans
            and self.cycles > _MIN_SPLIT_CYCLES
        ):
            results = typical(math.prod([n for n, r in zip(self.extents, self.reduced) if not r]))
            dense = all(_is_dense(member.target) for member in self.members if member.combine)
            if (
                dense
                and results * 4 <= _MAX_PARTIAL_BYTES
                and (typical(self.extents[0]) >= 32 or results <= 512)
            ):
                return 0
        return next((at for at, reduced in enumerate(self.reduced) if not reduced), None)

    def _outer_first(self, values: Sequence[Any], absent: Any) -> tuple[Any, ...]:
        if self.outer is None:
            return (absent, *values)
        return (values[self.outer], *values[: self.outer], *values[self.outer + 1 :])

    def _given(self, value: Any) -> Any:
        """Return numbers as the code holds them: those that vary become its arguments."""
        if type(value) is tuple:
            return tuple([x if type(x) is int else self._given(x) for x in value])
        if type(value) is not Sym:
            return value
        return self.sizes.setdefault(value, Given(Given.FIRST + len(self.sizes)))

    def _place(self, walk: Walk, writes: bool) -> Place:
        if walk not in self._places:
            strides = self._outer_first(walk.strides(self.extents), 0)
            given, lookups = self._given((strides, walk.lookups))
            streams = not writes and any(self.reduced) and is_streamed(walk)
            self._places[walk] = Place(len(self.pointers), given, lookups, streams)
            dims = list(zip(self.lengths_in_order, strides))
            self.pointers.append(_pointer(walk, writes, dims))
        self.pointers[self._places[walk].pointer].writes |= writes
        return self._places[walk]

    def _add(self, expr: Expr) -> int:
        data = expr.data
        if expr.op == "load":
            if data in self._known:
                return self._known[data]
            data = self._place(data, False)
        elif expr.op == "position":
            data = self._given((data.offset, self._outer_first(data.strides(self.extents), 0)))
        elif expr.op == "const":
            # Equal numbers can differ, as 0.0 and -0.0 do.
            data = self._given(data) if type(data) is Sym else repr(data)
        instruction = Instruction(expr.op, expr.dtype, tuple(map(self._add, expr.args)), data)
        return self.instructions.setdefault(instruction, len(self.instructions))

    def _store(self, member: Member, value: int, indices: tuple[int, ...]) -> Store:
        place, dtype = self._place(member.target, True), member.target.dtype
        if member.combine and not indices and self.outer is not None and self.reduced[self.outer]:
            dtype = member.value.dtype
            self.merges.append(
                self._split_result(self.pointers[place.pointer], dtype, member.combine)
            )
        return Store(place, dtype, value, member.combine, indices)

    def __str__(self) -> str:
        steps = [x.op for x in self.instructions if x.op not in ("const", "cast")]
        steps += [f"{store.combine}-reduce" if store.combine else "store" for store in self.stores]
        counted = " ".join(
            f"{op}*{n}" if n > 1 else op for op, n in collections.Counter(steps).items()
        )
        return f"loops {self.extents} by {self.chunk_rows} in {self.tasks} tasks: {counted}"

    @property
    def code(self) -> LoopCode:
        inner = self.lengths_in_order[1:]
        extents = (_hint(self.chunk_rows), *[_hint(n) if type(n) is Sym else n for n in inner])
        reduced = self._outer_first(self.reduced, False)
        return LoopCode(
            extents,
            self.lengths,
            len(self.sizes),
            len(self.pointers),
            reduced,
            tuple(self.instructions),
            tuple(self.stores),
            bool(self.members[0].scans),
        )


def _hint(length: Any) -> int:
    """Only the order of magnitude of a length that is an argument affects the code."""
    return next((n for n in (1, 2, 4, 8, 32, 512, 8192) if typical(length) < 2 * n), 1 << 20)


def _cycles(member: Member) -> float:
    parts = loops.subexpressions(member.value)
    work = sum(0.3 if x.op in _CHEAP else _CYCLES.get(x.op, 80) for x in parts)
    walks = (member.target, *member.loads)
    return work + sum(
        10 if x.lookups or (x.dims and typical(x.dims[-1][1]) > 1) else 0.7 for x in walks
    )


class Merge(Kernel):
    """Combines the results that the tasks of a split reduction left, in their order."""

    def __init__(
        self, source: Kernel, partials: Pointer, target: Walk, count: int, combine: str
    ) -> None:
        self.source, self.rows, self.combine = source, count, combine
        self.cycles = _CALL_CYCLES + typical(count)
        self.pointers = [
            _pointer(partials.walk, False, [(count, 1)]),
            _pointer(target, True, [(count, 1)]),
        ]
        self.pointers[0].period = None

    def as_loops(self) -> LoopKernel:
        """Return the kernel itself, once the number of tasks is known."""
        partials, target = (pointer.walk for pointer in self.pointers)
        value = loops.load(loops.Access(partials.buffer, partials.dtype, 0, (1, self.rows)))
        result = loops.Access(target.buffer, target.dtype, target.offset, (1, 0))
        statement = Statement(
            (self.rows, self.source.busy_tasks), result, value, self.combine, ordered=True
        )
        kernel = LoopKernel(Group(Member(statement, 0)), [target.buffer], may_split=False)
        kernel.set_chunks(self.chunk_rows, self.tasks, self.busy_tasks)
        return kernel


class ProductKernel(Kernel):
    """A matrix product whose outer loop is its first batch dimension, its rows, or its depth."""

    def __init__(self, product: Product) -> None:
        self.product, self.merges = product, []
        *batch, m, n, k = product.shape
        self.dtype = product.target.dtype
        accesses = (product.target, product.left, product.right)
        extents, merged = merge_loops(batch, *accesses)
        self.batch = list(zip(extents, zip(*[access.strides for access in merged])))
        walks = [
            walk_of(product.target, product.shape),
            walk_of(product.left, product.shape),
            right_walk(product),
        ]
        self.cycles = (
            2 * _CALL_CYCLES + typical(math.prod(product.shape)) * self.dtype.itemsize / 56
        )
        deep = product.splits_depth and _is_dense(walks[0])
        self.outer = "batch" if self.batch else "k" if deep else "m"
        self.rows = {"batch": self.batch and self.batch[0][0], "m": m, "k": k}[self.outer]  # type: ignore[assignment]
        self.pointers = [self._operand(at, walk, accesses[at]) for at, walk in enumerate(walks)]
        if self.outer == "k":
            self.merges.append(self._split_result(self.pointers[0], self.dtype, "add"))
        if self.outer != "batch":
            # The operand that every chunk goes through whole must be worth fetching.
            whole = typical(n * (m if self.outer == "k" else k))
            self.min_rows = (
                120 if whole > 1 << 18 else 48 if whole > 8192 or self.outer == "k" else 12
            )

    def __str__(self) -> str:
        packed = ", packed" * (self.product.panel_stride is not None)
        sharing = f"by {self.chunk_rows} {self.outer} in {self.tasks} tasks"
        return f"product {list(self.product.shape)} {sharing}{packed}"

    def _operand(self, at: int, walk: Walk, access: loops.Access) -> Pointer:
        matrix = list(zip(self.product.shape[-3:], access.strides[-3:]))
        if at == 2 and (panel := self.product.panel_stride):
            matrix = [(1, 0), (math.ceil(matrix[1][0] / matrix[2][1]) * panel, 1)]
        if self.outer == "k":
            matrix.reverse()
        return _pointer(walk, at == 0, [*((n, steps[at]) for n, steps in self.batch), *matrix])


class CallKernel(Kernel):
    """A call to an array kernel, which runs in Python between phases."""

    def __init__(self, group: Group, walks: Sequence[tuple[Walk, bool]]) -> None:
        assert isinstance(group.item, Call)
        self.call, self.rows, self.cycles = group.item, 1, 0
        self.pointers = [Pointer(walk, writes, 0, None) for walk, writes in walks]


def stored_buffers(groups: Sequence[Group], external: Collection[Buffer]) -> set[Buffer | None]:
    """Return the buffers that must exist in memory: all but those read only where they are made."""
    stored: set[Buffer | None] = set(external)
    for group in groups:
        made = set()
        for member in group.members:
            stored.update([walk.buffer for walk in member.loads if walk not in made])
            made.add(member.target)
        if not group.members:
            stored.update([use.walk.buffer for use in uses_of(group, group.item)])
    return stored


def make_kernels(groups: Sequence[Group], external: Collection[Buffer]) -> list[Kernel]:
    stored = stored_buffers(groups, external)
    kernels: list[Kernel] = []
    for group in groups:
        if group.members or isinstance(group.item, Product):
            kernel = LoopKernel(group, stored) if group.members else ProductKernel(group.item)  # type: ignore[arg-type]
            kernels += [kernel, *kernel.merges]
        else:
            kernels.append(CallKernel(group, [use[1:3] for use in uses_of(group, group.item)]))
    return kernels
