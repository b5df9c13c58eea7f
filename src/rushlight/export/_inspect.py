"""`python -m rushlight --inspect FILE`: what a checkpoint or a program holds. None of it is run."""

from __future__ import annotations

import collections
import json
import math
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import rushlight
from rushlight._core.spec import MAX_DIMS
from rushlight._core.tensor import Tensor
from rushlight._graphs.node import name_of
from rushlight.export import _format
from rushlight.export.dynamic_shapes import Dynamic, TensorInput

Row = tuple[str, str, list[int]]
_MAX_NAME = 200
_SCALARS = (int, float, complex, type(None), rushlight.dtype, rushlight.device)


def _printable(text: str) -> str:
    """A file's names must not be able to send control codes to a terminal."""
    return text if text.isprintable() else repr(text)


def _table(rows: Iterable[Row]) -> list[str]:
    rows = [(_printable(name), _printable(dtype), shape) for name, dtype, shape in rows]
    width = min(max((len(name) for name, _, _ in rows), default=0), _MAX_NAME)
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


def _leaves(content: Any) -> Iterator[tuple[str, Any]]:
    """Yield values with their paths. A file can nest or repeat containers without end."""
    pending, seen = [("", content)], set()
    while pending:
        path, value = pending.pop()
        if isinstance(value, (dict, list, tuple)) and value and id(value) not in seen:
            seen.add(id(value))
            items = value.items() if isinstance(value, dict) else enumerate(value)
            path = path if len(path) < _MAX_NAME else f"...{path[-_MAX_NAME // 2 :]}"
            pending += reversed([(f"{path}[{_brief(key)}]", item) for key, item in items])
        else:
            yield path or "(itself)", value


def _brief(value: Any) -> str:
    if type(value) is str:
        return repr(value[:_MAX_NAME])
    is_short = not isinstance(value, int) or value.bit_length() < _MAX_NAME
    return repr(value) if isinstance(value, _SCALARS) and is_short else f"<{type(value).__name__}>"


def _checkpoint(path: str) -> list[str]:
    try:
        content = rushlight.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if "Unsupported global" not in str(error):
            raise
        return ["a file that cannot be read without running code from it", _printable(str(error))]
    leaves = list(_leaves(content))
    others = [f"  {name} = {_brief(x)[:60]}" for name, x in leaves if not isinstance(x, Tensor)]
    counted = [f"{len(others)} other values"] if others else []
    return ["a checkpoint", *_table(_rows(leaves)), *counted, *others]


def _script(path: str) -> list[str]:
    module = rushlight.jit.load(path, "cpu")
    tensors = [*module.named_parameters(), *module.named_buffers()]
    return ["a scripted module", *_table(_rows(tensors))]


def _safetensors(path: str) -> list[str]:
    with open(path, "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > min(os.path.getsize(path), _format.MAX_TEXT):
            raise RuntimeError(f"the header claims {length} bytes: the file is damaged")
        header = json.loads(file.read(length))
    notes = [f"  {key!r} = {value!r}" for key, value in header.pop("__metadata__", {}).items()]
    rows = [(name, str(x["dtype"]), list(map(int, x["shape"]))) for name, x in header.items()]
    if any(len(shape) > MAX_DIMS for _, _, shape in rows):
        raise ValueError(f"a tensor has more than {MAX_DIMS} dimensions")
    return ["a safetensors file", *notes, *_table(rows)]


def _describer(path: str) -> Callable[[str], list[str]]:
    with open(path, "rb") as file:
        start = file.read(9)
        if not start.startswith(b"PK\x03\x04"):
            return _safetensors if start[8:] == b"{" else _checkpoint
        members = _format.Archive(file).members
    if "script.json" in members:
        return _script
    return _program if "archive_format" in members else _checkpoint


def describe(path: str) -> str:
    """Return a description of a `.pt`, `.pt2` or safetensors file, or raise `RuntimeError`."""
    with _format.refusing("a checkpoint or a program"):
        lines = _describer(path)(path)
    return "\n".join([f"{path}: {lines[0]}, {os.path.getsize(path):,} bytes", *lines[1:]])
