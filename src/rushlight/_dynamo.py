"""The private face of PyTorch's compiler.

Its hints and settings steer a tracer of bytecode. `compile` runs the Python itself, so it needs
none of them, and none of them could change a result.
"""

from __future__ import annotations

import contextlib
from typing import Any

from rushlight._compat import unsupported
from rushlight._compat.modules import answering, settings, submodule
from rushlight.compiler import (  # noqa: F401
    OptimizedModule,
    allow_in_graph,
    assume_constant_result,
    compile,
    disable,
    explain,
    is_compiling,
    list_backends,
    reset,
    set_stance,
    substitute_in_graph,
)

__path__: list[str] = []
unsupported.add_to(__name__)
config = settings(
    f"{__name__}.config",
    suppress_errors=False,
    verbose=False,
    cache_size_limit=8,
    recompile_limit=8,
    accumulated_cache_size_limit=256,
    capture_scalar_outputs=False,
    capture_dynamic_output_shape_ops=False,
    optimize_ddp=True,
)
mark_dynamic = maybe_mark_dynamic = mark_static = mark_static_address = graph_break = answering(
    None, "Do nothing: `compile` needs no hints."
)


def optimize(backend: Any = "inductor", *, nopython: bool = False, **options: Any) -> Any:
    """Return a decorator that compiles."""
    return compile(backend=backend, fullgraph=nopython, **options)


class TransformGetItemToIndex(contextlib.nullcontext):
    """A block in which a 0-dim tensor is an index that `vmap` can batch, as it is anywhere."""


submodule(
    f"{__name__}.eval_frame", OptimizedModule=OptimizedModule, is_dynamo_supported=lambda: True
)
submodule(
    f"{__name__}._trace_wrapped_higher_order_op", TransformGetItemToIndex=TransformGetItemToIndex
)
submodule(f"{__name__}.utils", is_compile_supported=lambda device_type: device_type == "cpu")
