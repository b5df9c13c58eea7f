"""`export.save`: a program in PyTorch's `.pt2` format."""

from __future__ import annotations

import io
import json
import math
import operator
from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight._core.devices import Device
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._graphs import sizes
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node
from rushlight._graphs.sizes import Symbolic
from rushlight.export import _format
from rushlight.export._cond import HIGHER_ORDER
from rushlight.export._rewriting import with_sizes
from rushlight.export.exported_program import ExportedProgram
from rushlight.export.graph_signature import ConstantArgument, InputKind, InputSpec, OutputKind
from rushlight.fx.graph_module import GraphModule
from rushlight.utils._pytree import treespec_dumps

_TARGETS = {function: name for name, function in (sizes.FUNCTIONS | HIGHER_ORDER).items()}
_CPU = {"type": "cpu", "index": None}
_PLAIN = {bool: "bool", int: "int", float: "float", str: "string"}
_NON_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}


def _plain(value: Any) -> Any:
    return _NON_FINITE.get(repr(value), value) if type(value) is float else value


def _tensor_meta(spec: Spec, shape: Any, strides: Any, offset: int, requires_grad: bool) -> Any:
    return {
        "dtype": _format.CODE_OF[spec.dtype][1], "sizes": shape, "requires_grad": requires_grad,
        "device": _CPU, "strides": strides, "storage_offset": {"as_int": offset}, "layout": 7,
    }  # fmt: skip


class _Expressions:
    """Writes sizes in the symbols. One that fits no formula gets a symbol of its own."""

    def __init__(self, program: ExportedProgram) -> None:
        self.ranges = {
            name: {"min_val": low, "max_val": None if high == math.inf else high}
            for name, (low, high) in program.range_constraints.items()
        }
        self.texts: dict[Any, str] = {}

    def size(self, tracer: Any, values: Sequence[int], from_data: bool = False) -> Any:
        if not from_data and not tracer.samples.varies(values):
            return {"as_int": values[0]}
        key = tracer.samples.key(values), from_data
        if key not in self.texts:
            formula = None if from_data else tracer.formula(values)
            self.texts[key] = self._text(tracer, formula) if formula else self._unknown()
        hint = None if "Symbol('u" in self.texts[key] else {"as_int": values[0]}
        return {"as_expr": {"expr_str": self.texts[key], "hint": hint}}

    def _unknown(self) -> str:
        name = f"u{len(self.texts)}"
        self.ranges[name] = {"min_val": 0, "max_val": None}
        return f"Symbol('{name}', integer=True)"

    def _text(self, tracer: Any, formula: Any) -> str:
        names = [symbol.name for symbol in tracer.samples.values]
        factors = [f"Integer({formula.scale})"] * (formula.scale != 1)
        factors += [f"Symbol('{names[at]}', positive=True, integer=True)" for at in formula.factors]
        text = factors[0] if len(factors) == 1 else f"Mul({', '.join(factors)})"
        text = f"Add({text}, Integer({formula.offset}))" if formula.offset else text
        return text if formula.divisor == 1 else f"FloorDiv({text}, Integer({formula.divisor}))"

    def tensor(self, value: Any) -> Any:
        specs = [sample._spec for sample in value._samples]
        shape, strides = (
            [
                self.size(value._tracer, each)
                for each in zip(*(getattr(spec, field) for spec in specs))
            ]
            for field in ("shape", "strides")
        )
        return _tensor_meta(value._spec, shape, strides, 0, value._needs_grad)


