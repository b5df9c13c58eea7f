"""The native code that walks a table of kernels, and the workers that help it.

A table is an array of 64-bit words; positions in it count words.

    header   position of the phases, their number, whether to release the GIL, number of floats,
             bytes of workspace to put on the stack
    phase    position of its tasks, their number, whether to share them, the length of each queue
    task     position of its calls, their number, first unit, last unit + 1, units in a chunk,
             its own number
    call     function, rows per unit, number of pointers, number of sizes, ticks spent,
             the pointers, the sizes
    pointer  which array, offset, step, and what multiplies the step: unit, task or thread

A kernel is `void(ptr pointers, ptr sizes, i64 first_row, i64 rows, i64 resumes)`. If `resumes` is
not 0, its partial results already hold those of the task's earlier chunks.

A phase's tasks lie in queues, and a thread takes one by counting a queue's ticket down. It starts
with its own queue, which has the same share of every tensor, so that data stays in one core's
cache. Then it helps with the others. The caller does so too, and waits only for tasks that have
been started, so a worker that is asleep or descheduled costs nothing.
"""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Sequence
from typing import Any

from rushlight._compiler.llvm.host import Host
from rushlight._compiler.llvm.ir import Function, Reg

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
QUEUES = min(CORES, 8)  # Each costs the caller a cache line in every phase.
HEADER_WORDS, PHASE_WORDS, TASK_WORDS, CALL_WORDS, POINTER_WORDS = 5, 3 + QUEUES, 6, 5, 4
FLOATS_SLOT, WORKSPACE_SLOT = 0, 1
TICKS = 4  # The word of a call that counts its time.
BY_UNIT, BY_TASK, BY_THREAD = range(3)
MAX_POINTERS = 512
KERNEL_PARAMETERS = ("ptr", "ptr", "i64", "i64", "i64")
# The pool's words. Those that threads contend for are a cache line apart.
RUN_TASK, YIELD, THREADS, BUSY, SLEEPERS = 0, 1, 2, 8, 16
DONE, FIRST_QUEUE, QUEUE_WORDS = 32, 48, 16
WORKERS = FIRST_QUEUE + QUEUES * QUEUE_WORDS
TICKET, TABLE, ARRAYS, TASKS_END = range(4)  # Each queue's words.
# Each worker's words, from WORKERS on.
WORKER_WORDS, POOL, NUMBER, LOCK, ASLEEP = 16, 0, 1, 2, 3
# About a millisecond, which bridges the Python between two steps of a training loop.
_SPINS_BEFORE_SLEEP = 40_000
_SPINS_BEFORE_YIELD = 1024


def _word(words: Reg, at: Any, element: str = "i64") -> Reg:
    return words.at(at, "i64").load(element)


def _read(words: Reg, at: int) -> Reg:
    return words.function.value(f"load atomic i64, {words.at(at, 'i64')} seq_cst, align 8", "i64")


def _update(words: Reg, at: int, op: str, value: Any) -> Reg:
    """Change a word atomically, and return what it held."""
    function = words.function
    return function.value(
        f"atomicrmw {op} {words.at(at, 'i64')}, {function.index(value)} seq_cst", "i64"
    )


def _relax(pool: Reg, spins: Reg, host: Host) -> None:
    function = pool.function
    if host.is_x86:
        function.call("llvm.x86.sse2.pause", [])
    # If another thread needs this core, it may well be the one that we are waiting for.
    with function.if_((spins & (_SPINS_BEFORE_YIELD - 1)).equals(_SPINS_BEFORE_YIELD - 1)):
        function.call(_word(pool, YIELD, "ptr"), [])


