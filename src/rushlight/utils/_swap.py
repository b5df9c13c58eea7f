"""Exchanging two tensors in place."""

from __future__ import annotations

import weakref

from rushlight._core.node import AccumulateGrad
from rushlight._core.state import settle_all
from rushlight._core.tensor import Tensor

_FIELDS = (
    "__class__",
    "__dict__",
    *(name for name in Tensor.__slots__ if not name.startswith("__")),
)


def swap_tensors(t1: Tensor, t2: Tensor) -> None:
    """Give each tensor the other's values, gradient, class and attributes, and keep identities."""
    settle_all("swap_tensors()")
    nodes = [vars(tensor).get("_idle_node", tensor._node) for tensor in (t1, t2)]
    for name in _FIELDS:
        first, second = getattr(t1, name), getattr(t2, name)
        setattr(t1, name, second)
        setattr(t2, name, first)
    for node, tensor in zip(nodes, (t2, t1)):
        if type(node) is AccumulateGrad:
            node.leaf = weakref.ref(tensor)
