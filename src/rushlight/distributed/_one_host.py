"""Runs the ranks of a job on this host, with no network port, and ends them all if one fails."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterable, Sequence

from rushlight.distributed import _mpiexec, _rank

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_START_SECONDS = 60
# How long the other ranks get to end. One that was asked to stop may be saving its work.
_GRACE_SECONDS, _GRACE_WHEN_SIGNALLED = 2, 30


def _signal_all(ranks: Iterable[subprocess.Popen[bytes]], number: int) -> None:
    for process in ranks:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)


def _start(command: Sequence[str], rank: int, size: int, link: _mpiexec.Link) -> subprocess.Popen:
    process = subprocess.Popen(
        command,
        env=os.environ | link.variables | _rank.variables(_rank.Place(rank, size, rank, size)),
        stdin=subprocess.DEVNULL if rank else None,
        pass_fds=[link.descriptor],
        start_new_session=True,
    )
    os.close(link.descriptor)
    link.lifeline.send(f"{process.pid}\n".encode())
    return process


def _first_failure(running: dict[subprocess.Popen[bytes], int]) -> int:
    """Wait, and return the job's status. Ranks that succeed are taken out of `running`."""
    while running:
        time.sleep(0.02)
        for process, rank in list(running.items()):
            if status := process.poll():
                return _rank.report_failure(rank, status)
            if status == 0:
                del running[process]
    return 0


def run(command: Sequence[str], size: int, job_name: str) -> int:
    """Run `command` as each of `size` ranks, and return the job's exit status."""
    links = [_mpiexec.link(job_name, rank, size, _START_SECONDS) for rank in range(size)]
    running: dict[subprocess.Popen[bytes], int] = {}
    grace = _GRACE_SECONDS

    def forward(number: int, frame: object) -> None:
        nonlocal grace
        grace = _GRACE_WHEN_SIGNALLED
        _signal_all(running, number)

    try:
        for rank, link in enumerate(links):
            running[_start(command, rank, size, link)] = rank
        for name in _FORWARDED:
            if signal.getsignal(signal.Signals[name]) is not signal.SIG_IGN:  # As under nohup.
                signal.signal(signal.Signals[name], forward)
        return _first_failure(running)
    except OSError as error:
        return _rank.report_failure(len(running), error)
    finally:
        if grace == _GRACE_SECONDS:
            _signal_all(running, signal.SIGTERM)
        deadline = time.monotonic() + grace
        while any(process.poll() is None for process in running) and time.monotonic() < deadline:
            time.sleep(0.02)
        _signal_all(running, signal.SIGKILL)
        for link in links:
            with contextlib.suppress(ConnectionError):
                link.lifeline.send(_mpiexec.ENDED)
