"""Putting a decomposition into a graph whose sizes are dynamic.

Decompositions are written for plain integers. So one runs once for each sample, and the lists of
calls that result are merged: they must agree, except in integers that follow from known sizes.
"""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import plans, registry
from rushlight._core.arguments import tensors_in
from rushlight._core.devices import CPU, META, Device
from rushlight._core.operator import Kind, Operator
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._graphs import sizes
from rushlight._graphs.node import leaves_of, map_aggregate
from rushlight._graphs.traced import Traced
from rushlight._graphs.tracer import sample_of

# The operators with a leading underscore that ATen has too.
_IN_ATEN = (
    "_assert", "_batch_norm_impl", "_conj", "_dirichlet", "_euclidean", "_fft_", "_foreach_",
    "_fused_rms", "_int_mm", "_local_", "_log_softmax", "_native_", "_neg_view", "_pad_circular",
    "_safe_softmax", "_sample_", "_softmax", "_standard_gamma", "_to_copy", "_unique",
    "_unsafe_view", "_upsample_", "_weight_norm",
)  # fmt: skip
_PUBLIC_FORMS = {"_broadcast_mm": "matmul"}


class Opaque(Exception):
    """A decomposition cannot be put into the graph, so its operator stays whole."""


def is_private(op: Operator) -> bool:
    """Whether an operator is rushlight's own, which no other reader of a graph would know."""
    return op.namespace == "aten" and op.name[0] == "_" and not op.name.startswith(_IN_ATEN)


@dataclasses.dataclass(frozen=True)
class _Slot:
    index: int


class _Tape:
    """A layer that lists the calls of one sample, with tensors numbered as they appear."""

    level, recordable = 0, False

    def __init__(self, args: Any, allows_private: bool) -> None:
        self.tensors = tensors_in(args)
        self.slots = {id(tensor): _Slot(at) for at, tensor in enumerate(self.tensors)}
        self.calls: list[Any] = []
        self.allows_private = allows_private

    def encode(self, value: Any) -> Any:
        if isinstance(value, Tensor) and id(value) not in self.slots:
            raise Opaque("it makes a constant tensor")
        if isinstance(value, Tensor):
            return self.slots[id(value)]
        return CPU if type(value) is Device else value

    def process(self, op: Operator, args: tuple[Any, ...]) -> Any:
        op = registry.find(_PUBLIC_FORMS[op.name]) if op.name in _PUBLIC_FORMS else op
        if is_private(op) and op.kind in (Kind.FUSED, Kind.COMPOSITE):
            result = plans.package(op, op.body(*args), None)
            # Unlike the decomposition's, a fused operator's result is never an alias.
            is_alias = isinstance(result, Tensor) and result._storage is not None
            return (
                result.clone() if is_alias and op.kind is Kind.FUSED and not op.written else result
            )
        if is_private(op) and not self.allows_private:
            raise Opaque(f"it calls {op}")
        self.calls.append((op, map_aggregate(args, self.encode)))
        with local.using(transforms=()):
            result = op.code.boxed(*args)
        for tensor in tensors_in(result):
            self.slots[id(tensor)] = _Slot(len(self.tensors))
            self.tensors.append(tensor)
        return result


def _take(function: Callable[..., Any], args: Any, allows_private: bool) -> Any:
    args = map_aggregate(
        args, lambda x: x._alias() if isinstance(x, Tensor) else META if type(x) is Device else x
    )
    tape = _Tape(args, allows_private)
    with local.plain(grad_enabled=False, transforms=(tape,)):
        result = function(*args)
    return tape.calls, map_aggregate(result, tape.encode)


