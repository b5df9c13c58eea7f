"""The backward pass as an operator, for callers that have only `torch.ops`."""

from __future__ import annotations

from typing import Any

from rushlight._capture import backward as passes
from rushlight._core.state import local
from rushlight._core.symbolic import NeedsValue
from rushlight._ops.declare import composite

_FLAGS = "bool? retain_graph=None, bool create_graph=False"


def _backward(outputs: Any, seeds: Any, retain_graph: bool | None, create_graph: bool) -> None:
    """Add the gradient of the given tensors with respect to each leaf to that leaf's `grad`."""
    if local.tracer is not None:
        raise NeedsValue("a backward pass that is called as an operator")
    passes.backward(outputs, seeds, retain_graph, create_graph)


composite(
    f"backward(Tensor self, Tensor? gradient=None, {_FLAGS}) -> ()",
    variants="",
    conservative=True,
    samples=lambda make: [(make(3).requires_grad_(), make(3))],
)(_backward)
composite(
    f"backward.TensorList(Tensor[] tensors, Tensor?[]? grad_tensors=None, {_FLAGS}) -> ()",
    variants="",
    conservative=True,
    samples=lambda make: [([make(3).requires_grad_(), make().requires_grad_()], [make(3), None])],
)(_backward)