def emit_run_task(timed: bool) -> str:
    """`void(ptr table, ptr arrays, ptr task, i64 thread)`. If `timed`, it counts ticks."""
    function = Function(["ptr", "ptr", "ptr", "i64"])
    table, arrays, task, thread = function.parameters
    pointers, factors = function.entry_stack("ptr", MAX_POINTERS), function.entry_stack("i64", 3)
    first_call, calls, start, stop, step, number = (_word(task, at) for at in range(TASK_WORDS))
    factors.at(BY_TASK, "i64").store(number)
    factors.at(BY_THREAD, "i64").store(thread)

    def locate(at: Reg, record: Reg) -> Sequence[Reg]:
        offset = _word(record, 1) + _word(record, 2) * _word(factors, _word(record, 3))
        pointers.at(at, "ptr").store(_word(arrays, _word(record, 0), "ptr").at(offset))
        return [record.at(POINTER_WORDS, "i64")]

    def run_chunk(first: Reg) -> None:
        factors.at(BY_UNIT, "i64").store(first)
        units = (stop - first < step).select(stop - first, step)

        def run_call(_: Reg, call: Reg) -> Sequence[Reg]:
            rows, count, size_count = (_word(call, at) for at in (1, 2, 3))
            (sizes,) = function.loop(0, count, 1, locate, [call.at(CALL_WORDS, "i64")], True)
            began = function.call("llvm.readcyclecounter", [], "i64") if timed else None
            arguments = [pointers, sizes, first * rows, units * rows, first - start]
            function.call(_word(call, 0, "ptr"), arguments)
            if began is not None:
                _update(
                    call, TICKS, "add", function.call("llvm.readcyclecounter", [], "i64") - began
                )
            return [sizes.at(size_count, "i64")]

        function.loop(0, calls, 1, run_call, [table.at(first_call, "i64")], nonempty=True)

    function.loop(start, stop, step, run_chunk)
    return function.text()


def _queue(pool: Reg, number: Any) -> Reg:
    return pool.at(number * QUEUE_WORDS + FIRST_QUEUE, "i64")


def _take_tasks(pool: Reg, thread: Reg, is_caller: bool) -> Reg:
    """Run tasks until every queue is empty, and return how many."""
    function = pool.function
    own = (thread * QUEUES).binary("udiv", _read(pool, THREADS))

    def empty(at: Reg, taken: Reg) -> Sequence[Reg]:
        queue = _queue(pool, (own + at).binary("urem", QUEUES))

        def run(left: Reg, taken: Reg) -> Sequence[Reg]:
            # The phase cannot end before this task does, so its description stays as it is.
            task = _word(queue, TASKS_END, "ptr").at(left * -TASK_WORDS, "i64")
            job = [_word(queue, TABLE, "ptr"), _word(queue, ARRAYS, "ptr"), task, thread]
            function.call(_word(pool, RUN_TASK, "ptr"), job)
            if not is_caller:
                _update(pool, DONE, "add", 1)
            return [taken + 1]

        def take(taken: Reg) -> tuple[Reg, Sequence[Reg]]:
            left = _update(queue, TICKET, "sub", 1)
            return left > 1, function.when(left > 0, [taken], lambda: run(left, taken))

        has_any = _read(queue, TICKET) > 0
        return function.when(has_any, [taken], lambda: function.repeat([taken], take))

    return function.loop(0, QUEUES, 1, empty, [function.index(0)])[0]


def emit_worker(host: Host) -> str:
    """`void(ptr worker)`: the life of a worker thread, which never touches Python."""
    function = Function(["ptr"])
    (worker,) = function.parameters
    pool, number = _word(worker, POOL, "ptr"), _word(worker, NUMBER)

    def wait(spins: Reg) -> tuple[Reg, Sequence[Reg]]:
        wanted = number < _read(pool, THREADS)
        tickets = [_read(_queue(pool, at), TICKET) > 0 for at in range(QUEUES)]
        has_work = functools.reduce(operator.or_, tickets) & wanted
        tired = (spins > _SPINS_BEFORE_SLEEP) | ~wanted
        with function.if_(has_work):
            _take_tasks(pool, number, is_caller=False)
        with function.if_(tired & ~has_work):
            _update(worker, ASLEEP, "xchg", 1)
            _update(pool, SLEEPERS, "xchg", 1)
            function.call(
                "PyThread_acquire_lock",
                [_word(worker, LOCK, "ptr"), function.constant(1, "i32")],
                "i32",
            )
        _relax(pool, spins, host)
        return function.constant(1, "i1"), [(has_work | tired).select(0, spins + 1)]

    function.repeat([function.index(0)], wait)
    return function.text()


def _wake_workers(pool: Reg) -> None:
    function = pool.function

    def wake(number: Reg) -> None:
        worker = pool.at(number * WORKER_WORDS + WORKERS, "i64")
        with function.if_(_update(worker, ASLEEP, "xchg", 0) > 0):
            function.call("PyThread_release_lock", [_word(worker, LOCK, "ptr")])

    with function.if_(_read(pool, SLEEPERS) > 0):
        _update(pool, SLEEPERS, "xchg", 0)
        function.loop(1, _read(pool, THREADS), 1, wake)


