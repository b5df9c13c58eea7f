"""Training in several processes. Libraries import the class in order to test for it."""

from __future__ import annotations

from typing import Any

from rushlight.nn.modules.module import Module


class DistributedDataParallel(Module):
    """Unsupported: making one raises an error."""

    def __init__(self, module: Module, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("DistributedDataParallel is unsupported: there is one process")
