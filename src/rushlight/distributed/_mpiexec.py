"""Starts MPICH's mpiexec, and brings processes that it did not start into a job.

Ranks made by `multiprocessing.spawn` or by hand have no link to a process manager, which MPI
needs. So rank 0 has mpiexec start a stand-in for each, which is this file as a script. A stand-in
hands its link over a Unix socket, and lives as long as its rank. Only the standard library is used.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

INSTALL = "install MPI with `pip install 'rushlight[distributed]'`"


def command(script: str, ranks_per_host: int, hosts: Sequence[str] = ()) -> list[str]:
    """Return the command that runs a standard-library script of this package once for each rank."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    mpiexec = shutil.which("mpiexec.hydra", path=os.pathsep.join(folders))
    if mpiexec is None:
        raise RuntimeError(f"MPICH's mpiexec was not found; {INSTALL}")
    where = ["-hosts", ",".join(hosts)] if hosts else ["-launcher", "fork", "-hosts", "localhost"]
    counts = ["-ppn", str(ranks_per_host), "-n", str(ranks_per_host * max(1, len(hosts)))]
    return [mpiexec, *where, *counts, sys.executable, "-IS", str(Path(__file__).with_name(script))]


def _private_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"rushlight-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"ranks meet in {folder}, but other users have access to it")
    return folder


def adopt(job_name: str, rank: int, size: int, seconds: float) -> socket.socket:
    """Become a rank of the job on this host. Return a socket that closes if the job fails."""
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
                subprocess.Popen(stand_ins, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            lifeline, _ = listener.accept()
        finally:
            path.unlink(missing_ok=True)
    variables, (link,), *_ = socket.recv_fds(lifeline, 1 << 16, 1)
    os.environ.update(json.loads(variables), PMI_FD=str(link))
    return lifeline


def _stand_in(prefix: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    lifeline = socket.socket(socket.AF_UNIX)
    while lifeline.connect_ex(f"{prefix}-{os.environ['PMI_RANK']}"):
        if time.monotonic() > deadline:
            return
        time.sleep(0.02)
    variables = {k: v for k, v in os.environ.items() if k.startswith(("PMI_", "MPI_LOCAL"))}
    link = int(variables["PMI_FD"])
    socket.send_fds(lifeline, [json.dumps(variables).encode()], [link])
    os.close(link)
    with contextlib.suppress(ConnectionError, KeyboardInterrupt):
        lifeline.recv(1)


if __name__ == "__main__":
    _stand_in(sys.argv[1], float(sys.argv[2]))