class _Merger:
    def __init__(self, tracer: Any, args: Any) -> None:
        self.samples, self.given = tracer.samples, leaves_of(args)
        tensors = [leaf for leaf in self.given if type(leaf) is Traced]
        leaves = self.given + [size for tensor in tensors for size in tensor.shape]
        self.unsure: list[Any] = []  # The numbers that no sample changes, though an input may.
        self.alike: dict[Any, list[Any]] = {}  # The others, by their samples.
        for n in (leaf for leaf in leaves if isinstance(leaf, sizes.Symbolic)):
            if not self.samples.varies(n.values):
                self.unsure.append(n)
            elif type(n) is sizes.SymInt:
                self.alike.setdefault(self.samples.key(n.values), []).append(n)
        self.known = [first for first, *_ in self.alike.values()]
        self.assumed: list[Any] = []  # What has to hold for the merged calls to be right.
        self.floats = [leaf for leaf in leaves if type(leaf) is sizes.SymFloat]

    def merge(self, versions: Sequence[Any]) -> Any:
        first = versions[0]
        if all(each is first for each in versions):
            return first
        if any(type(each) is not type(first) for each in versions):
            raise Opaque("its calls depend on a dynamic size")
        if isinstance(first, (tuple, list)):
            if len(set(map(len, versions))) > 1:
                raise Opaque("its calls depend on a dynamic size")
            return tuple(map(self.merge, zip(*versions)))
        if all(repr(each) == repr(first) for each in versions):
            return first
        values = dict(zip(self.samples.alive, versions))
        return self._number([values.get(at, first) for at in range(self.samples.count)])

    def fix_unsure(self, calls: Any) -> None:
        """Assume that the unsure numbers are fixed, if the calls may hold what follows from one."""
        own = [0, 1, -1, *(leaf for leaf in self.given if type(leaf) in (int, float))]
        examples = [number.values[0] for number in self.unsure]
        for op, operands in calls if examples else ():
            for argument, default, operand in zip(op.code.arguments, op.code.defaults, operands):
                if argument.name.startswith("dim") or operand is default:
                    continue
                for n in (leaf for leaf in leaves_of(operand) if isinstance(leaf, (int, float))):
                    if isinstance(n, sizes.Symbolic) or (
                        type(n) is not bool and (n in examples or n not in own)
                    ):
                        self.assumed += map(operator.eq, self.unsure, examples)
                        return

    def _number(self, values: list[Any]) -> Any:
        for number in self.floats:
            if self.samples.key(number.values) == self.samples.key(values):
                return number
        columns = [number.values for number in self.known]
        formula = self.samples.fit(values, columns, exact=True) if type(values[0]) is int else None
        if formula is None:
            raise Opaque("its arguments depend on a dynamic size")
        for first in (self.known[at] for at in formula.factors):
            self.assumed += [n == first for n in self.alike[self.samples.key(first.values)]]
        size = sizes.product([self.known[at] for at in formula.factors]) * formula.scale
        size = size + formula.offset if formula.offset else size
        return size // formula.divisor if formula.divisor > 1 else size


def inline(
    tracer: Any, function: Callable[..., Any], args: Any, allows_private: bool = False
) -> Any:
    """Make the calls that `function(*args)` makes, or raise `Opaque` before making any."""
    try:
        taken = tracer.samples.each(lambda at: _take(function, sample_of(args, at), allows_private))
    except RuntimeError as error:
        raise Opaque(str(error)) from error
    tapes = [taken[at] for at in tracer.samples.alive]
    merger = _Merger(tracer, args)
    calls, result = merger.merge(tapes)
    merger.fix_unsure(calls)
    for condition in merger.assumed:
        tracer.assume(condition)
    values = tensors_in(args)

    def decode(value: Any) -> Any:
        return values[value.index] if type(value) is _Slot else value

    for op, operands in calls:
        values += tensors_in(tracer.call(op, map_aggregate(operands, decode)))
    return map_aggregate(result, decode)


def expand(tracer: Any, op: Operator, args: Sequence[Any], allows_private: bool = False) -> Any:
    """Make the calls of an operator's own decomposition."""
    if op.kind not in (Kind.FUSED, Kind.COMPOSITE):
        raise Opaque("it has no decomposition")

    def body(*args: Any) -> Any:
        if op.kind is Kind.COMPOSITE or op.written:
            return op.body(*args)
        taken = [tensor._shared_storage() for tensor in tensors_in(args)]

        def as_new(value: Any) -> Any:
            if isinstance(value, Tensor):
                if value._shared_storage() in taken or not value._spec.dense:
                    value = value.clone()
                taken.append(value._shared_storage())
            return value

        return plans.package(op, op.body(*args), as_new)

    result = inline(tracer, body, tuple(args), allows_private)
    return args[0] if op.writes_self else plans.package(op, result, None)
