"""`python -m rushlight --inspect FILE`: what a checkpoint or a program holds. None of it is run."""

from __future__ import annotations

import collections
import json
import math
import os
import pickle
import zipfile
from collections.abc import Iterable
from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import name_of
from rushlight.export import _format
from rushlight.export.dynamic_shapes import Dynamic, TensorInput
from rushlight.utils._pytree import keystr, tree_leaves_with_path

Row = tuple[str, str, list[int]]


def _printable(text: str) -> str:
    """A file's names must not be able to send control codes to a terminal."""
    return text if text.isprintable() else repr(text)


def _table(rows: Iterable[Row]) -> list[str]:
    rows = [(_printable(name), _printable(dtype), shape) for name, dtype, shape in rows]
    width = max((len(name) for name, _, _ in rows), default=0)
    total = sum(math.prod(shape) for _, _, shape in rows)
    lines = [f"  {name:{width}}  {dtype}{shape}" for name, dtype, shape in rows]
    return [f"{len(rows)} tensors, {total:,} elements", *lines]


def _rows(named: Iterable[tuple[str, Any]]) -> list[Row]:
    return [(name, x.dtype.name, list(x.shape)) for name, x in named if isinstance(x, Tensor)]


def _size(size: Any) -> str:
    if type(size) is not Dynamic:
        return str(size)
    scale, offset = f"{size.scale}*" * (size.scale != 1), f"{size.offset:+}" * bool(size.offset)
    return f"{scale}{size.symbol.name}{offset}"


def _program(path: str) -> list[str]:
    program = rushlight.export.load(path)
    names = [spec.arg.name for spec in program.graph_signature.input_specs if spec.target is None]
    lines = ["an exported program", "inputs"]
    for name, wanted in zip(names, program.accepted):
        is_tensor = type(wanted) is TensorInput
        text = (
            f"{wanted.dtype.name}[{', '.join(map(_size, wanted.sizes))}]"
            if is_tensor
            else repr(wanted)
        )
        lines.append(f"  {name}  {text}")
    lines += [
        f"  {low} <= {name} <= {high}" for name, (low, high) in program.range_constraints.items()
    ]
    calls = collections.Counter(
        name_of(node.target) for node in program.graph.nodes if node.operator
    )
    lines += [
        f"{calls.total()} operator calls",
        *(f"  {n:5}  {name}" for name, n in calls.most_common()),
    ]
    return lines + _table(_rows((program.state_dict | program.constants).items()))


def _checkpoint(path: str) -> list[str]:
    try:
        content = rushlight.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        return ["a file that cannot be read without running code from it", _printable(str(error))]
    leaves = [(keystr(key) or "(itself)", leaf) for key, leaf in tree_leaves_with_path(content)]
    others = [
        f"  {_printable(name)} = {repr(x)[:60]}" for name, x in leaves if not isinstance(x, Tensor)
    ]
    return [
        "a checkpoint",
        *_table(_rows(leaves)),
        *[f"{len(others)} other values"] * bool(others),
        *others,
    ]


def _safetensors(path: str) -> list[str]:
    with open(path, "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > min(os.path.getsize(path), _format.MAX_TEXT):
            raise RuntimeError(f"the header claims {length} bytes: the file is damaged")
        try:
            header = json.loads(file.read(length))
            notes = [
                f"  {key!r} = {value!r}" for key, value in header.pop("__metadata__", {}).items()
            ]
            rows = [
                (name, str(x["dtype"]), list(map(int, x["shape"]))) for name, x in header.items()
            ]
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise RuntimeError(f"the safetensors header is damaged ({error})") from None
    return ["a safetensors file", *notes, *_table(rows)]


def describe(path: str) -> str:
    """Return a description of a `.pt`, `.pt2` or safetensors file."""
    with open(path, "rb") as file:
        start = file.read(9)
    if start[8:] == b"{" and start[:2] != b"PK":
        lines = _safetensors(path)
    elif zipfile.is_zipfile(path):
        with _format.reading(path, "an archive") as archive:
            is_program = "archive_format" in archive.members
        lines = _program(path) if is_program else _checkpoint(path)
    else:
        lines = _checkpoint(path)
    return "\n".join([f"{path}: {lines[0]}, {os.path.getsize(path):,} bytes", *lines[1:]])
