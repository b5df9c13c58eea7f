"""Process groups: making them, and asking about them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from rushlight._core.devices import Device, backend_of
from rushlight.distributed import _job, _nccl
from rushlight.distributed.work import Work, unfinished_collectives

default_pg_timeout = timedelta(minutes=30)


class Backend(str):
    """The name of a backend. MPI serves both "gloo" and "mpi"."""

    UNDEFINED, GLOO, MPI, NCCL, UCC, XCCL = "undefined", "gloo", "mpi", "nccl", "ucc", "xccl"

    def __new__(cls, name: str) -> Backend:
        return super().__new__(cls, name.lower())


class ProcessGroup:
    """Ranks that communicate. `init_process_group` and `new_group` make these."""

    def __init__(self, job: _job.Job, ranks: Sequence[int], backend: str, seconds: float) -> None:
        self._job, self._ranks, self._backend, self._seconds = job, tuple(ranks), backend, seconds
        self._rank = self._ranks.index(job.rank)
        # Every member arrives at the same key, by counting the earlier groups of these ranks.
        keys = ((self._ranks, count) for count in itertools.count())
        self._key = next(key for key in keys if key not in job.started)
        job.started[self._key] = 0
        self._roll_call("creating a process group", seconds)  # The next call cannot time out.
        members = job.everyone.Incl(ranks)
        self._comm = job.control.Create_group(members)
        members.Free()
        self._nccl: _nccl.Communicator | None = None

    @property
    def _uses_nccl(self) -> bool:
        return Backend.NCCL in self._backend

    def _nccl_for(self, tensors: Any, op: Any = None) -> _nccl.Communicator | None:
        """Return NCCL's communicator, made on first use, if it is to carry these tensors."""
        if not (self._uses_nccl and _nccl.can_carry(tensors, op)):
            return None
        if self._nccl is None:
            Work(self, "starting NCCL", self._comm.Ibarrier()).wait()  # The rest cannot time out.
            self._nccl = _nccl.Communicator(self._comm)
        return self._nccl

    def rank(self) -> int:
        """Return this process's position in the group."""
        return self._rank

    def size(self) -> int:
        """Return the number of ranks."""
        return len(self._ranks)

    def name(self) -> str:
        """Return the name by which the backend was asked for."""
        return self._backend

    def __deepcopy__(self, memo: Any) -> ProcessGroup:
        return self

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle a ProcessGroup")

    def _count_collective(self) -> int:
        self._job.started[self._key] += 1
        return self._job.started[self._key]

    def _roll_call(self, purpose: str, seconds: float) -> None:
        """Wait for every member. Unlike a barrier, this can name one that does not come."""
        control, (first, *others) = self._job.control, self._ranks
        if self._rank:
            steps = [(control.Isend, first), (control.Irecv, first)]
        else:
            steps = list(itertools.product((control.Irecv, control.Isend), others))
        for start, peer in steps:
            request = start(bytearray(), peer, _job.ROLL_CALL)
            Work(self, purpose, request, peers=[peer]).wait(timedelta(seconds=seconds))

    def _twin(self) -> ProcessGroup:
        """Return a group of the same ranks, whose collectives need no order with this one's."""
        return ProcessGroup(self._job, self._ranks, self._backend, self._seconds)

    def _free(self) -> None:
        comm, self._comm = self._comm, None
        if self._nccl is not None:
            self._nccl.close(is_idle=not unfinished_collectives(self))
            self._nccl = None
        if comm is not None and not self._job.mpi.Is_finalized():
            comm.Free()


class GroupMember:
    """Holds the default group, and what `new_group` returns to a process that it leaves out."""

    WORLD: ProcessGroup | None = None
    NON_GROUP_MEMBER = -100


group = GroupMember
_subgroups: list[ProcessGroup] = []


def is_initialized() -> bool:
    """Return whether there is a default group."""
    return GroupMember.WORLD is not None


