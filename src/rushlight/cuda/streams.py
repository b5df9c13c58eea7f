"""Streams and events. Work that `compile` has deferred is queued before any of them acts."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

from rushlight._core import gpu
from rushlight._core.devices import CUDA
from rushlight._core.state import settle_all
from rushlight._core.tensor import Tensor, method
from rushlight.cuda._device import selected

__all__ = [
    "Event", "Stream", "current_stream", "default_stream", "is_current_stream_capturing",
    "StreamContext", "set_stream", "stream",
]  # fmt: skip


def _settled(handle: Any) -> Any:
    settle_all("a CUDA stream or event")
    return handle


class Stream:
    """A queue of work, which runs in order and may overlap with that of other streams."""

    device = CUDA

    def __init__(self, device: Any = None, priority: int = 0) -> None:
        selected(device)
        gpu.stream()
        self._handle = gpu.cuda().Stream(non_blocking=True, priority=priority)
        self._outer: list[Stream] = []

    @classmethod
    def _wrap(cls, handle: Any) -> Stream:
        self = object.__new__(cls)
        self._handle, self._outer = handle, []
        return self

    @property
    def cuda_stream(self) -> int:
        """The driver's handle."""
        return self._handle.ptr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.cuda_stream == self.cuda_stream

    def __hash__(self) -> int:
        return self.cuda_stream

    def __enter__(self) -> Stream:
        self._outer.append(current_stream())
        set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        set_stream(self._outer.pop())

    def query(self) -> bool:
        """Return whether all queued work is done."""
        return _settled(self._handle).done

    def synchronize(self) -> None:
        """Wait for all queued work."""
        _settled(self._handle).synchronize()

    def record_event(self, event: Event | None = None) -> Event:
        """Return an event that happens when the work queued so far is done."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Have later work wait for `event`."""
        _settled(self._handle).wait_event(event._handle)

    def wait_stream(self, stream: Stream) -> None:
        """Have later work wait for what `stream` has been given so far."""
        self.wait_event(stream.record_event())


class Event:
    """A point in a stream."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        selected()
        gpu.stream()
        self._handle = gpu.cuda().Event(blocking, not enable_timing, interprocess)

    def record(self, stream: Stream | None = None) -> None:
        """Put the event after the work queued so far."""
        _settled(self._handle).record((stream or current_stream())._handle)

    def wait(self, stream: Stream | None = None) -> None:
        """Have a stream's later work wait for the event."""
        (stream or current_stream()).wait_event(self)

    def query(self) -> bool:
        """Return whether the event has happened."""
        return self._handle.done

    def synchronize(self) -> None:
        """Wait for the event."""
        self._handle.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """Return the milliseconds from this event to another."""
        return gpu.cuda().get_elapsed_time(self._handle, end_event._handle)


def current_stream(device: Any = None) -> Stream:
    """Return the stream that this thread's work goes to."""
    selected(device)
    return Stream._wrap(gpu.stream())


def default_stream(device: Any = None) -> Stream:
    """Return the stream that a thread starts with."""
    selected(device)
    return Stream._wrap(gpu.cuda().Stream.null)


def set_stream(stream: Stream) -> None:
    """Send this thread's later work to `stream`."""
    _settled(stream._handle).use()


class StreamContext:
    """A block whose work goes to `stream`."""

    def __init__(self, stream: Stream | None) -> None:
        self._block = stream or contextlib.nullcontext()

    def __enter__(self) -> None:
        self._block.__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._block.__exit__(*exception)


stream = StreamContext


def is_current_stream_capturing() -> bool:
    """Return False: programs are captured on a stream of their own."""
    return False


def _outlive(block: Any, stream: Any) -> None:
    """Called as a storage goes: its block is free only once `stream` has finished with it."""
    stream.synchronize()


@method
def record_stream(self: Tensor, stream: Stream) -> None:
    """Keep this tensor's memory from being reused while `stream` may still be using it."""
    self._settle("record_stream()")
    storage = self._shared_storage()
    weakref.finalize(storage, _outlive, storage.buffer, stream._handle).atexit = False
