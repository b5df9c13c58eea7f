"""`jit.save`. The format is rushlight's own: graphs as JSON, beside the tensors."""

from __future__ import annotations

import contextlib
import io
import json
from typing import Any

import numpy as np

import rushlight
from rushlight import nn
from rushlight._core.devices import Device
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node
from rushlight.export import _format
from rushlight.fx.graph_module import is_library
from rushlight.jit import _prims
from rushlight.jit._calls import has_hooks, library_layer
from rushlight.jit._script import Program, ScriptFunction, ScriptModule, compile_methods
from rushlight.jit._source import FrontendError
from rushlight.jit._types import ANY, Type
from rushlight.nn.modules._members import KINDS

# Raise it when a reader of the last release would misread a file, and keep reading older ones.
VERSION = 1
PROGRAM, TENSORS = "script.json", "tensors.pt"
SEQUENCES = {"tuple": tuple, "list": list, "set": set}
BOOKKEEPING = {*vars(nn.Module()), "_methods", "_original"} - {
    "training",
    "_non_persistent_buffers_set",
    *KINDS,
}


def _refuse_overrides(own: type, layer: type) -> None:
    """A library layer is saved by its name, which would lose the methods of a subclass."""
    for cls in own.__mro__:
        if not (is_library(cls) or cls in layer.__mro__ or issubclass(cls, ScriptModule)):
            names = vars(cls).keys() - {"__init__", "reset_parameters", "extra_repr"}
            if any(callable(getattr(layer, name, None)) for name in names):
                raise RuntimeError(
                    f"{cls.__name__} changes how {layer.__name__} works, so it cannot be saved"
                )


class _Writer:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.indices: dict[Any, int] = {}  # Of the modules and nodes written so far.
        self.places: dict[int, int] = {}  # Of tensors, by identity.
        # The attributes that could not be written, with the reasons, and those that graphs read.
        self.dropped: dict[str, Exception] = {}
        self.read: set[str] = set()

    def value(self, value: Any) -> Any:
        """Return a value as JSON: a scalar, or else a list that starts with a kind."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, np.generic):
            return self.value(value.item())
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
        for name, cls in SEQUENCES.items():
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
        if layer:
            _refuse_overrides(type(module), layer)
        state = self._state(module, may_drop=layer is None)
        if is_scripted and module._original is not None:
            with contextlib.suppress(FrontendError, OSError):
                compile_methods(module)
        methods: Any = {} if is_scripted else None
        for name, program in module._methods.items() if is_scripted else ():
            # A submodule's methods are already inlined wherever they are called.
            with contextlib.suppress(*[RuntimeError] * bool(index)):
                methods[name] = self.program(program)
        return ["module", index, layer and layer.__name__, state, methods]

    def _state(self, module: Any, may_drop: bool) -> Any:
        """A user's module may have attributes that its compiled methods never use."""
        state = []
        for name, value in module.__getstate__().items():
            try:
                state += [] if name in BOOKKEEPING else [[name, self.value(value)]]
            except (RuntimeError, TypeError) as error:
                if not may_drop or name in KINDS:
                    raise
                self.dropped[name] = error
        return state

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
            if target is _prims.get_attr:
                self.read.add(node.args[1])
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
    for name in sorted(writer.dropped.keys() & writer.read):
        raise RuntimeError(f"the attribute {name!r} cannot be saved: {writer.dropped[name]}")
    rushlight.save(writer.tensors, tensors)
    members = {
        PROGRAM: json.dumps({"version": VERSION, "root": root}),
        TENSORS: tensors.getbuffer(),
    }
    _format.write_archive(
        f, members | {f"extra/{name}": x for name, x in (_extra_files or {}).items()}
    )