def is_torchelastic_launched() -> bool:
    """Return whether `rushlight.distributed.run` or torchrun started this process."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_backend_available(backend: str) -> bool:
    """Return whether `init_process_group` can use the backend of this name."""
    if backend.lower() == Backend.NCCL:
        return _job.is_available() and _nccl.is_available()
    return _job.is_available() and backend.lower() in (Backend.GLOO, Backend.MPI)


def get_default_backend_for_device(device: Any) -> str:
    """Return "gloo" for the CPU and "nccl" for a GPU."""
    if (kind := Device(device).type) not in ("cpu", "cuda"):
        raise ValueError(f"Default backend not registered for device {device}")
    return Backend.GLOO if kind == "cpu" else Backend.NCCL


def _checked_backend(backend: str) -> str:
    """Check a name, or a list like "cpu:gloo,cuda:nccl". Without NCCL, only its CPU part counts."""
    names = dict(entry.rpartition(":")[::2] for entry in backend.lower().split(","))
    if "cpu" in names and not is_backend_available(Backend.NCCL):
        names = {"": names["cpu"]}
    for name in names.values():
        if name in (Backend.NCCL, Backend.XCCL, Backend.UCC) and not is_backend_available(name):
            raise RuntimeError(
                f"the backend {backend!r} is not available: there is no GPU, or no NCCL (`pip "
                f'install nvidia-nccl-cu13`). "gloo" and "mpi" take tensors on any device.'
            )
        if name not in (Backend.GLOO, Backend.MPI, Backend.NCCL):
            raise ValueError(f'Unknown backend {backend!r}; use "gloo", "mpi" or "nccl"')
    return names.get("") or backend.lower()


def _seconds(timeout: timedelta | None) -> float:
    if timeout is not None and not isinstance(timeout, timedelta):
        raise TypeError(f"Expected timeout to be of type datetime.timedelta, got {timeout!r}")
    return (timeout or default_pg_timeout).total_seconds()


def _given_or_inherited(value: int, variable: str) -> int | None:
    if value != -1:
        return value
    return int(os.environ[variable]) if variable in os.environ else None


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: Any = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: Any = None,
) -> None:
    """Join the other ranks, and make the default group. `timeout` bounds each wait of it.

    A launcher says which rank this is. Without one, give `rank` and `world_size`: the processes
    of one host that have the same `init_method`, or else the same MASTER_PORT, form a job.
    """
    if is_initialized():
        raise ValueError("trying to initialize the default process group twice!")
    if store is not None or pg_options is not None:
        raise NotImplementedError("`store` and `pg_options` are unsupported: MPI links the ranks")
    device = Device("cpu" if device_id is None else device_id)
    backend = _checked_backend(backend or get_default_backend_for_device(device))
    backend_of(device)  # Makes a GPU this process's.
    seconds = _seconds(timeout)
    name = os.environ.get("MASTER_PORT") if init_method in (None, "env://") else init_method
    asked = _given_or_inherited(rank, "RANK"), _given_or_inherited(world_size, "WORLD_SIZE")
    job = _job.join(name, *asked, seconds)
    GroupMember.WORLD = ProcessGroup(job, range(job.size), backend, seconds)


def destroy_process_group(group: Any = None) -> None:
    """Release a group. Releasing the default one releases all."""
    if (chosen := resolve(group)) is None:
        return
    is_default = chosen is GroupMember.WORLD
    for each in [chosen, *_subgroups] if is_default else [chosen]:
        for work in unfinished_collectives(each):
            work.is_completed()
        each._free()
    _subgroups[:] = [each for each in _subgroups if each._comm is not None]
    if is_default:
        GroupMember.WORLD = None


def _get_default_group() -> ProcessGroup:
    if GroupMember.WORLD is None:
        raise ValueError(
            "Default process group has not been initialized; call init_process_group first."
        )
    return GroupMember.WORLD


def resolve(group: Any) -> ProcessGroup | None:
    """Return the group that an argument means, or None if this process is not in it."""
    if group is None:
        return _get_default_group()
    if isinstance(group, ProcessGroup):
        if group._comm is None:
            raise ValueError("Invalid process group: it has been destroyed")
        return group
    if type(group) is int and group == GroupMember.NON_GROUP_MEMBER:
        return None
    raise TypeError(f"expected a ProcessGroup, got {group!r}")


def joined(group: Any) -> ProcessGroup:
    """Return the group that an argument means, which must have this process in it."""
    if (chosen := resolve(group)) is None:
        raise ValueError(f"Invalid process group: rank {get_rank()} is not part of it")
    return chosen


def position(group: ProcessGroup, global_rank: int | None, group_rank: int | None) -> int:
    """Return the position in `group` of a rank that a caller gave in either of the two ways."""
    if (global_rank is None) == (group_rank is None):
        raise ValueError("specify exactly one of a global rank and a group rank")
    if global_rank is None:
        global_rank = get_global_rank(group, group_rank)  # type: ignore[arg-type]
    return get_group_rank(group, global_rank)


def new_group(
    ranks: Iterable[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: Any = None,
    sort_ranks: bool = True,
) -> Any:
    """Return a group of the given global ranks. They must make their groups in the same order."""
    world = _get_default_group()
    members = list(world._ranks if ranks is None else map(int, ranks))
    if len(set(members)) != len(members) or not set(members) <= set(world._ranks):
        raise ValueError(f"a group needs distinct ranks less than {world.size()}, got {members}")
    if pg_options is not None:
        raise NotImplementedError("`pg_options` is unsupported")
    backend, seconds = _checked_backend(backend or world._backend), _seconds(timeout)
    if world._rank not in members:
        return GroupMember.NON_GROUP_MEMBER
    made = ProcessGroup(world._job, sorted(members) if sort_ranks else members, backend, seconds)
    _subgroups.append(made)
    return made


def new_subgroups_by_enumeration(
    ranks_per_subgroup_list: Sequence[Sequence[int]],
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    group_desc: str | None = None,
) -> tuple[ProcessGroup | None, list[Any]]:
    """Make groups that do not overlap. Return this process's, and all of them."""
    listed = [rank for ranks in ranks_per_subgroup_list for rank in ranks]
    if not listed or len(set(listed)) != len(listed):
        raise ValueError(f"expected subgroups that share no rank, got {ranks_per_subgroup_list}")
    groups = [new_group(ranks, timeout, backend, pg_options) for ranks in ranks_per_subgroup_list]
    return next((each for each in groups if isinstance(each, ProcessGroup)), None), groups


