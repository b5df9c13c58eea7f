"""Turns a graph into a Python function.

Names and constants may come from a file, so the text that is run has numbered variables, and looks
everything else up in the function's globals. Only a plain identifier appears as itself, and only as
the name of an attribute or of an argument.
"""

from __future__ import annotations

import functools
import itertools
import operator
import re
from collections.abc import Callable
from typing import Any

from rushlight._capture.compiled import Compiled
from rushlight._core.arguments import MISSING
from rushlight._core.operator import Operator
from rushlight._core.source import as_tuple, define, indent
from rushlight._core.state import local
from rushlight._graphs import control
from rushlight._graphs.graph import Graph, is_name
from rushlight._graphs.node import Node, name_of, nodes_in

_INFIX = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip
_TEMPLATES = {getattr(operator, name): f"{{}} {sign} {{}}" for name, sign in _INFIX.items()}
_TEMPLATES |= {operator.getitem: "{}[{}]", operator.matmul: "{} @ {}", operator.neg: "-{}"}


def by_position(op: Operator, args: Any, kwargs: dict[str, Any]) -> list[Any]:
    """Return a call's arguments in the schema's order, with the defaults, and unconverted."""
    names = [argument.name for argument in op.code.arguments]
    given = dict(zip(names, args), **kwargs)
    values = [given.get(name, default) for name, default in zip(names, op.code.defaults)]
    fits = len(args) <= len(names) and kwargs.keys() <= set(names[len(args) :])
    if not fits or any(value is MISSING for value in values):
        raise RuntimeError(f"{len(args)} arguments and {list(kwargs)} do not fit {op.schema}")
    return values


def attribute(root: Any, path: str) -> Any:
    return functools.reduce(getattr, path.split("."), root)


class _Writer:
    def __init__(self) -> None:
        self.namespace: dict[str, Any] = {"repeat": itertools.repeat}
        self.variables: dict[Node, str] = {}
        self.carried: list[str] = []  # For each open loop, the target that takes its next values.

    def variable(self, node: Node) -> str:
        return self.variables.setdefault(node, f"v{len(self.variables)}")

    def constant(self, value: Any) -> str:
        self.namespace[name := f"c{len(self.namespace)}"] = value
        return name

    def value(self, value: Any) -> str:
        if type(value) is Node:
            return self.variable(value)
        if type(value) is list:
            return f"[{', '.join(map(self.value, value))}]"
        if isinstance(value, dict):
            items = (f"{self.constant(key)}: {self.value(item)}" for key, item in value.items())
            return f"{{{', '.join(items)}}}"
        if type(value) is tuple:
            return as_tuple(map(self.value, value))
        if type(value) is slice:
            return f"slice{self.value((value.start, value.stop, value.step))}"
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self.constant(type(value)) + self.value(tuple(value))
        return self.constant(value)

    def call(self, function: str, args: Any, kwargs: dict[str, Any]) -> str:
        items = [self.value(arg) for arg in args]
        for name, value in kwargs.items():
            text = self.value(value)
            items.append(f"{name}={text}" if is_name(name) else f"**{self.value({name: value})}")
        return f"{function}({', '.join(items)})"

    def member(self, owner: str, path: str) -> str:
        for name in path.split("."):
            owner = (
                f"{owner}.{name}" if is_name(name) else f"getattr({owner}, {self.constant(name)})"
            )
        return owner

    def operator_call(self, op: Operator, node: Node) -> str:
        """Constants are converted once, here, so that a call skips the public entry point."""
        items = []
        values = by_position(op, node.args, node.kwargs)
        for argument, convert, value in zip(op.code.arguments, op.code.converters, values):
            if not nodes_in(value):
                items.append(self.constant(convert(value)))
            elif type(value) is not Node and argument.type.base == "Tensor":
                items.append(self.value(tuple(value)))
            elif argument.type.base == "Tensor" and not argument.type.is_list:
                items.append(self.value(value))
            else:
                items.append(self.call(self.constant(convert), (value,), {}))
        text = f"{self.constant(op.code.boxed)}({', '.join(items)})"
        return f"list({text})" if node.target._returns_list else text

    def expression(self, node: Node) -> str:
        target, args = node.target, node.args
        if node.op in ("get_attr", "call_module"):
            found = self.member("self", target)
            return found if node.op == "get_attr" else self.call(found, args, node.kwargs)
        if node.op == "call_method":
            return self.call(self.member(self.value(args[0]), target), args[1:], node.kwargs)
        if node.operator is not None:
            return self.operator_call(node.operator, node)
        if target in _TEMPLATES and len(args) == 2:
            return _TEMPLATES[target].format(*map(self.value, args))
        return self.call(self.constant(target), args, node.kwargs)

    def statements(self, node: Node) -> list[str]:
        target, name, args = node.target, self.variable(node), node.args
        if type(target) is not control.Control:
            return [f"{name} = {self.expression(node)}"]
        if target is control.IF:
            then, otherwise = (indent(self.block(block, f"{name} =")) for block in node.blocks)
            return [f"if {self.value(args[0])}:", *then, "else:", *otherwise]
        if target is control.WITH:
            return [
                f"with {self.value(args[0])}:",
                *indent(self.block(node.blocks[0], f"{name} =")),
            ]
        if target is control.RETURN:
            return [f"return {self.value(args[0])}"]
        if target in (control.BREAK, control.CONTINUE):
            leave = "break" if target is control.BREAK else "continue"
            return [f"{self.carried[-1]} = {self.value(args)}", leave]
        inputs = [self.variable(each) for each in node.blocks[0].placeholders]
        if target is control.LOOP:
            self.carried.append(carried := as_tuple(inputs[1:]))
            body = self.block(node.blocks[0], f"{carried} =")
            self.carried.pop()
            items = "repeat(None)" if args[0] is None else self.value(args[0])
            start = [f"{carried} = {self.value(args[1:])}", f"for {inputs[0]} in {items}:"]
            return [*start, *indent(body), f"{name} = {carried}"]
        body = indent(self.block(node.blocks[0], "return"))
        return [f"def {name}({', '.join(inputs)}):", *body, f"{name} = {self.call(name, args, {})}"]

    def block(self, graph: Graph, give: str) -> list[str]:
        lines: list[str] = []
        last_users = _last_users(graph)
        for node in graph.nodes:
            if node.op == "output":
                return [*lines, f"{give} {self.value(node.args[0])}"]
            if node.op != "placeholder":
                lines += self.statements(node)
                if dead := last_users.get(node):
                    lines.append(f"del {', '.join(map(self.variable, dead))}")
        return lines or ["pass"]


