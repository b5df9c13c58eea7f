"""Calls that every rank of a group makes together.

They write to their tensors at once, unseen by autograd. With `async_op` each returns a `Work`.
On a process outside the group they do nothing. `src` and `dst` are global ranks.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.distributed._buffers import Buffer, ReduceOp, Reduction, check_operand
from rushlight.distributed.groups import ProcessGroup, position, resolve
from rushlight.distributed.work import Work, unfinished_collectives

Tensors = Sequence[Tensor]


def _run(
    group: ProcessGroup,
    name: str,
    results: Tensors,
    request: Any,
    finish: Callable[[], Any] | None,
    async_op: bool,
) -> Work | None:
    work = Work(group, name, request, results, finish)
    if async_op:
        return work
    work.wait()
    return None


def _check_dtypes(name: str, tensors: Tensors) -> None:
    if len(found := {tensor.dtype for tensor in tensors}) > 1:
        raise ValueError(f"{name}: tensors must have one dtype, got {sorted(map(str, found))}")


def _check_list(name: str, group: ProcessGroup, tensors: Any, own: Tensor) -> None:
    """Check a list that has a tensor for each rank, of which this rank's is like `own`."""
    if not isinstance(tensors, (list, tuple)) or not all(isinstance(x, Tensor) for x in tensors):
        raise TypeError(f"{name}: expected a list of tensors, got {type(tensors).__name__}")
    if len(tensors) != group.size():
        raise ValueError(f"{name}: expected a list of {group.size()} tensors, got {len(tensors)}")
    _check_dtypes(name, [own, *tensors])
    if (listed := tensors[group._rank]).numel() != own.numel():
        raise ValueError(
            f"{name}: invalid tensor size at index {group._rank}: expected {list(own.shape)}, got "
            f"{list(listed.shape)}"
        )


def _check_whole(name: str, group: ProcessGroup, whole: Tensor, part: Tensor) -> None:
    _check_dtypes(name, [whole, part])
    if whole.numel() != part.numel() * group.size():
        raise ValueError(
            f"{name}: a tensor of shape {list(whole.shape)} is not {group.size()} tensors of shape "
            f"{list(part.shape)}"
        )


def root_of(group: ProcessGroup, global_rank: int | None, group_rank: int | None) -> int:
    """Return the position of a gather's or scatter's root, which is rank 0 unless it is given."""
    return position(group, 0 if global_rank is group_rank is None else global_rank, group_rank)


def check_root_list(name: str, is_root: bool, values: Any) -> None:
    if is_root != bool(values):
        raise ValueError(f"{name}: the list must be specified on the root rank, and on no other")


def broadcast_all(group: ProcessGroup, tensors: Tensors, root: int, async_op: bool = False) -> Any:
    """Broadcast tensors of any dtypes in one message, from a position in the group."""
    if nccl := group._nccl_for(tensors):
        return _run(group, "broadcast", tensors, *nccl.broadcast(tensors, root), async_op)
    is_root = root == group._rank
    data = Buffer("broadcast", tensors, reads=is_root, writes=not is_root)
    request = group._comm.Ibcast(data.flat, root)
    return _run(group, "broadcast", tensors, request, None if is_root else data.unpack, async_op)


