"""Ranks that the program starts itself, with no launcher."""

import os
import sys

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def work(rank, size):
    dist.init_process_group("gloo", rank=rank, world_size=size)
    if rank == 1 and "die" in sys.argv:
        os._exit(0)
    dist.all_reduce(x := torch.tensor(rank + 1))
    print(f"rank {dist.get_rank()} of {dist.get_world_size()} has {x.item()}\n", end="")
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ.update(MASTER_ADDR="localhost", MASTER_PORT=str(os.getpid()))
    mp.start_processes(work, (2,), nprocs=2, start_method=sys.argv[1])
