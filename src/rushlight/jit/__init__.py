"""TorchScript: programs with frozen semantics, made from source or from one run."""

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

__all__ = [
    "Error", "Final", "ScriptFunction", "ScriptModule", "TracerWarning", "annotate", "export",
    "freeze", "ignore", "is_scripting", "is_tracing", "isinstance", "load",
    "optimize_for_inference", "save", "script", "script_if_tracing", "trace", "trace_module",
    "unused", "Attribute", "Future", "annotations", "fork", "interface", "wait",
    "CompilationUnit",
]  # fmt: skip
