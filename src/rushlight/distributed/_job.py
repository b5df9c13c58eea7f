"""This process's part in the MPI job: joining it, waiting for other ranks, and leaving it."""

from __future__ import annotations

import faulthandler
import importlib.util
import multiprocessing.util
import os
import select
import socket
import sys
import time
from collections.abc import Callable
from typing import Any

import rushlight
from rushlight.distributed import _mpiexec, _rank

# A wait polls without a pause for this long. Then it naps between bursts of polls, for a time in
# proportion to how long it has waited, so that a late rank costs the others little of their cores.
# A core that has slept is slow to start again, so a rank with its own spins for longer.
_SPIN_SECONDS = {"shared core": 2e-3, "own core": 20e-3}
_spin_seconds = _SPIN_SECONDS["shared core"]
_LONGEST_NAP = 5e-3
_BURST = 48
_CHECK_SECONDS = 0.5
_FAREWELL = 0
ROLL_CALL = 1  # The other tag on the control communicator.


class DistError(RuntimeError):
    """An error of `torch.distributed`."""


class DistBackendError(DistError):
    """Communication timed out, or a rank that it needs has gone."""


def is_available() -> bool:
    """Return whether the `distributed` extra is installed."""
    return importlib.util.find_spec("mpi4py") is not None


def poll(is_done: Callable[[], bool], check: Callable[[float], None], seconds: float) -> bool:
    """Call `is_done` until it is true or `seconds` have passed. Now and then, `check` may raise.

    MPI's own waits spin for ever, so they could neither time out nor share a core.
    """
    start, next_check = time.monotonic(), _CHECK_SECONDS
    while True:
        for _ in range(_BURST):
            if is_done():
                return True
        waited = time.monotonic() - start
        if waited > seconds:
            return False
        if waited > next_check:
            check(waited)
            next_check = waited + _CHECK_SECONDS
        if waited < _spin_seconds:
            os.sched_yield()
        else:
            time.sleep(min(waited / 64, _LONGEST_NAP))


class Job:
    """MPI, which a process can start only once, however many process groups come and go."""

    def __init__(self, lifeline: socket.socket | None, seconds: float) -> None:
        self.lifeline = lifeline
        self.mpi = mpi = _start_mpi(seconds)
        self.control = mpi.COMM_WORLD.Dup()
        self.everyone = self.control.Get_group()
        self.rank, self.size = self.control.rank, self.control.size
        # How many collectives each group has started: here, and on each rank that has left.
        self.started: dict[Any, int] = {}
        self.departed: dict[int, dict[Any, int]] = {}
        host = self.control.Split_type(mpi.COMM_TYPE_SHARED, self.rank)
        _rank.export(_rank.Place(self.rank, self.size, host.rank, host.size))
        _share_cores(host)
        host.Free()
        # Unlike `atexit`, this runs in a child of `multiprocessing`, and not in our own children.
        multiprocessing.util.Finalize(None, self._leave, exitpriority=-100)

    def listen(self, waited: float = 0) -> None:
        """Note the ranks that have left, and raise if one has died."""
        while message := self.control.improbe(tag=_FAREWELL):
            rank, started = message.recv()
            self.departed[rank] = started
        if self.lifeline is not None and select.select([self.lifeline], [], [], 0)[0]:
            raise DistBackendError(f"rank {self.rank} cannot go on: another rank has died")

    def _leave(self) -> None:
        """Wait for every rank to end. After an exception just exit, which ends them all."""
        if hasattr(sys, "last_value") and self.size > 1:
            return
        others = set(range(self.size)) - {self.rank}
        sends = [self.control.isend((self.rank, self.started), to, _FAREWELL) for to in others]
        try:
            while len(self.departed) < len(others) or not self.mpi.Request.Testall(sends):
                time.sleep(_LONGEST_NAP)
                self.listen()
        except DistBackendError:
            return
        self.mpi.Finalize()


def _start_mpi(seconds: float) -> Any:
    import mpi4py

    own = _rank.place()
    if own is None or own.local_size == own.size:
        os.environ.setdefault(*_rank.SHARED_MEMORY_ONLY)
    os.environ.setdefault("UCX_ERROR_SIGNALS", "")  # A crash is for Python to report.
    mpi4py.rc(initialize=False, finalize=False)
    from mpi4py import MPI

    if not MPI.Is_initialized():
        # Nothing can interrupt this call, which waits for every rank.
        faulthandler.dump_traceback_later(seconds, exit=True, file=2)
        try:
            MPI.Init_thread()
        finally:
            faulthandler.cancel_dump_traceback_later()
    return MPI


def _share_cores(host: Any) -> None:
    """Divide cores among the ranks that may run on them, unless the user has chosen a number."""
    global _spin_seconds
    cores = _rank.usable_cores()
    sharers = sum(not cores.isdisjoint(other) for other in host.allgather(cores))
    _spin_seconds = _SPIN_SECONDS["own core" if sharers <= len(cores) else "shared core"]
    if sharers > 1 and "OMP_NUM_THREADS" not in os.environ:
        if rushlight.get_num_threads() == len(cores):
            rushlight.set_num_threads(max(1, len(cores) // sharers))


_job: Job | None = None


def join(name: str | None, rank: int | None, size: int | None, seconds: float) -> Job:
    """Return the job. Ranks that no MPI launcher started find each other by `name`."""
    global _job
    if not is_available():
        raise RuntimeError(f"torch.distributed needs mpi4py; {_mpiexec.INSTALL}")
    if _job is None:
        own = _rank.place()
        is_launched = own is not None and (own.size > 1 or size in (None, 1))
        _job = Job(None if is_launched else _meet(name, rank, size, seconds), seconds)
    if rank not in (None, _job.rank) or size not in (None, _job.size):
        raise ValueError(
            f"asked to be rank {rank} of {size}, but this process is rank {_job.rank} of "
            f"{_job.size} for as long as it lives"
        )
    return _job


def _meet(name: str | None, rank: int | None, size: int | None, seconds: float) -> Any:
    if rank is None or size is None:
        raise ValueError(
            "environment variable RANK or WORLD_SIZE expected, but not set: start the script with "
            "`python -m rushlight.distributed.run`, mpiexec or `srun --mpi=pmi2`, or pass `rank` "
            "and `world_size`"
        )
    if not 0 <= rank < size:
        raise ValueError(f"rank must be at least 0 and less than world_size, got {rank} of {size}")
    if size == 1:
        return None
    if name is None:
        raise ValueError("environment variable MASTER_PORT expected, but not set")
    advice = "ranks on several hosts must be started by an MPI launcher"
    if int(os.environ.get("LOCAL_WORLD_SIZE", size)) < size:
        raise ValueError(advice)
    try:
        link = _mpiexec.link(name, rank, size, seconds)
    except TimeoutError:
        raise DistBackendError(
            f"rank {rank} timed out after {seconds:g} s waiting for rank 0 on this host; {advice}"
        ) from None
    os.environ.update(link.variables)
    return link.lifeline
