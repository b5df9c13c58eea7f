"""Holds Ctrl-C back while work is traced or flushed, so that it finds every tensor whole."""

from __future__ import annotations

import _signal  # `signal` turns each handler into an enum, which costs more than a short flush.
from typing import Any


class Uninterrupted:
    """A block at whose end a Ctrl-C takes effect. A second one does so at once."""

    __slots__ = ("handler", "pending")

    def __enter__(self) -> None:
        self.pending: Any = None
        self.handler = _signal.getsignal(_signal.SIGINT)
        if callable(self.handler):
            try:
                _signal.signal(_signal.SIGINT, self._hold)
            except ValueError:  # Only the main thread is interrupted.
                self.handler = None

    def _hold(self, *signal: Any) -> None:
        is_second, self.pending = self.pending is not None, signal
        if is_second:
            self.pending = None
            self.handler(*signal)

    def __exit__(self, *exception: object) -> None:
        if callable(self.handler):
            _signal.signal(_signal.SIGINT, self.handler)
            if self.pending is not None:
                self.handler(*self.pending)
