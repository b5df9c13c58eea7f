"""A Python function's syntax, signature and free names, as the compiler needs them."""

from __future__ import annotations

import ast
import builtins
import collections
import contextlib
import inspect
import re
import typing
from collections.abc import Callable, Mapping
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.jit._types import Type, from_annotation

# The syntax of types. It has no calls, since Python itself would not run a comment or a string.
_IN_TYPES = (
    ast.Name, ast.Attribute, ast.Subscript, ast.Tuple, ast.List, ast.Constant, ast.BinOp, ast.BitOr,
    ast.Load,
)  # fmt: skip


class FrontendError(RuntimeError):
    """Script cannot compile something. The message points at its line."""


def parse_type(text: str, names: Mapping[str, Any]) -> Type:
    """Return the type that an annotation spells. Raises `TypeError`."""
    try:
        tree = ast.parse(text.strip(), mode="eval")
        if not all(isinstance(part, _IN_TYPES) for part in ast.walk(tree.body)):
            raise TypeError("a type has only names, subscripts and `|`")
        return from_annotation(eval(compile(tree, "<annotation>", "eval"), {}, names))
    except (NameError, AttributeError, LookupError, ValueError, SyntaxError) as error:
        raise TypeError(error) from None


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
        if self.tree.name != function.__code__.co_name:
            raise self.error(
                self.tree, f"the file has changed since {function.__name__} was defined"
            )
        self.size = sum(1 for _ in ast.walk(self.tree))
        cells = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):
                cells[name] = cell.cell_contents
        self.names = collections.ChainMap(cells, function.__globals__, vars(builtins), outer or {})

    def error(self, at: Any, message: str) -> FrontendError:
        index = at.lineno - 1 - self.padding
        line = self.lines[index].rstrip()
        # Columns count bytes, and tabs are kept so that the mark lines up.
        before = line.encode()[: at.col_offset].decode(errors="ignore")
        end = at.end_col_offset if at.end_lineno == at.lineno else None
        marked = line.encode()[at.col_offset : end].decode(errors="ignore")
        mark = re.sub(r"[^\t]", " ", before) + "~" * len(marked)
        where = f'File "{self.function.__code__.co_filename}", line {self.first_line + index}'
        return FrontendError(f"{message}:\n  {where}\n{line}\n{mark} <--- HERE")

    def annotation(self, tree: Any, at: Any = None) -> Type:
        """Return the type of an annotation. An error points at `at`, or else at the annotation."""
        text = str(tree.value) if isinstance(tree, ast.Constant) else ast.unparse(tree)
        scope = collections.ChainMap(self.names, vars(typing), {"Tensor": Tensor})
        try:
            return parse_type(text, scope)
        except TypeError as error:
            raise self.error(at or tree, f"Unknown type {text[:200]} ({error})") from None

    def declared(self) -> dict[str, Type]:
        """Return the types of the parameters, and of "return", that are annotated."""
        args = self.tree.args
        parameters = [*args.posonlyargs, *args.args, *args.kwonlyargs]
        trees = {each.arg: each.annotation for each in parameters} | {"return": self.tree.returns}
        at = self.tree if self.tree.type_comment else None
        if at:
            try:
                comment: Any = ast.parse(at.type_comment, mode="func_type")
            except SyntaxError:
                raise self.error(at, "expected a comment like `# type: (int) -> int`") from None
            trees |= dict(zip([each.arg for each in parameters[::-1]], comment.argtypes[::-1]))
            trees["return"] = comment.returns
        return {name: self.annotation(x, at) for name, x in trees.items() if x is not None}
