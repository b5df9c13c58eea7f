"""`export`: run a module on stand-ins, and assemble the program from what it called."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from rushlight._core import pytree
from rushlight._core.tensor import Tensor
from rushlight._graphs.node import Node
from rushlight._graphs.samples import Samples, Symbol
from rushlight._graphs.traced import Traced
from rushlight.export._tracer import ExportTracer, NeedsSamples
from rushlight.export.dynamic_shapes import Declared, Dynamic, TensorInput
from rushlight.export.exported_program import CallSpec, ExportedProgram
from rushlight.export.graph_signature import (
    ConstantArgument,
    ExportGraphSignature,
    InputKind,
    InputSpec,
    OutputKind,
    OutputSpec,
    SymIntArgument,
    TensorArgument,
)
from rushlight.fx.graph_module import GraphModule
from rushlight.nn import Module

T = TypeVar("T")
_PREFIXES = {InputKind.PARAMETER: "p_", InputKind.BUFFER: "b_", InputKind.CONSTANT_TENSOR: "c_"}
_ORDER = [*_PREFIXES, InputKind.USER_INPUT]


class Builder:
    """Collects a program's inputs and outputs around a trace."""

    def __init__(self, tracer: ExportTracer) -> None:
        self.tracer = tracer
        self.specs: dict[Node, InputSpec] = {}
        self.state: dict[str, Tensor] = {}
        self.accepted: list[Any] = []

    def _add(self, name: str, wanted: Any, kind: InputKind, *target: Any) -> Any:
        value = self.tracer.input(name, wanted)
        node = next(reversed(self.tracer.root.nodes))
        is_tensor = type(wanted) is TensorInput
        arg = TensorArgument(node.name) if is_tensor else ConstantArgument(node.name, wanted)
        self.specs[node] = InputSpec(kind, arg, *target)
        return value

    def add_input(self, name: str, wanted: Any) -> Any:
        self.accepted.append(wanted)
        return self._add(name, wanted, InputKind.USER_INPUT)

    def add_state(
        self, kind: InputKind, target: str, tensor: Tensor, persistent: bool | None
    ) -> Traced:
        """Add a placeholder. Tied weights each have one, and the first stands for them all."""
        self.state[target] = tensor
        name = _PREFIXES[kind] + target.lower()
        traced = self._add(name, TensorInput.like(tensor), kind, target, persistent)
        if kind is InputKind.PARAMETER:
            traced._is_param = True
        return self.tracer.outside.setdefault(id(tensor), (tensor, traced))[1]

    def _name_constants(self, names: dict[int, str]) -> None:
        for at, (node, tensor) in enumerate(self.tracer.constants.items()):
            target = names.get(id(tensor), f"lifted_tensor_{at}")
            while target in self.state:
                target += "_"
            node.name = node.target = node.graph.unique_name(f"c_{target}")
            self.specs[node] = InputSpec(
                InputKind.CONSTANT_TENSOR, TensorArgument(node.name), target
            )
            self.state[target] = tensor

    def _accepted(self) -> list[Any]:
        """Return the inputs' descriptions, in which each size that the program fixed is fixed."""
        samples = self.tracer.samples

        def settled(size: Any) -> Any:
            if type(size) is Dynamic and not samples.varies(samples.values[size.symbol]):
                return size.scale * size.symbol.example + size.offset
            return size

        return [
            dataclasses.replace(x, sizes=tuple(map(settled, x.sizes)))
            if type(x) is TensorInput
            else x
            for x in self.accepted
        ]

    def finish(
        self,
        outputs: Sequence[tuple[OutputKind, str | None, Any]],
        call_spec: CallSpec,
        names: dict[int, str],
        **fields: Any,
    ) -> ExportedProgram:
        graph, output_specs = self.tracer.root, []
        nodes = [self.tracer.node_of(value) for _, _, value in outputs]
        for node, (kind, target, value) in zip(nodes, outputs):
            if type(node) is Node:
                arg: Any = (TensorArgument if isinstance(value, Tensor) else SymIntArgument)(
                    node.name
                )
            elif isinstance(value, (int, float, str, type(None))):
                arg = ConstantArgument("", value)
            else:
                raise RuntimeError(
                    f"the program returns a {type(value).__name__}, which is not a tensor, a "
                    "number or a container registered with torch.utils._pytree"
                )
            output_specs.append(OutputSpec(kind, arg, target))
        graph.output(tuple(nodes))
        self._name_constants(names)
        for node, spec in zip(nodes, output_specs):
            spec.arg.name = node.name if type(node) is Node else ""
        inputs = sorted(self.specs, key=lambda node: _ORDER.index(self.specs[node].kind))
        for node in reversed(inputs):
            next(iter(graph.nodes)).prepend(node)
        specs = [self.specs[node] for node in inputs]
        saved = {s.target for s in specs if s.kind is InputKind.PARAMETER or s.persistent}
        return ExportedProgram(
            GraphModule({}, graph),
            ExportGraphSignature(specs, output_specs),
            {name: tensor for name, tensor in self.state.items() if name in saved},
            {name: tensor for name, tensor in self.state.items() if name not in saved},
            call_spec,
            self._accepted(),
            **fields,
        )


def with_enough_samples(symbols: Sequence[Symbol], trace: Callable[[Samples], T]) -> T:
    """Trace at the example alone if that will do, which it does unless a size depends on values."""
    try:
        return trace(Samples(symbols))
    except NeedsSamples:
        return trace(Samples(symbols, at_least=4))