def _last_users(graph: Graph) -> dict[Node, list[Node]]:
    """Return, for each node, the graph's own values that can be freed once it has run."""
    last = {node: node for node in graph.nodes if node.op != "placeholder" and not node.blocks}
    for node in graph.nodes:
        for inner in (node, *(each for block in node.blocks for each in block.walk())):
            last.update({source: node for source in inner.all_input_nodes if source in last})
    freed: dict[Node, list[Node]] = {}
    for source, user in last.items():
        if type(source.target) is not control.Control:
            freed.setdefault(user, []).append(source)
    return freed


def function_of(graph: Graph) -> Callable[..., Any]:
    """Return `function(self, *inputs)`. `self` has what `get_attr` and `call_module` name."""
    writer = _Writer()
    parameters = ", ".join(["self", *map(writer.variable, graph.placeholders)])
    try:
        body = writer.block(graph, "return")
        return define("forward", parameters, body, writer.namespace, "graph")
    except SyntaxError as error:  # Python's own limits, such as 20 loops inside one another.
        raise RuntimeError(f"the graph cannot run: {error.msg}") from None


class Native:
    """A graph's function, run under the compiler unless something else is capturing the calls."""

    def __init__(self, graph: Graph) -> None:
        self.function, self.compiled = function_of(graph), Compiled()

    def __call__(self, *args: Any) -> Any:
        if local.transforms:
            return self.function(*args)
        return self.compiled.run(self.function, args, {})


class _Listing(_Writer):
    """Writes the same function for people to read. This text is never run."""

    def __init__(self, taken: tuple[str, ...]) -> None:
        super().__init__()
        self.taken = taken

    def variable(self, node: Node) -> str:
        return f"{node.name}_" if node.name in self.taken else node.name

    def constant(self, value: Any) -> str:
        return name_of(value) if callable(value) else repr(value)

    def expression(self, node: Node) -> str:
        if node.operator is not None:
            return self.call(name_of(node.target), node.args, node.kwargs)
        return super().expression(node)


def listing(graph: Graph, name: str = "forward", first: tuple[str, ...] = ("self",)) -> str:
    """Return a graph as readable Python."""
    writer = _Listing(first)
    parameters = ", ".join([*first, *map(writer.variable, graph.placeholders)])
    name = name if is_name(name) else "forward"
    body = [line for line in writer.block(graph, "return") if line.split()[0] != "del"]
    return "\n".join([f"def {name}({parameters}):", *indent(body), ""])


class _Scriptable(_Writer):
    """Writes the same function in the plain syntax that `jit.script` reads."""

    def constant(self, value: Any) -> str:
        return repr(value) if type(value) in (int, bool, type(None)) else super().constant(value)

    def expression(self, node: Node) -> str:
        target, args = node.target, node.args
        if node.op != "call_function":
            return super().expression(node)
        if target is getattr:
            return self.member(self.value(args[0]), args[1])
        if target is operator.getitem:
            return f"{self.value(args[0])}[{self.subscript(args[1])}]"
        if target in _TEMPLATES:
            return _TEMPLATES[target].format(*(f"({self.value(arg)})" for arg in args))
        return self.call(self.constant(target), args, node.kwargs)

    def subscript(self, key: Any) -> str:
        if type(key) is slice:
            return ":".join(
                "" if x is None else self.value(x) for x in (key.start, key.stop, key.step)
            )
        if type(key) is tuple and key:
            return "".join(f"{self.subscript(item)}, " for item in key)
        return "..." if key is ... else self.value(key)


def scriptable(graph: Graph) -> Callable[..., Any]:
    """Return the `forward(self, *inputs)` from whose source a graph module is scripted."""
    writer, parameters = _Scriptable(), ["self"]
    for node in graph.placeholders:
        if not re.fullmatch(r"[cv]\d+|self|getattr|slice", node.name):  # Callers may use keywords.
            writer.variables[node] = node.name
        hint = "" if node.type is None else f": {writer.constant(node.type)}"
        parameters.append(
            writer.variable(node) + hint + "".join(f"={writer.value(x)}" for x in node.args)
        )
    body = [line for line in writer.block(graph, "return") if line.split()[0] != "del"]
    return define("forward", ", ".join(parameters), body, writer.namespace, "graph")
