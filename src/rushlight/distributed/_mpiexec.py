"""Starts MPICH's mpiexec, and brings processes that it did not start into a job.

MPI needs each rank to have a link to a process manager. On one host, mpiexec starts a stand-in for
each rank, which is this file as a script. A stand-in hands its link over a Unix socket, and lives
as long as its rank. Only the standard library is used.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

INSTALL = "install MPI with `pip install '.[distributed]'` in rushlight's source folder"
ENDED = b"ended\n"  # Tells a stand-in that the launcher has seen to its rank.


class Link(NamedTuple):
    """What makes a process a rank."""

    descriptor: int
    variables: dict[str, str]
    lifeline: socket.socket  # To the stand-in. It closes if the job fails.


def command(script: str, ranks_per_host: int, hosts: Sequence[str] = ()) -> list[str]:
    """Return the command that runs a standard-library script of this package once for each rank."""
    # Hydra listens on every interface, even for one host. The other manager only forks.
    name = "mpiexec.hydra" if hosts else "mpiexec.gforker"
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    mpiexec = shutil.which(name, path=os.pathsep.join(folders))
    if mpiexec is None:
        raise RuntimeError(f"MPICH's {name} was not found; {INSTALL}")
    where = ["-hosts", ",".join(hosts), "-ppn", str(ranks_per_host)] if hosts else []
    count = ["-n", str(ranks_per_host * max(1, len(hosts)))]
    return [mpiexec, *where, *count, sys.executable, "-IS", str(Path(__file__).with_name(script))]


def _private_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"rushlight-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"ranks meet in {folder}, but other users have access to it")
    return folder


def link(job_name: str, rank: int, size: int, seconds: float) -> Link:
    """Return a rank's link to the job on this host. Asking for rank 0's starts mpiexec."""
    prefix = str(_private_folder() / hashlib.sha256(job_name.encode()).hexdigest()[:16])
    path = Path(f"{prefix}-{rank}")
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        try:
            listener.listen()
            listener.settimeout(seconds)
            if rank == 0:
                stand_ins = [*command("_mpiexec.py", size), prefix, str(seconds)]
                null = subprocess.DEVNULL
                subprocess.Popen(stand_ins, stdin=null, stdout=null, start_new_session=True)
            lifeline, _ = listener.accept()
        finally:
            path.unlink(missing_ok=True)
    variables, (descriptor,), *_ = socket.recv_fds(lifeline, 1 << 16, 1)
    own = {"PMI_FD": descriptor, "MPI_LOCALRANKID": rank, "MPI_LOCALNRANKS": size}
    return Link(descriptor, json.loads(variables) | {k: str(v) for k, v in own.items()}, lifeline)


def _stand_in(prefix: str, seconds: float) -> None:
    for number in (signal.SIGINT, signal.SIGQUIT):  # How mpiexec ends a job, which is no error.
        signal.signal(number, lambda *_: os._exit(0))
    deadline = time.monotonic() + seconds
    lifeline = socket.socket(socket.AF_UNIX)
    while lifeline.connect_ex(f"{prefix}-{os.environ['PMI_RANK']}"):
        if time.monotonic() > deadline:
            return
        time.sleep(0.01)
    variables = {k: v for k, v in os.environ.items() if k.startswith("PMI_")}
    descriptor = int(variables["PMI_FD"])
    socket.send_fds(lifeline, [json.dumps(variables).encode()], [descriptor])
    os.close(descriptor)
    # A launcher names the rank's process group, which must not outlive it even if it is killed.
    with contextlib.suppress(ConnectionError, ProcessLookupError), lifeline.makefile("rb") as lines:
        if (group := lines.readline()) not in (b"", ENDED):
            for number in (signal.SIGINT, signal.SIGQUIT):
                signal.signal(number, signal.SIG_IGN)
            if lines.readline() != ENDED:
                os.killpg(int(group), signal.SIGKILL)


if __name__ == "__main__":
    _stand_in(sys.argv[1], float(sys.argv[2]))
