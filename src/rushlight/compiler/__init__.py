"""`compile`, and the functions around it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from rushlight._capture.compiled import Compiled, forget_all, new_tree, recording_on
from rushlight._capture.native_calls import CompileWarning
from rushlight._core.state import local, settle_all
from rushlight.compiler.explanation import Explanation, explain
from rushlight.compiler.modules import OptimizedModule
from rushlight.nn.modules.module import Module

__all__ = [
    "CompileWarning", "Explanation", "OptimizedModule", "allow_in_graph", "assume_constant_result",
    "compile", "cudagraph_mark_step_begin", "disable", "explain", "is_compiling",
    "is_dynamo_compiling", "is_exporting", "reset", "whole_program",
]  # fmt: skip

_MODES = (None, "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs", "lite")


def compile(
    model: Callable[..., Any] | None = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: Any = "inductor",
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    disable: bool = False,
) -> Any:
    """Return a function or module that means the same as `model`, and runs faster.

    Its Python runs on every call. The tensor work is deferred, and once a sequence of calls has
    been seen before, it runs as one native program. With `fullgraph`, needing a value before the
    function returns is an error. `dynamic`, `mode`, `options` and a named `backend` choose among
    PyTorch's compilers, and cannot change a result, so they are accepted and have no effect.
    """
    if mode not in _MODES:
        raise RuntimeError(f"Unrecognized mode={mode}, should be one of: {_MODES[1:]}")
    if not isinstance(backend, str):
        raise NotImplementedError("compile(): a backend that is a function is not supported")
    if model is None:
        return functools.partial(compile, fullgraph=fullgraph, disable=disable)
    if not callable(model):
        raise TypeError(f"compile(): expected a function or a module, got {type(model).__name__}")
    if disable:
        return model
    compiled = Compiled(fullgraph)
    return OptimizedModule(model, compiled) if isinstance(model, Module) else compiled.wrap(model)


def disable(
    fn: Callable[..., Any] | None = None, recursive: bool = True, *, reason: Any = None
) -> Any:
    """Return a function whose operators run at once, even when a compiled function calls it."""
    if fn is None:
        return disable

    @functools.wraps(fn)
    def undeferred(*args: Any, **kwargs: Any) -> Any:
        if local.session is None:
            return fn(*args, **kwargs)
        settle_all("a function for which compile is disabled")
        with local.using(session=None):
            return fn(*args, **kwargs)

    return undeferred


@contextlib.contextmanager
def whole_program() -> Iterator[None]:
    """Compile everything that this thread does in a block. Each optimizer step ends a recording."""
    from rushlight.optim.optimizer import register_optimizer_step_post_hook

    with (
        recording_on(new_tree()) as recording,
        register_optimizer_step_post_hook(lambda *_: recording.flush("an optimizer's step")),
    ):
        yield


def reset() -> None:
    """Forget every recorded path and compiled program."""
    forget_all()


def allow_in_graph(fn: Any) -> Any:
    """Return `fn`. Any function may be called under `compile`, so none needs marking."""
    return fn


assume_constant_result = allow_in_graph


def is_compiling() -> bool:
    """Whether `export` is tracing. Code under `compile` needs no special path, so gets False."""
    return bool(local.transforms) and getattr(local.transforms[0], "name", "") == "export"


is_dynamo_compiling = is_exporting = is_compiling


def cudagraph_mark_step_begin() -> None:
    """Do nothing: results of earlier calls are never overwritten."""
