"""Weights that a forward pre-hook computes from other parameters before each call."""

from __future__ import annotations

from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.nn.parameter import Parameter, is_lazy


def find_hook(module: Any, kind: type, name: str) -> tuple[int, Any] | None:
    """Return the key and value of the pre-hook of this kind that computes `name`."""
    for key, hook in module._forward_pre_hooks.items():
        if (
            isinstance(hook, kind)
            and vars(hook).get("_tensor_name", vars(hook).get("name")) == name
        ):
            return key, hook
    return None


def weight_to_replace(module: Any, kind: type, name: str) -> Tensor:
    if find_hook(module, kind, name):
        raise RuntimeError(
            f"Cannot register two {kind.__name__} hooks on the same parameter {name}"
        )
    weight = getattr(module, name)
    if weight is None or is_lazy(weight):
        raise ValueError(
            f"{kind.__name__} needs an initialized parameter, but {name} is {weight!r}"
        )
    return weight


def remove_hook(module: Any, kind: type, name: str) -> Any:
    found = find_hook(module, kind, name)
    if found is None:
        raise ValueError(f"{kind.__name__} of '{name}' not found in {module}")
    found[1].remove(module)
    del module._forward_pre_hooks[found[0]]
    return module


def restore(module: Any, name: str, weight: Tensor, *suffixes: str) -> None:
    """Make `weight` an ordinary parameter again, in place of those it was computed from."""
    for suffix in suffixes:
        delattr(module, name + suffix)
    setattr(module, name, Parameter(weight.detach()))
