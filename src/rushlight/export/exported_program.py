"""`ExportedProgram`, and the module that runs one."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rushlight._core import registry
from rushlight._core.pytree import TreeSpec
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node
from rushlight._graphs.samples import Symbol
from rushlight._graphs.source import Native
from rushlight.export.dynamic_shapes import Dynamic, TensorInput
from rushlight.export.graph_signature import ExportGraphSignature, InputKind, OutputKind
from rushlight.fx.graph_module import GraphModule, install

_MAX_CHECKED = 1024


class ValueRange(NamedTuple):
    """The values that a dynamic size may take, ends included."""

    lower: int
    upper: float


class CallSpec(NamedTuple):
    """How the pair `(args, kwargs)` and the result are nested."""

    in_spec: TreeSpec
    out_spec: TreeSpec

    def __deepcopy__(self, memo: dict[int, Any]) -> CallSpec:
        return self


@dataclasses.dataclass(eq=False, repr=False)
class ExportedProgram:
    """A graph of operator calls, with its weights and the conditions on its inputs."""

    graph_module: GraphModule
    graph_signature: ExportGraphSignature
    state_dict: dict[str, Tensor]
    constants: dict[str, Tensor]
    call_spec: CallSpec
    # For each of the user's inputs: a `TensorInput`, or its fixed value.
    accepted: list[Any]
    example_inputs: Any = None
    dialect: str = "TRAINING"  # "ATEN" once it is functional.

    @property
    def graph(self) -> Graph:
        return self.graph_module.graph

    @property
    def symbols(self) -> list[Symbol]:
        """The dynamic sizes, in the order in which the inputs have them."""
        sizes = [n for each in self.accepted if type(each) is TensorInput for n in each.sizes]
        return list(dict.fromkeys(n.symbol for n in sizes if type(n) is Dynamic))

    @property
    def range_constraints(self) -> dict[str, ValueRange]:
        return {symbol.name: ValueRange(symbol.lower, symbol.upper) for symbol in self.symbols}

    def state(self, target: Any) -> Tensor:
        """Return a parameter, buffer or constant by its qualified name."""
        return self.state_dict[target] if target in self.state_dict else self.constants[target]

    def named_parameters(self) -> Iterator[tuple[str, Tensor]]:
        return ((name, self.state(name)) for name in self.graph_signature.parameters)

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        return ((name, self.state(name)) for name in self.graph_signature.buffers)

    def parameters(self) -> Iterator[Tensor]:
        return (tensor for _, tensor in self.named_parameters())

    def buffers(self) -> Iterator[Tensor]:
        return (tensor for _, tensor in self.named_buffers())

    def module(self, check_guards: bool = True) -> GraphModule:
        """Return a module that runs the program natively. It shares the program's tensors."""
        return ProgramModule(self, check_guards)

    def run_decompositions(self, decomp_table: Any = None) -> ExportedProgram:
        """Return a program without writes, in which the table's operators are expanded.

        The default table lowers to the core ATen operators; `{}` keeps composites whole.
        """
        from rushlight.export import _rewriting, decomp_utils  # They build programs.

        table = decomp_utils.default_decompositions() if decomp_table is None else decomp_table
        return _rewriting.functionalise(self, table)

    def validate(self) -> None:
        """Raise unless the graph is well formed and agrees with the signature."""
        self.graph.lint()
        signature, outputs = self.graph_signature, self.graph.output_node().args[0]
        users = [spec for spec in signature.input_specs if spec.kind is InputKind.USER_INPUT]
        results = [spec for spec in signature.output_specs if spec.kind is OutputKind.USER_OUTPUT]
        found = len(self.graph.placeholders), len(outputs), len(users), len(results)
        wanted = len(signature.input_specs), len(signature.output_specs)
        if found != (*wanted, *(spec.num_leaves for spec in self.call_spec)):
            raise RuntimeError("the graph's inputs and outputs do not match its signature")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError("Unable to call ExportedProgram directly: use `program.module()`")

    def __str__(self) -> str:
        return (
            f"ExportedProgram:\n{self.graph_module.code}\nGraph signature:\n"
            f"{self.graph_signature}\n\nRange constraints: {self.range_constraints}\n"
        )


