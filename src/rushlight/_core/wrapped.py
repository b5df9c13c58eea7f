"""The tensors that function transforms put in the place of others (see `_transforms`).

A wrapper is an exact `Tensor` whose spec is not plain, and whose `_array` is a `Wrapped`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from rushlight._core.tensor import Tensor


class Wrapped:
    """What a wrapper holds in place of its array."""

    __slots__ = ("inner", "layer", "level", "state")

    def __init__(self, inner: Tensor, layer: Any, state: Any = None) -> None:
        self.inner, self.layer = inner, layer
        self.level: int = layer.level
        self.state = state  # Whatever else the layer keeps, such as a tangent.

    def readable(self, reason: str) -> Tensor:
        """Return the tensor that has the wrapper's values. A batch has none, and raises."""
        return self.layer.readable(self, reason)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(
            f"a tensor of {self.layer.name} has no memory of its own. It may have escaped from "
            f"the transformed function: return it as a result instead."
        )


def innermost(tensor: Tensor, reason: str) -> Tensor:
    """Return the ordinary tensor that has a tensor's values, under any wrappers."""
    while type(tensor._array) is Wrapped:
        tensor = tensor._array.readable(reason)
    return tensor
