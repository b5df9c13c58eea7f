"""Where a program's time goes: by operator, backward node, native kernel and named range."""

from rushlight.profiler._collector import record_function
from rushlight.profiler._events import DeviceType
from rushlight.profiler.profiler import (
    ProfilerAction,
    ProfilerActivity,
    profile,
    schedule,
    supported_activities,
    tensorboard_trace_handler,
)

__all__ = [
    "DeviceType", "ProfilerAction", "ProfilerActivity", "profile", "record_function", "schedule",
    "supported_activities", "tensorboard_trace_handler",
]  # fmt: skip


def kineto_available() -> bool:
    """Return True, which tells libraries that `profile` and its schedules can be used."""
    return True
