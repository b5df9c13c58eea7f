"""Translates an exported program to an ONNX model."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node, map_arg, name_of
from rushlight._graphs.sizes import Symbolic
from rushlight._graphs.source import by_position
from rushlight.export import ExportedProgram, cond, default_decompositions
from rushlight.export.graph_signature import OutputKind
from rushlight.onnx import _layers  # noqa: F401 (It adds rules.)
from rushlight.onnx._builder import Builder, Value, code_of, onnx
from rushlight.onnx._rules import NUMBER_RULES, RULES

_NUMBER_DTYPES = {int: dtypes.int64, float: dtypes.float64, bool: dtypes.bool}


def _described(value: Any, name: str = "") -> Any:
    if isinstance(value, list):
        return list(map(_described, value))
    if isinstance(value, Symbolic):
        return Value(name, _NUMBER_DTYPES[value.plain])
    if isinstance(value, Tensor):
        return Value(name, value.dtype, tuple(n if type(n) is int else None for n in value.shape))
    return None


def _info(name: str, value: Any) -> Any:
    shape: list[Any] = []
    for size in value.shape if isinstance(value, Tensor) else ():
        labels = {symbol.name: symbol.label for symbol in value._tracer.samples.values}
        text = repr(size)
        shape.append(size if type(size) is int else None if text == "u" else labels.get(text, text))
    return onnx.helper.make_tensor_value_info(name, code_of(_described(value).dtype), shape)


def _translate(builder: Builder, node: Node, args: Any, kwargs: Any) -> Any:
    if node.target is operator.getitem:
        return args[0][args[1]]
    if node.target is cond:
        return _branches(builder, *args)
    op = node.operator
    if op is None:
        rule = NUMBER_RULES.get(node.target.__name__)
    else:
        rule = RULES.get(op.name) if op.namespace == "aten" else None
        args = by_position(op, args, kwargs)
    result = NotImplemented if rule is None else rule(builder, *args)
    if result is NotImplemented:
        raise NotImplementedError(
            f"{name_of(node.target)} with these arguments has no translation to ONNX"
        )
    return result


def _add_nodes(builder: Builder, graph: Graph, inputs: Sequence[Any]) -> list[Any]:
    """Translate a graph's calls, and return its outputs."""
    values = dict(zip(graph.placeholders, inputs))
    for node in graph.find_nodes(op="call_function"):
        builder.result = described = _described(node.meta.get("val"))
        result = _translate(builder, node, *map_arg((node.args, node.kwargs), values.__getitem__))
        if isinstance(described, list):
            result = [x and dataclasses.replace(d, name=x.name) for d, x in zip(described, result)]
        elif described is not None:
            result = dataclasses.replace(described, name=result.name)
        values[node] = result
    return list(map_arg(graph.output_node().args[0], values.__getitem__))


def _branches(builder: Builder, test: Any, then: Any, otherwise: Any, operands: Any) -> Any:
    graphs = []
    for module in (then, otherwise):
        inner = Builder(builder.serial)
        outputs = [inner.Identity(x) for x in _add_nodes(inner, module.graph, operands)]
        infos = [
            onnx.helper.make_tensor_value_info(x.name, code_of(x.dtype), None) for x in outputs
        ]
        graphs.append(
            onnx.helper.make_graph(inner.nodes, f"branch_{next(inner.serial)}", [], infos)
        )
    test = builder.cast(test, dtypes.bool)
    return builder.several("If", len(outputs), test, then_branch=graphs[0], else_branch=graphs[1])


def translate(
    program: ExportedProgram, input_names: Sequence[str], output_names: Sequence[str], opset: int
) -> Any:
    table = {op: rule for op, rule in default_decompositions().items() if op._opname not in RULES}
    program = program.run_decompositions(table)
    builder, names, inputs, infos, weights = Builder(), iter(input_names), [], [], []
    for node, spec in zip(program.graph.placeholders, program.graph_signature.input_specs):
        value, name = node.meta["val"], spec.target
        if name is None and isinstance(value, Tensor):
            infos.append(_info(name := next(names, node.name), value))
        elif name is not None and node.users:
            state = program.state(name).detach().contiguous()
            weights.append(onnx.numpy_helper.from_array(state.resolve_conj()._array, name))
        inputs.append(_described(value, name or ""))
    results = zip(
        program.graph_signature.output_specs,
        program.graph.output_node().args[0],
        _add_nodes(builder, program.graph, inputs),
    )
    outputs: list[Any]
    names, outputs = iter(output_names), []
    for output, node, value in results:
        if output.kind is OutputKind.USER_OUTPUT and type(node) is Node:
            name = next(names, f"output_{len(outputs)}")
            builder.nodes.append(onnx.helper.make_node("Identity", [value.name], [name]))
            outputs.append(_info(name, node.meta["val"]))
    graph = onnx.helper.make_graph(builder.nodes, "main_graph", infos, outputs, weights)
    imports = [onnx.helper.make_opsetid("", opset)]
    return onnx.helper.make_model_gen_version(
        graph, opset_imports=imports, producer_name="rushlight"
    )
