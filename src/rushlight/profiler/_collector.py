"""Collects one thread's events. The dispatcher, the engine and flushes find it in `local.profiler`.

It is not a mode: it changes neither what is deferred nor which kernel runs.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import os
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, Self

import rushlight
from rushlight._capture.regions import RegionNode
from rushlight._compiler.cpu import driver, runtime
from rushlight._compiler.cpu.table import Table
from rushlight._core.arguments import tensors_in
from rushlight._core.dispatch import dispatch
from rushlight._core.node import Node, Output
from rushlight._core.operator import Kind, Operator
from rushlight._core.overrides import as_call
from rushlight._core.packets import packet_of
from rushlight._core.state import local
from rushlight.profiler._events import EventList, FunctionEvent, Interval

_OWN_FILES = (os.path.dirname(rushlight.__file__), "<rushlight", contextlib.__file__)


class _Current(threading.local):
    """Unlike `local.profiler`, this stays set inside a kernel, which may name ranges of its own."""

    collector: Collector | None = None


_current = _Current()


def _now() -> float:
    return time.perf_counter_ns() / 1000


def _shape_of(value: Any) -> list[Any]:
    if type(value) is tuple:
        return [list(tensor._spec.shape) for tensor in tensors_in(value)]
    return list(value._spec.shape) if hasattr(value, "_spec") else []


def _user_frames() -> list[str]:
    return [
        f"{frame.f_code.co_filename}({line}): {frame.f_code.co_name}"
        for frame, line in traceback.walk_stack(None)
        if not frame.f_code.co_filename.startswith(_OWN_FILES)
    ]


def _flops(op: Operator, args: Sequence[Any], result: Any) -> int:
    formula = rushlight.utils.flop_counter.flop_registry.get(packet_of(op.namespace, op.name))
    positional, keywords = as_call(op, args, "operator")
    return formula(*positional, **keywords, out_val=result) if formula else 0


def _flush() -> None:
    """Work that `compile` has deferred belongs on the side of the boundary where it was called."""
    if local.session is not None and not local.flushing:
        local.session.flush("the profiler starts or stops")


class Collector:
    """Adds events to `events` between `start` and `stop`, which may be called again and again."""

    def __init__(self, shapes: bool, memory: bool, stacks: bool, flops: bool) -> None:
        self.shapes, self.memory, self.stacks, self.flops = shapes, memory, stacks, flops
        self.events = EventList()
        self._open: list[FunctionEvent] = []
        self._passing_on = self._counts_ticks = False

    def start(self) -> None:
        if _current.collector is not None:
            raise RuntimeError("Profiler is already enabled on this thread")
        _flush()
        optimizers = rushlight.optim.optimizer
        self._cleanup, self._thread = contextlib.ExitStack(), threading.get_native_id()
        for handle in (
            optimizers.register_optimizer_step_pre_hook(self._before_update),
            optimizers.register_optimizer_step_post_hook(self._after_update),
        ):
            self._cleanup.enter_context(handle)
        _current.collector = self
        local.change(profiler=self)

    def stop(self) -> None:
        if _current.collector is not self:
            raise RuntimeError("a profiler must be stopped by the thread that started it")
        with self._cleanup:
            try:
                _flush()
            finally:
                _current.collector, self._counts_ticks = None, False
                local.change(profiler=None)
                if self._open:
                    self.close(self._open[0])

    def open(self, name: str, category: str) -> FunctionEvent:
        """Begin an event inside the innermost open one."""
        parent = self._open[-1] if self._open else None
        event = FunctionEvent(name, category, self._thread, Interval(0, 0), parent)
        if parent is not None:
            parent.cpu_children.append(event)
        if self.stacks:
            event.stack = _user_frames()
        self.events.append(event)
        self._open.append(event)
        event.time_range.start = event.time_range.end = _now()
        return event

    def close(self, event: FunctionEvent) -> None:
        """End an event, and any that are still open inside it."""
        now = _now()
        while event in self._open:
            self._open.pop().time_range.end = now

    def _timed(self, name: str, category: str, run: Any, *args: Any) -> tuple[FunctionEvent, Any]:
        event = self.open(name, category)
        try:
            return event, run(*args)
        finally:
            self.close(event)

    def _whole(self, name: str, category: str, run: Any, *args: Any) -> tuple[FunctionEvent, Any]:
        """Time a call without looking inside it, so that its parts take their fast paths."""
        local.change(profiler=None)
        try:
            return self._timed(name, category, run, *args)
        finally:
            local.change(profiler=_current.collector)

    # Operators.

    def wants_call(self) -> bool:
        """Return False for a call that is only being traced, or that `call` is passing on."""
        passing_on, self._passing_on = self._passing_on, False
        return not passing_on and local.tracer is None

    def call(self, op: Operator, args: tuple[Any, ...]) -> Any:
        """Make a call, and note what was asked for."""
        self._passing_on = has_parts = op.kind is Kind.COMPOSITE
        measure = self._timed if has_parts else self._whole
        event, result = measure(f"{op.namespace}::{op.name}", "cpu_op", dispatch, op, args)
        if self.shapes:
            event.input_shapes, event.overload_name = list(map(_shape_of, args)), op.overload
        if self.memory and not (has_parts or op.written or op.kind is Kind.VIEW):
            event.self_cpu_memory_usage = sum(x._spec.nbytes for x in tensors_in(result))
        if self.flops and not has_parts:
            event.flops = _flops(op, args, result)
        return result

    def _before_update(self, optimizer: Any, *_: Any) -> None:
        if _current.collector is self:
            name = f"Optimizer.step#{type(optimizer).__name__}.step"
            self._update = self.open(name, "user_annotation")

    def _after_update(self, *_: Any) -> None:
        if _current.collector is self and hasattr(self, "_update"):
            self.close(self._update)

    # Backward passes.

    def watching(self, watcher: Any) -> Any:
        """Return what the engine should run nodes with, in place of `watcher`."""
        return watcher if local.tracer is not None else functools.partial(self._apply, watcher)

    def _apply(self, watcher: Any, node: Node, grad: Any, needs: Sequence[Any]) -> Any:
        run = node.apply if watcher is None else functools.partial(watcher, node)
        if type(node) is Output or _current.collector is not self:
            return run(grad, needs)
        if isinstance(node, RegionNode):  # It would walk its nodes if it saw us.
            return self._whole("compiled::backward", "cpu_op", run, grad, needs)[1]
        return self._timed(node.name(), "cpu_op", run, grad, needs)[1]

    # Compiled programs. Other threads may share one, so the timers go into a copy.

    def timed(self, segment: Any) -> Any:
        """Return a segment that does the same, with an event for its program and each kernel."""
        if not self._counts_ticks:
            self._cleanup.enter_context(runtime.timing_kernels())
            self._counts_ticks = True
        segment, program = copy.copy(segment), copy.copy(segment.program)
        program.stretches = [
            stretch if isinstance(part, Table) else self._array_kernel(part.node.op, stretch)
            for part, stretch in zip(program.compilation.parts, program.stretches)
        ]
        program.run_native = functools.partial(self._run_table, segment.program)
        segment.program = functools.partial(self._run_program, program)
        return segment

    def _array_kernel(self, op: Operator, stretch: Any) -> Callable[..., Any]:
        return functools.partial(self._whole, f"{op.namespace}::{op.name}", "cpu_op", stretch)

    def _run_program(self, program: Any, *args: Any) -> Any:
        event, outputs = self._timed("compiled::program", "cpu_op", program, *args)
        if self.memory:
            event.self_cpu_memory_usage = sum(output.nbytes for output in outputs)
        return outputs

    def _run_table(self, program: Any, words: Any, *args: Any) -> None:
        """Kernels run on several threads at once, so each gets its share of the elapsed time."""
        pairs = zip(program.compilation.parts, program.stretches)
        table = next(part for part, own in pairs if own is words)
        counters = [record + driver.TICKS for _, record in table.kernels]
        before, start = words[counters], _now()
        program.run_native(words, *args)
        elapsed, ticks = _now() - start, (words[counters] - before).tolist()
        per_tick = elapsed / (sum(ticks) or 1)
        for (kernel, _), used in zip(table.kernels, ticks):
            event = self.open(f"kernel::{kernel}", "cpu_op")
            self._open.pop()
            event.time_range = Interval(start, start := start + used * per_tick)


class record_function(contextlib.ContextDecorator):
    """Names a block, or each call of a function, in any profile that is being recorded."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args

    def _recreate_cm(self) -> record_function:
        return record_function(self.name, self.args)  # Calls may recurse, or come from threads.

    def __enter__(self) -> Self:
        self._collector = _current.collector
        if self._collector is not None:
            self._event = self._collector.open(str(self.name), "user_annotation")
        return self

    def __exit__(self, *exception: object) -> None:
        if self._collector is not None:
            self._collector.close(self._event)
