"""Compiles assignments and branches, to a graph in which each value is assigned once."""

from __future__ import annotations

import ast
import contextlib
import operator
from collections.abc import Callable
from typing import Any

from rushlight._graphs import control
from rushlight._graphs.node import Node
from rushlight.jit import _prims
from rushlight.jit._calls import Calls
from rushlight.jit._expressions import BINARY
from rushlight.jit._types import ANY, FLOAT, INT, NONE, Type, type_of, unify
from rushlight.jit._values import Left, ModuleValue, Unusable, is_data

_UNDEFINED = Unusable("undefined")


class Statements(Calls):
    declared: dict[str, Type]

    def checked(self, at: Any, what: str, wanted: Type | None, value: Any) -> Any:
        """Return a value that has to have a declared type."""
        found = type_of(value)
        if wanted is None or not is_data(value):
            return value
        if wanted.present == FLOAT and found == INT:
            return self.emit(FLOAT, float, value) if type(value) is Node else float(value)
        if (wanted.present.name, found.name) == ("List", "Tuple"):
            return self.emit(wanted.present, list, value)
        if unify(wanted, found) is None or (
            found == NONE and wanted.name not in ("Optional", "Any", "NoneType")
        ):
            raise self.error(
                at, f"Expected a value of type '{wanted}' for {what} but found type '{found}'"
            )
        return (
            self.emit(wanted, _prims.construct, value)
            if found == ANY != wanted and type(value) is Node
            else value
        )

    def run(self, statements: list[Any]) -> None:
        for statement in statements:
            self.evaluate(statement)

    # Simple statements.

    def on_Expr(self, tree: Any) -> None:
        self.evaluate(tree.value)

    def on_Pass(self, tree: Any) -> None:
        pass

    def on_Raise(self, tree: Any) -> None:
        is_call = isinstance(tree.exc, ast.Call)
        kind = self.evaluate(tree.exc.func if is_call else tree.exc) if tree.exc else RuntimeError
        message = map(self.data, tree.exc.args) if is_call else ()
        self.emit(None, _prims.raise_error, getattr(kind, "__name__", "Exception"), *message)
        raise Left

    def on_Assert(self, tree: Any) -> None:
        def fail() -> None:
            self.emit(
                None, _prims.raise_error, "AssertionError", self.data(tree.msg) if tree.msg else ""
            )
            raise Left

        self.branch(self.condition(tree.test), lambda: None, fail)

    def on_Delete(self, tree: Any) -> None:
        for target in tree.targets:
            if isinstance(target, ast.Subscript):
                self.emit(None, operator.delitem, self.data(target.value), self.data(target.slice))
            else:
                self.assign(target, Unusable("this variable was deleted"))

    def on_Assign(self, tree: Any) -> None:
        value = self.stored(self.evaluate(tree.value))
        for target in tree.targets:
            self.assign(target, value)

    def on_AnnAssign(self, tree: Any) -> None:
        kind = self.source.annotation(tree.annotation)
        if isinstance(tree.target, ast.Name):
            self.declared[tree.target.id] = kind
        if tree.value is not None:
            self.assign(
                tree.target,
                self.annotated(
                    kind, self.checked(tree, "this variable", kind, self.data(tree.value))
                ),
            )

    def on_AugAssign(self, tree: Any) -> None:
        target, name = tree.target, BINARY[type(tree.op)]
        if isinstance(target, ast.Subscript):
            owner, index = self.data(target.value), self.data(target.slice)
            value = self.apply(
                tree,
                name,
                self.item(target, owner, index),
                self.data(tree.value),
                in_place=name != "matmul",
            )
            self.emit(None, operator.setitem, owner, index, value)
        else:
            self.assign(
                target,
                self.apply(
                    tree,
                    name,
                    self.evaluate(target),
                    self.data(tree.value),
                    in_place=name != "matmul",
                ),
            )

    def assign(self, target: Any, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.variables[target.id] = self.stored(value)
        elif isinstance(target, ast.Subscript):
            self.emit(
                None, operator.setitem, self.data(target.value), self.data(target.slice), value
            )
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            if (
                type(owner) is not ModuleValue
                or not hasattr(owner.module, target.attr)
                or type(self.member(owner, target.attr)) is not Node
            ):
                raise self.error(
                    target,
                    "script can only assign to an attribute that a module already has, and that "
                    "is not constant or an unannotated None",
                )
            self.emit(None, _prims.set_attr, owner.node, target.attr, value)
        else:
            self._unpack(target, value)

    def _unpack(self, target: Any, value: Any) -> None:
        targets, items = target.elts, self.static_items(value)
        stars = [at for at, each in enumerate(targets) if isinstance(each, ast.Starred)]
        if items is None and not stars:
            kind = Type("Tuple", (type_of(value).present.element,) * len(targets))
            items = self.static_items(self.emit(kind, _prims.unpack, value, len(targets)))
        if items is not None and stars and len(items) >= len(targets) - 1:
            start, end = stars[0], len(items) - (len(targets) - stars[0] - 1)
            items = [*items[:start], tuple(items[start:end]), *items[end:]]
        if items is None or len(items) != len(targets):
            raise self.error(
                target, f"cannot unpack a {type_of(value)} into {len(targets)} variables"
            )
        for each, item in zip(targets, items):
            self.assign(each.value if isinstance(each, ast.Starred) else each, item)

    # Branches.

    def on_If(self, tree: Any) -> None:
        self.branch(
            self.condition(tree.test), lambda: self.run(tree.body), lambda: self.run(tree.orelse)
        )

    def on_With(self, tree: Any, start: int = 0) -> None:
        if start == len(tree.items):
            return self.run(tree.body)
        context = self.data(tree.items[start].context_expr)
        if tree.items[start].optional_vars:
            raise self.error(tree, "`with ... as` is not supported in script")
        self._merge(control.WITH, context, [lambda: self.on_With(tree, start + 1)])

    def branch(self, test: Any, *options: Callable[[], None]) -> None:
        if type(test) is bool:
            return options[not test]()
        self._merge(control.IF, test, options)

    def _merge(self, target: control.Control, argument: Any, options: Any) -> None:
        """Compile each option into a block, whose outputs are the variables that any changed."""
        blocks, ends = [], []
        for option in options:
            with self.block() as block, contextlib.suppress(Left):
                blocks.append(block)
                option()
                ends.append((block, self.variables))
        merged: dict[str, Type] = {}
        for name in dict.fromkeys(name for _, variables in ends for name in variables):
            values = [variables.get(name, _UNDEFINED) for _, variables in ends]
            if any(value is not self.variables.get(name, _UNDEFINED) for value in values):
                kinds = list(map(type_of, values))
                if not is_data(values):
                    self.variables[name] = Unusable(
                        f"{name} is not defined in every branch, or holds a module there"
                    )
                elif (kind := unify(kinds[0], kinds[-1])) is None:
                    self.variables[name] = Unusable(
                        f"Type mismatch: {name} is set to type {kinds[0]} in the true branch and "
                        f"type {kinds[1]} in the false branch"
                    )
                else:
                    merged[name] = kind
        for block, variables in ends:
            block.output(tuple(variables[name] for name in merged))
        self.variables.update(
            zip(merged, self.structure(target, blocks, list(merged.values()), argument))
        )
        if not ends:
            raise Left
