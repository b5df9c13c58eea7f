"""Tracing a program again: to remove its writes and expand operators, or to learn its sizes."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import rushlight
from rushlight._core import dtypes, plans, registry
from rushlight._core.arguments import tensors_in
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.overloads import aten
from rushlight._core.overrides import as_call
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._graphs.node import map_aggregate
from rushlight._graphs.samples import Samples
from rushlight._graphs.source import function_of
from rushlight._graphs.traced import Traced
from rushlight._graphs.tracer import sample_of
from rushlight._transforms.functional import _scattered
from rushlight.export._capture import Builder, with_enough_samples
from rushlight.export._expansion import Opaque, expand, inline, is_private
from rushlight.export._tracer import ExportTracer
from rushlight.export.decomp_utils import OwnDecomposition
from rushlight.export.exported_program import ExportedProgram
from rushlight.export.graph_signature import InputKind, OutputKind
from rushlight.fx.graph_module import GraphModule

_MUTATIONS = {
    InputKind.PARAMETER: OutputKind.PARAMETER_MUTATION,
    InputKind.BUFFER: OutputKind.BUFFER_MUTATION,
    InputKind.CONSTANT_TENSOR: OutputKind.BUFFER_MUTATION,
    InputKind.USER_INPUT: OutputKind.USER_INPUT_MUTATION,
}
_TAKE_NUMBERS = ("add", "sub", "mul", "div", "floor_divide")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
Step = tuple[Operator, tuple[Any, ...], int | None]


@dataclasses.dataclass(eq=False)
class _Memory:
    """What a tensor and its views share: the value that the whole tensor has now."""

    value: Traced
    graph: Any
    is_written: bool = False


@dataclasses.dataclass
class _Place:
    """Where a tensor lies in its memory, and its value when that last had the value `seen`."""

    memory: _Memory
    steps: tuple[Step, ...]
    seen: Traced
    value: Traced


def _step(op: Operator, args: tuple[Any, ...], index: int | None) -> Step:
    """Return one of several views as a view of its own, which has a scatter of its own."""
    if op.name == "unbind":
        return registry.find("select.int"), (args[0], index), None
    if op.name == "split_with_sizes":
        start = sum(args[0][:index])
        return registry.find("slice.Tensor"), (args[1], start, start + args[0][index], 1), None
    return op, args, index


class Functionaliser(ExportTracer):
    """Records pure calls only. A write gives memory a new value, and views are then taken again."""

    def __init__(self, samples: Samples, table: Mapping[Any, Any]) -> None:
        super().__init__(samples)
        self.table = table
        self.expanding: set[Operator] = set()

    def place_of(self, tensor: Traced) -> _Place:
        if "_place" not in vars(tensor):
            value = Traced.of(self, tensor._source, tensor._samples)
            tensor._place = _Place(_Memory(value, tensor._source.graph), (), value, value)
        return tensor._place

    def follow(self, value: Any) -> Any:
        value = super().follow(value)
        place = vars(value).get("_place") if type(value) is Traced else None
        if place is not None and place.seen is not place.memory.value:
            current = place.memory.value
            for op, args, index in place.steps:
                current = self._fresh(current)
                current = self.call(op, (current, *args))
                current = current if index is None else current[index]
            if self.graph is not place.memory.graph:
                return current
            place.seen, place.value = place.memory.value, current
            value._become(current._source, current._samples)
        return value

    def _fresh(self, tensor: Traced) -> Traced:
        """Return the same value as a tensor that nothing else is a view of."""
        return Traced.of(self, tensor._source, tensor._samples)

    def call(self, op: Operator, args: Sequence[Any]) -> Any:
        args = map_aggregate(tuple(args), self.follow)
        if op.written:
            return self._write(op, args)
        rule = None if op in self.expanding else self.table.get(op.public)
        if rule is not None and type(rule) is not OwnDecomposition:
            result = self._apply(rule, op, args)
            if result is not NotImplemented:
                return result
        may_alias = op.kind is Kind.COMPOSITE and op.schema.has_alias_annotations
        if op.must_be_expanded or rule is not None or may_alias and op.namespace == "aten":
            try:
                return expand(self, op, args, allows_private=op.must_be_expanded)
            except Opaque as reason:
                if op.must_be_expanded:
                    raise NotImplementedError(f"{op} has to be expanded, but {reason}") from None
        made_up = self.made_up
        result = super().call(op, args)
        if op.schema.has_alias_annotations:
            self._link(op, args, result, self.made_up > made_up)
        return result

    def _apply(self, rule: Callable[..., Any], op: Operator, args: Sequence[Any]) -> Any:
        positional, keywords = as_call(op, args, "operator")
        self.expanding.add(op)
        try:
            result = rule(*positional, **keywords)
        finally:
            self.expanding.discard(op)
        return result if result is NotImplemented else plans.package(op, result, None)

    def _link(self, op: Operator, args: Sequence[Any], result: Any, made_up: bool) -> None:
        """Note which results are views. Those of made-up values may be, and cannot show it."""
        source = self.place_of(args[0])
        storage = args[0]._samples[0]._shared_storage()
        for at, view in enumerate(tensors_in(result)):
            if made_up or view._samples[0]._shared_storage() is storage:
                step = _step(op, tuple(args[1:]), None if view is result else at)
                view._place = _Place(source.memory, (*source.steps, step), source.seen, view)

    # Writes.

    def _write(self, op: Operator, args: Sequence[Any]) -> Any:
        if Tag.inplace_view in op.tags:
            return self._change_view(op, args)
        if op.name == "_native_batch_norm_legit" and not op.overload:
            *results, mean, variance = self.call(registry.find(f"{op.name}_functional"), args)
            if args[5]:
                self.overwrite(args[3], mean)
                self.overwrite(args[4], variance)
            return tuple(results)
        # A private functional form would be expanded, into this very call on a copy.
        if op.functional is not None and (
            op.kind is Kind.PRIMITIVE or not is_private(op.functional)
        ):
            value = self.call(op.functional, args)
            if value is not args[0]:
                self.overwrite(args[0], value)
            return args[0]
        if op.namespace == "aten":
            with contextlib.suppress(Opaque):
                return expand(self, op, args, allows_private=True)
        raise NotImplementedError(f"{op} writes to its arguments and has no functional form")

    def _change_view(self, op: Operator, args: Sequence[Any]) -> Traced:
        tensor = args[0]
        pure = registry.packet("aten", op.name[:-1])
        view = pure.get(op.overload) or pure.get("int")
        if view is None or self.place_of(tensor).memory.value._source.op == "placeholder":
            raise NotImplementedError(f"{op} has no functional form for this tensor")
        changed = self.call(view, args)
        tensor._place = self.place_of(changed)
        tensor._become(changed._source, changed._samples)
        return tensor

    def overwrite(self, tensor: Traced, value: Traced) -> None:
        place = self.place_of(tensor)
        memory, steps = place.memory, place.steps
        if memory.graph is not self.graph:
            raise RuntimeError("a branch of torch.cond may not write to a tensor from outside it")
        if any(op.kind is not Kind.VIEW for op, _, _ in steps):
            raise NotImplementedError("cannot functionalise a write to this view of a dynamic size")
        if not dtypes.can_cast(value.dtype, tensor.dtype):
            raise RuntimeError(
                f"a {value.dtype} result can't be written to a {tensor.dtype} tensor"
            )

        def whole(base: Tensor, value: Tensor, arguments: Any) -> Tensor:
            path = [(op, each, index) for (op, _, index), each in zip(steps, arguments)]
            value = _scattered(base, path, value.to(tensor.dtype)) if path else value
            is_alike = (value.dtype, value.stride()) == (base.dtype, base.stride())
            return value if is_alike else registry.find("copy").code.boxed(base, value, False)

        given = self._fresh(memory.value), self._fresh(value), [args for _, args, _ in steps]
        try:
            memory.value = self._fresh(inline(self, whole, given))
        except Opaque as reason:
            raise NotImplementedError(f"cannot functionalise a write to a view: {reason}") from None
        memory.is_written = True


def _retrace(program: ExportedProgram, make: Callable[[Samples], ExportTracer]) -> ExportedProgram:
    run, signature = function_of(program.graph), program.graph_signature
    # The graph's own assertions hold the sizes to what it was exported for.
    symbols = program.symbols

    def trace(samples: Samples) -> ExportedProgram:
        tracer = make(samples)
        tracer.is_retracing = True
        builder, accepted, inputs = Builder(tracer), iter(program.accepted), []
        for spec in signature.input_specs:
            if spec.target is None:
                inputs.append(builder.add_input(spec.arg.name, next(accepted)))
            else:
                state = program.state(spec.target)
                inputs.append(builder.add_state(spec.kind, spec.target, state, spec.persistent))
        named = {
            spec.target or spec.arg.name: (spec, x)
            for spec, x in zip(signature.input_specs, inputs)
        }
        with tracer.active():
            results = zip(signature.output_specs, run(program.graph_module, *inputs))
            outputs = [(spec.kind, spec.target, value) for spec, value in results]
            if isinstance(tracer, Functionaliser):
                outputs = _with_mutations(tracer, named, outputs)
        dialect = "ATEN" if isinstance(tracer, Functionaliser) else program.dialect
        return builder.finish(
            outputs, program.call_spec, {}, example_inputs=program.example_inputs, dialect=dialect
        )

    with local.using(grad_enabled=True, autocast=None):
        return with_enough_samples(symbols, trace)


def _with_mutations(
    tracer: Functionaliser, inputs: dict[str, Any], outputs: list[Any]
) -> list[Any]:
    """Return the outputs, led by the final value of each input that was written."""
    written: dict[int, Any] = {}
    for name, (spec, value) in inputs.items():
        if type(value) is Traced and tracer.place_of(value).memory.is_written:
            written.setdefault(id(value), (_MUTATIONS[spec.kind], name, tracer.follow(value)))
    return [*written.values(), *((kind, name, tracer.follow(x)) for kind, name, x in outputs)]


def _remove_dead_code(module: GraphModule) -> None:
    for node in module.graph.nodes:
        for arg in node.args:
            if isinstance(arg, GraphModule):
                _remove_dead_code(arg)
    module.graph.eliminate_dead_code()


def functionalise(program: ExportedProgram, table: Mapping[Any, Any]) -> ExportedProgram:
    result = _retrace(program, lambda samples: Functionaliser(samples, table))
    _remove_dead_code(result.graph_module)
    return result


class _StrictTracer(ExportTracer):
    """Passes a number in the place of a tensor only to the operators where ATen allows that."""

    def record(self, op: Operator, args: Sequence[Any]) -> Any:
        places = [at for at, each in enumerate(op.code.arguments) if each.name in op.numbers]
        numbers = [at for at in places if isinstance(args[at], (int, float, complex))]
        if not numbers or op.name.removesuffix("_") in _TAKE_NUMBERS:
            return super().record(op, args)
        if numbers == [1] and op.name.removesuffix("_") in _COMPARISONS:
            return super().record(registry.packet("aten", op.name)["Scalar"], args)
        operands, args = sample_of([args[at] for at in places], 0), list(args)
        dtype = rushlight.result_type(operands[0], operands[-1])
        for at in numbers:
            args[at] = aten.scalar_tensor(args[at], dtype=dtype)
        return super().record(op, args)


def with_sizes(program: ExportedProgram) -> ExportedProgram:
    """Return the program as a file has it, with every node's `meta["val"]` up to date."""
    return _retrace(program, _StrictTracer)
