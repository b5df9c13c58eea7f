"""Tensors sent from one rank to another. `src` and `dst` are global ranks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.distributed._buffers import Buffer
from rushlight.distributed.groups import get_global_rank, position, resolve
from rushlight.distributed.work import Work


def _check_tag(tag: int) -> None:
    if tag < 0:
        raise RuntimeError(f"Tag must be nonnegative, got {tag}")


def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Any:
    """Start to send a tensor, and return the `Work`."""
    if (group := resolve(group)) is None:
        return None
    _check_tag(tag)
    to = position(group, dst, group_dst)
    request = group._comm.Isend(Buffer("send", [tensor]).flat, to, tag)
    return Work(group, "send", request, peers=[group._ranks[to]])


def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Any:
    """Start to fill a tensor from a message with this tag, from `src` or else from any rank."""
    if (group := resolve(group)) is None:
        return None
    _check_tag(tag)
    mpi, data = group._job.mpi, Buffer("recv", [tensor], reads=False, writes=True)
    if src is group_src is None:
        source, peers = mpi.ANY_SOURCE, [x for x in group._ranks if x != group._job.rank]
    else:
        source = position(group, src, group_src)
        peers = [group._ranks[source]]
    status = mpi.Status()

    def finish() -> None:
        if status.count != data.flat.size:
            raise RuntimeError(f"recv: got {status.count} bytes for a tensor of {data.flat.size}")
        data.unpack()

    work = Work(group, "recv", group._comm.Irecv(data.flat, source, tag), [tensor], finish, peers)
    work._status = status
    return work


def send(
    tensor: Tensor,
    dst: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """Send a tensor, and wait until it may be changed again."""
    if (own := resolve(group)) is not None:
        if position(own, dst, group_dst) == own._rank:
            raise ValueError("Invalid destination rank: a rank cannot wait on a send to itself")
        isend(tensor, dst, own, tag, group_dst).wait()


def recv(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Fill a tensor from a message, and return its sender's global rank; -1 outside the group."""
    work = irecv(tensor, src, group, tag, group_src)
    return -1 if work is None else get_global_rank(group, work.source_rank())


@dataclass(eq=False)
class P2POp:
    """The arguments of a call of `isend` or `irecv`, which is `op`."""

    op: Callable[..., Any]
    tensor: Tensor
    peer: int | None = None
    group: Any = None
    tag: int = 0
    group_peer: int | None = None

    def __post_init__(self) -> None:
        if self.op not in (isend, irecv):
            raise ValueError(f"Invalid op: expected isend or irecv, got {self.op!r}")


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Work]:
    """Start several sends and receives, and return the `Work` of each."""
    works = [x.op(x.tensor, x.peer, x.group, x.tag, x.group_peer) for x in p2p_op_list]
    return [work for work in works if work is not None]
