"""The tree of calls that a compiled function has made. It is plain data, and holds no tensors."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.operator import Operator
from rushlight._core.spec import Spec
from rushlight._core.symbolic import Guard


class Role(enum.Enum):
    """What autograd must know of a tensor that comes from outside a recording."""

    CONSTANT = enum.auto()
    LEAF = enum.auto()
    OPAQUE = enum.auto()  # It has hooks or a history, so only the real engine can pass it.


class Slot(int):
    """In a step's arguments and results: the recording's tensor of that number, counted from 1."""


class FloatSlot(int):
    """In a step's arguments: the recording's float of that number, counted from 0."""


def fill(template: Any, tensors: Sequence[Any], floats: Sequence[Any]) -> Any:
    if type(template) is Slot:
        return tensors[template - 1]
    if type(template) is FloatSlot:
        return floats[template]
    if isinstance(template, (tuple, list)):
        return type(template)([fill(item, tensors, floats) for item in template])
    return template


def release_wrappers(layer: Any, tensors: Sequence[Any]) -> None:
    """Do to a recording's tensors what the end of a transform does to wrappers that outlive it."""
    for tensor in tensors:
        if tensor is not None and layer.owns(tensor):
            tensor._array.layer.release(tensor)


def slots_in(template: Any) -> list[int]:
    if isinstance(template, (tuple, list)):
        return [slot for item in template for slot in slots_in(item)]
    return [template] if type(template) is Slot else []


class Step:
    """A point on a path: the root, the arrival of an input, a call, or a change of transforms."""

    __slots__ = (
        "args", "at_once", "checks", "context", "exits", "floats", "grad_enabled", "guards",
        "is_conditional", "leaves", "new_specs", "next", "only_result", "op", "parent",
        "requires_grad", "result", "returns_self", "role", "root", "shares", "size", "writes",
        "writes_now",
    )  # fmt: skip

    def __init__(self, parent: Step | None = None, op: Operator | None = None) -> None:
        self.parent, self.op = parent, op
        self.root: Step = parent.root if parent else self
        self.next: dict[Any, Any] = {}
        self.exits: Any = None  # How recordings that end here are run.
        # Of the whole path so far: its tensors, a bit for each that requires grad, and whether it
        # writes to an input.
        self.size: int = parent.size if parent else 0
        self.requires_grad: int = parent.requires_grad if parent else 0
        self.writes: bool = parent.writes if parent else False
        self.role: Role | None = None  # Of an input.
        self.new_specs: tuple[Spec, ...] = ()
        self.args: tuple[Any, ...] = ()
        self.floats: tuple[float, ...] = ()  # Examples of those that are arguments of the program.
        self.grad_enabled = True
        self.context: tuple[Any, ...] = ()  # The transforms in force.
        self.leaves: Any = None  # The transform that ends here.
        self.result: Any = None
        # The spec of the result, if allocating that is all there is to replaying the call.
        self.only_result: Spec | None = None
        self.returns_self = False  # Whether returning its first operand is.
        self.at_once: str | None = None  # Why the call cannot be deferred.
        self.guards: Sequence[Guard] = ()
        self.checks: Sequence[Callable[[Sequence[Any]], None]] = ()
        self.is_conditional = False  # Whether any of the three above is set.
        self.shares = False  # Whether it writes to an operand, or returns an alias of one.
        self.writes_now = False

    def run(self, tensors: Sequence[Any], floats: Sequence[Any]) -> Any:
        """Make the call. Those of `backward.py` are not operators, so no mode may see them."""
        assert self.op is not None
        function = self.op.body if self.op.namespace == "recording" else self.op.code.boxed
        return function(*fill(self.args, tensors, floats))

    def path(self) -> list[Step]:
        steps, step = [], self
        while step.parent is not None:
            steps.append(step)
            step = step.parent
        return steps[::-1]
