"""A recording: the calls that one thread has deferred, as a position in a tree of known paths.

Entry points replay known calls themselves (`_core/entry.py`), and come here for the rest. Whatever
cannot be deferred flushes the recording and runs at once, so no program changes its meaning.
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._capture.exits import Exits
from rushlight._capture.interrupts import Uninterrupted
from rushlight._capture.learning import FLUSH_FIRST, find_call, find_input
from rushlight._capture.paths import Role, Slot, Step, fill
from rushlight._capture.tree import Tree
from rushlight._core import plans
from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.devices import META
from rushlight._core.dispatch import dispatch
from rushlight._core.history import ViewLink
from rushlight._core.node import AccumulateGrad
from rushlight._core.operator import Kind, Operator
from rushlight._core.spec import Spec
from rushlight._core.state import Deferred, NotDeferred, local, open_recordings
from rushlight._core.symbolic import guards_hold
from rushlight._core.tensor import Tensor, new

MAX_TENSORS = 40_000  # In one recording.
_MAX_SNAPSHOT_BYTES = 4 << 20
_PASSING = "the size of an operand keeps changing"
_BUSY = Step()  # Where a recording is while it is being flushed.
_storage_of = operator.attrgetter("_storage")
_CONSTANT, _LEAF, _OPAQUE = Role.CONSTANT, Role.LEAF, Role.OPAQUE


class Recording(Deferred):
    __slots__ = (
        "context", "in_flight", "inputs", "lock", "on_flush", "outer", "scalars", "slots", "specs",
        "step", "tree",
    )  # fmt: skip

    def __init__(self, tree: Tree, on_flush: Callable[..., None] | None = None) -> None:
        self.tree, self.on_flush = tree, on_flush
        self.outer = local.opened  # The thread's suspended one, while this is open.
        self.step = tree.start()
        # Inputs and deferred tensors, in order. A flush replaces this, which is how a thread that
        # is in the middle of a call notices that another has flushed.
        self.slots: dict[Tensor, int] = {}
        self.inputs: list[Tensor] = []
        self.scalars: list[Any] = []  # The numbers that change between calls, in order.
        self.specs: dict[Spec, Spec] = {}
        self.context: tuple[Any, ...] = ()  # The transforms, whose work a replay skips too.
        self.in_flight: Sequence[Any] = ()
        self.lock = threading.RLock()

    def admit(self, tensor: Any) -> int:
        """Make `tensor` an input, and return its slot; 0 if it cannot be one."""
        slots = self.slots
        try:
            node, storage = tensor._node, tensor._storage
        except AttributeError:
            return 0  # Not a tensor, or deferred by another thread.
        if storage is not None and storage.exposed and storage.is_shared():
            return 0
        if len(open_recordings) > 1:
            self._settle_others([tensor], only_writers=True)
        if node is None or (type(node) is ViewLink and node.current() is None):
            key, role = tensor._spec, _CONSTANT
        elif type(node) is AccumulateGrad and node.hooks is None:
            key, role = (tensor._spec,), _LEAF
        else:
            key, role = (tensor._spec, None), _OPAQUE
        step = self.step.next.get(key) or self._other_input(slots, key, tensor._spec, role)
        if step is None or self.slots is not slots:
            return 0
        self.step = step
        slots[tensor] = step.size
        self.inputs.append(tensor)
        return step.size

    def _other_input(self, slots: Any, key: Any, spec: Spec, role: Role) -> Step | None:
        with self.lock:
            at = self.step
            if at is _BUSY or self.slots is not slots or not spec.plain or spec.device is META:
                return None
            del self.scalars[at.scalar_count :]  # Any that an interrupted call left.
            found = find_input(self.tree, at, key, spec, role, self.scalars, self._spec_now)
            if found is None:
                return None
            found[0].context = self.context
            self.scalars += found[1]
            return found[0]

    def _spec_now(self, spec: Spec) -> Spec:
        """Return what a spec that varies is in this recording."""
        return self.specs.get(spec) or self.specs.setdefault(spec, spec.at(self.scalars))

    def enter_context(self, transforms: tuple[Any, ...]) -> None:
        self.context = transforms
        self._mark(("context", transforms), None)

    def leave(self, layer: Any) -> None:
        """Note that a transform has ended."""
        # It releases the wrappers of every shadow that is inside it, and only ours should end.
        for shadow in list(self.tree.shadows):
            if shadow.step.context and shadow.step is not self.step:
                self.tree.shadows.clear()
        self._mark(("leave", layer), layer)

    def _mark(self, key: Any, leaves: Any) -> None:
        at = self.step
        step = at.next.get(key)
        if step is not None and at.at_once is None and self.step is at:  # No other thread flushed.
            self.step = step
            return
        with self.lock:
            step = self.step.next.get(key)
            if self.step.at_once is not None and (self.context or not self.slots):
                step = self.step if self.context else self.step.root
            elif step is None:
                # A vmap's batch size is part of its layer, so each size is another branch.
                step, variants = Step(self.step), self.step.variants_of(key[0])
                step.leaves, step.context = leaves, self.context
                if self.tree.accepts(self.step, variants, key):
                    variants.append(self.step.next.setdefault(key, step))
                    self.tree.learned += 1
                else:
                    step.at_once = _PASSING
            self.step = step

    def _settle_others(self, tensors: Sequence[Tensor], only_writers: bool = False) -> None:
        for other in tuple(open_recordings):
            if other is not self and (other.step.writes or other.step is _BUSY or not only_writers):
                for tensor in tensors:
                    other.settle(tensor, "another thread used a tensor")

    def call(
        self, op: Operator, args: tuple[Any, ...], step: Step | None = None, slots: Any = None
    ) -> Any:
        """Defer a call if possible, or else make it now. `step` is its place, if that is known."""
        if step is None or (step.guards and not guards_hold(step.guards, self.scalars)):
            result = self.defer(op, args)
        else:
            result = self._follow(step, slots, op, args)
        if type(result) is not NotDeferred:
            return result
        if op.kind is Kind.COMPOSITE and not local.transforms and result.reason is not _PASSING:
            return plans.package(op, op.body(*args), None)  # Its parts may be deferred.
        if op.kind is not Kind.VIEW or local.transforms or args[0] in self.slots:
            self.flush(f"{op.name}: {result.reason}")
        with local.using(session=None):
            return dispatch(op, args)

    def defer(self, op: Operator, args: tuple[Any, ...], snapshots: bool = False) -> Any:
        """Add a call to the recording, and return its results, or a `NotDeferred`."""
        slots = self.slots
        key = op.code.step_key(self, slots, *args)
        step = self.step.next.get(key)
        scalars: Sequence[Any] = ()
        if step is None or (step.guards and not guards_hold(step.guards, self.scalars)):
            step = None
            if len(slots) > MAX_TENSORS:
                self.flush("the recording is full")
            with self.lock:
                outside = [tensor for tensor in tensors_in(args) if tensor not in slots]
                if self.slots is slots and not outside:
                    del self.scalars[self.step.scalar_count :]
                    step, scalars = find_call(
                        self.tree, self.step, key, op, args, slots, self.scalars
                    )
            if self.slots is not slots:
                return self.defer(op, args, snapshots)
            if step is None:
                return self._defer_with_outside(op, args, outside, snapshots)
        if snapshots and step.shares:
            return NotDeferred("NumPy shares the memory of an operand")
        return self._follow(step, slots, op, args, scalars)

    def _defer_with_outside(
        self, op: Operator, args: tuple[Any, ...], outside: list[Tensor], snapshots: bool
    ) -> Any:
        """Deal with operands that `admit` refused."""
        if any(isinstance(tensor._array, Recording) for tensor in outside):
            self._settle_others(outside)
            return self.defer(op, args)
        if not all(tensor._spec.plain and tensor._spec.device is not META for tensor in outside):
            return NotDeferred("an operand is a subclass, or on the meta device")
        if not all(tensor._storage and tensor._storage.exposed for tensor in outside) or snapshots:
            return NotDeferred(_PASSING)
        # NumPy could change the memory at any time, so read a copy of what it holds now.
        if (
            op.kind is Kind.VIEW
            or op.written
            or any(
                x.requires_grad or x._spec.nbytes > _MAX_SNAPSHOT_BYTES or not x._spec.dense
                for x in outside
            )
        ):
            return NotDeferred("NumPy shares the memory of an operand")
        with local.using(session=None):
            copies = {tensor: tensor.clone() for tensor in outside}
        return self.defer(op, map_tensors(lambda x: copies.get(x, x), args), snapshots=True)

    def _follow(
        self,
        step: Step,
        slots: Any,
        op: Operator,
        args: tuple[Any, ...],
        scalars: Sequence[Any] = (),
    ) -> Any:
        """Take a known step, and return the call's results."""
        if step.is_conditional and (refusal := self._check(step, slots, op, scalars)):
            return self.defer(op, args) if refusal is FLUSH_FIRST else NotDeferred(refusal)
        if step.writes_now and len(open_recordings) > 1:
            self._settle_others(tensors_in(args))
        with self.lock:
            if self.slots is slots and self.step is step.parent:
                self.scalars[self.step.scalar_count :] = scalars
                made, slot = {}, len(slots)
                result: Any = args[0] if args else None
                for spec in step.new_specs:
                    result = new(Tensor)
                    result._spec = self._spec_now(spec) if spec.varies else spec
                    result._array = self
                    made[result] = slot = slot + 1
                self.step = step
                slots |= made  # No call lies between these two, so no signal does.
                if step.packs_new:
                    return step.packs_new(made)
                if type(step.result) is Slot and slots.get(result) == step.result:
                    return result
                return step.result and fill(step.result, list(slots), ())
        return self.defer(op, args)

    def _check(self, step: Step, slots: Any, op: Operator, scalars: Sequence[Any]) -> str | None:
        """Return why a step cannot be taken, if it cannot. Raise if the call would."""
        if step.at_once is FLUSH_FIRST:
            self.flush(f"{op.name}: {FLUSH_FIRST}")
        if step.at_once is not None:
            return step.at_once
        try:
            with self.lock:
                for check in step.checks if self.slots is slots else ():
                    check(list(slots), [*self.scalars, *scalars])
        except (IndexError, RuntimeError):
            if not step.has_sizes:
                raise
            return "it fails"  # The real call has the real sizes for its message.
        return None

    def requires_grad(self, tensor: Any) -> bool:
        with self.lock:
            slot = self.slots.get(tensor)
            return bool(self.step.requires_grad >> slot & 1) if slot else tensor.requires_grad

    def settle(self, tensor: Any, reason: str) -> None:
        """Flush if `tensor` is deferred, or shares its memory with an input."""
        if tensor._array is self or tensor in self.slots:
            return self.flush(reason)
        storage = getattr(tensor, "_storage", None)
        is_busy = any(
            x is tensor or (storage and getattr(x, "_storage", None) is storage)
            for x in self.in_flight
        )
        if is_busy or (storage is not None and storage in map(_storage_of, self.inputs)):
            self.flush(reason)

    def flush(self, reason: str | None) -> None:
        """Do all deferred work. `reason` is None when the compiled function has ended."""
        if self.slots or self.step is _BUSY:
            with Uninterrupted():
                self.run_deferred(reason)

    def run_deferred(self, reason: str | None) -> None:
        with self.lock:
            step, slots, scalars = self.step, self.slots, self.scalars
            if not slots:
                return
            self.step, self.slots, self.scalars, self.specs = _BUSY, {}, [], {}
            self.in_flight = tensors = list(slots)
            slots.clear()
            self.inputs = []
            try:
                if step.exits is None:
                    step.exits = Exits(step)
                segment = step.exits.calls and step.exits.run(self.tree, step, tensors, scalars)
            except BaseException:
                self._abandon(tensors)
                raise
            finally:
                self.in_flight, self.step, self.slots = (), self.tree.start(), {}
                if self.context:
                    self.enter_context(self.context)
        if self.on_flush is not None and step.exits.calls:
            self.on_flush(reason, step.exits.calls, segment)

    def _abandon(self, tensors: Sequence[Any]) -> None:
        """After a flush has failed, make meta tensors of those that it left without values."""
        for tensor in tensors:
            if tensor is not None and tensor._array is self:
                tensor._node = tensor._storage = tensor._version_counter = None
                tensor._spec = tensor._spec.replace(device=META, plain=True)
                tensor._offset, tensor._array = 0, None
