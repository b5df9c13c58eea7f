"""Noting on each node the shape and dtype that it has for some inputs."""

from __future__ import annotations

from typing import Any, NamedTuple

from rushlight._core import devices
from rushlight._core.tensor import Tensor
from rushlight._graphs.node import Node, leaves_of, map_aggregate
from rushlight.fx.interpreter import Interpreter

_FORMATS = devices.contiguous_format, devices.channels_last, devices.channels_last_3d


class TensorMetadata(NamedTuple):
    """All about a tensor but its values."""

    shape: Any
    dtype: Any
    requires_grad: bool
    stride: tuple[int, ...]
    memory_format: Any
    is_quantized: bool
    qparams: dict[str, Any]


def _described(x: Any) -> Any:
    if not isinstance(x, Tensor):
        return x
    layout = next((each for each in _FORMATS if x.is_contiguous(each)), None)
    return TensorMetadata(x.shape, x.dtype, x.requires_grad, x.stride(), layout, False, {})


class ShapeProp(Interpreter):
    """Runs a graph, and leaves `type` and `tensor_meta` in each node's `meta`."""

    def run_node(self, n: Node) -> Any:
        result = super().run_node(n)
        n.meta["type"] = type(result)
        if any(isinstance(leaf, Tensor) for leaf in leaves_of(result)):
            n.meta["tensor_meta"] = map_aggregate(result, _described)
        return result

    propagate = Interpreter.run
