"""Per-thread modes, and the one flag that tells entry points whether any is on."""

from __future__ import annotations

import contextlib
import itertools
import operator
import os
import threading
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rushlight._capture.recorder import Recording
    from rushlight._capture.tracer import Tracer

# The threads that have a mode on. While it is empty, an entry point goes straight to its kernel.
special: set[Any] = set()
# Recordings that may hold deferred work, of any thread.
open_recordings: set[Recording] = set()
# Orders autograd nodes and writes: a saved tensor is stale if it was written after its node.
tick = itertools.count(1).__next__

# The modes that must see each call before a recording may.
_interceptors = operator.itemgetter(
    "function_modes", "dispatch_modes", "node_observers", "devices", "autocast", "tracer"
)


class ThreadState(threading.local):
    """The modes of one thread. Set `grad_enabled` directly, and all others through `change`."""

    def __init__(self) -> None:
        self.grad_enabled = True
        self.inference = False
        # Stacks, innermost last.
        self.function_modes: tuple[Any, ...] = ()
        self.transforms: tuple[Any, ...] = ()
        self.dispatch_modes: tuple[Any, ...] = ()
        self.node_observers: tuple[Any, ...] = ()
        self.devices: tuple[Any, ...] = ()
        # Whether `__torch_function__` of subclasses is consulted.
        self.subclasses_enabled = True
        # The lower-precision dtype for each type of device that autocast is on for, or None.
        self.autocast: Any = None
        self.tracer: Tracer | None = None
        # Whether this thread is running deferred work, whose operands are all settled.
        self.flushing = False
        # Not 0 while an operator that will soon be native runs on NumPy: the cost of its parts.
        self.warming = 0
        # The recording that `compile` has open, and the same while calls may go straight to it.
        self.session: Recording | None = None
        self.recording: Recording | None = None
        self.opened: Recording | None = None  # The session, even while that is suspended.
        # What times this thread's work. It only watches, so it stays on when modes are turned off.
        self.profiler: Any = None

    def change(self, **modes: Any) -> None:
        fields = self.__dict__  # Each attribute of a thread-local costs several times a lookup.
        fields.update(modes)
        session, opened, transforms = fields["session"], fields["opened"], fields["transforms"]
        intercepted = any(_interceptors(fields))
        for layer in transforms:
            intercepted = intercepted or not layer.recordable
        fields["recording"] = None if intercepted else session
        if session is not None and session.context != transforms:
            session.enter_context(transforms)
        if intercepted or session or transforms or fields["profiler"] or (opened and opened.slots):
            special.add(threading.get_ident())
        else:
            special.discard(threading.get_ident())

    def set_transforms(self, stack: tuple[Any, ...]) -> None:
        """`change`, for a stack that differs only at its top. A replayed `grad` does this often."""
        if (recording := self.recording) is None or (stack and not stack[-1].recordable):
            return self.change(transforms=stack)
        self.transforms = stack
        if recording.context != stack:
            recording.enter_context(stack)

    def using(self, **modes: Any) -> contextlib.AbstractContextManager[None]:
        return _Using(modes)

    def plain(self, **modes: Any) -> contextlib.AbstractContextManager[None]:
        """Turn every mode off for a block, apart from those given."""
        return _Using(_NO_MODES | modes)


class _Using:
    __slots__ = ("before", "modes")

    def __init__(self, modes: dict[str, Any]) -> None:
        self.modes = modes

    def __enter__(self) -> None:
        fields = local.__dict__
        self.before = {name: fields[name] for name in self.modes}
        local.change(**self.modes)

    def __exit__(self, *exception: object) -> None:
        local.change(**self.before)


local = ThreadState()
_NO_MODES = {
    name: value
    for name, value in vars(local).items()
    if name not in ("recording", "opened", "profiler")
}


def settle(tensor: Any, reason: str) -> None:
    """Run any deferred work that `tensor` takes part in, so that all its fields are current."""
    for recording in () if local.flushing else tuple(open_recordings):
        recording.settle(tensor, reason)


def settle_all(reason: str) -> None:
    """Run all deferred work, before a change that any of it could observe."""
    for recording in () if local.flushing else tuple(open_recordings):
        recording.flush(reason)


class Deferred:
    """What a tensor holds in place of its array, until the recording that made it is flushed."""

    __slots__ = ()

    def requires_grad(self, tensor: Any) -> bool:
        raise NotImplementedError


class NotDeferred:
    """What a recording returns for a call that has to be made at once."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


def _forget_other_threads() -> None:
    special.intersection_update({threading.get_ident()})
    open_recordings.intersection_update({local.session})


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
