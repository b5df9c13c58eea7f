"""Run on every rank: each collective and message against what arithmetic says it gives."""

import functools
import os

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as differentiable
from torch.testing import assert_close

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
RANKS, LAST = range(SIZE), SIZE - 1
NEXT, PREVIOUS = (RANK + 1) % SIZE, (RANK - 1) % SIZE
Op = dist.ReduceOp
FOLDS = {Op.SUM: torch.add, Op.PRODUCT: torch.mul, Op.MIN: torch.minimum, Op.MAX: torch.maximum}
BITWISE = {Op.BAND: torch.bitwise_and, Op.BOR: torch.bitwise_or, Op.BXOR: torch.bitwise_xor}
REDUCTIONS = {
    **dict.fromkeys([torch.float32, torch.float64, torch.float16, torch.bfloat16], FOLDS),
    **dict.fromkeys(
        [torch.int64, torch.int32, torch.int8, torch.uint8, torch.bool], FOLDS | BITWISE
    ),
    torch.complex64: {Op.SUM: torch.add, Op.PRODUCT: torch.mul},
}


def of(rank, *shape, dtype=torch.float32):
    """Return the values that a rank holds. They are small, so every dtype is exact."""
    return torch.randint(4, shape, generator=torch.Generator().manual_seed(rank)).to(dtype)


def total(*shape):
    return sum(of(rank, *shape) for rank in RANKS)


def test_reductions():
    for dtype, folds in REDUCTIONS.items():
        for op, fold in folds.items():
            dist.all_reduce(x := of(RANK, 9, dtype=dtype), op)
            assert_close(x, functools.reduce(fold, [of(rank, 9, dtype=dtype) for rank in RANKS]))
    dist.all_reduce(x := of(RANK, 5), Op.AVG)
    assert_close(x, total(5) / SIZE)
    dist.reduce(x := of(RANK, 5), LAST)
    assert_close(x, total(5) if RANK == LAST else of(RANK, 5))


def test_layouts():
    for shape in [(), (0, 3), (300_000,)]:
        dist.all_reduce(x := of(RANK, *shape))
        assert_close(x, total(*shape))
    whole, expected = of(RANK, 4, 6), of(RANK, 4, 6)
    dist.all_reduce(whole.T[::2])
    expected[:, ::2] = total(4, 6)[:, ::2]
    assert_close(whole, expected)
    x = of(RANK, 3, 2)
    dist.broadcast(x := x.T.contiguous().T if RANK % 2 else x, LAST)
    assert_close(x, of(LAST, 3, 2))


def test_gathers():
    uneven = [of(rank, rank, 2) for rank in RANKS]
    dist.all_gather(parts := [torch.empty(rank, 2) for rank in RANKS], uneven[RANK])
    assert_close(parts, uneven)
    whole = torch.zeros(SIZE, 3)
    dist.all_gather_into_tensor(whole, whole[RANK].copy_(of(RANK, 3)))
    assert_close(whole, torch.stack([of(rank, 3) for rank in RANKS]))
    parts = [torch.empty(3) for _ in RANKS] if RANK == LAST else None
    dist.gather(of(RANK, 3), parts, LAST)
    assert_close(parts, list(whole) if RANK == LAST else None)
    dist.scatter(x := torch.empty(3), parts, LAST)
    assert_close(x, of(RANK, 3))


def test_exchanges():
    dist.reduce_scatter(x := torch.empty(2), list(of(RANK, SIZE, 2)))
    assert_close(x, total(SIZE, 2)[RANK])
    dist.reduce_scatter_tensor(x := torch.empty(2).half(), of(RANK, SIZE, 2).half(), Op.AVG)
    assert_close(x, (total(SIZE, 2)[RANK] / SIZE).half())
    dist.all_to_all(parts := [torch.empty(2) for _ in RANKS], list(of(RANK, SIZE, 2)))
    assert_close(parts, [of(rank, SIZE, 2)[RANK] for rank in RANKS])
    rows = list(RANKS)
    dist.all_to_all_single(
        x := torch.empty(RANK * SIZE, 2), of(RANK, sum(rows), 2), [RANK] * SIZE, rows
    )
    assert_close(x, torch.cat([of(rank, sum(rows), 2).split(rows)[RANK] for rank in RANKS]))


