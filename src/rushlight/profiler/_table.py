"""A list of events as a text table."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

_MICROSECONDS_IN = {"s": 1e6, "ms": 1e3, "us": 1.0}
_BYTES_IN = {"GB": 1 << 30, "MB": 1 << 20, "KB": 1 << 10}
_NARROWEST = 12
# What each column shows for an event: a line of text, or several.
Columns = dict[str, Callable[[Any], Any]]


def format_time(microseconds: float, unit: str | None = None) -> str:
    """Return a duration in `unit`, by default the largest of which it has one."""
    unit = unit or next((x for x, size in _MICROSECONDS_IN.items() if microseconds >= size), "us")
    return f"{microseconds / _MICROSECONDS_IN[unit]:.3f}{unit}"


def _format_bytes(count: int) -> str:
    units = (f"{count / size:.2f} {unit}" for unit, size in _BYTES_IN.items() if count >= size)
    return next(units, f"{count} B")


def _clipped(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else f"{text[: max(width - 3, 0)]}..."


def _time_columns(total: float, unit: str | None) -> Columns:
    return {
        "Self CPU %": lambda event: f"{event.self_cpu_time_total / (total or 1):.2%}",
        "Self CPU": lambda event: format_time(event.self_cpu_time_total, unit),
        "CPU total %": lambda event: f"{event.cpu_time_total / (total or 1):.2%}",
        "CPU total": lambda event: format_time(event.cpu_time_total, unit),
        "CPU time avg": lambda event: format_time(event.cpu_time, unit),
    }


def _lay_out(columns: Columns, events: Sequence[Any]) -> list[str]:
    rows = [tuple(columns)]
    for event in events:
        cells = [show(event) for show in columns.values()]
        rows += itertools.zip_longest(*([x] if type(x) is str else x for x in cells), fillvalue="")
    widths = [max(_NARROWEST, *map(len, column)) for column in zip(*rows)]
    rule = "  ".join("-" * width for width in widths)
    head, *body = ["  ".join(map(str.rjust, row, widths)) for row in rows]
    return [rule, head, rule, *body, rule]


def format_table(
    self: Any,
    sort_by: str | None = None,
    row_limit: int = 100,
    max_src_column_width: int | None = 75,
    max_name_column_width: int | None = 55,
    max_shapes_column_width: int | None = 80,
    header: str | None = None,
    top_level_events_only: bool = False,
    time_unit: str | None = None,
) -> str:
    """Return the events as text, largest `sort_by` first. A negative `row_limit` shows them all."""
    if time_unit not in (None, *_MICROSECONDS_IN):
        raise ValueError(f"time_unit must be one of {list(_MICROSECONDS_IN)}, got {time_unit!r}")
    if not self:
        return ""
    events = [event for event in self if not (top_level_events_only and event.cpu_parent)]
    if sort_by is not None:
        events.sort(key=operator.attrgetter(sort_by), reverse=True)
    total = self.self_cpu_time_total

    def if_any(field: str, columns: Columns) -> Columns:
        return columns if any(getattr(event, field) for event in events) else {}

    def shapes(event: Any) -> str:
        return _clipped(str(list(event.input_shapes)), max_shapes_column_width)

    def frames(event: Any) -> list[str]:  # The end of a path says the most.
        return [_clipped(frame[::-1], max_src_column_width)[::-1] for frame in event.stack[:5]]

    memory: Columns = {
        "CPU Mem": lambda event: _format_bytes(event.cpu_memory_usage),
        "Self CPU Mem": lambda event: _format_bytes(event.self_cpu_memory_usage),
    }
    columns: Columns = {
        "Name": lambda event: _clipped(event.key, max_name_column_width),
        **if_any("overload_name", {"Overload Name": lambda event: event.overload_name}),
        **_time_columns(total, time_unit),
        **if_any("cpu_memory_usage", memory),
        "# of Calls": lambda event: str(event.count),
        **if_any("input_shapes", {"Input Shapes": shapes}),
        **if_any("stack", {"Source Location": frames}),
        **if_any(
            "flops", {"Total FLOPs": lambda event: f"{event.flops:,}" if event.flops else "--"}
        ),
    }
    lines = _lay_out(columns, events[:row_limit] if row_limit >= 0 else events)
    lines.append(f"Self CPU time total: {format_time(total, time_unit)}\n")
    return "\n".join([header, *lines] if header else lines)
