"""Run on every rank: training on a share of each batch must equal training on all of it."""

import contextlib
import copy
import io

import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DistributedSampler

RANK, SIZE = dist.get_rank(), dist.get_world_size()
TINY = 1e-4  # A bucket limit that gives most parameters one each.
torch.set_default_dtype(torch.float64)


def batches(steps=4, shape=(5,)):
    generator = torch.Generator().manual_seed(0)
    return torch.randn(steps, 12, *shape, generator=generator)


def share(batch):
    return batch.chunk(SIZE)[RANK]


def mlp(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 3))


def adam(params):
    return torch.optim.AdamW(params, lr=0.05)


def stepper(model, optimizer=None):
    optimizer = optimizer or adam(model.parameters())

    def step(batch):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()

    return step


def assert_same(model, reference):
    assert_close(list(model.state_dict().values()), list(reference.state_dict().values()))


def check(model, step, reference, data):
    whole_step = stepper(reference)
    for batch in data:
        step(share(batch))
        whole_step(batch)
    assert_same(model, reference)


def test_eager():
    for options in ({}, {"bucket_cap_mb": TINY}, {"gradient_as_bucket_view": True}):
        model = DDP(mlp(RANK), **options)
        check(model, stepper(model), mlp(), batches())


def test_buckets_leave_during_the_backward_pass():
    model, sent = DDP(mlp(), bucket_cap_mb=TINY), []
    model.module[0].weight.register_hook(lambda _: sent.append(model.reducer.sent))
    model(share(batches()[0])).sum().backward()
    assert sent[0] > 0


def test_compiled():
    ways = [
        lambda model: torch.compile(stepper(DDP(model))),
        lambda model: torch.compile(stepper(DDP(model, gradient_as_bucket_view=True))),
        lambda model: stepper(torch.compile(DDP(model))),
        lambda model: stepper(DDP(torch.compile(model))),
        # Ranks need not agree on whether they compile.
        lambda model: (torch.compile if RANK else lambda f: f)(
            stepper(DDP(model, bucket_cap_mb=TINY))
        ),
    ]
    for way in ways if SIZE == 2 else ways[:1]:
        check(model := mlp(RANK), way(model), mlp(), batches(6))


def test_a_compiled_step_flushes_only_for_the_average():
    model = DDP(mlp(), bucket_cap_mb=TINY)
    explanation = torch.explain(stepper(model))(share(batches()[0]))
    assert len(explanation.flushes) == 2 and explanation.flushes[0].reason == "all_reduce"


def test_no_sync():
    model, reference = DDP(mlp()), mlp()
    for at, batch in enumerate(batches(3)):
        with model.no_sync() if at < 2 else contextlib.nullcontext():
            model(share(batch)).square().mean().backward()
        reference(batch).square().mean().backward()
        assert torch.allclose(model.module[0].bias.grad, reference[0].bias.grad) == (at == 2)


def test_several_backward_passes():
    model, reference = DDP(mlp()), mlp()
    for net, data in ((model, [share(x) for x in batches(2)]), (reference, batches(2))):
        first, second = net(data[0]), net(data[1])
        first.mean().backward(retain_graph=True)
        first.square().mean().backward()
        second.square().mean().backward()
    assert_close([p.grad for p in model.parameters()], [p.grad for p in reference.parameters()])
    if RANK == 0:  # Once the passes are done, one rank may use the module alone.
        model.module(batches()[0]).sum().backward()


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.branches = nn.ModuleList(mlp(seed) for seed in range(3))
        self.frozen = nn.Parameter(torch.ones(3), requires_grad=False)
        self.narrow = nn.Parameter(torch.ones(3, dtype=torch.float32))

    def forward(self, x, rank):
        return (self.branches[rank % 2](x) * self.frozen * self.narrow).square().mean()


def test_unused_parameters():
    model = DDP(Branches(), find_unused_parameters=True, bucket_cap_mb=TINY)
    reference, batch = Branches(), batches()[0]
    model(share(batch), RANK).backward()
    (sum(map(reference, batch.chunk(SIZE), range(SIZE))) / SIZE).backward()
    assert_close([p.grad for p in model.parameters()], [p.grad for p in reference.parameters()])
    assert model.module.branches[2][0].weight.grad is None


class Twice(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.shared = nn.Linear(5, 5), nn.Linear(5, 5)

    def forward(self, x):
        x = checkpoint(self.shared, self.first(x), use_reentrant=True)
        return checkpoint(self.shared, x, use_reentrant=True)


def test_reentrant_checkpoints():
    model = DDP(Twice(), static_graph=True, bucket_cap_mb=TINY)
    check(model, stepper(model), Twice(), batches(2))


def test_buffers_come_from_the_first_rank():
    for shares in (True, False):
        model = DDP(nn.BatchNorm1d(5), broadcast_buffers=shares)
        model(share(batches()[0])).sum().backward()
        model.eval()(batches()[0])
        source = batches()[0].chunk(SIZE)[0 if shares else RANK]
        assert_close(model.module.running_mean, 0.1 * source.mean(0))


def convnet():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv1d(2, 3, 2, bias=False), nn.BatchNorm1d(3), nn.Tanh())


def test_sync_batch_norm():
    model = DDP(nn.SyncBatchNorm.convert_sync_batchnorm(convnet()))
    step = stepper(model)
    check(model, torch.compile(step) if SIZE == 2 else step, convnet(), batches(4, (2, 4)))


def test_sync_batch_norm_of_uneven_batches():
    whole = (batches()[0] + 1e6).requires_grad_()
    rows = [0, *[1] * (SIZE - 2), 14 - SIZE]
    own = whole.detach().split(rows)[RANK].requires_grad_()
    got, expected = nn.SyncBatchNorm(5)(own), F.batch_norm(whole, None, None, training=True)
    got.sin().sum().backward()
    expected.sin().sum().backward()
    assert_close((got, own.grad), (expected.split(rows)[RANK], whole.grad.split(rows)[RANK]))


def test_zero_redundancy():
    def groups(net):
        first, *rest = net.parameters()
        return [{"params": [first], "lr": 0.01}, {"params": rest}]

    def sharded():
        return ZeroRedundancyOptimizer(groups(model), torch.optim.AdamW, lr=0.05)

    model, reference = DDP(mlp()), mlp()
    optimizer, whole = sharded(), adam(groups(reference))
    for batch in batches(3):
        stepper(model, optimizer)(share(batch))
        stepper(reference, whole)(batch)
        for each in (optimizer, whole):
            each.param_groups[1]["lr"] /= 2
        dist.all_reduce(held := torch.tensor(len(optimizer.optim.state)))
        assert held.item() == 4
        optimizer.consolidate_state_dict(to=SIZE - 1)
        if RANK == SIZE - 1:
            assert_close(optimizer.state_dict()["state"], whole.state_dict()["state"])
            assert optimizer.state_dict()["param_groups"] == whole.state_dict()["param_groups"]
        (optimizer := sharded()).load_state_dict(whole.state_dict())
    assert_same(model, reference)


def test_copies():
    model = DDP(mlp())
    if RANK == 0:
        torch.save(copy.deepcopy(model), io.BytesIO())
    model = copy.deepcopy(model)
    check(model, stepper(model), mlp(), batches(2))


def test_different_models_are_refused():
    with pytest.raises(RuntimeError, match="same model across all ranks"):
        DDP(nn.Linear(2, 2 + RANK))


def test_sampler():
    dist.all_gather_object(shares := [None] * SIZE, list(DistributedSampler(range(12))))
    assert sorted(sum(shares, [])) == list(range(12))
