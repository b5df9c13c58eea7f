"""`explain`: where a compiled function flushes, what did not lower, and where the time goes."""

from __future__ import annotations

import collections
import dataclasses
import os
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import rushlight
from rushlight._capture.compiled import new_tree, recording_on
from rushlight._compiler.cpu import driver, runtime, target
from rushlight._compiler.cpu.table import Table
from rushlight._compiler.items import Call
from rushlight._compiler.kernels import Kernel
from rushlight._compiler.llvm import jit
from rushlight._compiler.llvm.host import host
from rushlight._compiler.program import Program

_PACKAGE = os.path.dirname(rushlight.__file__)


@dataclasses.dataclass
class Flush:
    reason: str
    location: str
    calls: int
    program: Program | None  # None if it ran on eager kernels.

    @property
    def not_lowered(self) -> list[str]:
        """The operators that ran on their array kernels, between stretches of native code."""
        parts = self.program.compilation.parts if self.program else ()
        return [part.node.op.name for part in parts if isinstance(part, Call)]

    def kernels(self) -> Iterator[tuple[Kernel, int]]:
        """Yield each native kernel, in order, with the processor ticks that it has used."""
        if self.program is None:
            return
        for part, words in zip(self.program.compilation.parts, self.program.stretches):
            yield from (
                ((kernel, 0) for kernel in part) if isinstance(part, list) else ()
            )  # A GPU's.
            for kernel, record in part.kernels if isinstance(part, Table) else ():
                yield kernel, int(words[record + driver.TICKS])


@dataclasses.dataclass
class Explanation:
    """What one call of a compiled function did. Printing it gives a summary."""

    flushes: list[Flush]
    seconds: float
    result: Any

    def __str__(self) -> str:
        lines = [f"{len(self.flushes)} flushes in {self.seconds * 1e3:.3f} ms"]
        for flush in self.flushes:
            lines.append(f"{flush.calls} calls, flushed by {flush.reason} at {flush.location}")
            lines += [f"  {line}" for line in _describe(flush)]
        return "\n".join(lines)

    def graphs(self) -> str:
        return "\n\n".join(str(flush.program.graph) for flush in self.flushes if flush.program)

    def drawing(self) -> str:
        """Return the graphs in Graphviz's DOT language."""
        lines = []
        for graph in (flush.program.graph for flush in self.flushes if flush.program):
            lines += [
                f'v{id(x)} [label="{x.spec}" shape=box]' for x in (*graph.inputs, *graph.constants)
            ]
            for node in graph.nodes:
                for value in filter(None, node.results):
                    lines.append(f'v{id(value)} [label="{node.op.name}\\n{value.spec}"]')
                    lines += [f"v{id(ref.value)} -> v{id(value)}" for ref in node.refs]
        return "\n".join(["digraph {", *lines, "}"])

    def loop_kernels(self) -> str:
        return "\n\n".join(map(str, self._codes()))

    def assembly(self) -> str:
        modules = (jit.parse(target.source(code, host()), host()) for code in self._codes())
        return "\n".join(map(jit.target_machine(host()).emit_assembly, modules))

    def _codes(self) -> list[Any]:
        kernels = (kernel for flush in self.flushes for kernel, _ in flush.kernels())
        return list(dict.fromkeys(target.describe(kernel)[0] for kernel in kernels))


def _describe(flush: Flush) -> list[str]:
    if flush.program is None:
        return ["ran on eager kernels"]
    ticks: collections.Counter[str] = collections.Counter()
    counts: collections.Counter[str] = collections.Counter()
    for kernel, used in flush.kernels():
        ticks[str(kernel)] += used
        counts[str(kernel)] += 1
    phases = len(flush.program.compilation.phases)
    lines = [f"{counts.total()} kernels in {phases} phases, {ticks.total()} ticks"]
    lines += [
        f"not lowered: {name} x{n}" for name, n in collections.Counter(flush.not_lowered).items()
    ]
    total = ticks.total() or 1
    return lines + [
        f"{used / total:6.1%} {counts[name]:4}x {name}" for name, used in ticks.most_common()
    ]


def _user_line() -> str:
    for frame in reversed(traceback.extract_stack()):
        if (
            not frame.filename.startswith((_PACKAGE, "<rushlight"))
            and "contextlib" not in frame.filename
        ):
            return f"{frame.filename}:{frame.lineno}"
    return "an unknown line"


def explain(function: Callable[..., Any], *, calls: int = 4) -> Callable[..., Explanation]:
    """Return a function that calls `function` compiled, `calls` times, and explains the last."""

    def run(*args: Any, **kwargs: Any) -> Explanation:
        tree, flushes = new_tree(), []

        def note(reason: str | None, count: int, segment: Any) -> None:
            flushes.append(
                Flush(reason or "the return", _user_line(), count, segment and segment.program)
            )

        for _ in range(calls - 1):
            with recording_on(tree):
                result = function(*args, **kwargs)
        with runtime.timing_kernels():
            start = time.perf_counter()
            with recording_on(tree, note):
                result = function(*args, **kwargs)
            return Explanation(flushes, time.perf_counter() - start, result)

    return run
