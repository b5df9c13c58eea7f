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


class ScalarSlot(int):
    """In a step's arguments: the recording's scalar of that number, counted from 0."""


class NegatedSlot(int):
    """Minus such a scalar, as in `x[-length:]`."""


def fill(template: Any, tensors: Sequence[Any], scalars: Sequence[Any]) -> Any:
    if type(template) is Slot:
        return tensors[template - 1]
    if type(template) is ScalarSlot:
        return scalars[template]
    if type(template) is NegatedSlot:
        return -scalars[template]
    if isinstance(template, (tuple, list)):
        return type(template)(
            [tensors[x - 1] if type(x) is Slot else fill(x, tensors, scalars) for x in template]
        )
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
        "args", "at_once", "checks", "context", "exits", "grad_enabled", "guards", "has_run",
        "has_sizes", "is_conditional", "leaves", "new_specs", "next", "only_result", "op",
        "packs_new", "parent", "pattern", "pins", "recurs", "requires_grad", "result",
        "returns_self", "role", "root", "scalar_count", "shares", "size", "takes", "variants",
        "writes", "writes_now",
    )  # fmt: skip

    def __init__(self, parent: Step | None = None, op: Operator | None = None) -> None:
        self.parent, self.op = parent, op
        self.root: Step = parent.root if parent else self
        self.next: dict[Any, Step] = {}  # By their exact keys, for those that take no scalars.
        self.variants: dict[Any, list[Step]] = {}  # All calls and inputs, apart from their numbers.
        self.exits: Any = None  # How recordings that end here are run.
        # Of the whole path so far: its tensors, a bit for each that requires grad, and whether it
        # writes to an input.
        self.size: int = parent.size if parent else 0
        self.requires_grad: int = parent.requires_grad if parent else 0
        self.writes: bool = parent.writes if parent else False
        # Also of the whole path: its scalars, whether any is an integer, and those that are
        # replaced by formulas of earlier ones (see `_core/sizes.py`).
        self.scalar_count: int = parent.scalar_count if parent else 0
        self.has_sizes: bool = parent.has_sizes if parent else False
        self.pins: dict[int, Any] = parent.pins if parent else {}
        self.has_run = False
        self.recurs = False  # Whether a program has been compiled for a path through here.
        self.role: Role | None = None  # Of an input.
        self.new_specs: tuple[Spec, ...] = ()
        self.args: tuple[Any, ...] = ()
        self.pattern: tuple[Any, ...] = ()  # A call's numbers, as constants and `ScalarSlot`s.
        self.takes: Sequence[int] = ()  # The positions of the numbers that become new scalars.
        self.grad_enabled = True
        self.context: tuple[Any, ...] = ()  # The transforms in force.
        self.leaves: Any = None  # The transform that ends here.
        self.result: Any = None
        # The spec of the result, if allocating that is all there is to replaying the call.
        self.only_result: Spec | None = None
        # The result's type, if it is a sequence of just the new tensors.
        self.packs_new: Any = None
        self.returns_self = False  # Whether returning its first operand is.
        self.guards: Sequence[Guard] = ()  # If they fail, the call needs another variant.
        self.at_once: str | None = None  # Why the call cannot be deferred.
        self.checks: Sequence[Callable[[Sequence[Any], Sequence[Any]], None]] = ()
        self.is_conditional = False  # Whether either of the two above is set.
        self.shares = False  # Whether it writes to an operand, or returns an alias of one.
        self.writes_now = False

    def take(self, positions: Sequence[int], scalars: Sequence[Any]) -> None:
        """Add scalars, after which the path has the likes of `scalars`."""
        self.takes, self.scalar_count = positions, len(scalars)
        self.has_sizes = self.has_sizes or int in map(
            type, scalars[len(scalars) - len(positions) :]
        )

    @property
    def has_scalar_arguments(self) -> bool:
        return not {ScalarSlot, NegatedSlot}.isdisjoint(map(type, self.pattern))

    def variants_of(self, form: Any) -> list[Step]:
        return self.variants.get(form) or self.variants.setdefault(form, [])

    def run(self, tensors: Sequence[Any], scalars: Sequence[Any]) -> Any:
        """Make the call. Those of `backward.py` are not operators, so no mode may see them."""
        assert self.op is not None
        function = self.op.body if self.op.namespace == "recording" else self.op.code.boxed
        return function(*fill(self.args, tensors, scalars))

    def path(self) -> list[Step]:
        steps, step = [], self
        while step.parent is not None:
            steps.append(step)
            step = step.parent
        return steps[::-1]
