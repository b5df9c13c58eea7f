"""What a profile holds: timed events, their sums by name, and the files that they export to."""

from __future__ import annotations

import collections
import dataclasses
import enum
import gzip
import json
import os
from collections.abc import Mapping
from typing import Any

from rushlight.profiler._table import format_table, format_time

DeviceType = enum.Enum("DeviceType", "CPU CUDA", start=0)
_SUMMED = (
    "count", "cpu_time_total", "self_cpu_time_total", "cpu_memory_usage", "self_cpu_memory_usage",
    "flops",
)  # fmt: skip


class _Measured:
    """What single events and their sums share. Times are in microseconds."""

    count: int
    cpu_time_total: float
    self_cpu_time_total: float
    device_type = DeviceType.CPU
    # Programs sort by these whether or not anything ran on an accelerator.
    device_time = device_time_total = self_device_time_total = 0.0
    cuda_time = cuda_time_total = self_cuda_time_total = 0.0
    device_memory_usage = self_device_memory_usage = cuda_memory_usage = self_cuda_memory_usage = 0

    @property
    def cpu_time(self) -> float:
        """The mean time of a call."""
        return self.cpu_time_total / (self.count or 1)

    cpu_time_str = property(lambda self: format_time(self.cpu_time))
    cpu_time_total_str = property(lambda self: format_time(self.cpu_time_total))
    self_cpu_time_total_str = property(lambda self: format_time(self.self_cpu_time_total))


@dataclasses.dataclass
class Interval:
    """A span of time, in microseconds."""

    start: float
    end: float

    def elapsed_us(self) -> float:
        """Return its length."""
        return self.end - self.start


@dataclasses.dataclass(eq=False)
class FunctionEvent(_Measured):
    """One call of an operator, node or kernel, or one named range."""

    name: str
    category: str
    thread: int
    time_range: Interval
    cpu_parent: FunctionEvent | None = dataclasses.field(default=None, repr=False)
    cpu_children: list[FunctionEvent] = dataclasses.field(default_factory=list, repr=False)
    overload_name: str = ""
    input_shapes: Any = ()
    stack: Any = ()  # Innermost frame first.
    self_cpu_memory_usage: int = 0
    flops: int = 0
    count = 1

    @property
    def key(self) -> str:
        """The name that the event is summed under."""
        return "ProfilerStep*" if self.name.startswith("ProfilerStep#") else self.name

    @property
    def is_user_annotation(self) -> bool:
        """Whether it is a named range."""
        return self.category == "user_annotation"

    @property
    def cpu_time_total(self) -> float:  # type: ignore[override]
        """The time from start to end."""
        return self.time_range.elapsed_us()

    @property
    def self_cpu_time_total(self) -> float:  # type: ignore[override]
        """The time outside its children."""
        inside = sum(child.cpu_time_total for child in self.cpu_children)
        return max(self.cpu_time_total - inside, 0.0)

    @property
    def cpu_memory_usage(self) -> int:
        """The bytes of the new tensors that it and its children returned."""
        return self.self_cpu_memory_usage + sum(x.cpu_memory_usage for x in self.cpu_children)


@dataclasses.dataclass
class FunctionEventAvg(_Measured):
    """The sum of some events."""

    key: str = ""
    overload_name: str = ""
    input_shapes: Any = ()
    stack: Any = ()
    count: int = 0
    cpu_time_total: float = 0.0
    self_cpu_time_total: float = 0.0
    cpu_memory_usage: int = 0
    self_cpu_memory_usage: int = 0
    flops: int = 0
    cpu_parent: FunctionEvent | None = dataclasses.field(default=None, repr=False)
    is_user_annotation: bool = False

    def add(self, other: Any) -> FunctionEventAvg:
        """Add an event or a sum of events to this one."""
        if not self.count or other.cpu_parent is None:
            self.cpu_parent, self.is_user_annotation = other.cpu_parent, other.is_user_annotation
        for name in _SUMMED:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        return self


class EventList(list[Any]):
    """Events in the order of their starts, or sums of events."""

    @property
    def self_cpu_time_total(self) -> float:
        """The time inside any event, in microseconds."""
        return sum(event.self_cpu_time_total for event in self)

    def key_averages(
        self,
        group_by_input_shapes: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """Sum the events by name, and as asked by shapes, innermost frames and overload."""
        sums: dict[str, FunctionEventAvg] = {}
        for event in self:
            group = (
                event.key,
                event.overload_name if group_by_overload_name else "",
                event.input_shapes if group_by_input_shapes else (),
                list(event.stack[:group_by_stack_n]),
            )
            if (key := repr(group)) not in sums:
                sums[key] = FunctionEventAvg(*group)
            sums[key].add(event)
        return EventList(sums.values())

    def total_average(self) -> FunctionEventAvg:
        """Return the sum of all events."""
        total = FunctionEventAvg("Total")
        for event in self:
            total.add(event)
        return total

    table = format_table

    def __str__(self) -> str:
        return self.table()

    def export_chrome_trace(self, path: Any, metadata: Mapping[str, Any] | None = None) -> None:
        """Write a trace that Perfetto opens. A name that ends in ".gz" is compressed."""
        spans = [
            {
                "ph": "X", "cat": event.category, "name": event.name, "pid": os.getpid(),
                "tid": event.thread, "ts": event.time_range.start, "dur": event.cpu_time_total,
                "args": _details(event),
            }
            for event in self
        ]  # fmt: skip
        opener: Any = gzip.open if os.fspath(path).endswith(".gz") else open
        with opener(path, "wt", encoding="utf-8") as file:
            json.dump({"schemaVersion": 1, **(metadata or {}), "traceEvents": spans}, file)

    def export_stacks(self, path: Any, metric: str = "self_cpu_time_total") -> None:
        """Write the microseconds under each Python stack, folded for a flame graph."""
        if metric not in ("self_cpu_time_total", "self_cuda_time_total"):
            raise ValueError(f"metric should be a self time, got {metric!r}")
        totals: dict[str, float] = collections.defaultdict(float)
        for event in self:
            if event.stack:
                frames = ["_".join(x.replace(";", "_").split()) for x in reversed(event.stack)]
                totals[";".join(frames)] += getattr(event, metric)
        with open(path, "w", encoding="utf-8") as file:
            file.writelines(f"{stack} {round(time)}\n" for stack, time in totals.items() if time)


def _details(event: FunctionEvent) -> dict[str, Any]:
    details = {
        "Input Dims": event.input_shapes,
        "Call stack": ";".join(event.stack),
        "Bytes": event.self_cpu_memory_usage,
        "flops": event.flops,
    }
    return {name: value for name, value in details.items() if value}