@contextlib.contextmanager
def restored(mod: Module) -> Iterator[None]:
    """Undo whatever a block assigns to a module and its descendants."""
    saved = [(m, dict(vars(m)), dict(m._parameters), dict(m._buffers)) for m in mod.modules()]
    try:
        yield
    finally:
        for module, attributes, parameters, buffers in saved:
            for members, before in ((module._parameters, parameters), (module._buffers, buffers)):
                members.clear()
                members.update(before)
            vars(module).clear()
            vars(module).update(attributes)


def _argument_names(mod: Module, count: int) -> list[str]:
    names: list[str] = []
    for parameter in inspect.signature(mod.forward).parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            return names[:count] + [f"*{parameter.name}"] * (count - len(names))
        names.append(parameter.name)
    return names[:count] + ["*args"] * (count - len(names))


def _describe(
    mod: Module, args: Any, kwargs: Any, dynamic_shapes: Any
) -> tuple[list[Any], list[Symbol]]:
    """Return a name and a description for each leaf of the arguments, and the dynamic sizes."""
    named: dict[str, Any] = {}
    for name, value in zip(_argument_names(mod, len(args)), args):
        named[name.lstrip("*")] = (*named.get(name[1:], ()), value) if name[0] == "*" else value
    named |= kwargs
    if isinstance(dynamic_shapes, (tuple, list)) and len(dynamic_shapes) == len(named):
        dynamic_shapes = dict(zip(named, dynamic_shapes))
    if not isinstance(dynamic_shapes or {}, dict) or set(dynamic_shapes or ()) - named.keys():
        raise RuntimeError(
            f"dynamic_shapes must have an entry for each of {list(named)}, got {dynamic_shapes!r}"
        )
    declared, inputs = Declared(), []
    for name, value in named.items():
        leaves = declared.describe(name, value, (dynamic_shapes or {}).get(name))
        is_leaf = pytree.node_of(value) is None
        inputs += [(name if is_leaf else f"{name}_{at}", leaf) for at, leaf in enumerate(leaves)]
    return inputs, list(declared.symbols.values())


def _swap_state(mod: Module, builder: Builder) -> list[tuple[Module, str, Traced]]:
    """Put stand-ins in the place of parameters and buffers, and return those of the buffers."""
    modules = [
        (f"{path}." * bool(path), m) for path, m in mod.named_modules(remove_duplicate=False)
    ]
    parameters: list[Any] = [(p, m, *item) for p, m in modules for item in m._parameters.items()]
    buffers: list[Any] = [(p, m, *item) for p, m in modules for item in m._buffers.items()]
    for path, module, name, tensor in parameters:
        if tensor is not None:
            module._parameters[name] = builder.add_state(
                InputKind.PARAMETER, path + name, tensor, None
            )
    for path, module, name, tensor in buffers:
        if tensor is not None:
            persistent = name not in module._non_persistent_buffers_set
            module._buffers[name] = builder.add_state(
                InputKind.BUFFER, path + name, tensor, persistent
            )
    return [(m, name, m._buffers[name]) for _, m, name, tensor in buffers if tensor is not None]


def export(
    mod: Module,
    args: tuple[Any, ...],
    kwargs: dict[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    strict: bool = False,
    preserve_module_call_signature: tuple[str, ...] = (),
    prefer_deferred_runtime_asserts_over_guards: bool = False,
) -> ExportedProgram:
    """Trace a module on example inputs, without running or changing it.

    Sizes and Python values are fixed, apart from the sizes that `dynamic_shapes` gives a `Dim`.
    There is one way of tracing, whatever `strict` says.
    """
    if not isinstance(mod, Module):
        raise ValueError(f"Expected `mod` to be an instance of `torch.nn.Module`, got {type(mod)}")
    if not isinstance(args, tuple):
        raise RuntimeError(f"Expecting `args` to be a tuple of example inputs, got {type(args)}")
    if preserve_module_call_signature:
        raise NotImplementedError("export does not keep the call signatures of submodules")
    example = args, dict(kwargs or {})
    inputs, symbols = _describe(mod, *example, dynamic_shapes)
    for symbol in symbols:
        symbol.may_narrow |= prefer_deferred_runtime_asserts_over_guards
    in_spec = pytree.tree_flatten(example)[1]
    attributes = {
        id(value): f"{path}.{name}".lstrip(".")
        for path, module in mod.named_modules()
        for name, value in vars(module).items()
        if isinstance(value, Tensor)
    }

    def trace(samples: Samples) -> ExportedProgram:
        tracer = ExportTracer(samples)
        builder = Builder(tracer)
        with restored(mod):
            buffers = _swap_state(mod, builder)
            given, keywords = in_spec.unflatten([builder.add_input(*each) for each in inputs])
            with tracer.active():
                leaves, out_spec = pytree.tree_flatten(mod(*given, **keywords))
                for module, name, before in buffers:
                    if (after := module._buffers.get(name)) is not before:
                        # The assignment becomes a write, which outputs that alias it must not see.
                        leaves = [x.clone() if x is before else x for x in leaves]
                        before.copy_(after)
        outputs = [(OutputKind.USER_OUTPUT, None, leaf) for leaf in leaves]
        return builder.finish(
            outputs, CallSpec(in_spec, out_spec), attributes, example_inputs=example
        )

    return with_enough_samples(symbols, trace)
