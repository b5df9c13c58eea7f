"""What an expression gives while it is compiled.

A value is a node, or else *static*: a constant, function or module that is known now. Static values
are computed with at once, so branches on them vanish and loops over them unroll.
"""

from __future__ import annotations

import dataclasses
import enum
from typing import Any

from rushlight._core.devices import Device, Layout, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.tensor import Tensor
from rushlight._graphs.node import Node, leaves_of
from rushlight.jit._types import MAX_VALUE_NESTING

MAX_STEPS = 250_000
_DATA = (
    Node, Tensor, int, float, complex, str, type(None), type(...), Device, DType, Layout,
    MemoryFormat, enum.Enum,
)  # fmt: skip


class Left(Exception):
    """Control never reaches the statement after this one."""


@dataclasses.dataclass(eq=False)
class ModuleValue:
    """A module as it was when it was scripted, and the node that gives its scripted twin."""

    module: Any
    node: Node


@dataclasses.dataclass
class Method:
    receiver: Any
    name: str


@dataclasses.dataclass
class Unusable:
    """What a variable holds if using it is an error."""

    reason: str


def is_data(value: Any) -> bool:
    return all(isinstance(leaf, _DATA) for leaf in leaves_of(value))


def is_constant(value: Any) -> bool:
    return not any(isinstance(leaf, (Node, Tensor, ModuleValue)) for leaf in leaves_of(value))


class Budget:
    """The work that compiling one function may take. Inlining and unrolling multiply its text."""

    def __init__(self) -> None:
        self.steps = 0.0

    def spend(self, steps: float) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise ValueError(
                f"the function has over {MAX_STEPS} expressions once it is inlined and unrolled"
            )

    def spend_on(self, value: Any, depth: int = 0) -> None:
        """Count a static container, all of which each use walks."""
        if isinstance(value, (tuple, list, dict)):
            if depth >= MAX_VALUE_NESTING:
                raise ValueError(f"a value is nested over {MAX_VALUE_NESTING} deep")
            self.spend(len(value) / 8)
            for item in value.values() if isinstance(value, dict) else value:
                self.spend_on(item, depth + 1)
