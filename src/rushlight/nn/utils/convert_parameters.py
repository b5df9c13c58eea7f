"""Many parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

import rushlight
from rushlight._core.tensor import Tensor


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Return the parameters, flattened and joined."""
    return rushlight.cat([param.reshape(-1) for param in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make the parameters views of consecutive parts of `vec`."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"expected torch.Tensor, but got: {type(vec).__name__}")
    params, start = list(parameters), 0
    if len(vec) < (needed := sum(param.numel() for param in params)):
        raise RuntimeError(f"the parameters have {needed} elements, but the vector has {len(vec)}")
    for param in params:
        param.data = vec.detach()[start : start + param.numel()].view(param.shape)  # type: ignore[attr-defined]
        start += param.numel()
