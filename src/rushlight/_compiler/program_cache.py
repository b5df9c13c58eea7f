"""Keeps executables on disk, beside their kernels, so that a later process skips every pass."""

from __future__ import annotations

import functools
import hashlib
import os
import pickle
from pathlib import Path
from typing import Any

from rushlight._compiler.cpu import runtime
from rushlight._compiler.graph import Graph, Ref
from rushlight._compiler.llvm import cache, jit
from rushlight._compiler.pipeline import Executable, NativeStretch
from rushlight._core.spec import Spec
from rushlight._core.symbolic import Number


@functools.cache
def _compiler_identity() -> str:
    """Any edit to the package may change what a graph compiles to."""
    stamps = sorted(
        (folder, name, (status := os.stat(os.path.join(folder, name))).st_size, status.st_mtime_ns)
        for folder, _, names in os.walk(Path(__file__).parents[1])
        for name in names
        if name.endswith(".py")
    )
    return jit.key_of(repr((stamps, runtime.CORES)))


def key_of(graph: Graph) -> str:
    """Return a digest of everything in `graph` that a pass can see."""
    names = {value: at for at, value in enumerate((*graph.constants, *graph.inputs))}
    numbers = {key: at for at, key in enumerate(graph.numbers())}

    @functools.cache
    def layout(spec: Spec) -> str:
        return repr((spec.dtype.name, spec.shape, spec.strides, spec.conj, spec.neg))

    def describe(arg: Any) -> str:
        if type(arg) is Ref:
            return f"<{names[arg.value]} {layout(arg.spec)} {arg.offset}>"
        if type(arg) is Number:
            return f"<float {numbers[arg.key]}>"
        return f"({', '.join(map(describe, arg))})" if type(arg) is tuple else repr(arg)

    lines = [_compiler_identity(), str(len(graph.constants)), *(layout(x.spec) for x in names)]
    if graph.sizes:
        lines.append(repr((graph.sizes.examples, graph.sizes.conditions)))
    name_of = functools.cache(str)
    for node in graph.nodes:
        results = [x and layout(x.spec) for x in node.results]
        lines.append(f"{name_of(node.op)}{describe(node.args)}{results}")
        for value in filter(None, node.results):
            names[value] = len(names)
    lines.append(repr([names[value] for value in graph.outputs]))
    return "p" + hashlib.sha256("\n".join(lines).encode()).hexdigest()[:40]


def _native(executable: Executable) -> list[NativeStretch]:
    return [stretch for stretch in executable.stretches if isinstance(stretch, NativeStretch)]


def write(key: str, executable: Executable) -> None:
    kernels = [
        [jit.key_at(address) for address in words[kernels_at].tolist()]
        for words, kernels_at, _ in _native(executable)
    ]
    cache.write(key, pickle.dumps((executable, kernels)))


def read(key: str) -> Executable | None:
    """Return an executable with this process's addresses, if it and all its kernels are cached."""
    if (content := cache.read(key)) is None:
        return None
    executable, kernels = pickle.loads(content)  # The cache is trusted with machine code anyway.
    for (words, kernels_at, _), keys in zip(_native(executable), kernels):
        addresses = list(map(jit.load, keys))
        if None in addresses:
            return None
        words[kernels_at] = addresses
    return executable
