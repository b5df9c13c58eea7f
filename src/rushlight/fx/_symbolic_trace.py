"""Symbolic tracing: run Python on proxies and keep the calls that it makes."""

import sys
import threading
from typing import Any, TypeVar

F = TypeVar("F")


class _Status(threading.local):
    tracing = False


_status = _Status()
_wrapped: list[tuple[dict[str, Any], str]] = []


def is_fx_tracing() -> bool:
    """Whether a symbolic trace is in progress on this thread."""
    return _status.tracing


is_fx_symbolic_tracing = is_fx_tracing


def wrap(fn_or_name: F) -> F:
    """Make a function of the calling module a single node of symbolic traces."""
    name = fn_or_name if isinstance(fn_or_name, str) else fn_or_name.__name__
    _wrapped.append((sys._getframe(1).f_globals, name))
    return fn_or_name
