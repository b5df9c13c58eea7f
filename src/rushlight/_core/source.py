"""Turns generated source into functions whose lines show in tracebacks."""

from __future__ import annotations

import itertools
import linecache
from collections.abc import Callable, Iterable
from typing import Any

_serial = itertools.count()


def indent(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def define(
    name: str, parameters: str, body: Iterable[str], namespace: dict[str, Any], label: str
) -> Callable[..., Any]:
    """Return the function `def name(parameters): body`, whose globals are `namespace`."""
    lines = [f"{line}\n" for line in (f"def {name}({parameters}):", *indent(body))]
    filename = f"<rushlight {label} {next(_serial)}>"
    linecache.cache[filename] = (sum(map(len, lines)), None, lines, filename)
    defined: dict[str, Any] = {}
    exec(compile("".join(lines), filename, "exec"), namespace, defined)
    return defined[name]


def as_tuple(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items).rstrip() + ")"
