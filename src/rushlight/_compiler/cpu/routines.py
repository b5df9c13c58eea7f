"""Routines: native code for one row of each operand, for work that is not a nest of plain loops.

A routine is compiled once for its dtypes. Sizes and strides come from the table that runs it, and
the driver shares the rows among threads.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._compiler.cpu import driver, runtime
from rushlight._compiler.llvm import jit
from rushlight._compiler.llvm.ir import Function, Reg
from rushlight._core.dtypes import DType

_TASK_CYCLES = 20_000
_MAX_STACK_BYTES = 32 << 10


class Row(NamedTuple):
    """The elements of one operand along the dimension that a routine works on."""

    start: Reg
    size: Reg
    stride: Reg  # In bytes.
    dtype: DType

    def at(self, position: Any) -> Reg:
        return self.start.at(self.stride * position)


class Layout(NamedTuple):
    """An operand's dtype, and the size and stride in bytes of each dimension, the row's last."""

    dtype: DType
    dims: Sequence[tuple[int, int]]


# Emits the work on one row, given scratch space, the operands' rows, and the routine's integers.
Body = Callable[..., None]


def _emit(body: Body, dtypes: Sequence[DType], integer_count: int) -> str:
    function, count = Function(driver.KERNEL_PARAMETERS), len(dtypes)
    pointers, sizes, first_row, rows, _ = function.parameters
    scratch, *starts = [pointers.at(at, "ptr").load("ptr") for at in range(count + 1)]

    def words(first: Any, length: int) -> list[Reg]:
        return [sizes.at(first + at, "i64").load("i64") for at in range(length)]

    integers, along_rows = words(0, integer_count), words(integer_count, 2 * count)
    batch_at = integer_count + 2 * count
    (batch_stop,) = words(batch_at, 1)

    def advance(at: Reg, rest: Reg, *addresses: Reg) -> list[Reg]:
        extent, *strides = words(at, count + 1)
        (outer,) = function.when(rest >= extent, [function.index(0)], lambda: [rest / extent])
        index = rest - outer * extent
        return [outer, *(x.at(index * stride) for x, stride in zip(addresses, strides))]

    def run_row(row: Reg) -> None:
        _, *addresses = function.loop(batch_at + 1, batch_stop, count + 1, advance, [row, *starts])
        body(scratch, *map(Row, addresses, along_rows[::2], along_rows[1::2], dtypes), *integers)

    function.loop(first_row, first_row + rows, 1, run_row)
    return function.text()


@functools.cache
def _address(body: Body, dtypes: tuple[DType, ...], integer_count: int) -> int:
    return jit.function_address(_emit(body, dtypes, integer_count))


def _sizes(operands: Sequence[Layout], integers: Sequence[int]) -> list[int]:
    """Return what `_emit` reads: the integers, the rows, and the other dimensions from the last."""
    head = [*integers, *(word for operand in operands for word in operand.dims[-1])]
    batch = [
        word
        for dims in zip(*[operand.dims[-2::-1] for operand in operands])
        for word in (dims[0][0], *(stride for _, stride in dims))
    ]
    return [*head, len(head) + 1 + len(batch), *batch]


def over_rows(
    body: Body,
    operands: Sequence[Layout],
    integers: Sequence[int],
    scratch_bytes: int,
    row_cycles: float,
) -> Callable[..., Any]:
    """Return a function that runs `body` on every row of arrays that are laid out as `operands`.

    There must be at least one row. The body alone answers for staying inside each of them.
    """
    rows = math.prod([size for size, _ in operands[0].dims[:-1]])
    tasks = max(1, min(rows, 8 * runtime.CORES, int(rows * row_cycles / _TASK_CYCLES)))
    scratch_bytes += -scratch_bytes % 64
    workspace_bytes = scratch_bytes * min(tasks, runtime.CORES)
    on_stack = workspace_bytes <= _MAX_STACK_BYTES

    address = _address(body, tuple([operand.dtype for operand in operands]), len(integers))
    sizes = _sizes(operands, integers)
    owner = driver.BY_TASK if tasks <= runtime.CORES else driver.BY_THREAD
    call = [address, 1, len(operands) + 1, len(sizes), 0]
    call += [driver.WORKSPACE_SLOT, 0, scratch_bytes, owner]
    for at in range(len(operands)):
        call += [driver.WORKSPACE_SLOT + 1 + at, 0, 0, driver.BY_UNIT]
    call += sizes
    tasks_at = driver.HEADER_WORDS + len(call)
    shares = [
        word
        for at in range(tasks)
        for word in (driver.HEADER_WORDS, 1, rows * at // tasks, rows * (at + 1) // tasks, rows, at)
    ]
    is_long = rows * row_cycles > 2 * _TASK_CYCLES
    header = [tasks_at + len(shares), 1, is_long, 0, workspace_bytes * on_stack]
    queues = np.bincount(np.arange(tasks) * driver.QUEUES // tasks, minlength=driver.QUEUES)
    table = np.array([*header, *call, *shares, tasks_at, tasks, tasks > 1, *queues], np.int64)

    run = runtime.driver()
    if on_stack:
        return functools.partial(run, table, table)
    return lambda *arrays: run(table, np.empty(workspace_bytes, np.uint8), *arrays)