def test_asynchronous_calls():
    tensors = [of(RANK, 2, n).T for n in range(1, 100)]
    works = [dist.all_reduce(x, async_op=True) for x in tensors]
    assert works[-1].wait() and works[-1].is_completed()
    dist.barrier()
    assert_close(tensors, [total(2, n).T for n in range(1, 100)])


def test_messages():
    x, y = torch.empty(50_000), torch.empty(2, 3).T
    ops = [
        dist.P2POp(dist.isend, of(RANK, 3, 2), NEXT, tag=2),
        dist.P2POp(dist.isend, of(RANK, 50_000), NEXT, tag=1),
        dist.P2POp(dist.irecv, x, PREVIOUS, tag=1),
        dist.P2POp(dist.irecv, y, PREVIOUS, tag=2),
    ]
    for work in dist.batch_isend_irecv(ops):
        work.wait()
    assert_close((x, y), (of(PREVIOUS, 50_000), of(PREVIOUS, 3, 2)))
    if RANK:
        dist.send(torch.tensor(RANK), 0)
    for _ in range(0 if RANK else LAST):
        assert dist.recv(x := torch.tensor(0)) == x.item() > 0


def test_objects():
    values = [{"rank": rank, "text": "é" * rank} for rank in RANKS]
    dist.all_gather_object(got := [None] * SIZE, values[RANK])
    assert got == values
    dist.gather_object(values[RANK], got := [None] * SIZE if RANK == LAST else None, LAST)
    assert got == (values if RANK == LAST else None)
    dist.scatter_object_list(own := [None], got, LAST)
    assert own == [values[RANK]]
    dist.broadcast_object_list(got := [of(RANK, 2), RANK], LAST)
    assert_close(got, [of(LAST, 2), LAST])
    if RANK == 0:
        dist.send_object_list(values, LAST)
    elif RANK == LAST:
        assert dist.recv_object_list(got := [None] * SIZE) == 0 and got == values


def test_groups():
    odd = list(RANKS[1::2])
    group, x = dist.new_group(odd), of(RANK, 3)
    dist.broadcast(x, odd[-1], group)
    assert_close(x, of(odd[-1] if RANK in odd else RANK, 3))
    assert dist.get_rank(group) == (RANK // 2 if RANK in odd else -1)
    dist.destroy_process_group(group)
    own, _ = dist.new_subgroups_by_enumeration([RANKS[::2], odd])
    dist.all_reduce(x := torch.tensor(RANK), group=own)
    assert x.item() == sum(RANKS[RANK % 2 :: 2])
    assert dist.get_global_rank(own, 0) == RANK % 2
    dist.monitored_barrier()


def test_derivatives():
    def gradient(function):
        x = of(RANK, 3).requires_grad_()
        return torch.autograd.grad(function(x).sum() * (RANK + 1), x)[0]

    weights = torch.full((3,), SIZE * (SIZE + 1) / 2)
    assert_close(gradient(differentiable.all_reduce), weights)
    assert_close(gradient(lambda x: differentiable.broadcast(x, 0)), weights * (RANK == 0))
    assert_close(gradient(lambda x: differentiable.reduce(x, LAST)), torch.full((3,), 1.0 * SIZE))
    squares = gradient(lambda x: torch.cat(differentiable.all_gather(x)).square())
    assert_close(squares, 2 * weights * of(RANK, 3))


def test_compile_keeps_the_order_of_reads_and_writes():
    @torch.compile
    def function(x):
        y = x * 2
        before = y + 1
        dist.all_reduce(y[1:])
        dist.all_reduce(x)
        return before, y[1:] + 1, x + 0

    for _ in range(4):
        assert_close(function(of(RANK, 4)), (of(RANK, 4) * 2 + 1, total(4)[1:] * 2 + 1, total(4)))


def test_a_second_default_group():
    dist.destroy_process_group()
    assert not dist.is_initialized()
    dist.init_process_group("mpi")
    dist.all_reduce(x := of(RANK, 2))
    assert_close(x, total(2))