def _share_phase(pool: Reg, table: Reg, arrays: Reg, phase: Reg, host: Host) -> None:
    function = pool.function
    first = end = table.at(_word(phase, 0), "i64")
    pool.at(DONE, "i64").store(function.index(0))
    for number in range(QUEUES):
        queue, length = _queue(pool, number), _word(phase, 3 + number)
        end = end.at(length * TASK_WORDS, "i64")
        for at, value in ((TABLE, table), (ARRAYS, arrays), (TASKS_END, end)):
            queue.at(at, "i64").store(value)
        ticket = length if number else length - 1  # The first task is the caller's.
        function.line(f"store atomic {ticket}, {queue.at(TICKET, 'i64')} release, align 8")
    _wake_workers(pool)
    function.call(_word(pool, RUN_TASK, "ptr"), [table, arrays, first, function.index(0)])
    others = _word(phase, 1) - 1 - _take_tasks(pool, function.index(0), is_caller=True)

    def wait(spins: Reg) -> tuple[Reg, Sequence[Reg]]:
        _relax(pool, spins, host)
        return _read(pool, DONE) < others, [spins + 1]

    with function.if_(_read(pool, DONE) < others):
        function.repeat([function.index(0)], wait)


def _unwrap_arguments(table: Reg, objects: Reg, count: Reg, data_offset: int) -> tuple[Reg, Reg]:
    """Return the address of each array's data, with the floats in place of the table, and
    whether they all are arrays."""
    function = table.function
    first_float, stack_bytes = count - _word(table, 3), _word(table, 4)
    arrays, floats = function.stack("ptr", count), function.stack("double", count)

    def type_of(at: Reg | int) -> Reg:
        return _word(objects, at, "ptr").at(data_offset - 8).load("i64")

    def unwrap_array(at: Reg, valid: Reg) -> Sequence[Reg]:
        is_array = type_of(at).equals(type_of(0))
        with function.if_(is_array):
            arrays.at(at, "ptr").store(_word(objects, at, "ptr").at(data_offset).load("ptr"))
        return [valid & is_array]

    def unwrap_float(at: Reg) -> None:
        value = function.call("PyFloat_AsDouble", [_word(objects, at, "ptr")], "double")
        floats.at(at - first_float, "double").store(value)

    (valid,) = function.loop(1, first_float, 1, unwrap_array, [function.constant(1, "i1")], True)
    function.loop(first_float, count, 1, unwrap_float)
    arrays.at(FLOATS_SLOT, "ptr").store(floats)
    with function.if_(stack_bytes > 0):
        arrays.at(WORKSPACE_SLOT, "ptr").store(function.stack("i8", stack_bytes))
    return arrays, valid


def emit_entry(host: Host, data_offset: int) -> str:
    """A Python built-in `run(table, workspace, *arrays, *floats)`, whose `self` is the pool."""
    function = Function(["ptr", "ptr", "i64"], returns="ptr")
    pool_object, objects, count = function.parameters
    pool = pool_object.at(data_offset).load("ptr")
    table = objects.load("ptr").at(data_offset).load("ptr")
    arrays, all_arrays = _unwrap_arguments(table, objects, count, data_offset)
    with function.if_(~all_arrays):
        function.call("PyErr_BadArgument", [], "i32")
        function.leave("ptr null")
    phases, releases = table.at(_word(table, 0), "i64"), _word(table, 2) > 0
    # One program at a time has the workers. The GIL guards this flag.
    shares = _word(pool, BUSY).equals(0) & (_word(pool, THREADS) > 1)
    with function.if_(shares):
        pool.at(BUSY, "i64").store(function.index(1))
    (state,) = function.when(
        releases, [pool], lambda: [function.call("PyEval_SaveThread", [], "ptr")]
    )

    def run_phase(at: Reg) -> None:
        phase = phases.at(at * PHASE_WORDS, "i64")
        tasks, task_count = table.at(_word(phase, 0), "i64"), _word(phase, 1)
        shared = shares & (_word(phase, 2) > 0)

        def run_alone(task: Reg) -> None:
            job = [table, arrays, tasks.at(task * TASK_WORDS, "i64"), function.index(0)]
            function.call(_word(pool, RUN_TASK, "ptr"), job)

        with function.if_(shared):
            _share_phase(pool, table, arrays, phase, host)
        function.loop(0, shared.select(0, task_count), 1, run_alone)

    function.loop(0, _word(table, 1), 1, run_phase)
    with function.if_(releases):
        function.call("PyEval_RestoreThread", [state])
    with function.if_(shares):
        pool.at(BUSY, "i64").store(function.index(0))
    function.call("Py_IncRef", [pool_object])
    return function.text(pool_object)
