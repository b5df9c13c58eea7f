"""The one thread pool, and the built-in function through which Python runs native programs."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rushlight._compiler.cpu import driver as layout
from rushlight._compiler.cpu.driver import CORES
from rushlight._compiler.llvm import jit
from rushlight._compiler.llvm.host import host

_METH_FASTCALL = 0x80
_PYTHON_API = (
    "PyEval_SaveThread", "PyEval_RestoreThread", "Py_IncRef", "PyThread_acquire_lock",
    "PyThread_release_lock", "PyFloat_AsDouble", "PyErr_BadArgument",
)  # fmt: skip


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _python(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


def _immortal(value: Any) -> Any:
    """Native threads use `value` for as long as the process lives."""
    _python("Py_IncRef", None, ctypes.py_object)(value)
    return value


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class _Pool:
    def __init__(self) -> None:
        words = np.zeros(layout.WORKERS + CORES * layout.WORKER_WORDS + 8, np.int64)
        self.words = _immortal(words[-words.ctypes.data % 64 // 8 :])
        requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
        self.requested = int(requested) if requested.isdigit() and int(requested) else CORES
        self.started = 1
        self.is_live = False

    def resize(self) -> None:
        """Start the workers that are wanted and missing. Those no longer wanted fall asleep."""
        count = min(self.requested, CORES)
        start_thread = _python(
            "PyThread_start_new_thread", ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p
        )
        for number in range(self.started, count):
            lock = _python("PyThread_allocate_lock", ctypes.c_void_p)()
            _python("PyThread_acquire_lock", ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(lock, 0)
            worker = self.words[layout.WORKERS + number * layout.WORKER_WORDS :]
            worker[:4] = self.words.ctypes.data, number, lock, 0
            start_thread(jit.function_address(layout.emit_worker(host())), worker.ctypes.data)
        self.started = max(self.started, count)
        self.words[layout.THREADS], self.words[layout.SLEEPERS] = count, 1

    def after_fork(self) -> None:
        """The child has none of the workers."""
        self.words[layout.THREADS :], self.started = 0, 1
        if self.is_live:
            self.resize()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.after_fork)


def get_num_threads() -> int:
    return _pool.requested


def set_num_threads(count: int) -> None:
    _pool.requested = count
    if _pool.is_live:
        _pool.resize()


@functools.cache
def driver() -> Callable[..., Any]:
    """Return `run`, the driver. A call costs tens of nanoseconds, where ctypes takes a thousand."""
    from llvmlite import binding

    for name in _PYTHON_API:
        binding.add_symbol(name, _address(getattr(ctypes.pythonapi, name)))
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    _pool.words[layout.YIELD] = _address(give_way)
    _pool.words[layout.RUN_TASK] = jit.function_address(layout.emit_run_task(timed=False))
    # An array's first field, after the header that all objects have, is the address of its data.
    entry = jit.function_address(layout.emit_entry(host(), object.__basicsize__))
    definition = _immortal(_MethodDef(b"run", entry, _METH_FASTCALL, None))
    _pool.is_live = True
    _pool.resize()
    make = _python(
        "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    return make(ctypes.addressof(definition), _pool.words, None)


@contextlib.contextmanager
def timing_kernels() -> Iterator[None]:
    """Have every call add the cycles that it takes to its record in its table."""
    driver()
    plain = _pool.words[layout.RUN_TASK]
    _pool.words[layout.RUN_TASK] = jit.function_address(layout.emit_run_task(timed=True))
    try:
        yield
    finally:
        _pool.words[layout.RUN_TASK] = plain
