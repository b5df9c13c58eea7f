"""Compiles a function's statements to a graph in which each value is assigned once."""

from __future__ import annotations

import ast
import contextlib
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any

from rushlight._graphs import control
from rushlight._graphs.graph import Graph, Node
from rushlight.jit import _prims
from rushlight.jit._calls import Calls
from rushlight.jit._expressions import _BINARY, ModuleValue, Unusable, is_data
from rushlight.jit._source import Source
from rushlight.jit._types import ANY, FLOAT, INT, NONE, Type, common, type_of, unify

_MAX_DEPTH = 40


class _Left(Exception):
    """Control never reaches the statement after this one."""


def _assigned(trees: list[Any]) -> list[str]:
    names = (each for tree in trees for each in ast.walk(tree) if isinstance(each, ast.Name))
    return list(dict.fromkeys(name.id for name in names if not isinstance(name.ctx, ast.Load)))


class Compiler(Calls):
    """One call of one function. A function that it calls gets a compiler of its own."""

    def __init__(
        self, source: Source, graph: Graph, variables: dict[str, Any], depth: int = 0
    ) -> None:
        self.source, self.graph, self.variables, self.depth = source, graph, variables, depth
        self.declared = source.declared()
        self.returned: list[Type] = []
        # For each open loop, the types of the variables that it carries; None if it is unrolled.
        self.loops: list[dict[str, Type] | None] = []
        self.body: Graph | None = None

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
            except _Left:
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
            raise self.error(at, "recursive calls are not supported in script")
        try:
            bound = inspect.signature(function).bind(*args, **kwargs)
            source = Source(function)
        except (TypeError, OSError) as error:
            raise self.error(at, f"cannot call {function.__name__}: {error}") from None
        bound.apply_defaults()
        callee = Compiler(source, self.graph, {}, self.depth + 1)
        for name, value in bound.arguments.items():
            callee.variables[name] = self.stored(
                self.checked(at, f"argument '{name}'", callee.declared.get(name), value)
            )
        return callee.function()

    def run(self, statements: list[Any]) -> None:
        for statement in statements:
            self.evaluate(statement)

    # Simple statements.

    def on_Expr(self, tree: Any) -> None:
        self.evaluate(tree.value)

    def on_Pass(self, tree: Any) -> None:
        pass

    def on_Return(self, tree: Any) -> None:
        value = self._result(tree)
        if self.graph is self.body:  # Every condition around it was static.
            self.result = value
        else:
            self.emit(None, control.RETURN, value)
        raise _Left

    def on_Raise(self, tree: Any) -> None:
        is_call = isinstance(tree.exc, ast.Call)
        kind = self.evaluate(tree.exc.func if is_call else tree.exc) if tree.exc else RuntimeError
        message = map(self.data, tree.exc.args) if is_call else ()
        self.emit(None, _prims.raise_error, getattr(kind, "__name__", "Exception"), *message)
        raise _Left

    def on_Assert(self, tree: Any) -> None:
        def fail() -> None:
            self.emit(
                None, _prims.raise_error, "AssertionError", self.data(tree.msg) if tree.msg else ""
            )
            raise _Left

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
        target, name = tree.target, _BINARY[type(tree.op)]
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
            with self.block() as block, contextlib.suppress(_Left):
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
            raise _Left

    # Loops.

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
        raise _Left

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
        with self.block() as block, self._inside(carried), contextlib.suppress(_Left):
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
                raise _Left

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


_UNDEFINED = Unusable("undefined")