class _GraphWriter:
    def __init__(self, expressions: _Expressions) -> None:
        self.expressions = expressions
        self.values: dict[str, dict[str, Any]] = {
            f"{kind}_values": {}
            for kind in ("tensor", "sym_int", "sym_bool", "sym_float", "custom_obj")
        }

    def define(self, name: str, value: Any) -> Any:
        """Describe a node's value, and return the argument that names it."""
        if isinstance(value, Tensor):
            self.values["tensor_values"][name] = self.expressions.tensor(value)
            return {"as_tensor": {"name": name}}
        if not isinstance(value, Symbolic):
            return self.argument(value)
        kind = value.plain.__name__
        if kind == "int":
            described = self.expressions.size(value.tracer, value.values, value.from_data)
        else:
            described = {f"as_{kind}": _plain(value.values[0])}
        self.values[f"sym_{kind}_values"][name] = described
        return {f"as_sym_{kind}": {"as_name": name}}

    def argument(self, value: Any, base: str = "") -> Any:
        if type(value) is Node:
            return self.define(value.name, value.meta["val"])
        if value is None:
            return {"as_none": True}
        if type(value) in _PLAIN:
            return {f"as_{_PLAIN[type(value)]}": _plain(value)}
        if isinstance(value, (tuple, list)):
            return self._list([self.argument(item) for item in value], base)
        if isinstance(value, GraphModule):
            graph = _GraphWriter(self.expressions).graph(value.graph)
            self.expressions.texts[id(value)] = ""
            return {"as_graph": {"name": f"subgraph_{len(self.expressions.texts)}", "graph": graph}}
        if isinstance(value, Device):
            return {"as_device": {"type": value.type, "index": value.index}}
        if isinstance(value, complex):
            return {"as_complex": {"real": _plain(value.real), "imag": _plain(value.imag)}}
        if value not in _format.CODE_OF:
            raise RuntimeError(f"a program that holds a {type(value).__name__} cannot be saved")
        return dict([_format.CODE_OF[value]])

    def _list(self, items: list[Any], base: str) -> Any:
        kinds = {kind for item in items for kind in item}
        if "as_none" in kinds or base == "Tensor?":
            return {"as_optional_tensors": items}
        if not kinds:
            return {
                {"Tensor": "as_tensors", "float": "as_floats", "bool": "as_bools"}.get(
                    base, "as_ints"
                ): []
            }
        if "as_tensor" in kinds and len(kinds) > 1:
            raise RuntimeError("a list that mixes tensors and numbers cannot be saved")
        for kind in ("int", "float", "bool"):
            if f"as_sym_{kind}" in kinds:
                return {f"as_sym_{kind}s": [item.get(f"as_sym_{kind}", item) for item in items]}
        kind = "as_float" if "as_float" in kinds else kinds.pop()
        return {f"{kind}s": [value for item in items for value in item.values()]}

    def _inputs(self, node: Node) -> list[Any]:
        if (op := node.operator) is None:
            names = [""] * len(node.args) if node.target in HIGHER_ORDER.values() else "abc"
            return [
                {"name": n, "arg": self.argument(x, "Tensor"), "kind": 1}
                for n, x in zip(names, node.args)
            ]
        given = dict(zip([argument.name for argument in op.schema.arguments], node.args))
        return [
            {
                "name": argument.name,
                "arg": self.argument(
                    (given | node.kwargs)[argument.name],
                    argument.type.base + "?" * argument.type.optional_items,
                ),
                "kind": 1 if argument.name in given else 2,
            }
            for argument in op.schema.arguments
            if argument.name in given or argument.name in node.kwargs
        ]

    def _outputs(self, node: Node) -> list[Any]:
        value = node.meta.get("val")
        if not isinstance(value, list):
            return [] if value is None else [self.define(node.name, value)]
        names = {user.args[1]: user.name for user in node.users}
        items = [
            self.define(names.get(at, f"{node.name}_unused_{at}"), x) for at, x in enumerate(value)
        ]
        is_list = node.operator is not None and node.target._returns_list
        return [self._list(items, "Tensor")] if is_list else items

    def graph(self, graph: Graph) -> Any:
        inputs = [self.argument(node) for node in graph.placeholders]
        nodes: list[Any] = [
            {
                "target": _format.target_of(node.operator)
                if node.operator
                else _TARGETS[node.target],
                "inputs": self._inputs(node),
                "outputs": self._outputs(node),
                "metadata": {},
                "is_hop_single_tensor_return": False
                if node.target in HIGHER_ORDER.values()
                else None,
                "name": node.name,
            }
            for node in graph.find_nodes(op="call_function")
            if node.target is not operator.getitem
        ]
        outputs = [self.argument(value) for value in graph.output_node().args[0]]
        return {
            "inputs": inputs,
            "outputs": outputs,
            "nodes": nodes,
            **self.values,
            "is_single_tensor_return": False,
        }


