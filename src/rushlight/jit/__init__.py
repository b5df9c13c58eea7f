"""TorchScript: programs with frozen semantics, made from source or from one run."""

import contextlib as _contextlib
from typing import Final

from rushlight.futures import Future, fork, wait
from rushlight.jit import annotations
from rushlight.jit._markers import (
    Attribute,
    _overload,
    _overload_method,
    annotate,
    export,
    ignore,
    interface,
    is_scripting,
    is_tracing,
    unused,
)
from rushlight.jit._markers import is_instance as isinstance
from rushlight.jit._prims import Error
from rushlight.jit._reading import load
from rushlight.jit._script import (
    ScriptFunction,
    ScriptModule,
    freeze,
    optimize_for_inference,
    script,
    script_if_tracing,
)
from rushlight.jit._trace import TracerWarning, trace, trace_module
from rushlight.jit._unit import CompilationUnit
from rushlight.jit._writing import save

RecursiveScriptModule = TracedModule = ScriptModule
_script_if_tracing = script_if_tracing
script_method = export
# These choose among PyTorch's fusers, and cannot change a result.
_fusion: dict = {"onednn": False, "strategy": [("STATIC", 2), ("DYNAMIC", 10)]}


def optimized_execution(should_optimize: bool) -> _contextlib.nullcontext:
    """Return a block that changes nothing: scripted code has one way to run."""
    return _contextlib.nullcontext()


def enable_onednn_fusion(enabled: bool) -> None:
    """Record whether oneDNN may fuse operators. rushlight does not use it."""
    _fusion["onednn"] = enabled


def onednn_fusion_enabled() -> bool:
    """Return what `enable_onednn_fusion` was last given."""
    return _fusion["onednn"]


def set_fusion_strategy(strategy: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """Record how often a fuser may specialise, and return the earlier strategy."""
    if any(kind not in ("STATIC", "DYNAMIC") for kind, _ in strategy):
        raise RuntimeError(f"each kind of fusion must be 'STATIC' or 'DYNAMIC', got {strategy}")
    before, _fusion["strategy"] = _fusion["strategy"], list(strategy)
    return before


__all__ = [
    "Error", "Final", "ScriptFunction", "ScriptModule", "TracerWarning", "annotate", "export",
    "freeze", "ignore", "is_scripting", "is_tracing", "isinstance", "load",
    "optimize_for_inference", "save", "script", "script_if_tracing", "trace", "trace_module",
    "unused", "Attribute", "Future", "annotations", "fork", "interface", "wait",
    "CompilationUnit", "enable_onednn_fusion", "onednn_fusion_enabled", "optimized_execution",
    "script_method", "set_fusion_strategy",
]  # fmt: skip
