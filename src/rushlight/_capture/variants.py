"""Steps that serve many calls: the numbers that change between them are scalars of the program.

The steps at one point that differ only in numbers or sizes are *variants*. A number that has been
seen to change becomes a scalar, unless one with its value exists, and the rest stay constants.
A wrong guess costs another variant, and never a wrong result.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

from rushlight._capture.paths import NegatedSlot, ScalarSlot, Step
from rushlight._core.arguments import NUMBERS
from rushlight._core.operator import Operator
from rushlight._core.sizes import VARYING, Sizes, Sym, example
from rushlight._core.spec import Spec

MAX_SIZES = 16  # Integers among the scalars of one path.


class NewScalars:
    """Names the numbers of a new step, which continues a path that has `scalars`."""

    def __init__(self, scalars: Sequence[Any]) -> None:
        self.scalars, self.takes = list(scalars), list[int]()
        self.sizes = {x: at for at, x in enumerate(scalars) if type(x) is int}

    def can_take(self, size: Any) -> bool:
        if type(size) is not int or abs(size) not in VARYING:
            return False
        return abs(size) in self.sizes or len(self.sizes) < MAX_SIZES

    def take(self, position: int, value: Any) -> ScalarSlot | NegatedSlot:
        """Return the scalar for the number at `position` of the step's numbers."""
        if type(value) is int and value < 0:
            return NegatedSlot(self.take(position, -value))
        if type(value) is int and value in self.sizes:
            return ScalarSlot(self.sizes[value])
        if type(value) is int:
            self.sizes[value] = len(self.scalars)
        self.takes.append(position)
        self.scalars.append(value)
        return ScalarSlot(len(self.scalars) - 1)


def taken_by(step: Step, numbers: Sequence[Any]) -> list[Any] | None:
    """Return the scalars that `step` would add, if they can be scalars."""
    taken = []
    for at in step.takes:
        taken.append(abs(number) if type(number := numbers[at]) is int else number)
        if type(number) is int and taken[-1] not in VARYING:
            return None
    return taken


# Calls.


def map_numbers(op: Operator, args: Sequence[Any], function: Callable[[Any], Any]) -> Any:
    """Apply `function` to each number among a call's arguments that could become a scalar."""
    changed = list(args)
    for at in op.code.scalar_positions:
        if type(value := args[at]) is tuple:
            changed[at] = tuple([function(x) if type(x) in NUMBERS else x for x in value])
        elif type(value) in NUMBERS:
            changed[at] = function(value)
    return tuple(changed)


def is_same(a: Any, b: Any) -> bool:
    """For two numbers of one type. 0.0 and -0.0 divide differently, and NaN equals nothing."""
    return a == b if type(a) is int else repr(a) == repr(b)


def fits(pattern: Sequence[Any], numbers: Sequence[Any], scalars: Sequence[Any]) -> bool:
    for expected, number in zip(pattern, numbers):
        if type(expected) is ScalarSlot:
            expected = scalars[expected]
        elif type(expected) is NegatedSlot:
            expected = -scalars[expected]
        if expected is not number and not is_same(expected, number):
            return False
    return True


def changed_numbers(numbers: Sequence[Any], variants: Sequence[Step]) -> set[int]:
    """Return the positions of the numbers that some variant has another value for."""
    return {
        at
        for step in variants
        for at, (expected, number) in enumerate(zip(step.pattern, numbers))
        if type(expected) is not type(number) or not is_same(expected, number)
    }


# Inputs.


def changed_dims(spec: Spec, other: Spec) -> set[int]:
    pairs = enumerate(zip(spec.shape, other.shape))
    return {at for at, (size, old) in pairs if type(old) is Sym or size != old}


def is_relative(spec: Spec, other: Spec) -> bool:
    """Return whether two inputs look like one tensor at two sizes."""
    return spec.ndim == 1 or any(type(b) is Sym or a == b for a, b in zip(spec.shape, other.shape))


@functools.lru_cache(256)
def stride_rules(spec: Spec) -> tuple[tuple[int, int | None, int], ...]:
    """Return each dimension, innermost first, with the one that it continues or else its stride."""
    rules, ends = [], dict[int, int]()  # The dimension that each stride would continue.
    for at in sorted(range(spec.ndim), key=lambda at: (spec.strides[at], -at)):
        inner = ends.get(stride := spec.strides[at])
        rules.append((at, inner, stride if inner is None else 0))
        if stride:
            ends[stride * (spec.shape[at] or 1)] = at
    return tuple(rules)


def with_shape(spec: Spec, shape: Sequence[Any], loose: Callable[[int], Any] | None = None) -> Spec:
    """Return `spec` with a symbolic shape, and with strides that follow it where they did.

    `loose` gives the stride of a dimension for which they did not. By default it is kept.
    """
    strides: list[Any] = list(spec.strides)
    for at, inner, stride in stride_rules(spec):
        if inner is not None:
            strides[at] = strides[inner] * (shape[inner] or 1)
        elif loose and stride > 1:
            strides[at] = loose(at)
    return spec.replace(shape=shape, strides=strides)


def varying_spec(
    spec: Spec, dims: Collection[int], others: Sequence[Spec], new: NewScalars
) -> Spec:
    """Return `spec` with scalars for `dims`, and for strides that `others` show to change too.

    An input's numbers are its shape and then its strides.
    """
    # This only writes formulas. A trace will find their conditions.
    sizes, numbers = Sizes(frozen=True), spec.shape + spec.strides

    def scalar(at: int) -> Any:
        value = numbers[at]
        return sizes.scalar(int(new.take(at, value)), value) if new.can_take(value) else value

    def loose(at: int) -> Any:
        changes = any(example(other.strides[at]) != spec.strides[at] for other in others)
        return scalar(spec.ndim + at) if changes else spec.strides[at]

    return with_shape(
        spec, [scalar(at) if at in dims else n for at, n in enumerate(spec.shape)], loose
    )
