"""Python's `multiprocessing`, and `spawn`.

A tensor that is sent to another process is copied, unless `share_memory_()` was called on it.
"""

from __future__ import annotations

import multiprocessing
import multiprocessing.connection
import traceback
from collections.abc import Callable
from multiprocessing import *  # noqa: F403
from typing import Any

import rushlight.storage  # noqa: F401  (teaches `multiprocessing` to send shared memory)

_STRATEGIES = {"file_descriptor", "file_system"}
_strategy = "file_descriptor"


def get_all_sharing_strategies() -> set[str]:
    """Return what `set_sharing_strategy` accepts."""
    return set(_STRATEGIES)


def get_sharing_strategy() -> str:
    """Return what `set_sharing_strategy` was last given."""
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Record a way around the limit on open files. Tensors sent here hold no file open."""
    global _strategy
    if new_strategy not in _STRATEGIES:
        raise ValueError(f"the strategy must be one of {sorted(_STRATEGIES)}, got {new_strategy!r}")
    _strategy = new_strategy


class ProcessException(Exception):
    """A process that `spawn` started has failed."""


class ProcessRaisedException(ProcessException):
    """It raised an exception, whose traceback is the message."""


class ProcessExitedException(ProcessException):
    """It was killed, or exited with a status other than 0."""


def _run(fn: Callable[..., Any], index: int, args: tuple[Any, ...], report: Any) -> None:
    try:
        fn(index, *args)
    except Exception:
        report.send(traceback.format_exc())


class ProcessContext:
    """The processes that one call of `spawn` started."""

    def __init__(self) -> None:
        self.processes: list[Any] = []
        self._running: dict[Any, int] = {}  # Each one's pipe, which closes when it ends.

    def pids(self) -> list[int]:
        """Return their ids."""
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None) -> bool:
        """Wait for one to end, and return whether all have. A failure stops the rest."""
        ended = multiprocessing.connection.wait(self._running, timeout) if self._running else []
        for report in ended:
            if error := self._outcome(report, self._running.pop(report)):
                for process in self.processes:
                    process.kill()
                    process.join()
                raise error
        return not self._running

    def _outcome(self, report: Any, index: int) -> ProcessException | None:
        try:
            with report:
                return ProcessRaisedException(f"Process {index} raised:\n{report.recv()}")
        except EOFError:
            self.processes[index].join()
        code = self.processes[index].exitcode
        return (
            ProcessExitedException(f"process {index} terminated with exit code {code}")
            if code
            else None
        )


def spawn(
    fn: Callable[..., Any],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Call `fn(index, *args)` in each of `nprocs` new processes. Without `join`, return them."""
    method: Any = multiprocessing.get_context(start_method)
    started = ProcessContext()
    for index in range(nprocs):
        ours, theirs = method.Pipe(duplex=False)
        with theirs:
            process = method.Process(target=_run, args=(fn, index, args, theirs), daemon=daemon)
            process.start()
        started.processes.append(process)
        started._running[ours] = index
    while join and not started.join():
        pass
    return None if join else started


start_processes = spawn
