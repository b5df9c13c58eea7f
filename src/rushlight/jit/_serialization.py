"""`jit.save` and `jit.load`. The format is rushlight's own: graphs as JSON, beside the tensors.

A file holds no code. It names operators, the functions of `_prims.py` and the library's layers.
"""

from __future__ import annotations

import collections
import contextlib
import io
import json
from typing import Any

import rushlight
from rushlight import nn
from rushlight._core.devices import Device
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph, Node
from rushlight.export import _format
from rushlight.fx.graph_module import is_library
from rushlight.jit import _prims
from rushlight.jit._calls import has_hooks, library_layer
from rushlight.jit._script import (
    Program,
    ScriptFunction,
    ScriptModule,
    compile_methods,
    scripted_class,
)
from rushlight.jit._source import FrontendError
from rushlight.jit._types import ANY, TENSOR, Type
from rushlight.nn.modules._members import KINDS

_VERSION, _MAX_NESTING = 1, 60
_PROGRAM, _TENSORS = "script.json", "tensors.pt"
_SEQUENCES = {"tuple": tuple, "list": list, "set": set}
_BOOKKEEPING = {*vars(nn.Module()), "_methods", "_original"} - {
    "training",
    "_non_persistent_buffers_set",
    *KINDS,
}


def _layer_named(name: str) -> type:
    found = getattr(nn, name, None) or getattr(nn.modules.linear, name, None)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise ValueError(f"{name[:100]!r} is not a layer of torch.nn")
    return found


