"""Branches that stay in a graph, and the other calls that take a graph as an argument."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import rushlight
from rushlight._core import pytree
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._graphs.node import Node
from rushlight._graphs.sizes import Symbolic
from rushlight._graphs.tracer import active_tracer
from rushlight.export._tracer import ExportTracer, _blank
from rushlight.fx.graph_module import GraphModule


def cond(
    pred: Any, true_fn: Callable[..., Any], false_fn: Callable[..., Any], operands: Any = ()
) -> Any:
    """Call `true_fn` on the operands if `pred` holds, else `false_fn`. `export` keeps both."""
    if not isinstance(operands, (tuple, list)):
        raise RuntimeError(f"Expected operands to be a tuple, got {type(operands).__name__}")
    if isinstance(pred, Tensor) and pred._spec.numel != 1:
        raise RuntimeError(
            f"Expected pred to be a bool or a tensor of one element, got {pred._spec}"
        )
    tracer = active_tracer()
    if isinstance(tracer, ExportTracer) and isinstance(pred, (Tensor, Symbolic)):
        return _record(tracer, pred, (true_fn, false_fn), operands)
    return (true_fn if pred else false_fn)(*operands)


def _record(tracer: Any, pred: Any, functions: Any, operands: Any) -> Any:
    branches, results = [], []
    for function in functions:
        with tracer.branch() as (graph, lifted):
            leaves, nesting = pytree.tree_flatten(function(*operands))
            if not all(isinstance(leaf, Tensor) for leaf in leaves):
                raise RuntimeError("the branches of torch.cond must return tensors")
            leaves = list(map(tracer.follow, leaves))
            graph.output(tuple(map(tracer.node_of, leaves)))
        branches.append((graph, lifted))
        results.append((nesting, leaves))

    def described(at: int) -> list[Any]:
        return [(n, [(x.dtype, x._samples[at].shape) for x in leaves]) for n, leaves in results]

    for first, second in map(described, tracer.samples.alive):
        if first != second:
            raise RuntimeError(
                f"the branches of torch.cond return different things: {first} and {second}"
            )
    shared: list[Node] = list(dict.fromkeys(node for _, lifted in branches for node in lifted))
    for graph, lifted in branches:
        for outer in reversed(shared):
            if outer not in lifted:
                lifted[outer] = graph.placeholder(outer.name)
                lifted[outer].meta = dict(outer.meta)
            next(iter(graph.nodes)).prepend(lifted[outer])
    modules = [GraphModule({}, graph) for graph, _ in branches]
    node = tracer.graph.call_function(cond, (tracer.node_of(pred), *modules, tuple(shared)))
    samples = [_blank([x._samples[at] for x in leaves]) for at in range(tracer.samples.count)]
    return nesting.unflatten(tracer.wrap(node, samples))


def wrap_with_set_grad_enabled(enabled: bool, function: Callable[..., Any], *args: Any) -> Any:
    """What PyTorch's files have in the place of a `with torch.no_grad()` block."""
    before, local.grad_enabled = local.grad_enabled, enabled
    try:
        return function(*args)
    finally:
        local.grad_enabled = before


def wrap_with_autocast(
    device: str, dtype: Any, enabled: bool, cache: Any, function: Callable[..., Any], *args: Any
) -> Any:
    """What PyTorch's files have in the place of a `with torch.autocast(...)` block."""
    with rushlight.autocast(device, dtype, enabled, cache):
        return function(*args)


HIGHER_ORDER: dict[str, Callable[..., Any]] = {
    f"torch.ops.higher_order.{function.__name__}": function
    for function in (cond, wrap_with_set_grad_enabled, wrap_with_autocast)
}
for _function in HIGHER_ORDER.values():
    _function.has_effects = True  # type: ignore[attr-defined]
cond.__module__ = "rushlight"
