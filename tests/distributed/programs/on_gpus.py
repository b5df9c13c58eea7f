"""Run on every rank: CUDA tensors with the backend that is named, against the same on the CPU."""

import copy
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.testing import assert_close

dist.init_process_group(sys.argv[1])
torch.accelerator.set_device_index(dist.get_rank() % torch.cuda.device_count())
RANK, SIZE, Op = dist.get_rank(), dist.get_world_size(), dist.ReduceOp

# Each takes a matrix with a row for each rank, and another of zeros.
CALLS = {
    "broadcast": lambda x, y: dist.broadcast(x, 1),
    "all_reduce": lambda x, y: dist.all_reduce(x),
    "asynchronous": lambda x, y: dist.all_reduce(x[1], Op.MAX, async_op=True).wait(),
    "coalesced": lambda x, y: dist.all_reduce_coalesced([x[0], y]),
    "reduce": lambda x, y: dist.reduce(x, 1, Op.MIN),
    "all_gather": lambda x, y: dist.all_gather(list(y), x[0]),
    "uneven": lambda x, y: dist.all_gather([y[r, : r + 1] for r in range(SIZE)], x[0, : RANK + 1]),
    "overlapping": lambda x, y: dist.all_gather_into_tensor(x, x[0]),
    "reduce_scatter": lambda x, y: dist.reduce_scatter(y[1], list(x)),
    "reduce_scatter_tensor": lambda x, y: dist.reduce_scatter_tensor(y[0], x, Op.PRODUCT),
    "gather": lambda x, y: dist.gather(x[0], None if RANK else list(y)),
    "scatter": lambda x, y: dist.scatter(y[0], None if RANK else list(x)),
    "all_to_all": lambda x, y: dist.all_to_all_single(y, x),
    "message": lambda x, y: dist.recv(y, 0) if RANK else dist.send(x, 1),
}


def after(call, device, dtype, is_transposed):
    torch.manual_seed(RANK)
    pair = torch.randint(4, (SIZE, 3)).to(device, dtype), torch.zeros(SIZE, 3).to(device, dtype)
    pair = [x.t().contiguous().t() if is_transposed else x for x in pair]
    call(*pair)
    return [x.cpu() for x in pair]


def trained(model, device, wrap):
    model = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(model)).to(device)
    ddp = DDP(model, device_ids=[torch.cuda.current_device()] if device == "cuda" else None)
    optimizer = ZeroRedundancyOptimizer(ddp.parameters(), torch.optim.SGD, lr=0.1)

    @wrap
    def step(x):
        optimizer.zero_grad()
        (ddp(x) + ddp(-x)).sin().sum().backward()
        optimizer.step()

    torch.manual_seed(RANK)
    for _ in range(4):
        step(torch.randn(4, 3))
    return {name: x.cpu() for name, x in model.state_dict().items()}


for name, call in CALLS.items():
    for case in [(torch.float32, False), (torch.bfloat16, True), (torch.bool, False)]:
        assert_close(after(call, "cuda", *case), after(call, "cpu", *case), msg=f"{name} {case}")
model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.BatchNorm1d(4))
expected = trained(model, "cpu", lambda step: step)
for wrap in (lambda step: step, torch.compile):
    assert_close(trained(model, "cuda", wrap), expected, atol=1e-4, rtol=1e-4)
assert nn.DataParallel(model)(torch.ones(2, 3)).is_cuda
if RANK == 0:
    print(*sorted(getattr(sys.modules.get("cupy.cuda.nccl"), "calls", ())))
dist.destroy_process_group()
