"""Runs a recording's calls on eager kernels. This defines what a recording means."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from rushlight._capture.paths import Step, release_wrappers, slots_in
from rushlight._core.arguments import tensors_in
from rushlight._core.history import version_of
from rushlight._core.node import AccumulateGrad
from rushlight._core.state import local, special
from rushlight._core.tensor import Tensor
from rushlight._core.wrapped import Wrapped


def replay(
    path: Sequence[Step], tensors: list[Any], scalars: Sequence[float], warming: bool = False
) -> None:
    """Give each deferred tensor its real fields. `tensors` lets go of each after its last use."""
    calls = [step for step in path if step.op is not None]
    last_use = {
        slot: step for step in calls for slot in (*slots_in(step.args), *slots_in(step.result))
    }
    with _keeping_others_out(), local.plain(flushing=True, warming=warming):
        for step in path:
            if step.leaves is not None:
                release_wrappers(step.leaves, tensors)
            if step.op is None:
                continue
            if step.context != local.transforms:
                local.change(transforms=step.context)
            local.grad_enabled = step.grad_enabled
            _run(step, tensors, scalars)
            for slot in (*slots_in(step.args), *slots_in(step.result)):
                # A leaf must stay, since a backward pass finds it without being given it.
                if (
                    last_use[slot] is step
                    and type(getattr(tensors[slot - 1], "_node", None)) is not AccumulateGrad
                ):
                    tensors[slot - 1] = None


@contextlib.contextmanager
def _keeping_others_out() -> Iterator[None]:
    """Other threads must stay off the fast paths while there are tensors without values."""
    token = object()
    if threading.active_count() > 1:
        special.add(token)
    try:
        yield
    finally:
        special.discard(token)


def _run(step: Step, tensors: list[Any], scalars: Sequence[float]) -> None:
    result = step.run(tensors, scalars)
    first_new = step.size - len(step.new_specs)
    for slot, real in zip(slots_in(step.result), tensors_in(result), strict=True):
        if slot > first_new:
            _adopt(tensors[slot - 1], real)


def _adopt(deferred: Tensor, real: Tensor) -> None:
    if deferred._spec.shape != real._spec.shape or deferred._spec.dtype is not real._spec.dtype:
        raise AssertionError(f"a call gave {real._spec}, but {deferred._spec} when it was traced")
    if type(real._array) is Wrapped:
        real._array.layer.track(deferred)
    elif deferred._spec is not real._spec and real._storage is None:
        real = real.new_empty_strided(deferred.shape, deferred.stride()).copy_(real)
    deferred._storage, deferred._offset, deferred._node = real._storage, real._offset, real._node
    deferred._version_counter, deferred._spec = version_of(real), real._spec
    if type(real._node) is AccumulateGrad:
        real._node.leaf = weakref.ref(deferred)
    deferred._array = real._array  # Last, since this is what says that the tensor is real.
