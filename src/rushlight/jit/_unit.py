"""`CompilationUnit`: script that is given as text. Python parses the text and never runs it."""

from __future__ import annotations

import ast
import contextlib
import io
import linecache
import math
import textwrap
from types import CodeType, FunctionType
from typing import Any

import rushlight
from rushlight.jit._script import ScriptFunction, compile_function
from rushlight.jit._source import FrontendError

MAX_LENGTH = 1 << 21


def _function(tree: ast.stmt, filename: str, names: dict[str, Any]) -> FunctionType:
    if not isinstance(tree, ast.FunctionDef) or tree.decorator_list:
        raise SyntaxError("expected a plain `def`", (filename, tree.lineno, 1, None))
    args = tree.args
    defaults = tuple(map(ast.literal_eval, args.defaults))
    keywords = {x.arg: ast.literal_eval(y) for x, y in zip(args.kwonlyargs, args.kw_defaults) if y}
    constants = compile(ast.Module([tree], []), filename, "exec").co_consts
    code = next(x for x in constants if type(x) is CodeType and x.co_name == tree.name)
    function = FunctionType(code, names, None, defaults)
    function.__kwdefaults__ = keywords
    return function


class CompilationUnit:
    """Compiled functions, as attributes. Their source can use `torch`, `math` and one another."""

    def __init__(self, lang: str | None = None, _frames_up: int = 0) -> None:
        self._functions: dict[str, ScriptFunction] = {}
        if lang is not None:
            self.define(lang)

    def define(self, lang: str, rcb: Any = None, _frames_up: int = 0) -> None:
        """Compile the `def` statements in a text."""
        if len(lang) > MAX_LENGTH:
            raise FrontendError(f"the script has {len(lang)} characters, over {MAX_LENGTH}")
        text = textwrap.dedent(io.StringIO(lang.removeprefix("\ufeff"), newline=None).read())
        names = {"torch": rushlight, "math": math, **self._functions}
        filename = f"<script {id(names)}>"
        try:
            functions = [_function(tree, filename, names) for tree in ast.parse(text).body]
        except (SyntaxError, ValueError, TypeError) as error:
            raise FrontendError(f"cannot read the script: {error}") from None
        except (RecursionError, MemoryError):  # How Python's parser refuses deep nesting.
            raise FrontendError("the script is nested too deeply to compile") from None
        names |= {function.__name__: function for function in functions}
        with contextlib.ExitStack() as stack:
            linecache.cache[filename] = len(text), None, io.StringIO(text).readlines(), filename
            stack.callback(linecache.cache.pop, filename)
            self._functions |= {f.__name__: ScriptFunction(compile_function(f)) for f in functions}

    def find_function(self, name: str) -> ScriptFunction | None:
        """Return the function of that name, if there is one."""
        return self._functions.get(name)

    def get_functions(self) -> list[ScriptFunction]:
        """Return the functions in the order of their definitions."""
        return list(self._functions.values())

    def __getattr__(self, name: str) -> ScriptFunction:
        if name not in vars(self).get("_functions", ()):
            raise AttributeError(f"'CompilationUnit' has no attribute '{name}'")
        return self._functions[name]
