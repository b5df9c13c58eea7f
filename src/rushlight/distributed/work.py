"""Communication that has started and may not have finished."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from rushlight._core.tensor import Tensor
from rushlight.distributed._job import DistBackendError, poll

if TYPE_CHECKING:
    from rushlight.distributed.groups import ProcessGroup

# MPI uses the buffers of these, so they must live even if nobody waits for them.
_unfinished: dict[Work, None] = {}
_sweep_at = 64
# A message that a rank sent just before it left may still be on its way for this long.
_GRACE_SECONDS = 2.0


class Work:
    """What a call with `async_op=True` returns. Leave its tensors alone until it has completed."""

    def __init__(
        self,
        group: ProcessGroup,
        name: str,
        request: Any,
        results: Sequence[Tensor] = (),
        finish: Callable[[], Any] | None = None,
        peers: Sequence[int] | None = None,
    ) -> None:
        """`peers` are the global ranks that a message is for or from. A collective has none."""
        self._group, self._name, self._request = group, name, request
        self._results, self._finish, self._peers = results, finish, peers
        self._number = group._count_collective() if peers is None else 0
        self._status: Any = None
        self._lock = threading.Lock()
        if len(_unfinished) > _sweep_at:
            _sweep()
        _unfinished[self] = None

    def is_completed(self) -> bool:
        """Make what progress is possible without waiting, and return whether that was all."""
        with self._lock:
            if self._request is not None:
                if not self._request.Test(self._status):
                    return False
                finish, self._request, self._finish = self._finish, None, None
                del _unfinished[self]
                if finish is not None:
                    finish()
            return True

    is_success = is_completed

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Wait for completion, for as long as `timeout`, or else as the group's."""
        if not self.is_completed():
            seconds = timeout.total_seconds() if timeout else self._group._seconds
            if not poll(self.is_completed, self._check_peers, seconds):
                raise DistBackendError(
                    f"Timed out after {seconds:g} s: {self._describe()} did not complete. Every "
                    f"rank must make matching calls, in the same order."
                )
        return True

    def result(self) -> list[Tensor]:
        """Wait, and return the tensors that were written."""
        self.wait()
        return list(self._results)

    def source_rank(self) -> int:
        """Wait for a message, and return its sender's rank in the group."""
        if self._status is None:
            raise RuntimeError(f"only a receive has a source rank, and this is {self._name}")
        self.wait()
        return self._status.source

    _source_rank = source_rank

    def _describe(self) -> str:
        own = f"{self._name} on rank {self._group._job.rank}"
        if self._peers is None:
            return f"{own} (collective {self._number} of ranks {list(self._group._ranks)})"
        return f"{own} (with ranks {list(self._peers)})"

    def _check_peers(self, waited: float) -> None:
        job, key = self._group._job, self._group._key
        job.listen()
        if self._peers is None:
            left = [rank for rank in self._group._ranks if rank in job.departed]
            gone = [rank for rank in left if job.departed[rank].get(key, 0) < self._number]
        elif waited > _GRACE_SECONDS and all(rank in job.departed for rank in self._peers):
            gone = list(self._peers)
        else:
            return
        if gone:
            raise DistBackendError(f"{self._describe()} cannot complete: ranks {gone} have exited")


def _sweep() -> None:
    global _sweep_at
    _sweep_at = 64 + 2 * sum(not work.is_completed() for work in list(_unfinished))


def unfinished_collectives(group: ProcessGroup) -> list[Work]:
    return [work for work in list(_unfinished) if work._group is group and work._peers is None]
