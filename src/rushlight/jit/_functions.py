"""Compiles a function's body, and the bodies of the functions that it calls."""

from __future__ import annotations

import ast
import contextlib
import inspect
from typing import Any

from rushlight._graphs import control
from rushlight._graphs.graph import Graph
from rushlight.jit import _prims
from rushlight.jit._loops import Loops
from rushlight.jit._source import Source
from rushlight.jit._types import ANY, Type, common, type_of, unify
from rushlight.jit._values import Budget, Left

_MAX_DEPTH = 40


class Compiler(Loops):
    """One call of one function. A function that it calls gets a compiler of its own."""

    def __init__(self, source: Source, graph: Graph, caller: Compiler | None = None) -> None:
        self.source, self.graph, self.variables = source, graph, {}
        self.depth: int = 0 if caller is None else caller.depth + 1
        self.sources: dict[Any, Source] = {} if caller is None else caller.sources
        self.declared = source.declared()
        self.returned: list[Type] = []
        self.loops, self.budget = [], Budget() if caller is None else caller.budget
        self.body: Graph | None = None

    def function(self) -> Any:
        """Compile the body, and return its result. An early return needs a block to leave."""
        tree = self.source.tree
        *statements, last = tree.body
        if not isinstance(last, ast.Return):
            statements, last = tree.body, None
        early = [
            each for part in statements for each in ast.walk(part) if isinstance(each, ast.Return)
        ]
        with contextlib.ExitStack() as stack:
            self.body = block = stack.enter_context(self.block()) if early else self.graph
            try:
                self.run(statements)
                self.result = self._result(last)
            except Left:
                if not early:
                    return self.emit(ANY, _prims.construct, None)
        if not any(node.target is control.RETURN for node in block.walk()) or not early:
            for node in list(block.nodes) if early else ():
                self.graph._insert(node)
            return getattr(self, "result", None)
        if hasattr(self, "result"):
            block.output(self.result)
        node = self.emit(self.declared.get("return") or common(self.returned), control.CLOSURE)
        node.blocks = [block]
        return node

    def _result(self, tree: Any) -> Any:
        value = self.evaluate(tree.value) if tree and tree.value else None
        value = self.stored(
            self.checked(tree or self.source.tree, "the result", self.declared.get("return"), value)
        )
        if (
            self.returned
            and "return" not in self.declared
            and not unify(self.returned[0], type_of(value))
        ):
            raise self.error(
                tree or self.source.tree,
                f"Type mismatch: an earlier return has type {self.returned[0]}, and this one "
                f"{type_of(value)}",
            )
        self.returned.append(type_of(value))
        return value

    def inline(self, at: Any, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if self.depth > _MAX_DEPTH:
            raise self.error(at, f"calls are recursive, or nested over {_MAX_DEPTH} deep")
        try:
            bound = inspect.signature(function).bind(*args, **kwargs)
            source = self.sources[function] = self.sources.get(function) or Source(function)
        except (TypeError, OSError) as error:
            raise self.error(at, f"cannot call {function.__name__}: {error}") from None
        bound.apply_defaults()
        self.budget.spend(source.size / 4)
        callee = Compiler(source, self.graph, self)
        for name, value in bound.arguments.items():
            callee.variables[name] = self.stored(
                self.checked(at, f"argument '{name}'", callee.declared.get(name), value)
            )
        return callee.function()

    def on_Return(self, tree: Any) -> None:
        value = self._result(tree)
        if self.graph is self.body:  # Every condition around it was static.
            self.result = value
        else:
            self.emit(None, control.RETURN, value)
        raise Left
