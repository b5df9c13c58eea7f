"""`jit.load`. A file holds no code: it names operators, `_prims.py` and the library's layers."""

from __future__ import annotations

import collections
import functools
import io
from typing import Any

import rushlight
from rushlight import nn
from rushlight._core.devices import Device
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight.export import _format
from rushlight.jit import _prims
from rushlight.jit._expressions import MAX_BLOCK_NESTING
from rushlight.jit._script import Program, ScriptModule, scripted_class
from rushlight.jit._types import ANY, TENSOR, Type
from rushlight.jit._writing import BOOKKEEPING, PROGRAM, SEQUENCES, TENSORS, VERSION

_MEMBERS = {"_parameters": Tensor, "_buffers": Tensor, "_modules": nn.Module}
_named_tuple: Any = functools.lru_cache(collections.namedtuple)  # It takes only identifiers.


def _layer_named(name: str) -> type:
    found = getattr(nn, name, None) or getattr(nn.modules.linear, name, None)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise ValueError(f"{name[:100]!r} is not a layer of torch.nn")
    return found


def _check_attributes(attributes: dict[str, Any], cls: type) -> None:
    """Refuse what is not a module's state, or could be called in the place of a method."""
    named = list(attributes.items())
    for kind, wanted in _MEMBERS.items():
        members = list(dict.items(attributes.get(kind, {})))
        if not all(value is None or isinstance(value, wanted) for _, value in members):
            raise ValueError(f"a module's {kind} hold something else")
        named += [(name, None) for name, _ in members]
    if type(attributes.get("_non_persistent_buffers_set", set())) is not set:
        raise ValueError("a module's list of transient buffers is invalid")
    for name, value in named:
        hides = callable(getattr(cls, name, None)) and (callable(value) or name.startswith("_"))
        if hides or name in (*BOOKKEEPING, "_layer") or name.startswith("__"):
            raise ValueError(f"a module cannot have the attribute {name[:100]!r}")


class _Reader:
    def __init__(self, tensors: list[Tensor]) -> None:
        self.tensors = tensors
        self.seen: dict[int, Any] = {}

    def value(self, data: Any) -> Any:
        if type(data) is not list:
            return data
        kind, *rest = data
        if kind in SEQUENCES:
            return SEQUENCES[kind](map(self.value, rest[0]))
        makers: dict[str, Any] = {
            "seen": self.seen.__getitem__,
            "tensor": self.tensors.__getitem__,
            "module": self._module,
            "type": self._type,
            "named": self._named,
            "dict": lambda pairs: {self.value(key): self.value(item) for key, item in pairs},
            "slice": lambda parts: slice(*self._tuple(parts)),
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

    def _named(self, name: str, fields: Any, items: Any) -> Any:
        return _named_tuple(name, tuple(fields))(*self._tuple(items))

    def _tuple(self, data: Any) -> tuple[Any, ...]:
        """A tensor in the place of a tuple would be iterated over, whatever size it claims."""
        if type(items := self.value(data)) is not tuple:
            raise ValueError(f"expected a tuple, found a {type(items).__name__}")
        return items

    def _type(self, name: str, items: Any, fields: Any) -> Type:
        kind = Type(str(name), self._tuple(items), tuple(fields))
        return next((usual for usual in (TENSOR, ANY) if usual == kind), kind)

    def _module(self, index: int, layer_name: str | None, state: Any, methods: Any) -> Any:
        layer = None if layer_name is None else _layer_named(layer_name)
        cls: Any = layer or ScriptModule
        if layer is not None and methods is not None:
            cls = scripted_class(layer, layer)
        module = self.seen[index] = object.__new__(cls)
        attributes = {str(name): self.value(value) for name, value in state}
        _check_attributes(attributes, cls)
        if isinstance(module, ScriptModule):
            attributes["_methods"] = {name: self.program(each) for name, each in methods.items()}
        module.__setstate__(attributes)
        return module

    def program(self, data: Any) -> Program:
        graph = self._graph(data["graph"], None)
        graph.lint()
        program = Program(str(data["name"]), graph, data["doc"])
        _ = program.run  # Malformed structure fails now, not at the first call.
        return program

    def _graph(self, nodes: Any, parent: Graph | None) -> Graph:
        if (graph := Graph(parent=parent)).depth > MAX_BLOCK_NESTING:
            raise ValueError(f"blocks are nested more than {MAX_BLOCK_NESTING} deep")
        for index, op, target, name, parts, blocks in nodes:
            if op == "call_function":
                target = (
                    _format.operator_named(target).public
                    if target.startswith("torch.ops.")
                    else _prims.named(target)
                )
            elif op not in ("placeholder", "output"):
                raise ValueError(f"a node cannot be a {op!r}")
            args, kwargs, kind = self._tuple(parts)
            is_call = type(args) is tuple and all(type(key) is str for key in dict.keys(kwargs))
            if not is_call or not isinstance(kind, (Type, type(None))):
                raise ValueError("a node has invalid arguments or an invalid type")
            node = self.seen[index] = graph.create_node(op, target, args, kwargs, str(name), kind)
            node.blocks = [self._graph(block, graph) for block in blocks]
        return graph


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
        data = archive.json(PROGRAM)
        if data["version"] != VERSION:
            raise RuntimeError(
                f"the file has version {data['version']!r:.20}, and only {VERSION} can be read"
            )
        tensors = rushlight.load(
            io.BytesIO(archive.record(TENSORS)), map_location, weights_only=True
        )
        if type(tensors) is not list or not all(isinstance(x, Tensor) for x in tensors):
            raise ValueError("its list of tensors holds something else")
        if not isinstance(module := _Reader(tensors).value(data["root"]), ScriptModule):
            raise ValueError("it holds no module")
        archive.fill(_extra_files, decode=False)
        return module
