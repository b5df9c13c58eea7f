"""Writes the manual's operator reference from the declarations."""

from __future__ import annotations

import collections
import pathlib
import re

from rushlight._core import registry
from rushlight._core.operator import Operator

PAGE = pathlib.Path(__file__).parents[3] / "docs" / "reference.md"
_HEAD = """\
# Operator reference

`python -m rushlight._stubs` writes this page from the declarations. It lists each public operator
under its name in `torch.ops.aten`; `linalg_solve` is `torch.linalg.solve`, and so on. A dagger (†)
marks one with an in-place form. Forms that are derived, such as `out=`, are not listed.
"""
_FACTORY_OPTIONS = re.compile(
    r", Layout\? layout=None, Device\? device=None, bool\? pin_memory=None"
)


def _family(op: Operator) -> str | None:
    """Return the folder that declares `op`, or None if it is derived from another."""
    parts = str(getattr(op.body, "__module__", "")).split(".")
    is_declared = parts[1:2] == ["_ops"] and parts[2] not in ("forms", "declare")
    return parts[2] if is_declared and op.reference is None else None


def _row(op: Operator) -> str:
    signature = _FACTORY_OPTIONS.sub(
        ", ...", str(op.schema).partition("::")[2].rpartition(") -> ")[0] + ")"
    )
    dagger = " †" * bool(registry.overloads_of(f"{op.name}_"))
    summary = " ".join((op.__doc__ or "").partition("\n\n")[0].split())
    return (
        "| " + " | ".join(x.replace("|", r"\|") for x in (f"`{signature}`{dagger}", summary)) + " |"
    )


def page() -> str:
    families = collections.defaultdict(list)
    for op in sorted(registry.generate_all(), key=str):
        if op.namespace == "aten" and not op.name.startswith("_") and (family := _family(op)):
            families[family].append(_row(op))
    lines = [_HEAD]
    for family, rows in sorted(families.items()):
        lines += [f"## `{family}`\n", "| Operator | What it does |", "|---|---|", *rows, ""]
    return "\n".join(lines)