class _Writer:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.indices: dict[Any, int] = {}  # Of the modules and nodes written so far.
        self.places: dict[int, int] = {}  # Of tensors, by identity.

    def value(self, value: Any) -> Any:
        """Return a value as JSON: a scalar, or else a list that starts with a kind."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, (Node, nn.Module)) and value in self.indices:
            return ["seen", self.indices[value]]
        if isinstance(value, Tensor):
            if self.places.setdefault(id(value), len(self.tensors)) == len(self.tensors):
                self.tensors.append(value)
            return ["tensor", self.places[id(value)]]
        if isinstance(value, nn.Module):
            return self._module(value)
        if isinstance(value, Type):
            return ["type", value.name, self.value(value.items), value.fields]
        if hasattr(value, "_fields"):
            return ["named", type(value).__name__, value._fields, self.value(tuple(value))]
        if isinstance(value, dict):
            return ["dict", [[self.value(key), self.value(item)] for key, item in value.items()]]
        for name, cls in _SEQUENCES.items():
            if isinstance(value, cls):
                return [name, list(map(self.value, value))]
        if type(value) is slice:
            return ["slice", self.value((value.start, value.stop, value.step))]
        if type(value) is complex:
            return ["complex", value.real, value.imag]
        if value is ... or isinstance(value, Device):
            return ["ellipsis"] if value is ... else ["device", str(value)]
        if value in _format.CODE_OF:
            return ["code", *_format.CODE_OF[value]]
        if (path := _prims.name_of(value)) is None:
            raise RuntimeError(
                f"Could not export Python value or function call {value!r}: remove it, or mark "
                "its caller with torch.jit.unused"
            )
        return ["function", path]

    def _module(self, module: Any) -> Any:
        if has_hooks(module):
            raise RuntimeError(f"a {type(module).__name__} that has hooks cannot be saved")
        self.indices[module] = index = len(self.indices)
        is_scripted = isinstance(module, ScriptModule)
        layer = module._layer if is_scripted else library_layer(module)
        for cls in type(module).__mro__ if layer else ():
            own = (
                not is_library(cls)
                and cls not in layer.__mro__
                and not issubclass(cls, ScriptModule)
            )
            if own and any(
                callable(getattr(layer, name, None))
                for name in vars(cls)
                if name not in ("__init__", "reset_parameters", "extra_repr")
            ):
                raise RuntimeError(
                    f"{cls.__name__} changes how {layer.__name__} works, so it cannot be saved"
                )
        state = []
        for name, value in module.__getstate__().items():
            # A user's module may have attributes that its compiled methods never use.
            with contextlib.suppress(
                *[RuntimeError, TypeError] * (layer is None and name not in KINDS)
            ):
                state += [] if name in _BOOKKEEPING else [[name, self.value(value)]]
        if is_scripted and module._original is not None:
            with contextlib.suppress(FrontendError, OSError):
                compile_methods(module)
        methods: Any = {} if is_scripted else None
        for name, program in module._methods.items() if is_scripted else ():
            # A submodule's methods are already inlined wherever they are called.
            with contextlib.suppress(*[RuntimeError] * bool(index)):
                methods[name] = self.program(program)
        return ["module", index, layer and layer.__name__, state, methods]

    def program(self, program: Program) -> Any:
        return {
            "name": program.name,
            "doc": program.doc,
            "graph": self._graph(program.graph.copy()),
        }

    def _graph(self, graph: Graph) -> Any:
        nodes = []
        for node in graph.nodes:
            target = node.target
            if node.op == "call_function":
                target = (
                    _format.target_of(node.operator) if node.operator else self.value(target)[1]
                )
            parts = self.value((node.args, node.kwargs, node.type))
            self.indices[node] = index = len(self.indices)
            nodes.append(
                [index, node.op, target, node.name, parts, list(map(self._graph, node.blocks))]
            )
        return nodes


class _Reader:
    def __init__(self, tensors: list[Tensor]) -> None:
        self.tensors = tensors
        self.seen: dict[int, Any] = {}

    def value(self, data: Any) -> Any:
        if type(data) is not list:
            return data
        kind, *rest = data
        if kind in _SEQUENCES:
            return _SEQUENCES[kind](map(self.value, rest[0]))
        makers: dict[str, Any] = {
            "seen": self.seen.__getitem__,
            "tensor": self.tensors.__getitem__,
            "module": self._module,
            "type": self._type,
            "named": lambda name, fields, items: collections.namedtuple(name, fields)(
                *self.value(items)
            ),
            "dict": lambda pairs: {self.value(key): self.value(item) for key, item in pairs},
            "slice": lambda parts: slice(*self.value(parts)),
            "complex": complex,
            "ellipsis": lambda: ...,
            "device": Device,
            "code": lambda table, code: _format.CODES[table][code],
            "function": self._activation,
        }
        return makers[kind](*rest)

    def _activation(self, name: str) -> Any:
        if not name.startswith("torch::"):
            raise ValueError(f"{name[:100]!r} cannot be a value")
        return _prims.named(name)

    def _type(self, name: str, items: Any, fields: Any) -> Type:
        kind = Type(str(name), self.value(items), tuple(fields))
        return next((usual for usual in (TENSOR, ANY) if usual == kind), kind)

    def _module(self, index: int, layer_name: str | None, state: Any, methods: Any) -> Any:
        layer = None if layer_name is None else _layer_named(layer_name)
        cls: Any = (
            ScriptModule
            if layer is None
            else layer
            if methods is None
            else scripted_class(layer, layer)
        )
        module = self.seen[index] = object.__new__(cls)
        attributes = {str(name): self.value(value) for name, value in state}
        members = [name for kind in KINDS for name in attributes.get(kind, ())]
        for name in (*attributes, *members):
            if (
                name in _BOOKKEEPING
                or name == "_layer"
                or name.startswith("__")
                or callable(getattr(layer or nn.Module, name, None))
            ):
                raise ValueError(f"a module cannot have the attribute {name[:100]!r}")
        if isinstance(module, ScriptModule):
            attributes["_methods"] = {name: self.program(each) for name, each in methods.items()}
        module.__setstate__(attributes)
        return module

    def program(self, data: Any) -> Program:
        graph = self._graph(data["graph"], None, 0)
        graph.lint()
        program = Program(str(data["name"]), graph, data["doc"])
        _ = program.run  # Malformed structure fails now, not at the first call.
        return program

    def _graph(self, nodes: Any, parent: Graph | None, depth: int) -> Graph:
        if depth > _MAX_NESTING:
            raise ValueError(f"blocks are nested more than {_MAX_NESTING} deep")
        graph = Graph(parent=parent)
        for index, op, target, name, parts, blocks in nodes:
            if op == "call_function":
                target = (
                    _format.operator_named(target).public
                    if target.startswith("torch.ops.")
                    else _prims.named(target)
                )
            elif op not in ("placeholder", "output"):
                raise ValueError(f"a node cannot be a {op!r}")
            args, kwargs, kind = self.value(parts)
            node = self.seen[index] = graph.create_node(op, target, args, kwargs, str(name), kind)
            node.blocks = [self._graph(block, graph, depth + 1) for block in blocks]
        return graph


def _as_module(function: ScriptFunction) -> ScriptModule:
    graph, module = function.program.graph.copy(), ScriptModule()
    with graph.inserting_before(None):
        graph.placeholder("self", ANY)
    module._methods["forward"] = Program("forward", graph, function.__doc__)
    return module


def save(m: Any, f: Any, _extra_files: dict[str, Any] | None = None) -> None:
    """Write a scripted or traced module or function to a path or a file. PyTorch cannot read it."""
    if not isinstance(m, (ScriptModule, ScriptFunction)):
        raise TypeError(f"jit.save takes what script or trace returned, not a {type(m).__name__}")
    writer, tensors = _Writer(), io.BytesIO()
    root = writer.value(_as_module(m) if isinstance(m, ScriptFunction) else m)
    rushlight.save(writer.tensors, tensors)
    members = {
        _PROGRAM: json.dumps({"version": _VERSION, "root": root}),
        _TENSORS: tensors.getbuffer(),
    }
    _format.write_archive(
        f, members | {f"extra/{name}": x for name, x in (_extra_files or {}).items()}
    )


def load(
    f: Any, map_location: Any = None, _extra_files: dict[str, Any] | None = None
) -> ScriptModule:
    """Read what `jit.save` wrote. `_extra_files` is filled with the file's extras, as bytes."""
    with _format.reading(f, "an archive of torch.jit.save") as archive:
        if "constants.pkl" in archive.members:
            raise RuntimeError(
                "this TorchScript file is PyTorch's, and holds source code. Write a .pt2 file "
                "with torch.export, which both can read."
            )
        data = archive.json(_PROGRAM)
        if data["version"] != _VERSION:
            raise RuntimeError(
                f"the file has version {data['version']}, and only {_VERSION} can be read"
            )
        tensors = rushlight.load(
            io.BytesIO(archive.read(_TENSORS)), map_location, weights_only=True
        )
        if not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise ValueError("its list of tensors holds something else")
        if not isinstance(module := _Reader(tensors).value(data["root"]), ScriptModule):
            raise ValueError("it holds no module")
        archive.fill(_extra_files, decode=False)
        return module
