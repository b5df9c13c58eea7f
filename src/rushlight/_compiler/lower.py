"""From the tensor graph to a list of statements, products and calls on buffers, in order."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from rushlight._compiler import loops
from rushlight._compiler.complex_pairs import split_complex
from rushlight._compiler.graph import Graph, Node, Ref, Value, map_args
from rushlight._compiler.items import Call, Item
from rushlight._compiler.loops import Buffer, FloatArgument, Operand, Product, Statement
from rushlight._compiler.products import simplest_forms
from rushlight._core import dtypes
from rushlight._core.sizes import Equation, Sym, typical
from rushlight._core.spec import Spec
from rushlight._core.symbolic import Number

# A program serves loops of up to this many times the length that it was tuned for.
MAX_GROWTH = 8


class Lowering:
    """Lowers a graph for a target, which says through `supports` what it can run natively."""

    def __init__(self, graph: Graph, supports: Callable[[Any], bool]) -> None:
        self.supports = supports
        self.buffers = {v: Buffer(v.spec.nbytes) for v in (*graph.inputs, *graph.constants)}
        self.floats = Buffer(0)
        self.numbers: dict[Any, tuple[int, Number]] = {}
        self.items: list[Item] = []
        for node in graph.nodes:
            self._lower(node)

    def _operand(self, arg: Ref | Number) -> Operand:
        if type(arg) is Ref:
            return Operand(self.buffers[arg.value], arg.spec, arg.offset // arg.spec.dtype.itemsize)
        assert type(arg) is Number
        at, _ = self.numbers.setdefault(arg.key, (len(self.numbers), arg))
        self.floats.nbytes = 8 * len(self.numbers)
        return FloatArgument(self.floats, Spec((), dtypes.float64), at)

    def _result(self, value: Value | None) -> Operand | None:
        if value is None:
            return None
        result = loops.temporary(value.spec)
        self.buffers[value] = result.buffer
        return result

    def _lower(self, node: Node) -> None:
        args = map_args(self._operand, node.args)
        if node.updated is None:
            results = [self._result(value) for value in node.results]
        else:
            results, self.buffers[node.results[0]] = [args[0]], args[0].buffer
        try:
            items = self._native_items(node, results, args)
        except Equation:  # The lowering needs the value of a size that varies.
            items = None
        if items is None:
            self.items.append(Call(node, [self._operand(x) for x in node.refs], results))
        else:
            self.items += items

    def _native_items(self, node: Node, results: list[Any], args: tuple[Any, ...]) -> Any:
        if node.op.lower is None:
            return None
        flagged = [ref for ref in node.refs if ref.spec.conj or ref.spec.neg]
        if flagged and node.updated is not None and flagged[0] is node.args[0]:
            return None
        before: list[Any] = []
        if flagged:
            args = tuple(_resolved(arg, before) for arg in args)
        items = node.op.lower(results[0] if len(results) == 1 else results, *args)
        if items is None:
            return None
        items = [part for item in (*before, *items) for part in _well_formed(item)]
        items = split_complex(items)
        return items if items is not None and all(map(self.supports, items)) else None


def _resolved(arg: Any, statements: list[Any]) -> Any:
    """Return an operand without lazy conjugation or negation, adding what computes it."""
    if type(arg) is tuple:
        return tuple(_resolved(item, statements) for item in arg)
    if type(arg) is not Operand or not (arg.spec.conj or arg.spec.neg):
        return arg
    value = loops.read(arg, arg.shape, dtypes.for_arithmetic(arg.dtype))
    value = loops.apply("conj", value) if arg.spec.conj else value
    result = loops.temporary(arg.spec.like())
    statements.append(loops.assign(result, loops.apply("neg", value) if arg.spec.neg else value))
    return result


def _well_formed(item: Statement | Product) -> Iterator[Statement | Product]:
    """Rewrite an item so that it has points to run at, and never reads what it has written."""
    target = item.target
    for extent in item.shape:
        # The passes take such a loop to be real, and tune for about this length.
        if type(extent) is Sym and not 1 < extent <= MAX_GROWTH * typical(extent):
            extent.specialise()
    if 0 in item.shape:
        combine = "add" if isinstance(item, Product) else item.combine
        shape = tuple([n if step else 1 for n, step in zip(item.shape, target.strides)])
        reduces = combine and not getattr(item, "scans", False) and not target.lookups
        if reduces and 0 not in shape and target.buffer is not None and target.buffer.nbytes:
            yield Statement(shape, target, loops.constant(int(combine == "mul"), target.dtype))
    elif isinstance(item, Statement) and _reads_target_elsewhere(item):
        copies = []
        for value in (item.value, *item.indices):
            copy = loops.temporary(Spec(item.shape, value.dtype))
            copies.append(loops.read(copy, item.shape))
            yield loops.assign(copy, value)
        yield dataclasses.replace(item, value=copies[0], indices=tuple(copies[1:]))
    else:
        yield from simplest_forms(item) if isinstance(item, Product) else [item]


def _reads_target_elsewhere(statement: Statement) -> bool:
    target = statement.target
    return any(
        access.buffer is target.buffer and (access != target or target.lookups)
        for access in loops.loads_of(statement)
    )
