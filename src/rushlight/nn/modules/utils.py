"""Small helpers that layers share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import rushlight
from rushlight.nn import init
from rushlight.nn.parameter import Parameter

__all__ = ["consume_prefix_in_state_dict_if_present"]


def new_parameter(shape: Any, device: Any, dtype: Any, wanted: bool = True) -> Any:
    """Return a parameter with undefined values, or None if it is not `wanted`."""
    return Parameter(rushlight.empty(shape, device=device, dtype=dtype)) if wanted else None


def add_affine(module: Any, shape: Any, affine: bool, bias: bool, device: Any, dtype: Any) -> None:
    """Register the scale and the shift of a normalization layer, or None for each that is off."""
    module.register_parameter("weight", new_parameter(shape, device, dtype, affine))
    module.register_parameter("bias", new_parameter(shape, device, dtype, affine and bias))


def reset_affine(weight: Any, bias: Any) -> None:
    """Make a scale and a shift the identity."""
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    def parse(x: Any) -> tuple[Any, ...]:
        return tuple(x) if isinstance(x, Iterable) else (x,) * n

    parse.__name__ = name
    return parse


_single, _pair = _ntuple(1, "_single"), _ntuple(2, "_pair")
_triple, _quadruple = _ntuple(3, "_triple"), _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Sequence[Any], n: int) -> tuple[Any, ...]:
    return tuple(item for item in reversed(t) for _ in range(n))


def _list_with_default(out_size: Any, defaults: Sequence[int]) -> Any:
    if isinstance(out_size, int):
        return out_size
    if len(defaults) <= len(out_size):
        raise ValueError(f"Input dimension should be at least {len(out_size) + 1}")
    return [old if new is None else new for new, old in zip(out_size, defaults[-len(out_size) :])]


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Remove `prefix` from the keys that have it, in place, and from those of the metadata."""
    for key in [key for key in state_dict if key.startswith(prefix)]:
        state_dict[key.removeprefix(prefix)] = state_dict.pop(key)
    metadata = getattr(state_dict, "_metadata", {})
    for key in [key for key in metadata if key and f"{key}.".startswith(prefix)]:
        metadata[key[len(prefix) :]] = metadata.pop(key)