def broadcast(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Copy the `tensor` of rank `src` into every other rank's."""
    if (group := resolve(group)) is None:
        return None
    return broadcast_all(group, [tensor], position(group, src, group_src), async_op)


def all_reduce_coalesced(
    tensors: Tensors, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    """`all_reduce` several tensors of one dtype in one message."""
    if (group := resolve(group)) is None:
        return None
    if nccl := group._nccl_for(tensors, op):
        return _run(group, "all_reduce", tensors, *nccl.all_reduce(tensors, op), async_op)
    data, mpi = Buffer("all_reduce", tensors, writes=True), group._job.mpi
    _check_dtypes("all_reduce", tensors)
    reduction = Reduction(mpi, op, tensors[0].dtype, group.size())
    numbers = reduction.operand(data.flat)
    request = group._comm.Iallreduce(mpi.IN_PLACE, numbers, reduction.op)
    finish = functools.partial(reduction.finish, numbers, data)
    return _run(group, "all_reduce", tensors, request, finish, async_op)


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    """Replace each rank's `tensor` by the reduction of them all."""
    return all_reduce_coalesced([tensor], op, group, async_op)


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Replace the `tensor` of rank `dst` by the reduction of every rank's."""
    if (group := resolve(group)) is None:
        return None
    root, mpi = position(group, dst, group_dst), group._job.mpi
    if nccl := group._nccl_for([tensor], op):
        return _run(group, "reduce", [tensor], *nccl.reduce(tensor, op, root), async_op)
    is_root = root == group._rank
    data = Buffer("reduce", [tensor], writes=is_root)
    reduction = Reduction(mpi, op, tensor.dtype, group.size())
    numbers = reduction.operand(data.flat)
    buffers = (mpi.IN_PLACE, numbers) if is_root else (numbers, None)
    request = group._comm.Ireduce(*buffers, reduction.op, root)
    finish = functools.partial(reduction.finish, numbers, data) if is_root else None
    return _run(group, "reduce", [tensor], request, finish, async_op)


def _all_gather(group: ProcessGroup, outputs: Tensors, tensor: Tensor, async_op: bool) -> Any:
    name, is_even = "all_gather", len({x.numel() for x in outputs}) == 1
    if is_even and (nccl := group._nccl_for([*outputs, tensor])):
        return _run(group, name, outputs, *nccl.all_gather(outputs, tensor), async_op)
    sent, got = Buffer(name, [tensor]), Buffer(name, outputs, reads=False, writes=True)
    sizes = sent.sizes * group.size() if is_even else got.sizes
    request = group._comm.Iallgatherv(sent.apart_from(got), (got.flat, sizes))
    return _run(group, name, outputs, request, got.unpack, async_op)


def all_gather(
    tensor_list: Tensors, tensor: Tensor, group: Any = None, async_op: bool = False
) -> Any:
    """Copy each rank's `tensor` to its place in every rank's list. Their sizes may differ."""
    if (group := resolve(group)) is None:
        return None
    check_operand("all_gather", tensor, writes=False)
    _check_list("all_gather", group, tensor_list, tensor)
    return _all_gather(group, tensor_list, tensor, async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Any:
    """Fill `output_tensor` with every rank's input, one after another."""
    if (group := resolve(group)) is None:
        return None
    for tensor in (input_tensor, output_tensor):
        check_operand("all_gather", tensor, writes=False)
    _check_whole("all_gather", group, output_tensor, input_tensor)
    return _all_gather(group, [output_tensor], input_tensor, async_op)


def gather(
    tensor: Tensor,
    gather_list: Tensors | None = None,
    dst: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Copy each rank's `tensor` to its place in the list of rank `dst`."""
    if (group := resolve(group)) is None:
        return None
    root, sent = root_of(group, dst, group_dst), Buffer("gather", [tensor])
    check_root_list("gather", root == group._rank, gather_list)
    if gather_list:
        _check_list("gather", group, gather_list, tensor)
    got = Buffer("gather", gather_list or (), reads=False, writes=True)
    target = (got.flat, got.sizes) if gather_list else None
    request = group._comm.Igatherv(sent.apart_from(got), target, root)
    return _run(group, "gather", gather_list or (), request, got.unpack, async_op)


def scatter(
    tensor: Tensor,
    scatter_list: Tensors | None = None,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Fill each rank's `tensor` from its place in the list of rank `src`."""
    if (group := resolve(group)) is None:
        return None
    root = root_of(group, src, group_src)
    got = Buffer("scatter", [tensor], reads=False, writes=True)
    check_root_list("scatter", root == group._rank, scatter_list)
    if scatter_list:
        _check_list("scatter", group, scatter_list, tensor)
    sent = Buffer("scatter", scatter_list or ())
    source = (sent.apart_from(got), sent.sizes) if scatter_list else None
    request = group._comm.Iscatterv(source, got.flat, root)
    return _run(group, "scatter", [tensor], request, got.unpack, async_op)


def _reduce_scatter(
    group: ProcessGroup,
    output: Tensor,
    inputs: Tensors,
    counts: list[int],
    op: ReduceOp,
    async_op: bool,
) -> Any:
    name = "reduce_scatter"
    if len(set(counts)) == 1 and (nccl := group._nccl_for([output, *inputs], op)):
        return _run(group, name, [output], *nccl.reduce_scatter(output, inputs, op), async_op)
    sent, got = Buffer(name, inputs), Buffer(name, [output], reads=False, writes=True)
    reduction = Reduction(group._job.mpi, op, output.dtype, group.size())
    operand, numbers = reduction.operand(sent.apart_from(got)), reduction.operand(got.flat)
    request = group._comm.Ireduce_scatter(operand, numbers, counts, reduction.op)
    finish = functools.partial(reduction.finish, numbers, got)
    return _run(group, name, [output], request, finish, async_op)


def reduce_scatter(
    output: Tensor,
    input_list: Tensors,
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """Fill each rank's `output` with the reduction of the tensors at its place in the lists."""
    if (group := resolve(group)) is None:
        return None
    _check_list("reduce_scatter", group, input_list, output)
    return _reduce_scatter(group, output, input_list, [x.numel() for x in input_list], op, async_op)


def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """Reduce the ranks' inputs, and give each rank an equal part of the result."""
    if (group := resolve(group)) is None:
        return None
    _check_whole("reduce_scatter", group, input, output)
    return _reduce_scatter(group, output, [input], [output.numel()] * group.size(), op, async_op)


all_gather_single, reduce_scatter_single = all_gather_into_tensor, reduce_scatter_tensor


def all_to_all(
    output_tensor_list: Tensors,
    input_tensor_list: Tensors,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """Send each rank the input at its place, and receive from it the output at its place."""
    if (group := resolve(group)) is None:
        return None
    name = "all_to_all"
    sent = Buffer(name, input_tensor_list)
    got = Buffer(name, output_tensor_list, reads=False, writes=True)
    if len(input_tensor_list) != group.size():
        raise ValueError(f"{name}: expected {group.size()} inputs, got {len(input_tensor_list)}")
    _check_list(name, group, output_tensor_list, input_tensor_list[group._rank])
    request = group._comm.Ialltoallv((sent.apart_from(got), sent.sizes), (got.flat, got.sizes))
    return _run(group, name, output_tensor_list, request, got.unpack, async_op)


def _split_bytes(tensor: Tensor, rows: Sequence[int] | None, size: int) -> list[int]:
    rows = list(rows or [len(tensor) // size] * size)
    if len(rows) != size or sum(rows) != len(tensor) or min(rows) < 0:
        raise RuntimeError(
            f"Split sizes {rows} do not divide {len(tensor)} rows among {size} ranks"
        )
    return [int(count) * tensor.shape[1:].numel() * tensor.element_size() for count in rows]


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """`all_to_all` on runs of rows, which are equal unless their lengths are given."""
    if (group := resolve(group)) is None:
        return None
    name, size = "all_to_all", group.size()
    sent, got = Buffer(name, [input]), Buffer(name, [output], reads=False, writes=True)
    _check_dtypes(name, [input, output])
    request = group._comm.Ialltoallv(
        (sent.apart_from(got), _split_bytes(input, input_split_sizes, size)),
        (got.flat, _split_bytes(output, output_split_sizes, size)),
    )
    return _run(group, name, [output], request, got.unpack, async_op)


def barrier(
    group: Any = None,
    async_op: bool = False,
    device_ids: Any = None,
    timeout: timedelta | None = None,
) -> Any:
    """Wait until every rank has come here, and the group's earlier collectives are complete."""
    if (group := resolve(group)) is None:
        return None
    earlier = unfinished_collectives(group)
    request = group._comm.Ibarrier()
    work = Work(group, "barrier", request, (), lambda: [each.wait(timeout) for each in earlier])
    if async_op:
        return work
    work.wait(timeout)
    return None


def monitored_barrier(
    group: Any = None, timeout: timedelta | None = None, wait_all_ranks: bool = False
) -> None:
    """A barrier whose error, on the group's first rank, names the first rank that did not come."""
    if (group := resolve(group)) is not None:
        group._roll_call(
            "monitored_barrier", timeout.total_seconds() if timeout else group._seconds
        )
