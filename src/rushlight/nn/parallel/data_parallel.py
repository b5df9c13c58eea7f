"""`DataParallel`, for a process that has at most one GPU."""

from __future__ import annotations

from typing import Any

from rushlight._core import gpu
from rushlight._core.devices import Device
from rushlight._core.pytree import tree_map
from rushlight._core.tensor import Tensor
from rushlight.nn.modules.module import Module


def gpu_index(device: Any) -> int:
    """Return the index of this process's GPU, which `device` must name if it is given."""
    return gpu.select(None if device is None else Device(device).index)


def on_gpu(arguments: Any) -> Any:
    """Return nested containers with their tensors on this process's GPU."""
    return tree_map(lambda x: x.cuda() if isinstance(x, Tensor) else x, arguments)


class DataParallel(Module):
    """Calls `module` on the whole batch: on the first of `device_ids`, if there is a GPU."""

    def __init__(
        self, module: Module, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module = module
        self.device_ids: list[int] = []
        if gpu.device_count():
            self.device_ids = [gpu_index(device_ids[0] if device_ids else None)]
            module.cuda()

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.device_ids:
            inputs, kwargs = on_gpu((inputs, kwargs))
        return self.module(*inputs, **kwargs)
