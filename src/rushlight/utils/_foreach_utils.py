"""Sorting lists of tensors into the groups that one `_foreach_` call can take."""

from __future__ import annotations

from typing import Any


def _group_tensors_by_device_and_dtype(
    tensorlistlist: list[list[Any]], with_indices: bool = False
) -> dict[tuple[Any, Any], tuple[list[list[Any]], list[int]]]:
    """Split parallel lists by the device and dtype of the first. An empty list stays empty."""
    positions: dict[Any, list[int]] = {}
    for index, tensor in enumerate(tensorlistlist[0]):
        positions.setdefault((tensor.device, tensor.dtype), []).append(index)
    return {
        key: (
            [[tensors[i] for i in indices] if tensors else [] for tensors in tensorlistlist],
            indices if with_indices else [],
        )
        for key, indices in positions.items()
    }


def _device_has_foreach_support(device: Any) -> bool:
    return device.type == "cpu"


def _has_foreach_support(tensors: list[Any], device: Any) -> bool:
    return _device_has_foreach_support(device)
