"""`export.load`. Nothing in a file is run: names are looked up in tables, and sizes are parsed."""

from __future__ import annotations

import io
import operator
import pickle
from typing import Any

import rushlight
from rushlight._core.devices import CPU, META, Device
from rushlight._core.operator import Operator
from rushlight._core.spec import Spec
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, wrap
from rushlight._graphs import sizes
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node
from rushlight._graphs.source import by_position
from rushlight.export import _format
from rushlight.export._cond import HIGHER_ORDER
from rushlight.export._formulas import Symbols, add_conditions, example_of, union
from rushlight.export.dynamic_shapes import TensorInput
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
from rushlight.nn import Parameter
from rushlight.utils._pytree import treespec_loads

_MAX_NESTING, _MAX_PATH = 16, 100
_STRIDED, _BY_KEYWORD = 7, 2  # The format's codes for a layout, and for a kind of argument.
_PLAIN: dict[str, Any] = {
    "as_int": operator.index,
    "as_float": float,
    "as_bool": bool,
    "as_string": str,
}
_INPUT_KINDS = {
    "parameter": InputKind.PARAMETER,
    "buffer": InputKind.BUFFER,
    "tensor_constant": InputKind.CONSTANT_TENSOR,
}


def _spec(meta: Any, device: Device) -> Spec:
    shape, strides = (list(map(example_of, meta[field])) for field in ("sizes", "strides"))
    if len(shape) != len(strides) or min(strides, default=0) < 0 or meta["layout"] != _STRIDED:
        raise ValueError(
            f"a tensor has sizes {shape}, strides {strides} and layout {meta['layout']}"
        )
    return Spec(shape, _format.CODES["as_scalar_type"][meta["dtype"]], device, strides)


def _as_call(op: Operator, inputs: list[tuple[str, Any, Any]]) -> tuple[list[Any], dict[str, Any]]:
    """Split named inputs into arguments by position and by keyword, which must fit the schema."""
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    positional = [each.name for each in op.schema.arguments if not each.kwarg_only]
    for name, value, kind in inputs:
        is_next = not kwargs and positional[len(args) : len(args) + 1] == [name]
        if is_next and kind != _BY_KEYWORD:
            args.append(value)
        else:
            kwargs[name] = value
    by_position(op, args, kwargs)
    return args, kwargs


class _GraphReader:
    def __init__(self, data: Any, depth: int = 0) -> None:
        if depth > _MAX_NESTING:
            raise ValueError(f"graphs are nested more than {_MAX_NESTING} deep")
        self.data, self.depth, self.graph = data, depth, Graph()
        self.nodes: dict[str, Node] = {}

    def argument(self, arg: Any) -> Any:
        kind, content = union(arg)
        if kind in _PLAIN:
            return _PLAIN[kind](content)
        if kind in _format.CODES:
            return _format.CODES[kind][content]
        if kind in ("as_optional_tensors", "as_sym_ints", "as_sym_floats", "as_sym_bools"):
            return list(map(self.argument, content))
        if kind[:-1] in (*_PLAIN, "as_tensor"):
            return [self.argument({kind[:-1]: item}) for item in content]
        if kind in ("as_sym_int", "as_sym_float", "as_sym_bool", "as_optional_tensor"):
            return self.argument(content)
        if kind in ("as_tensor", "as_name"):
            return self.nodes[content if kind == "as_name" else content["name"]]
        if kind == "as_graph":
            return GraphModule({}, _GraphReader(content["graph"], self.depth + 1).read())
        if kind == "as_device":
            return CPU  # Wherever the program was exported, this is where it runs.
        if kind == "as_complex":
            return complex(float(content["real"]), float(content["imag"]))
        if kind != "as_none":
            raise ValueError(f"an argument has the unknown kind {kind!r}")
        return None

    def _define(self, name: str, node: Node) -> None:
        self.nodes[name] = node
        if meta := self.data["tensor_values"].get(name):
            node.meta["val"] = wrap(None, _spec(meta, META))

    def _name_results(self, node: Node, outputs: list[Any]) -> None:
        for at, output in enumerate(outputs):
            kind, content = union(output)
            name = _name_in(output)
            if name is not None or kind == "as_tensors":
                item = self.graph.create_node(
                    "call_function", operator.getitem, (node, at), None, name
                )
                if name is None:
                    self._name_results(item, [{"as_tensor": each} for each in content])
                else:
                    self._define(name, item)

    def _node(self, data: Any) -> None:
        name, outputs = data["target"], data["outputs"]
        inputs = [
            (each["name"], self.argument(each["arg"]), each.get("kind")) for each in data["inputs"]
        ]
        target: Any = sizes.FUNCTIONS.get(name) or HIGHER_ORDER.get(name)
        kwargs: dict[str, Any]
        args, kwargs = [value for _, value, _ in inputs], {}
        if target is None:
            op = _format.operator_named(name)
            target, (args, kwargs) = op.public, _as_call(op, inputs)
        is_tuple = name in HIGHER_ORDER and not data.get("is_hop_single_tensor_return")
        single = _name_in(outputs[0]) if len(outputs) == 1 and not is_tuple else None
        node = self.graph.create_node("call_function", target, args, kwargs, single)
        if single is not None:
            self._define(single, node)
        elif len(outputs) == 1 and "as_tensors" in outputs[0] and not is_tuple:
            self._name_results(node, [{"as_tensor": each} for each in outputs[0]["as_tensors"]])
        else:
            self._name_results(node, outputs)

    def read(self, input_names: Any = None) -> Graph:
        for at, arg in enumerate(self.data["inputs"]):
            name = _name_in(arg) or (input_names[at] if input_names else "constant")
            self._define(name, self.graph.placeholder(name))
        for node in self.data["nodes"]:
            self._node(node)
        outputs = tuple(map(self.argument, self.data["outputs"]))
        self.graph.output(outputs[0] if self.data.get("is_single_tensor_return") else outputs)
        return self.graph


