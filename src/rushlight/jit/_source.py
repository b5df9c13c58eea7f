"""A Python function's syntax, signature and free names, as the compiler needs them."""

from __future__ import annotations

import ast
import builtins
import collections
import contextlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

from rushlight.jit._types import Type, from_annotation


class FrontendError(RuntimeError):
    """Script cannot compile something. The message points at its line."""


class Source:
    def __init__(self, function: Callable[..., Any], outer: dict[str, Any] | None = None) -> None:
        self.function = function = inspect.unwrap(function)
        self.lines, self.first_line = inspect.getsourcelines(function)
        # An indented definition parses inside a block, which keeps its columns and its strings.
        self.padding = int(self.lines[0][0].isspace())
        text = "if 1:\n" * self.padding + "".join(self.lines)
        try:
            tree: Any = ast.parse(text, type_comments=True)
        except SyntaxError:  # A comment that only looks like a type.
            tree = ast.parse(text)
        self.tree: Any = tree.body[0].body[0] if self.padding else tree.body[0]
        if not isinstance(self.tree, ast.FunctionDef):
            raise self.error(self.tree, "Expected a function defined with `def`")
        cells = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):
                cells[name] = cell.cell_contents
        self.names = collections.ChainMap(cells, function.__globals__, vars(builtins), outer or {})

    def error(self, at: Any, message: str) -> FrontendError:
        index = at.lineno - 1 - self.padding
        line = self.lines[index].rstrip()
        end = at.end_col_offset if at.end_lineno == at.lineno else len(line)
        mark = " " * at.col_offset + "~" * (end - at.col_offset)
        where = f'File "{self.function.__code__.co_filename}", line {self.first_line + index}'
        return FrontendError(f"{message}:\n  {where}\n{line}\n{mark} <--- HERE")

    def annotation(self, tree: Any) -> Type:
        """Evaluate an annotation in the user's own source, as Python would."""
        text = str(tree.value) if isinstance(tree, ast.Constant) else ast.unparse(tree)
        scope = collections.ChainMap(
            self.names, vars(sys.modules["typing"]), {"Tensor": sys.modules["rushlight"].Tensor}
        )
        try:
            return from_annotation(eval(text, {}, scope))
        except (NameError, AttributeError, TypeError, SyntaxError) as error:
            raise self.error(
                tree if tree.lineno > 1 else self.tree, f"Unknown type {text} ({error})"
            ) from None

    def declared(self) -> dict[str, Type]:
        """Return the types of the parameters, and of "return", that are annotated."""
        args = self.tree.args
        parameters = [*args.posonlyargs, *args.args, *args.kwonlyargs]
        trees = {each.arg: each.annotation for each in parameters} | {"return": self.tree.returns}
        if self.tree.type_comment:
            comment: Any = ast.parse(self.tree.type_comment, mode="func_type")
            trees |= dict(zip([each.arg for each in parameters[::-1]], comment.argtypes[::-1]))
            trees["return"] = comment.returns
        return {name: self.annotation(tree) for name, tree in trees.items() if tree is not None}
