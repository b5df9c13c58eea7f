"""Compiles loops and comprehensions."""

from __future__ import annotations

import ast
import contextlib
import operator
from collections.abc import Callable, Iterator
from typing import Any

from rushlight._graphs import control
from rushlight._graphs.node import Node
from rushlight.jit import _prims
from rushlight.jit._statements import Statements
from rushlight.jit._types import NONE, Type, type_of, unify
from rushlight.jit._values import Left, Unusable, is_data


def _assigned(trees: list[Any]) -> list[str]:
    names = (each for tree in trees for each in ast.walk(tree) if isinstance(each, ast.Name))
    return list(dict.fromkeys(name.id for name in names if not isinstance(name.ctx, ast.Load)))


class Loops(Statements):
    # For each open loop, the types of the variables that it carries; None if it is unrolled.
    loops: list[dict[str, Type] | None]

    def _carried(self, at: Any) -> list[Any]:
        if self.loops[-1] is None:
            raise self.error(
                at, "a loop over modules or a tuple is unrolled, so it cannot be left early"
            )
        values = [self.on_Name(ast.copy_location(ast.Name(name), at)) for name in self.loops[-1]]
        for (name, kind), value in zip(self.loops[-1].items(), values):
            found = type_of(value)
            if not is_data(value) or unify(kind, found) is None or (kind == NONE != found):
                raise self.error(
                    at,
                    f"Variable '{name}' had type {kind} before the loop, but is now of type "
                    f"{found}",
                )
        return values

    def on_Break(self, tree: Any) -> None:
        self.emit(
            None,
            control.BREAK if isinstance(tree, ast.Break) else control.CONTINUE,
            *self._carried(tree),
        )
        raise Left

    on_Continue = on_Break

    @contextlib.contextmanager
    def _inside(self, carried: dict[str, Type] | None) -> Iterator[None]:
        self.loops.append(carried)
        try:
            yield
        finally:
            self.loops.pop()

    def loop(self, at: Any, iterable: Any, changed: list[str], body: Callable[[Any], None]) -> None:
        if (items := self.static_items(iterable)) is not None and not (
            type(iterable) is list and is_data(iterable)
        ):
            with self._inside(None):
                for item in items:
                    self.budget.spend(1)
                    body(item)
            return
        if not is_data(iterable):
            raise self.error(at, "script cannot iterate over this Python value")
        initial = {
            name: self.variables[name]
            for name in changed
            if name in self.variables and is_data(self.variables[name])
        }
        carried = {name: self.declared.get(name) or type_of(x) for name, x in initial.items()}
        with self.block() as block, self._inside(carried), contextlib.suppress(Left):
            item = block.placeholder("item", type_of(iterable).present.element)
            self.variables |= {
                name: block.placeholder(name, kind) for name, kind in carried.items()
            }
            body(item)
            block.output(tuple(self._carried(at)))
        self.variables |= {
            name: Unusable(f"{name} is only defined inside a loop") for name in changed
        }
        self.variables.update(
            zip(
                carried,
                self.structure(
                    control.LOOP, [block], list(carried.values()), iterable, *initial.values()
                ),
            )
        )

    def on_For(self, tree: Any) -> None:
        def body(item: Any) -> None:
            self.assign(tree.target, item)
            self.run(tree.body)

        if tree.orelse:
            raise self.error(tree, "`else` after a loop is not supported in script")
        self.loop(tree, self.evaluate(tree.iter), _assigned([tree.target, *tree.body]), body)

    def on_While(self, tree: Any) -> None:
        def body(_: Any) -> None:
            self.branch(
                self.condition(tree.test),
                lambda: None,
                lambda: self.on_Break(ast.copy_location(ast.Break(), tree)),
            )
            self.run(tree.body)

        if tree.orelse:
            raise self.error(tree, "`else` after a loop is not supported in script")
        self.loop(tree, None, _assigned(tree.body), body)
        if isinstance(tree.test, ast.Constant) and tree.test.value:
            if not any(isinstance(each, ast.Break) for each in ast.walk(tree)):
                raise Left

    def _comprehension(self, generators: list[Any], add: Callable[[], None]) -> None:
        if not generators:
            return add()
        generator, *inner = generators

        def body(item: Any) -> None:
            self.assign(generator.target, item)
            test = self.on_BoolOp(ast.BoolOp(ast.And(), generator.ifs)) if generator.ifs else True
            self.branch(test, lambda: self._comprehension(inner, add), lambda: None)

        before = dict(self.variables)
        self.loop(generator.iter, self.evaluate(generator.iter), [], body)
        self.variables = before

    def on_ListComp(self, tree: Any) -> Node:
        result = self.emit(None, _prims.construct, [])

        def add() -> None:
            result.type = type_of([item := self.data(tree.elt)])
            self.emit(None, _prims.call_method, result, "append", item)

        self._comprehension(tree.generators, add)
        result.type = result.type or type_of([])
        return result

    on_GeneratorExp = on_ListComp

    def on_DictComp(self, tree: Any) -> Node:
        result = self.emit(type_of({}), dict)

        def add() -> None:
            key, value = self.data(tree.key), self.data(tree.value)
            result.type = Type("Dict", (type_of(key), type_of(value)))
            self.emit(None, operator.setitem, result, key, value)

        self._comprehension(tree.generators, add)
        return result