def _name_in(arg: Any) -> str | None:
    content = union(arg)[1]
    return content.get("name", content.get("as_name")) if isinstance(content, dict) else None


def _tensors(archive: _format.Archive, config: str) -> dict[str, Tensor]:
    folder, tensors = config.rpartition("/")[0], {}
    storages: dict[str, Storage] = {}
    tied: dict[Any, Tensor] = {}
    for name, entry in archive.json(config)["config"].items():
        if entry["use_pickle"]:
            raise RuntimeError(
                f"{name} is stored as a pickle, which could run code, and is not loaded"
            )
        if name.count(".") > _MAX_PATH:
            raise ValueError(f"modules are nested more than {_MAX_PATH} deep")
        path, meta = entry["path_name"], entry["tensor_meta"]
        if path not in storages:
            storages[path] = archive.whole(f"{folder}/{path}")
        spec, storage = _spec(meta, CPU), storages[path]
        offset = example_of(meta["storage_offset"]) * spec.dtype.itemsize
        if offset < 0 or (spec.numel and offset > storage.nbytes - spec.nbytes):
            raise ValueError(f"{name} does not fit in the {storage.nbytes} bytes of {path}")
        tensor = wrap(storage.array(spec, offset), spec, storage, offset)
        tensor = Parameter(tensor, bool(meta["requires_grad"])) if entry["is_param"] else tensor
        tensors[name] = tied.setdefault((path, spec, offset, type(tensor)), tensor)
    return tensors


def _inputs(
    reader: _GraphReader, specs: Any, symbols: Symbols
) -> tuple[list[InputSpec], list[Any]]:
    found, accepted = [], []
    for node, spec, arg in zip(
        reader.graph.placeholders, specs, reader.data["inputs"], strict=True
    ):
        kind, content = union(spec)
        if kind in _INPUT_KINDS:
            target, persistent = str(content[f"{kind}_name"]), content.get("persistent")
            found.append(
                InputSpec(_INPUT_KINDS[kind], TensorArgument(node.name), target, persistent)
            )
        elif kind == "user_input" and "as_tensor" in arg:
            shape = [symbols.size(n) for n in reader.data["tensor_values"][_name_in(arg)]["sizes"]]
            accepted.append(TensorInput.like(node.meta["val"], shape))
            found.append(InputSpec(InputKind.USER_INPUT, TensorArgument(node.name)))
        elif kind in ("user_input", "constant_input") and _name_in(arg) is None:
            accepted.append(reader.argument(arg))
            found.append(InputSpec(InputKind.USER_INPUT, ConstantArgument(node.name, accepted[-1])))
        else:
            raise NotImplementedError(
                f"programs with a {kind} that is {union(arg)[0]} cannot be loaded"
            )
    return found, accepted


