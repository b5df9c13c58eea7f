"""A process that makes batches for a `DataLoader`, and the handle by which the loader holds it.

Each has one socket to the loader and nothing else in common with it. Either side ends when the
other's end closes, however that happens, so no process, lock or shared memory is left behind.
"""

from __future__ import annotations

import contextlib
import enum
import os
import queue
import random
import signal
import socket
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import rushlight
from rushlight._core.state import local
from rushlight.utils.data._utils import channel
from rushlight.utils.data._utils.fetch import Recipe

_GRACE = 2.0  # Seconds for workers to finish their batch and exit, before they are killed.


@dataclass(frozen=True)
class WorkerInfo:
    """A worker's number, how many there are, its seed, and its copy of the dataset."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Return the facts about this worker process, or None outside one."""
    return _worker_info


class Signal(enum.Enum):
    RESTART = "begin a new pass"
    EXHAUSTED = "this worker's stream has ended"


class _Verbatim(str):
    """Keeps `KeyError` from showing a traceback as one quoted line."""

    def __repr__(self) -> str:
        return str(self)


class Failure:
    """An exception in a worker, as its type and its traceback's text."""

    def __init__(self, error: Exception, worker_id: int) -> None:
        # A class that is defined inside a function cannot be sent, but one of its bases can.
        self.kind = next(cls for cls in type(error).__mro__ if "<locals>" not in cls.__qualname__)
        self.message = (
            f"Caught {type(error).__name__} in DataLoader worker process {worker_id}.\n"
            f"Original {''.join(traceback.format_exception(error))}"
        )

    def exception(self) -> Exception:
        try:
            return self.kind(_Verbatim(self.message))
        except Exception:
            return RuntimeError(self.message)


def _seed_everything(base_seed: int, worker_id: int) -> None:
    random.seed(base_seed + worker_id)
    rushlight.manual_seed(base_seed + worker_id)
    entropy = [worker_id, base_seed & 0xFFFFFFFF, base_seed >> 32, 0]
    np.random.seed(np.random.SeedSequence(entropy).generate_state(4))


def _deliver(link: socket.socket, outbox: queue.SimpleQueue[list[bytes]]) -> None:
    with contextlib.suppress(OSError):
        while True:
            channel.send(link, outbox.get())


def _serve(
    link: socket.socket, recipe: Recipe, init: Callable[[int], Any] | None, worker_id: int
) -> None:
    # A thread sends, so that the next batch is made while the loader has yet to take this one.
    outbox: queue.SimpleQueue[list[bytes]] = queue.SimpleQueue()
    threading.Thread(target=_deliver, args=(link, outbox), daemon=True).start()
    fetch = None
    while True:
        task = channel.decode(*channel.receive(link))
        if task is Signal.RESTART:
            fetch = None
            continue
        try:
            if init is not None:
                init(worker_id)
                init = None
            fetch = fetch or recipe.start()
            reply = channel.encode(fetch(task))
        except StopIteration as error:
            is_stream = isinstance(recipe.dataset, rushlight.utils.data.IterableDataset)
            reply = channel.encode(Signal.EXHAUSTED if is_stream else Failure(error, worker_id))
        except Exception as error:
            reply = channel.encode(Failure(error, worker_id))
        outbox.put(reply)


def _main(
    link: socket.socket, recipe: Recipe, init: Any, worker_id: int, count: int, base_seed: int
) -> None:
    global _worker_info
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The loader's process answers for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    rushlight.set_num_threads(1)
    _seed_everything(base_seed, worker_id)
    _worker_info = WorkerInfo(worker_id, count, base_seed + worker_id, recipe.dataset)
    with contextlib.suppress(EOFError, ConnectionError), local.using(session=None):
        _serve(link, recipe, init, worker_id)


# The loader's ends of the sockets. A copy in a forked process would keep a worker alive.
_links: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_inherited_links() -> None:
    for link in _links:
        link.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited_links)


class Worker:
    """A running worker, which answers each task with one reply, in order."""

    def __init__(self, context: Any, *arguments: Any) -> None:
        rushlight.get_num_threads()  # Imports the runtime once, and not in each forked worker.
        self.link, theirs = socket.socketpair()
        _links.add(self.link)
        with theirs:
            for end in (self.link, theirs):
                end.settimeout(None)
            self.process = context.Process(target=_main, args=(theirs, *arguments), daemon=True)
            self.process.start()

    def fileno(self) -> int:
        return self.link.fileno()

    def submit(self, task: Any) -> None:
        with contextlib.suppress(ConnectionError):  # A death is reported when a reply is due.
            channel.send(self.link, channel.encode(task))

    def reply(self) -> Any:
        try:
            message = channel.receive(self.link)
        except (EOFError, ConnectionError):
            self.process.join(_GRACE)
            code = self.process.exitcode
            cause = f"signal {-code}" if code and code < 0 else f"exit code {code}"
            raise RuntimeError(
                f"DataLoader worker (pid {self.process.pid}) exited unexpectedly with {cause}"
            ) from None
        return channel.decode(*message)


def stop(workers: list[Worker], owner: int) -> None:
    """End the workers, unless this is a forked copy of the process that started them."""
    if os.getpid() != owner:
        return
    for worker in workers:
        worker.link.close()
    deadline = time.monotonic() + _GRACE
    for worker in workers:
        worker.process.join(max(deadline - time.monotonic(), 0))
        worker.process.kill()
        worker.process.join()
    workers.clear()
