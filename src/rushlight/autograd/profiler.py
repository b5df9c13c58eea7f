"""The profiler's older interface. See `torch.profiler`."""

from __future__ import annotations

from typing import Any

from rushlight import profiler
from rushlight.autograd.profiler_util import EventList, FunctionEvent, FunctionEventAvg
from rushlight.profiler import record_function

__all__ = ["EventList", "FunctionEvent", "emit_itt", "emit_nvtx", "profile", "record_function"]


class profile(profiler.profile):
    """Records this thread's work inside a `with` block, if `enabled`."""

    def __init__(
        self,
        enabled: bool = True,
        *,
        use_cuda: bool = False,
        use_device: str | None = None,
        use_kineto: bool = False,
        use_cpu: bool = True,
        **options: Any,
    ) -> None:
        if enabled and not use_cpu:
            raise AssertionError("only work on the CPU is profiled, so use_cpu must be True")
        super().__init__(use_cuda=enabled and bool(use_cuda or use_device), **options)
        self.enabled = enabled

    def __enter__(self) -> Any:
        return super().__enter__() if self.enabled else None

    def __str__(self) -> str:
        return self.table()

    function_events = property(profiler.profile.events)

    @property
    def self_cpu_time_total(self) -> float:
        """The time inside any event, in microseconds."""
        return self.events().self_cpu_time_total

    def table(self, *args: Any, **kwargs: Any) -> str:
        """Return every event as text. The options are those of `EventList.table`."""
        return self.events().table(*args, **kwargs)

    def total_average(self) -> FunctionEventAvg:
        """Return the sum of all events."""
        return self.events().total_average()


class emit_nvtx:
    """Marks operators for a vendor's profiler, which is not supported: it must be disabled."""

    def __init__(self, enabled: bool = True, record_shapes: bool = False) -> None:
        if enabled:
            raise NotImplementedError("NVTX and ITT ranges are not supported; use torch.profiler")

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


emit_itt = emit_nvtx