def _with_state(program: ExportedProgram) -> Graph:
    """Return the graph with its state read from attributes, and mutations copied back."""
    graph, signature = Graph(), program.graph_signature
    pairs = list(zip(program.graph.placeholders, signature.input_specs))
    values = {node: graph.node_copy(node) for node, spec in pairs if spec.target is None}
    values |= {node: graph.get_attr(spec.target) for node, spec in pairs if spec.target}
    named = {(spec.target is None, spec.target or spec.arg.name): values[n] for n, spec in pairs}
    results, written = [], []
    for value, output in zip(graph.graph_copy(program.graph, values), signature.output_specs):
        if output.kind is OutputKind.USER_OUTPUT:
            results.append(value)
        else:
            is_input = output.kind is OutputKind.USER_INPUT_MUTATION
            written.append((named[is_input, output.target], value, output.kind))
    for target, value, kind in written:
        if kind is OutputKind.PARAMETER_MUTATION:
            target, value = (_call(graph, "detach", each) for each in (target, value))
        _call(graph, "copy_", target, value)
    graph.output(tuple(results))
    return graph


def _call(graph: Graph, name: str, *args: Node) -> Node:
    return graph.call_function(registry.find(name).public, args)


class ProgramModule(GraphModule):
    """Checks its inputs, and runs an exported graph under the compiler."""

    def __init__(self, program: ExportedProgram, check_guards: bool) -> None:
        super().__init__({}, Graph())
        for spec in program.graph_signature.input_specs:
            if spec.target is not None:
                kind = {True: "buffer", False: "transient", None: "constant"}[spec.persistent]
                install(self, spec.target, program.state(spec.target), kind)
        self.graph = _with_state(program)
        self._call_spec, self._accepted = program.call_spec, program.accepted
        self._names = [node.name for node in self.graph.placeholders]
        self._checks = check_guards
        mutated = program.graph_signature.user_inputs_to_mutate.values()
        self._mutated = [at for at, name in enumerate(self._names) if name in mutated]
        # Decompositions may have turned a `reshape` into a `view`, which needs the traced layout.
        self._needs_layout = program.dialect == "ATEN"
        positional, keywords = self._call_spec.in_spec.children_specs
        is_flat = not keywords.num_children and all(c.is_leaf() for c in positional.children_specs)
        self._arity = positional.num_children if is_flat else None
        # For each signature that has passed the checks, the inputs whose layout has to change.
        self._checked: dict[Any, list[int]] = {}

    def _make_function(self) -> Callable[..., Any]:
        return Native(self.graph)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_checked": {}}

    def _check(self, inputs: Any) -> list[int]:
        bound: dict[Symbol, int] = {}
        misplaced = []
        for at, (name, wanted, value) in enumerate(zip(self._names, self._accepted, inputs)):
            if type(wanted) is TensorInput:
                if self._checks:
                    wanted.check(name, value, bound)
                if self._needs_layout and not value.permute(wanted.order).is_contiguous():
                    misplaced.append(at)
            elif (
                self._checks
                and (isinstance(value, Tensor) or value != wanted)
                and repr(value) != repr(wanted)
            ):
                raise RuntimeError(
                    f"Expected input {name} to be equal to {wanted!r}, but got {value!r}"
                )
        return misplaced

    def _refuse_aliases(self, inputs: Any) -> None:
        storages = [x.untyped_storage().data_ptr() if isinstance(x, Tensor) else 0 for x in inputs]
        for at in self._mutated:
            if storages[at] and storages.count(storages[at]) > 1:
                raise RuntimeError(
                    f"the program writes to {self._names[at]}, so that may not share memory with "
                    "another input"
                )

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        inputs: Any = args
        if kwargs or len(args) != self._arity:
            inputs = self._call_spec.in_spec.flatten_up_to((args, kwargs))
        key = tuple([x._spec if isinstance(x, Tensor) else repr(x) for x in inputs])
        misplaced = self._checked.get(key)
        if misplaced is None:
            if len(self._checked) >= _MAX_CHECKED:
                self._checked.clear()
            misplaced = self._checked[key] = self._check(inputs)
        if self._mutated and not local.transforms:
            self._refuse_aliases(inputs)
        given = list(inputs)
        for at in misplaced:
            order = self._accepted[at].order
            given[at] = (
                inputs[at].permute(order).contiguous().movedim(tuple(range(len(order))), order)
            )
        results = self._run(*given)
        for at in filter(self._mutated.__contains__, misplaced):
            operator.setitem(inputs[at], ..., given[at])
        return self._call_spec.out_spec.unflatten(results)

    def train(self, mode: bool = True) -> Any:
        raise NotImplementedError(
            "Calling train() or eval() is not supported: the mode was fixed when the program was "
            "exported"
        )
