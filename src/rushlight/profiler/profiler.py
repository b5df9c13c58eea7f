"""`profile`, and the schedules and handlers that sample a long run."""

from __future__ import annotations

import enum
import json
import os
import socket
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Self

from rushlight.profiler._collector import Collector, record_function
from rushlight.profiler._events import EventList

ProfilerActivity = enum.Enum("ProfilerActivity", "CPU XPU MTIA CUDA HPU PrivateUse1", start=0)
ProfilerAction = enum.Enum("ProfilerAction", "NONE WARMUP RECORD RECORD_AND_SAVE", start=0)
_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


def supported_activities() -> set[ProfilerActivity]:
    """Return the devices whose work can be recorded."""
    return {ProfilerActivity.CPU}


def schedule(
    *,
    wait: int,
    warmup: int,
    active: int,
    repeat: int = 0,
    skip_first: int = 0,
    skip_first_wait: int = 0,
) -> Callable[[int], ProfilerAction]:
    """Return what to do at each step: after `skip_first`, cycles of wait, warm-up and record.

    There are `repeat` cycles, or no end to them if that is 0.
    """
    if min(wait, warmup, active - 1, repeat, skip_first) < 0:
        raise AssertionError(
            f"Invalid profiler schedule arguments: {active=} must be positive, and none of "
            f"{wait=}, {warmup=}, {repeat=} and {skip_first=} may be negative"
        )
    period = wait + warmup + active

    def action_at(step: int) -> ProfilerAction:
        cycle, at = divmod(step - skip_first + (wait if skip_first_wait else 0), period)
        if step < skip_first or 0 < repeat <= cycle or at < wait:
            return ProfilerAction.NONE
        if at < wait + warmup:
            return ProfilerAction.WARMUP
        return ProfilerAction.RECORD_AND_SAVE if at == period - 1 else ProfilerAction.RECORD

    return action_at


def tensorboard_trace_handler(
    dir_name: str, worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    """Return an `on_trace_ready` that writes each cycle's trace to a new file in `dir_name`."""

    def write(profiler: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        worker = worker_name or f"{socket.gethostname()}_{os.getpid()}"
        name = f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' * use_gzip}"
        profiler.export_chrome_trace(os.path.join(dir_name, name))

    return write


class profile:
    """Records this thread's work, inside a `with` block or from `start` to `stop`.

    With a `schedule`, call `step` after each iteration: `on_trace_ready` then gets the profile at
    the end of each cycle. `with_modules` and `experimental_config` have no effect.
    """

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], Any] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        experimental_config: Any = None,
        acc_events: bool = False,
        use_cuda: bool | None = None,
    ) -> None:
        asked = set(activities or supported_activities())
        self.activities = asked & supported_activities()
        if not self.activities:
            raise AssertionError(f"No valid profiler activities found among {asked}")
        if use_cuda or asked != self.activities:
            warnings.warn("only work on the CPU is profiled", stacklevel=2)
        self.schedule, self.on_trace_ready, self.acc_events = schedule, on_trace_ready, acc_events
        self.step_num, self.current_action = 0, ProfilerAction.NONE
        self._collector = Collector(
            record_shapes or with_flops, profile_memory, with_stack, with_flops
        )
        self._metadata: dict[str, Any] = {}
        self._is_started = self._is_collecting = False

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin the current step."""
        if self._is_started:
            raise RuntimeError("Profiler is already enabled")
        self._begin_step()
        self._is_started = True

    def stop(self) -> None:
        """End the current step, and hand over what has been recorded."""
        if self._is_started:
            self._is_started = False
            self._end_step(ends_cycle=True)

    def step(self) -> None:
        """Go on to the next step of the schedule."""
        if self._is_started:
            self._end_step(ends_cycle=self.current_action is ProfilerAction.RECORD_AND_SAVE)
        self.step_num += 1
        if self._is_started:
            self._begin_step()

    def _begin_step(self) -> None:
        action = self.schedule(self.step_num) if self.schedule else ProfilerAction.RECORD
        if action not in _RECORDING:
            self._end_cycle()
        elif self.current_action not in _RECORDING:
            if not self.acc_events:
                self._collector.events = EventList()
            self._collect(True)
        self.current_action = action
        self._range = record_function(f"ProfilerStep#{self.step_num}")
        if self.schedule:
            self._range.__enter__()

    def _end_step(self, ends_cycle: bool) -> None:
        if self.schedule:
            self._range.__exit__()
        if ends_cycle:
            self._end_cycle()

    def _end_cycle(self) -> None:
        if self.current_action in _RECORDING:
            self.current_action = ProfilerAction.NONE
            self._collect(False)
            if self.on_trace_ready is not None:
                self.on_trace_ready(self)

    def _collect(self, enable: bool) -> None:
        if enable != self._is_collecting:
            self._is_collecting = False
            (self._collector.start if enable else self._collector.stop)()
            self._is_collecting = enable

    def toggle_collection_dynamic(
        self, enable: bool, activities: Iterable[ProfilerActivity]
    ) -> None:
        """Pause or resume recording within a cycle."""
        if ProfilerActivity.CPU in activities and self.current_action in _RECORDING:
            self._collect(bool(enable))

    def add_metadata(self, key: str, value: str) -> None:
        """Put a string into the trace files."""
        self._metadata[key] = value

    def add_metadata_json(self, key: str, value: str) -> None:
        """Put the value of some JSON text into the trace files."""
        self._metadata[key] = json.loads(value)

    preset_metadata_json = add_metadata_json

    def events(self) -> EventList:
        """Return the events of the latest cycle, or with `acc_events` of all cycles."""
        return self._collector.events

    def key_averages(
        self,
        group_by_input_shape: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """Sum the events by name, and as asked by shapes, innermost frames and overload."""
        groups = group_by_input_shape, group_by_stack_n, group_by_overload_name
        return self.events().key_averages(*groups)

    def export_chrome_trace(self, path: Any) -> None:
        """Write a trace that Perfetto opens. A name that ends in ".gz" is compressed."""
        self.events().export_chrome_trace(path, self._metadata)

    def export_stacks(self, path: Any, metric: str = "self_cpu_time_total") -> None:
        """Write the microseconds under each Python stack, folded for a flame graph."""
        if not self._collector.stacks:
            raise AssertionError("export_stacks() requires with_stack=True")
        self.events().export_stacks(path, metric)
