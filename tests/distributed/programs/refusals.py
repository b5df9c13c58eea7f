"""Run on one rank: bad arguments get an error before anything is sent."""

from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel as DDP

x = torch.ones(2)
CALLS = [
    (ValueError, "twice", lambda: dist.init_process_group()),
    (RuntimeError, "no NCCL", lambda: dist.new_group(backend="nccl")),
    (ValueError, "Unknown backend", lambda: dist.new_group(backend="pigeon")),
    (TypeError, "timedelta", lambda: dist.new_group(timeout=5)),
    (ValueError, "distinct ranks", lambda: dist.new_group([0, 1])),
    (TypeError, "expected a Tensor", lambda: dist.all_reduce([1.0])),
    (TypeError, "ReduceOp", lambda: dist.all_reduce(x, "sum")),
    (ValueError, "BAND", lambda: dist.all_reduce(x, dist.ReduceOp.BAND)),
    (ValueError, "MAX", lambda: dist.all_reduce(x.cfloat(), dist.ReduceOp.MAX)),
    (RuntimeError, "meta", lambda: dist.all_reduce(x.to("meta"))),
    (RuntimeError, "conjugate", lambda: dist.all_reduce(x.cfloat().conj())),
    (RuntimeError, "sparse", lambda: dist.all_reduce(x.to_sparse())),
    (ValueError, "not part of", lambda: dist.broadcast(x, 1)),
    (ValueError, "list of 1", lambda: dist.all_gather([x, x], x)),
    (ValueError, "one dtype", lambda: dist.all_gather([x.double()], x)),
    (ValueError, "tensor size", lambda: dist.all_gather([torch.ones(3)], x)),
    (ValueError, "is not 1 tensors", lambda: dist.reduce_scatter_tensor(torch.ones(3), x)),
    (ValueError, "root rank", lambda: dist.gather(x)),
    (RuntimeError, "Split sizes", lambda: dist.all_to_all_single(x.clone(), x, [2], [3])),
    (ValueError, "itself", lambda: dist.send(x, 0)),
    (RuntimeError, "4 bytes", lambda: (dist.isend(x[:1], 0), dist.recv(x.clone(), 0))),
    (RuntimeError, "Timed out", lambda: dist.irecv(x, 0).wait(timedelta(seconds=0.01))),
    (ValueError, "device_ids", lambda: DDP(nn.Linear(1, 1), device_ids=[0])),
    (RuntimeError, "not needed", lambda: DDP(nn.ReLU())),
    (RuntimeError, "uninitialized", lambda: DDP(nn.LazyLinear(1))),
    (
        RuntimeError,
        "consolidate",
        lambda: ZeroRedundancyOptimizer([x], torch.optim.SGD).state_dict(),
    ),
]


def test_refusals():
    for kind, message, call in CALLS:
        with pytest.raises(kind, match=message):
            call()
