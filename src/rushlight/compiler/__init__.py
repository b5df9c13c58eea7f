"""`compile`, and the functions around it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from rushlight._api.modes import Switch
from rushlight._capture.compiled import Compiled, forget_all, new_tree, recording_on
from rushlight._capture.native_calls import CompileWarning
from rushlight._compat import unsupported
from rushlight._compat.modules import settings
from rushlight._core.state import local, settle_all
from rushlight.compiler.explanation import Explanation, explain
from rushlight.compiler.modules import OptimizedModule
from rushlight.nn.modules.module import Module

__all__ = [
    "CompileWarning", "Explanation", "OptimizedModule", "allow_in_graph", "assume_constant_result",
    "compile", "cudagraph_mark_step_begin", "disable", "explain", "is_compiling",
    "is_dynamo_compiling", "is_exporting", "list_backends", "nested_compile_region", "reset",
    "set_stance", "substitute_in_graph", "whole_program",
]  # fmt: skip

unsupported.add_to(__name__)
config = settings(
    f"{__name__}.config", cache_key_tag="", dynamic_sources="", job_id=None, unbacked_sources=""
)

_MODES = (None, "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs", "lite")
# A first call is always run by eager kernels, so the last two are the default.
_STANCES = ("default", "force_eager", "eager_then_compile", "aot_eager_then_compile")


def _check_backend(backend: Any) -> None:
    if not isinstance(backend, str):
        raise NotImplementedError("compile(): a backend that is a function is not supported")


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
    _check_backend(backend)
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


class set_stance(Switch):
    """Choose whether compiled functions, in all threads, run as if they were not compiled.

    It acts at once. As a context manager or decorator, it restores the stance afterwards.
    """

    target = Compiled, "forced_eager"

    def __init__(
        self,
        stance: str = "default",
        *,
        skip_guard_eval_unsafe: bool = False,
        force_backend: Any = None,
    ) -> None:
        if stance in ("eager_on_recompile", "fail_on_recompile"):
            raise NotImplementedError(
                f"the stance {stance!r} is unsupported: compile has no guards that could fail. "
                f"torch.explain shows what a call compiles"
            )
        if stance not in _STANCES:
            raise RuntimeError(f"invalid stance {stance!r}, should be one of: {_STANCES}")
        if force_backend is not None:
            if stance != "default":
                raise RuntimeError(f"force_backend needs the default stance, got {stance!r}")
            _check_backend(force_backend)
        super().__init__(stance == "force_eager")


def list_backends(exclude_tags: Any = ("debug", "experimental")) -> list[str]:
    """Return the name of the one backend, and "eager" and "aot_eager" unless "debug" is excluded.

    All names mean the same compiler.
    """
    return ["inductor"] if "debug" in (exclude_tags or ()) else ["aot_eager", "eager", "inductor"]


def nested_compile_region(fn: Any = None, **hints: Any) -> Any:
    """Return `fn`. Equal kernels are compiled once, whether or not a region is marked."""
    return allow_in_graph if fn is None else fn


def substitute_in_graph(original_fn: Callable[..., Any], **hints: Any) -> Any:
    """Return a decorator whose result calls `original_fn`, as `compile` can, with no stand-in."""
    if not callable(original_fn):
        raise TypeError(f"substitute_in_graph expects a function, got {original_fn!r}")
    return lambda stand_in: functools.wraps(stand_in)(lambda *a, **k: original_fn(*a, **k))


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