def new_subgroups(
    group_size: int | None = None,
    group: Any = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    group_desc: str | None = None,
) -> tuple[ProcessGroup | None, list[Any]]:
    """Cut a group into runs of `group_size` ranks. Return this process's, and all of them."""
    ranks = get_process_group_ranks(group)
    if not group_size or group_size < 0 or len(ranks) % group_size:
        raise ValueError(f"the world size ({len(ranks)}) must be divisible by {group_size=}")
    runs = [ranks[at : at + group_size] for at in range(0, len(ranks), group_size)]
    return new_subgroups_by_enumeration(runs, timeout, backend, pg_options)


def get_rank(group: Any = None) -> int:
    """Return this process's position in a group, or -1 if it is not in it."""
    return -1 if (chosen := resolve(group)) is None else chosen._rank


def get_world_size(group: Any = None) -> int:
    """Return the number of ranks in a group, or -1 if this process is not in it."""
    return -1 if (chosen := resolve(group)) is None else chosen.size()


def get_backend(group: Any = None) -> str:
    """Return the name by which a group's backend was asked for."""
    return joined(group)._backend


def get_process_group_ranks(group: Any) -> list[int]:
    """Return the global ranks of a group's members, in order."""
    return list(joined(group)._ranks)


def get_group_rank(group: Any, global_rank: int) -> int:
    """Return the position of a global rank in a group."""
    ranks = joined(group)._ranks
    if global_rank not in ranks:
        raise ValueError(f"Global rank {global_rank} is not part of group {list(ranks)}")
    return ranks.index(global_rank)


def get_global_rank(group: Any, group_rank: int) -> int:
    """Return the global rank at a position of a group."""
    ranks = joined(group)._ranks
    if not 0 <= group_rank < len(ranks):
        raise ValueError(f"Group rank {group_rank} is not part of group {list(ranks)}")
    return ranks[group_rank]


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    """Return this process's position among the ranks of its host."""
    rank = os.environ.get("LOCAL_RANK", fallback_rank)
    if rank is None:
        raise RuntimeError("LOCAL_RANK is not in the environment, and there is no fallback_rank")
    return int(rank)
