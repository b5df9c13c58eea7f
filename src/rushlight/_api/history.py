"""The methods of `Tensor` that start a backward pass, or step outside autograd."""

from __future__ import annotations

from typing import Any

from rushlight._capture import backward as passes
from rushlight._core import inference
from rushlight._core.history import ViewLink
from rushlight._core.node import AccumulateGrad
from rushlight._core.storage import Version
from rushlight._core.tensor import Tensor, method, new
from rushlight._core.wrapped import innermost

__all__ = ["is_inference"]


@method
def backward(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    """Add this tensor's gradient with respect to each leaf to that leaf's `grad`."""
    passes.backward(self, gradient, retain_graph, create_graph, inputs=inputs)


@method
def requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
    """Set whether autograd tracks this leaf, and return it."""
    if not isinstance(requires_grad, bool):
        raise TypeError(f"requires_grad must be a bool, not {type(requires_grad).__name__}")
    if requires_grad != self.requires_grad:
        if requires_grad and inference.is_marked(self) and not inference.is_allowed():
            raise RuntimeError(
                "Setting requires_grad=True on inference tensor outside InferenceMode is not "
                "allowed: use a clone"
            )
        passes.set_requires_grad(self, requires_grad)
    return self


@method
def detach_(self: Tensor) -> Tensor:
    """Make this tensor a leaf that does not require grad."""
    self._settle("detach_()")
    if type(self._node) is ViewLink:
        raise RuntimeError("Can't detach views in-place. Use detach() instead.")
    self._node = None
    return self


@method
def is_inference(self: Tensor) -> bool:
    """Return whether this tensor, or its base, was made under `inference_mode`."""
    return inference.is_marked(self)


def _get_data(self: Tensor) -> Tensor:
    return passes.data_of(self)


def _set_data(self: Tensor, other: Tensor) -> None:
    if not isinstance(other, Tensor):
        raise TypeError(f"Variable data has to be a tensor, but got {type(other).__name__}")
    if innermost(self, "setting .data") is not self:
        raise RuntimeError("cannot set .data of a tensor inside a function transform")
    other = innermost(other, "setting .data")
    self._settle("setting .data")
    other._settle("setting .data")
    if self.requires_grad and not other.dtype.is_inexact:
        raise RuntimeError("data set to a tensor that requires gradients must be floating point")
    node, version = self._node, self._version_counter
    self._share(other)
    self._version_counter = version or Version()
    self._node = node.current() if type(node) is ViewLink else node
    if type(node) is AccumulateGrad:
        node.spec = self._spec


Tensor.data = property(_get_data, _set_data)  # type: ignore[attr-defined]


def _make_subclass(cls: type[Tensor], data: Tensor, require_grad: bool = False) -> Tensor:
    data = innermost(data, "making a subclass")
    data._settle("making a subclass")
    return data._alias(cls).requires_grad_(require_grad)


Tensor._make_subclass = staticmethod(_make_subclass)  # type: ignore[attr-defined]


@method
def as_subclass(self: Tensor, cls: type[Tensor]) -> Tensor:
    """Return an instance of `cls` with the same memory and history."""
    self._settle("as_subclass()")
    result = new(cls)
    result._share(self)
    result._node = self._node
    return result
