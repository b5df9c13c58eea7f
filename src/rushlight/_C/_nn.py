"""Where PyTorch's pickles look for those functions of `nn.functional` that are operators."""

from typing import Any

from rushlight._core.devices import Device, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.tensor import Tensor
from rushlight.nn import functional

_RENAMED = {"log_sigmoid": "logsigmoid"}


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(functional, _RENAMED.get(name, name))


def _parse_to(
    *args: Any,
    device: Any = None,
    dtype: DType | None = None,
    non_blocking: bool = False,
    memory_format: MemoryFormat | None = None,
    tensor: Tensor | None = None,
) -> tuple[Device | None, DType | None, bool, MemoryFormat | None]:
    """Sort the arguments of `to` into a device, a dtype, `non_blocking` and a memory format."""
    for arg in (*args, tensor):
        if isinstance(arg, Tensor):
            device, dtype = arg.device, arg.dtype
        elif isinstance(arg, DType):
            dtype = arg
        elif isinstance(arg, bool):
            non_blocking = arg
        elif arg is not None:
            device = arg
    return None if device is None else Device(device), dtype, non_blocking, memory_format