def _input_spec(spec: InputSpec, arg: Any) -> Any:
    if type(spec.arg) is ConstantArgument:
        return {"constant_input": {"name": spec.arg.name, "value": arg}}
    if spec.kind is InputKind.USER_INPUT:
        return {"user_input": {"arg": arg}}
    kind = "tensor_constant" if spec.kind is InputKind.CONSTANT_TENSOR else spec.kind.name.lower()
    persistent = {"persistent": spec.persistent} if kind == "buffer" else {}
    return {kind: {"arg": arg["as_tensor"], f"{kind}_name": spec.target, **persistent}}


def _output_spec(spec: Any, arg: Any) -> Any:
    if spec.kind is OutputKind.USER_OUTPUT:
        return {"user_output": {"arg": arg}}
    kind = spec.kind.name.lower()
    return {kind: {"arg": arg["as_tensor"], kind.replace("mutation", "name"): spec.target}}


def _model(program: ExportedProgram) -> Any:
    expressions, signature = _Expressions(program), program.graph_signature
    graph = _GraphWriter(expressions).graph(program.graph)
    in_spec, out_spec = map(treespec_dumps, program.call_spec)
    call: dict[str, Any] = {
        "inputs": [],
        "outputs": [],
        "in_spec": in_spec,
        "out_spec": out_spec,
        "forward_arg_names": None,
    }
    module = {
        "graph": graph,
        "signature": {
            "input_specs": list(map(_input_spec, signature.input_specs, graph["inputs"])),
            "output_specs": list(map(_output_spec, signature.output_specs, graph["outputs"])),
        },
        "module_call_graph": [{"fqn": "", "signature": call}],
        "metadata": {},
        "treespec_namedtuple_fields": {},
    }
    return {
        "graph_module": module,
        "opset_version": {"aten": 10}, "range_constraints": expressions.ranges,
        "schema_version": _format.SCHEMA_VERSION, "verifiers": [program.dialect],
        "torch_version": str(rushlight.__version__), "guards_code": [],
    }  # fmt: skip


def _tensors(config: str, stem: str, tensors: dict[str, Tensor], parameters: Any) -> dict[str, Any]:
    """Return the members that hold tensors: each storage once, and the tensors' places."""
    paths: dict[Any, str]
    folder, members, entries, paths = config.rpartition("/")[0], {}, {}, {}
    for name, tensor in tensors.items():
        if not tensor.is_cpu:
            raise RuntimeError(
                f"{name} is on the {tensor.device} device, and has no values to save"
            )
        stored = tensor.detach().resolve_conj().resolve_neg()
        stored._settle("export.save")
        storage, spec = stored._shared_storage(), stored._spec
        path = paths.setdefault(storage, f"{stem}_{len(paths)}")
        members[f"{folder}/{path}"] = storage.bytes()[: storage.nbytes].data
        shape, strides = ([{"as_int": n} for n in each] for each in (spec.shape, spec.strides))
        meta = _tensor_meta(spec, shape, strides, stored.storage_offset(), tensor.requires_grad)
        entries[name] = {
            "path_name": path,
            "is_param": name in parameters,
            "use_pickle": False,
            "tensor_meta": meta,
        }
    return members | {config: json.dumps({"config": entries})}


def save(
    ep: ExportedProgram,
    f: Any,
    *,
    extra_files: dict[str, Any] | None = None,
    opset_version: dict[str, int] | None = None,
    pickle_protocol: int = 2,
) -> None:
    """Write a program to a path or a file, in the format that PyTorch reads too."""
    if not isinstance(ep, ExportedProgram):
        raise TypeError(f"The 'ep' parameter must be an ExportedProgram, got {type(ep).__name__}")
    program, examples = with_sizes(ep), io.BytesIO()
    model = _model(program)
    model["opset_version"] |= opset_version or {}
    if program.example_inputs is not None:
        rushlight.save(program.example_inputs, examples, pickle_protocol=pickle_protocol)
    parameters = program.graph_signature.parameters
    members = {
        "archive_format": "pt2", "archive_version": "0", ".data/version": "6\n",
        "byteorder": "little",
        _format.MODEL: json.dumps(model), _format.SAMPLES: examples.getvalue(),
        **_tensors(_format.WEIGHTS, "weight", program.state_dict, parameters),
        **_tensors(_format.CONSTANTS, "tensor", program.constants, ()),
        **{f"extra/{name}": content for name, content in (extra_files or {}).items()},
    }  # fmt: skip
    _format.write_archive(f, members)
