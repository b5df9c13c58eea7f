"""Changing the layout of a model's convolution weights, and of nothing else."""

from __future__ import annotations

from typing import Any

from rushlight._core.devices import MemoryFormat
from rushlight.nn.modules import conv


def _convert(module: Any, memory_format: MemoryFormat, *kinds: type) -> Any:
    for layer in module.modules():
        if isinstance(layer, kinds):
            weight = layer.get_parameter("weight")  # type: ignore[attr-defined]
            weight.data = weight.detach().clone(memory_format=memory_format)
    return module


def convert_conv2d_weight_memory_format(module: Any, memory_format: MemoryFormat) -> Any:
    """Lay out the weight of every 2-D convolution in `memory_format`, and return `module`."""
    return _convert(module, memory_format, conv.Conv2d, conv.ConvTranspose2d)


def convert_conv3d_weight_memory_format(module: Any, memory_format: MemoryFormat) -> Any:
    """Lay out the weight of every 3-D convolution in `memory_format`, and return `module`."""
    return _convert(module, memory_format, conv.Conv3d, conv.ConvTranspose3d)
