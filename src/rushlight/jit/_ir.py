"""TorchScript's way of looking at a graph: values apart from nodes, and constants as nodes."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from rushlight._core.devices import Device
from rushlight._core.dtypes import DType
from rushlight._core.tensor import Tensor
from rushlight._graphs import control, graph
from rushlight._graphs.node import Node as GraphNode
from rushlight._graphs.node import nodes_in
from rushlight._graphs.source import by_position
from rushlight.jit import _prims
from rushlight.jit._types import TENSOR, type_of

_SCALAR_TYPES = {
    "float32": "Float", "float64": "Double", "float16": "Half", "bfloat16": "BFloat16",
    "int64": "Long", "int32": "Int", "int16": "Short", "int8": "Char", "uint8": "Byte",
    "bool": "Bool", "complex64": "ComplexFloat", "complex128": "ComplexDouble",
}  # fmt: skip


@dataclasses.dataclass(frozen=True)
class TensorType:
    """What is known of a tensor. None means unknown."""

    element: DType | None = None
    place: Device | None = None
    rank: int | None = None
    shape: tuple[int, ...] | None = None
    steps: tuple[int, ...] | None = None
    needs_grad: bool | None = None

    @classmethod
    def create_from_tensor(cls, tensor: Tensor) -> TensorType:
        spec = tensor._spec
        return cls(
            spec.dtype, spec.device, spec.ndim, spec.shape, spec.strides, tensor.requires_grad
        )

    def meet(self, other: TensorType) -> TensorType:
        """Return what both agree on."""
        return TensorType(
            *(a if a == b else None for a, b in zip(vars(self).values(), vars(other).values()))
        )

    def kind(self) -> str:
        return "TensorType"

    def dtype(self) -> DType | None:
        return self.element

    def device(self) -> Device | None:
        return self.place

    def dim(self) -> int | None:
        return self.rank

    def sizes(self) -> list[int] | None:
        return None if self.shape is None else list(self.shape)

    def strides(self) -> list[int] | None:
        return None if self.steps is None else list(self.steps)

    def requires_grad(self) -> bool | None:
        return self.needs_grad

    def scalarType(self) -> str | None:
        name = None if self.element is None else self.element.name
        return name and _SCALAR_TYPES.get(name, name)

    def __str__(self) -> str:
        sizes = "" if self.shape is None else f"({', '.join(map(str, self.shape))})"
        return (self.scalarType() or "Tensor") + sizes


def facts(value: Any) -> TensorType:
    if isinstance(value, Tensor):
        return TensorType.create_from_tensor(value)
    return value.meta.get("facts", TensorType()) if type(value) is GraphNode else TensorType()


def operands(node: GraphNode) -> list[Any]:
    if node.operator is not None:
        return by_position(node.operator, node.args, node.kwargs)
    return [*node.args, *node.kwargs.values()]


class Use(NamedTuple):
    user: Node
    offset: int


@dataclasses.dataclass(frozen=True)
class Value:
    """The result of a node, or a constant."""

    source: Any

    def node(self) -> Node:
        return Node(self.source)

    def unique(self) -> int:
        return id(self.source)

    def debugName(self) -> str:
        return self.source.name if type(self.source) is GraphNode else repr(self.source)

    def type(self) -> Any:
        return facts(self.source) if type_of(self.source) == TENSOR else type_of(self.source)

    def requiresGrad(self) -> bool | None:
        return facts(self.source).needs_grad

    def inferTypeFrom(self, tensor: Tensor) -> None:
        """Take every property from a tensor."""
        self.source.meta["facts"] = facts(tensor)

    def toIValue(self) -> Any:
        return None if nodes_in(self.source) else self.source

    def uses(self) -> list[Use]:
        return [
            Use(Node(user), at)
            for user in getattr(self.source, "users", ())
            for at, operand in enumerate(operands(user))
            if self.source in nodes_in(operand)
        ]


@dataclasses.dataclass(frozen=True)
class Node:
    """A call, a piece of structure, or what gives a constant or a container."""

    source: Any

    def kind(self) -> str:
        node = self.source
        if type(node) is not GraphNode:
            return (
                f"prim::{type(node).__name__.title()}Construct"
                if nodes_in(node)
                else "prim::Constant"
            )
        if node.op != "call_function":
            return "prim::Param" if node.op == "placeholder" else "prim::Return"
        if node.operator is not None:
            return node.operator.schema.name
        if node.target is operator.getitem and type_of(node.args[0]).name == "Tuple":
            return "prim::TupleIndex"
        name = _prims.name_of(node.target) or "prim::PythonOp"
        return name if name[:4] in ("prim", "aten") else f"aten::{node.target.__name__}"

    def schema(self) -> str:
        op = getattr(self.source, "operator", None)
        return "(no schema)" if op is None else str(op.schema)

    def inputs(self) -> Iterator[Value]:
        is_node = type(self.source) is GraphNode
        return map(Value, operands(self.source) if is_node else nodes_in(self.source))

    def output(self) -> Value:
        return Value(self.source)

    def outputs(self) -> Iterator[Value]:
        is_several = (
            type(self.source) is GraphNode
            and self.source.blocks
            and self.source.target is not control.CLOSURE
        )
        return map(Value, self.source.users if is_several else [self.source])

    def blocks(self) -> Iterator[Graph]:
        is_group = getattr(self.source, "target", None) is control.GROUP
        return map(Graph, () if is_group else getattr(self.source, "blocks", ()))

    def g(self, name: str) -> Graph:
        """Return the "Subgraph" of a `prim::DifferentiableGraph`."""
        if name != "Subgraph" or self.source.target is not control.GROUP:
            raise RuntimeError(f"{self.kind()} has no graph attribute {name!r}")
        return Graph(self.source.blocks[0])

    def __repr__(self) -> str:
        listed = ", ".join(
            "%" * (type(x.source) is GraphNode) + x.debugName() for x in self.inputs()
        )
        lines = [f"%{self.output().debugName()} : {self.output().type()} = {self.kind()}({listed})"]
        for at, block in enumerate(getattr(self.source, "blocks", ())):
            lines += [f"  {line}" for line in Graph(block).lines(f"block{at}", "->")]
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True)
class Graph:
    """A scripted or traced function's graph, or a block of one."""

    source: graph.Graph

    def copy(self) -> Graph:
        return Graph(self.source.copy())

    def inputs(self) -> Iterator[Value]:
        return map(Value, self.source.placeholders)

    def outputs(self) -> Iterator[Value]:
        results = [node.args[0] for node in self.source.find_nodes(op="output")]
        return map(
            Value,
            results[0] if results and self.source.parent and type(results[0]) is tuple else results,
        )

    def nodes(self) -> Iterator[Node]:
        return map(Node, self.source.find_nodes(op="call_function"))

    def findAllNodes(self, kind: str, recurse: bool = True) -> list[Node]:
        found = []
        for node in self.nodes():
            found += [node] * (node.kind() == kind)
            for block in node.blocks() if recurse else ():
                found += block.findAllNodes(kind)
        return found

    def findNode(self, kind: str, recurse: bool = True) -> Node | None:
        return next(iter(self.findAllNodes(kind, recurse)), None)

    def lint(self) -> None:
        self.source.lint()

    def lines(self, name: str, end: str) -> list[str]:
        inputs = ", ".join(f"%{value.debugName()} : {value.type()}" for value in self.inputs())
        body = [line for node in self.nodes() for line in repr(node).split("\n")]
        body.append(f"{end} ({', '.join('%' + value.debugName() for value in self.outputs())})")
        return [f"{name}({inputs}):", *(f"  {line}" for line in body)]

    def __repr__(self) -> str:
        return "\n".join(self.lines("graph", "return")) + "\n"
