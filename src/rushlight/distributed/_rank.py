"""A process's place in an MPI job. As a script, this watches a rank of a job on several hosts.

It imports only the standard library, so that the watcher is small and starts at once.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple


class Place(NamedTuple):
    """The fields are torchrun's variables. Some launchers do not give the last two."""

    rank: int
    size: int
    local_rank: int | None
    local_size: int | None


ARGUMENTS = "RUSHLIGHT_RANK_ARGUMENTS"  # The end of the command to watch, as JSON.
SHARED_MEMORY_ONLY = "UCX_TLS", "self,sm"  # One host needs no network ports for data.
_TORCHRUN = "RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE"
_LAUNCHERS = (
    "PMI_RANK PMI_SIZE MPI_LOCALRANKID MPI_LOCALNRANKS",  # MPICH and Intel MPI
    "OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_LOCAL_RANK "
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "PMIX_RANK SLURM_STEP_NUM_TASKS SLURM_LOCALID -",  # srun --mpi=pmix
)


def place() -> Place | None:
    """Return the place that an MPI launcher gave this process, if one started it."""
    for names in _LAUNCHERS:
        rank, size, *local = (os.environ.get(name) for name in names.split())
        if rank and size:
            local_rank, local_size = (int(value) if value else None for value in local)
            return Place(int(rank), int(size), local_rank, local_size)
    return None


def export(own: Place) -> None:
    """Set torchrun's variables."""
    for name, value in zip(_TORCHRUN.split(), own):
        if value is not None:
            os.environ[name] = str(value)


def variables(own: Place) -> dict[str, str]:
    """Return what the launcher tells a rank."""
    assert own.local_size
    threads = os.environ.get("OMP_NUM_THREADS", max(1, len(usable_cores()) // own.local_size))
    values = dict(zip(_TORCHRUN.split(), own), GROUP_RANK=own.rank // own.local_size)
    return {name: str(value) for name, value in (values | {"OMP_NUM_THREADS": threads}).items()}


def report_failure(rank: int, status: int | OSError) -> int:
    """Say how a rank ended, and return the job's exit status."""
    if isinstance(status, OSError):
        status, ending = 127, f"could not start: {status}"
    elif status < 0:
        ending = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        status = 128 - status
    else:
        ending = f"exited with status {status}"
    print(f"rank {rank} {ending}; ending the job", file=sys.stderr, flush=True)
    return status


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def _wait_until_output_is_read() -> None:
    """mpiexec drops what is still in a rank's pipes when the job ends, a traceback included."""
    import fcntl  # Windows has neither, and never gets here.
    import termios

    def is_unread(pipe: int) -> bool:
        return any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))

    deadline = time.monotonic() + 2
    with contextlib.suppress(OSError):
        while (is_unread(1) or is_unread(2)) and time.monotonic() < deadline:
            time.sleep(0.01)


def watch(command: Sequence[str]) -> int:
    """Run a rank's command. If it fails, have mpiexec end the job with the same status.

    mpiexec alone misses a rank that fails before it joins, or whose children outlive it.
    """
    own = place()
    assert own is not None, "MPICH's mpiexec starts this script"
    os.environ.update(variables(own))
    # mpiexec signals the whole process group, and the rank may want time to save its work.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda *_: None)
    try:
        ending: int | OSError = subprocess.call(command, close_fds=False)
    except OSError as error:
        ending = error
    if not ending:
        return 0
    status = report_failure(own.rank, ending)
    if os.getpgrp() == os.getpid():  # mpiexec misses its children if this process ends first.
        os.killpg(0, signal.SIGTERM)
    _wait_until_output_is_read()
    with contextlib.suppress(BrokenPipeError):  # Every rank has left MPI already.
        os.write(int(os.environ["PMI_FD"]), f"cmd=abort exitcode={status}\n".encode())
    return status


if __name__ == "__main__":
    sys.exit(watch(sys.argv[1:] + json.loads(os.environ.pop(ARGUMENTS))))
