"""The tensor graph: calls to primitives on immutable values.

A `Value` is the contents of a whole storage at one moment, and a `Ref` is a strided view of one,
so views are not nodes. A write makes a new value from the old one. No node after the write reads
the old value, which is what lets the compiler write in place.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._core.kernels import quiet, specialise
from rushlight._core.operator import Operator, Tag
from rushlight._core.sizes import Sizes, Sym
from rushlight._core.spec import Spec, at_sizes
from rushlight._core.storage import allocate
from rushlight._core.symbolic import Number


class Value:
    __slots__ = ("node", "spec")

    def __init__(self, spec: Spec, node: Node | None = None) -> None:
        self.spec, self.node = spec, node


class Ref(NamedTuple):
    value: Value
    spec: Spec
    offset: int = 0  # In bytes.

    @property
    def is_whole(self) -> bool:
        return self.spec.dense and self.spec.nbytes == self.value.spec.nbytes


class Node:
    """A call. If `updated` is set, the only result is that value with the call's write applied."""

    __slots__ = ("args", "op", "results", "specs", "updated")

    def __init__(self, op: Operator, args: Sequence[Any], specs: Any) -> None:
        self.op, self.args, self.specs = op, tuple(args), specs  # `specs` is the shape rule's.
        self.updated: Value | None = args[0].value if op.writes_self else None
        if self.updated is not None:
            specs = self.updated.spec
        listed = [specs] if type(specs) is Spec else specs or ()
        self.results: tuple[Any, ...] = tuple([spec and Value(spec, self) for spec in listed])

    @property
    def refs(self) -> Iterator[Ref]:
        for arg in self.args:
            if type(arg) is Ref:
                yield arg
            elif type(arg) is tuple:
                yield from (item for item in arg if type(item) is Ref)

    @property
    def is_check(self) -> bool:
        """Whether the call only raises if its operands' values are wrong."""
        return not self.results

    @property
    def is_random(self) -> bool:
        return Tag.nondeterministic_seeded in self.op.tags

    @property
    def varies(self) -> bool:
        """Whether any size in the call is symbolic."""

        def has_size(arg: Any) -> bool:
            if type(arg) in (tuple, list, Ref):
                return any(map(has_size, arg))
            return arg.varies if type(arg) is Spec else type(arg) is Sym

        return has_size((self.args, self.specs))

    def at(self, scalars: Sequence[Any]) -> Node:
        """Return the call on the same values, with the sizes that they have for `scalars`."""

        def sized(arg: Any) -> Any:
            if type(arg) is Ref:
                return Ref(arg.value, *at_sizes(arg[1:], scalars))
            return tuple(map(sized, arg)) if type(arg) is tuple else at_sizes(arg, scalars)

        node = copy.copy(self)
        node.args, node.specs = sized(self.args), at_sizes(self.specs, scalars)
        return node

    def kernel(self) -> Callable[..., Any]:
        return specialise(self.op, self.specs, map_args(_spec_or_example, self.args))


def map_args(function: Callable[[Any], Any], args: Iterable[Any]) -> tuple[Any, ...]:
    """Apply `function` to each `Ref` and symbolic float among a node's arguments."""
    return tuple(
        [
            function(arg)
            if type(arg) in (Ref, Number)
            else map_args(function, arg)
            if type(arg) is tuple
            else arg
            for arg in args
        ]
    )


def _spec_or_example(arg: Any) -> Any:
    return arg.spec if type(arg) is Ref else arg.example


@dataclasses.dataclass
class Graph:
    inputs: list[Value] = dataclasses.field(default_factory=list)
    constants: dict[Value, np.ndarray] = dataclasses.field(default_factory=dict)
    nodes: list[Node] = dataclasses.field(default_factory=list)
    outputs: list[Value] = dataclasses.field(default_factory=list)
    # The last values of the inputs that are written.
    written: list[Value] = dataclasses.field(default_factory=list)
    sizes: Sizes | None = None  # If any of its sizes vary.
    uses_gpu: bool = False

    def numbers(self) -> dict[Any, Number]:
        """Return the symbolic floats that the nodes take, by their keys, in order."""
        found: list[Any] = []
        for node in self.nodes:
            map_args(found.append, node.args)
        return {arg.key: arg for arg in found if type(arg) is Number}

    def __str__(self) -> str:
        names = {value: f"in{at}" for at, value in enumerate(self.inputs)}
        names |= {value: f"constant{at}" for at, value in enumerate(self.constants)}

        def show(arg: Any) -> str:
            if type(arg) is Ref:
                whole = arg.spec is arg.value.spec
                return names[arg.value] + ("" if whole else f"<{arg.spec}+{arg.offset}>")
            return f"[{', '.join(map(show, arg))}]" if type(arg) is tuple else repr(arg)

        lines = [f"{names[value]}: {value.spec}" for value in names]
        for node in self.nodes:
            results = [value for value in node.results if value]
            names |= {value: f"v{len(names) + at}" for at, value in enumerate(results)}
            left = "".join(f"{names[value]}: {value.spec} = " for value in results)
            lines.append(f"{left}{node.op.name}({', '.join(map(show, node.args))})")
        return "\n".join([*lines, f"return {', '.join(names[value] for value in self.outputs)}"])


def array_at(memory: np.ndarray, spec: Spec, offset: int) -> np.ndarray:
    """Return a view that starts `offset` bytes after the first element of `memory`."""
    if not spec.numel:
        return np.empty(spec.shape, spec.dtype.numpy)
    if not memory.flags.c_contiguous:
        span = sum((n - 1) * step for n, step in zip(memory.shape, memory.strides))
        first = memory[(slice(1),) * memory.ndim].reshape(1).view(np.uint8)
        memory = np.lib.stride_tricks.as_strided(first, (span + memory.itemsize,), (1,))
    return np.ndarray(spec.shape, spec.dtype.numpy, memory, offset, spec.byte_strides)


class Evaluator:
    """Runs a few nodes on their array kernels, without writing to any input."""

    def __init__(self, nodes: Sequence[Node], scalars: Sequence[Any] = ()) -> None:
        self.calls = [(node, node.kernel()) for node in (x.at(scalars) for x in nodes)]
        self.scalars = scalars

    def __call__(self, memory: dict[Value, np.ndarray]) -> None:
        def array(ref: Ref) -> np.ndarray:
            found = memory[ref.value]
            return found if ref.spec is ref.value.spec else array_at(found, ref.spec, ref.offset)

        for node, kernel in self.calls:
            args = map_args(array, node.args)
            if node.updated is not None:
                own = memory[node.results[0]] = allocate(at_sizes(node.updated.spec, self.scalars))
                own[...] = memory[node.updated]
                args = (array_at(own, *node.args[0][1:]), *args[1:])
            result = quiet().run(kernel, *args)
            if node.updated is None and node.results:
                memory.update(zip(node.results, [result] if type(node.specs) is Spec else result))