def _output(reader: _GraphReader, spec: Any, arg: Any) -> OutputSpec:
    kind, content = union(spec)
    value, target = reader.argument(arg), content.get(kind.replace("mutation", "name"))
    if type(value) is not Node:
        return OutputSpec(OutputKind[kind.upper()], ConstantArgument("", value))
    if kind == "user_input_mutation":
        target = reader.nodes[target].name
    named = (TensorArgument if "as_tensor" in arg else SymIntArgument)(value.name)
    return OutputSpec(OutputKind[kind.upper()], named, target)


def _examples(archive: _format.Archive) -> Any:
    """Example inputs are left out if only a full unpickler could read them."""
    content = archive.record(_format.SAMPLES)
    try:
        return rushlight.load(io.BytesIO(content), "cpu", weights_only=True) if content else None
    except pickle.UnpicklingError:
        return None


def _arguments(program: ExportedProgram, call: Any) -> dict[str, Any]:
    """Return the placeholders of the user's inputs, nested and named as `forward` has them."""
    pairs = zip(program.graph.placeholders, program.graph_signature.input_specs)
    leaves = [node for node, spec in pairs if spec.kind is InputKind.USER_INPUT]
    args, kwargs = program.call_spec.in_spec.unflatten(leaves)
    return {"flat_args": leaves, **dict(zip(call["forward_arg_names"] or (), args)), **kwargs}


def _model(archive: _format.Archive, opsets: dict[str, int]) -> Any:
    """Return the program's JSON, if the format and every version are as expected."""
    if archive.record("archive_format") != b"pt2":
        raise ValueError("its format is not pt2")
    if "byteorder" in archive.members and archive.record("byteorder") != b"little":
        raise ValueError("its byte order is not little")
    model = archive.json(_format.MODEL)
    version = archive.record("archive_version").decode(), model["schema_version"]["major"]
    if version != ("0", _format.SCHEMA_VERSION["major"]):
        raise RuntimeError(
            f"the file has archive and schema versions {version}, and only version 0 with "
            "schema version 8 can be read"
        )
    for name, wanted in opsets.items():
        if model["opset_version"].get(name, wanted) != wanted:
            raise RuntimeError(f"the file has version {model['opset_version'][name]} of {name}")
    return model


def load(
    f: Any, *, extra_files: dict[str, Any] | None = None, expected_opset_version: Any = None
) -> ExportedProgram:
    """Read a `.pt2` file of rushlight's or PyTorch's. `extra_files` is filled with its extras."""
    with _format.reading(f, "a .pt2 archive") as archive:
        model = _model(archive, expected_opset_version or {})
        module = model["graph_module"]
        specs, reader = module["signature"], _GraphReader(module["graph"])
        graph = reader.read(
            [union(spec)[1].get("name", "constant") for spec in specs["input_specs"]]
        )
        inputs, accepted = _inputs(
            reader, specs["input_specs"], Symbols(model["range_constraints"])
        )
        outputs = zip(specs["output_specs"], module["graph"]["outputs"], strict=True)
        call = module["module_call_graph"][0]["signature"]
        program = ExportedProgram(
            GraphModule({}, graph),
            ExportGraphSignature(inputs, [_output(reader, *pair) for pair in outputs]),
            _tensors(archive, _format.WEIGHTS),
            _tensors(archive, _format.CONSTANTS),
            CallSpec(treespec_loads(call["in_spec"]), treespec_loads(call["out_spec"])),
            accepted,
            _examples(archive),
            "ATEN" if "ATEN" in model["verifiers"] else "TRAINING",
        )
        program.validate()
        if model.get("guards_code"):
            add_conditions(graph, model["guards_code"], _arguments(program, call))
        program.module()  # A name that is missing or cannot be an attribute fails now, not later.
        archive.fill(extra_files, decode=True)
        return program
