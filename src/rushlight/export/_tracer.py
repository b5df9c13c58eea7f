"""Tracing without values: each operator runs on meta tensors, once for each sample of the sizes."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from rushlight._core import custom, dtypes, registry
from rushlight._core.arguments import map_tensors
from rushlight._core.devices import META
from rushlight._core.operator import Operator, Tag
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, wrap
from rushlight._graphs import sizes
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node, leaves_of
from rushlight._graphs.samples import ConstraintViolationError, Formula, Samples
from rushlight._graphs.sizes import Symbolic
from rushlight._graphs.traced import Traced
from rushlight._graphs.tracer import Tracer, sample_of
from rushlight.export import _certainty, _expansion
from rushlight.export._constants import constant_value
from rushlight.export.dynamic_shapes import TensorInput

_RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")  # Their shape rule walks the sequence.
_LARGEST_MADE_UP = 1 << 20
_SPLITS = ("split", "split_copy", "unsafe_split", "chunk", "unsafe_chunk", "unbind", "unbind_copy")


class GuardOnDataDependentSymNode(RuntimeError):
    """Python needs a value that is only known when the program runs."""


class NeedsSamples(BaseException):
    """A size depends on values, so the trace has to start again with several samples."""


def _data_dependent(what: str) -> GuardOnDataDependentSymNode:
    return GuardOnDataDependentSymNode(
        f"Could not guard on a data-dependent expression: the program turns a tensor into {what}, "
        f"and export has no values. To branch on data, use torch.cond."
    )


def _key(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value._spec
    return tuple(map(_key, value)) if type(value) in (tuple, list) else (type(value), value)


def _blank(value: Any) -> Any:
    """Return results with a new meta tensor for each tensor or spec."""
    if isinstance(value, (tuple, list)):
        return tuple(map(_blank, value))
    spec = value._spec if isinstance(value, Tensor) else value
    return wrap(None, spec.replace(device=META)) if type(spec) is Spec else value


def _fits(op: Operator, size: Any, args: Sequence[Any], parts: Sequence[Traced]) -> Any:
    """Return the condition under which a split of this size gives no more parts than it did."""
    if op.name.startswith("unbind"):
        return size == len(parts)
    step = (size + args[1] - 1) // args[1] if op.name.endswith("chunk") else args[1]
    return size <= step * len(parts)


class ExportTracer(Tracer):
    name = "export"
    has_values = False
    is_retracing = False  # Whether the code that runs is an exported graph.

    def __init__(self, samples: Samples) -> None:
        super().__init__(samples)
        self.root = self.graph
        self.constants: dict[Node, Tensor] = {}
        self.results: dict[Any, Any] = {}
        self.guards: set[Any] = set()
        # For each open branch of `cond`: its graph, and the placeholders for outer nodes.
        self.branches: list[tuple[Graph, dict[Node, Node]]] = []
        # How many results have had their size made up, and how many of those a node has had.
        self.made_up = self.judged = 0

    def input(self, name: str, wanted: Any) -> Any:
        """Add a placeholder for a `TensorInput` or a fixed value, and return its stand-in."""
        node = self.root.placeholder(name)
        node.target = node.name
        if type(wanted) is TensorInput:
            values = self.samples.values
            metas = self.samples.each(lambda at: wanted.meta(lambda symbol: values[symbol][at]))
            needs_grad, wanted = wanted.requires_grad, Traced.of(self, node, metas)
            wanted._needs_grad = needs_grad
        node.meta["val"] = wanted
        return wanted

    def capture(self, tensor: Tensor) -> Traced:
        if type(tensor) is Traced:
            raise RuntimeError("the program uses a tensor that was left over from another trace")
        with self.root.inserting_before(None):
            traced = self.input("c_lifted_tensor", TensorInput.like(tensor))
        self.constants[traced._source] = tensor
        return traced

    def wrap(self, node: Node, results: list[Any]) -> Any:
        self._judge(node, results)
        return super().wrap(node, results)

    def _judge(self, node: Node, results: list[Any]) -> None:
        if self.samples.count > 1 and "unsure" not in node.meta:
            _certainty.judge(node, results, self.samples)
            node.meta["unsure"] |= self.made_up > self.judged
            self.judged = self.made_up
            if squeezed := [n for x in node.all_input_nodes for n in x.meta.get("squeezed", ())]:
                node.meta["squeezed"] = list({id(size): size for size in squeezed}.values())

    def note(self, node: Node, value: Any) -> None:
        if type(value) is Traced:
            self._judge(node, value._samples)
        node.meta["val"] = Traced.of(self, node, value._samples) if type(value) is Traced else value

    # Calls.

    def call(self, op: Operator, args: Sequence[Any]) -> Any:
        if _expansion.is_private(op):  # Files can name only the operators that ATen has.
            with contextlib.suppress(_expansion.Opaque):
                return _expansion.expand(self, op, args)
        return self.record(op, args)

    def record(self, op: Operator, args: Sequence[Any]) -> Any:
        is_squeeze = op.name.startswith("squeeze") and self.samples.count > 1
        dims = (leaves_of(args[1:]) or range(args[0]._spec.ndim)) if is_squeeze else ()
        squeezed = [args[0].size(dim) for dim in dims if args[0]._spec.ndim]
        result = super().record(op, args)
        if squeezed := [size for size in squeezed if isinstance(size, Symbolic)]:
            meta = result._source.meta
            meta["squeezed"] = [*meta.get("squeezed", ()), *squeezed]
        elif op.name in _SPLITS and not op.written:
            if isinstance(size := args[0].size(args[-1]), Symbolic):
                # The graph takes as many parts as there were here, and no row may be left out.
                self.assume(_fits(op, size, args, result))
        return result

    def run(self, op: Operator, args: Sequence[Any]) -> list[Any]:
        kinds = [argument.type.base for argument in op.code.arguments]
        if "Storage" in kinds:
            raise NotImplementedError(f"export cannot trace {op}, which takes a storage")
        if op.name in _RECURRENT and op.overload.startswith("data"):
            raise NotImplementedError("export cannot trace a packed sequence")
        if op.name == "_assert_scalar" and self.is_retracing and sample_of(args[0], 0):
            # A condition from a file may hold at sizes that no sample has.
            failing = [at for at in self.samples.alive if not sample_of(args[0], at)]
            if self.samples.fixed_without(failing):
                return [None] * self.samples.count
        args = [META if kind == "Device" else arg for kind, arg in zip(kinds, args)]
        with local.plain(grad_enabled=False):
            return self.samples.each(lambda at: self._run_sample(op, sample_of(args, at), at))

    def _run_sample(self, op: Operator, args: list[Any], at: int) -> Any:
        if op.schema.has_alias_annotations or op.must_be_expanded or op.conservative:
            if Tag.inplace_view in op.tags:  # Samples may share the tensor that this changes.
                args = [args[0]._alias(), *args[1:]]
            return self._on_meta(op, args, at)
        key = op, _key(args)
        if key not in self.results:
            made_up = self.made_up
            result = (
                self._recurrent(op, args) if op.name in _RECURRENT else self._on_meta(op, args, at)
            )
            if self.made_up > made_up:
                return result
            self.results[key] = result
        return _blank(self.results[key])

    def _recurrent(self, op: Operator, args: list[Any]) -> Any:
        dim = int(args[-1])
        steps = args[0].shape[dim]
        output, *states = op.code.boxed(args[0].narrow(dim, 0, min(steps, 2)), *args[1:])
        shape = [*output.shape[:dim], steps, *output.shape[dim + 1 :]]
        return TensorInput.like(output, shape).meta(None), *states

    def _on_meta(self, op: Operator, args: list[Any], at: int) -> Any:
        try:
            return op.code.boxed(*args)
        except RuntimeError as error:
            needs_values = "meta tensors" in str(error) or "meta and cpu" in str(error)
            if not needs_values or op.namespace != "aten":
                raise
        return args[0] if op.writes_self else self._on_made_up_values(op, args, at)

    def _on_made_up_values(self, op: Operator, args: list[Any], at: int) -> Any:
        """Run an operator whose result's size depends on values, on other values in each sample."""
        self._expect_made_up_sizes()

        def filled(meta: Tensor) -> Tensor:
            count = meta.numel()
            if at and count > _LARGEST_MADE_UP:
                raise RuntimeError("the sample is too large to fill")
            steps = aten.arange(count)
            values = (steps < count - at % (count + 1)) * (steps if meta.dtype.is_inexact else 1)
            return values.to(meta.dtype).view(meta.shape)

        real = [None if arg is META else arg for arg in map_tensors(filled, args)]
        return _blank(op.code.boxed(*real))

    def _expect_made_up_sizes(self) -> None:
        if self.samples.count == 1:
            raise NeedsSamples
        self.made_up += 1

    def apply_function(self, cls: Any, args: tuple[Any, ...]) -> Any:
        """A graph holds operators only, so it gets what `forward` computes, and their gradient."""
        context = custom.start(args)
        return cls.forward(*args) if cls._defines("setup_context") else cls.forward(context, *args)

    # What Python may learn.

    def is_unsure(self, tensor: Traced) -> bool:
        """Whether the graph has to read even those sizes of a tensor that no sample changes."""
        return self.is_active and self.samples.count > 1 and _certainty.is_unsure(tensor._source)

    def rank(self, tensor: Traced) -> int:
        # `squeeze` removes a dynamic size when that is 1, which no sample shows.
        for size in tensor._source.meta.get("squeezed", ()) if self.is_active else ():
            self.assume(size == 1 if size.values[0] == 1 else size != 1)
        return tensor._spec.ndim

    def size(self, tensor: Traced, dim: int, what: str = "size") -> Any:
        specs = [sample._spec for sample in tensor._samples]
        values = [(spec.shape if what == "size" else spec.strides)[dim] for spec in specs]
        if not self.samples.varies(values) and not self.is_unsure(tensor):
            return values[0]
        known = vars(tensor).setdefault("_measured", {})
        key = tensor._source, dim, what
        if key not in known:
            known[key] = number = self.measure(tensor, dim, what, values)
            if not self.is_unsure(tensor):  # Then its samples tell it from every other size.
                number.identity = self.identities.setdefault(tuple(values), number.identity)
        return known[key]

    def item(self, tensor: Traced) -> Any:
        if tensor._spec.numel != 1:
            raise RuntimeError(
                f"a Tensor of shape {list(tensor.shape)} cannot be converted to Scalar"
            )
        if (value := constant_value(self, tensor)) is not None:
            return value.item()
        self._expect_made_up_sizes()
        kind = bool if tensor.dtype is dtypes.bool else float if tensor.dtype.is_inexact else int
        values = [kind(2 + at) for at in range(self.samples.count)]
        return self.wrap(self.emit(registry.find("item").public, (tensor,)), values)

    def values_of(self, tensor: Traced, what: str) -> Tensor:
        if (value := constant_value(self, tensor)) is None:
            raise _data_dependent(what)
        return value

    def decide(self, test: Any) -> bool:
        if not isinstance(test, Symbolic):
            return test
        if test.from_data:
            raise _data_dependent("a condition")
        outcome = test.values[0]
        others = [at for at in self.samples.alive if test.values[at] != outcome]
        for at in others:
            changed = self.samples.changed_in(at)
            if not changed:
                raise _data_dependent("a size that it branches on")
            if not any(symbol.may_narrow for symbol in changed):
                found = ", ".join(f"{s.label} = {self.samples.values[s][at]}" for s in changed)
                raise ConstraintViolationError(
                    f"Constraints violated ({', '.join(s.label for s in changed)}): with {found}, "
                    f"the program takes another branch than for the example, or fixes that size. "
                    f"Narrow the range, use Dim.AUTO, or branch with torch.cond."
                )
        self.samples.drop(others, "it branches on that size")
        self.assume(test, outcome)
        return outcome

    def assume(self, test: Any, outcome: bool = True) -> None:
        """Have the graph check a condition on sizes on each run."""
        if isinstance(test, Symbolic) and (key := (self.graph, test.identity)) not in self.guards:
            self.guards.add(key)
            message = "Runtime assertion failed: these sizes take a branch that was not exported"
            holds = test if outcome else sizes.sym_not(test)
            self.emit(registry.find("_assert_scalar").public, (holds, message))

    def specialise(self, number: Symbolic) -> Any:
        if number.from_data:
            raise _data_dependent("a Python number")
        self.decide(sizes.derive(operator.eq, number, number.values[0]))
        return number.values[0]

    def formula(self, values: Sequence[int]) -> Formula | None:
        """Return how a size follows from the symbols, for description only."""
        return self.samples.fit(values, list(self.samples.values.values()), exact=False)

    def describe(self, number: Symbolic) -> str:
        is_size = number.plain is int and not number.from_data
        formula = self.formula(number.values) if is_size else None
        if formula is None:
            return "u"
        names = [symbol.name for symbol in self.samples.values]
        text = "*".join(
            [str(formula.scale)] * (formula.scale != 1) + [names[at] for at in formula.factors]
        )
        text += f" + {formula.offset}" * bool(formula.offset)
        return text if formula.divisor == 1 else f"({text})//{formula.divisor}"

    # Branches.

    @contextlib.contextmanager
    def branch(self) -> Iterator[tuple[Graph, dict[Node, Node]]]:
        """Record into a graph of its own, which gets a placeholder for each outer value used."""
        outer, self.graph = self.graph, Graph()
        self.branches.append((self.graph, {}))
        try:
            yield self.branches[-1]
        finally:
            self.branches.pop()
            self.graph = outer

    def visible(self, node: Node) -> Node:
        graphs = [self.root, *(graph for graph, _ in self.branches)]
        if node.graph not in graphs:
            raise RuntimeError("a tensor made in a branch of torch.cond may only be returned")
        for graph, lifted in self.branches[graphs.index(node.graph) :]:
            if node not in lifted:
                with graph.inserting_before(None):
                    lifted[node] = graph.placeholder(node.name)
                lifted[node].meta = dict(node.meta)
            node = lifted[node]
        return node
