"""Print the network sockets of every process that the test has started."""

import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def sockets_of_job():
    found = {}
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6")]
    rows = [row.split() for t in tables if t.exists() for row in t.read_text().splitlines()[1:]]
    addresses = {f"socket:[{row[9]}]": row[1] for row in rows}
    for process in descendants(int(os.environ["TEST_PID"])):
        files = [os.path.realpath(fd).rpartition("/")[2] for fd in (process / "fd").iterdir()]
        name = (process / "comm").read_text().strip()
        found.setdefault(name, []).extend(addresses[file] for file in files if file in addresses)
    return found


def descendants(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield Path("/proc", child)
            yield from descendants(child)


def work(rank):
    dist.init_process_group("gloo", rank=rank, world_size=2)
    dist.all_reduce(torch.ones(1 << 20))
    if rank == 0:
        found = sockets_of_job()
        assert any(name.startswith("mpiexec") for name in found), found
        print(sum(found.values(), []))
    dist.barrier()


if __name__ == "__main__":
    if sys.argv[1:] == ["spawn"]:
        os.environ["MASTER_PORT"] = str(os.getpid())
        mp.start_processes(work, nprocs=2, start_method="fork")
    else:
        work(int(os.environ["RANK"]))
