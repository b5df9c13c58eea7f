"""`torch.types`. A file of that name would hide Python's own from tools run in its folder."""

from rushlight._core.devices import Device as _device
from rushlight._core.dtypes import DType as _dtype
from rushlight._core.spec import Size

Number = int | float | bool
Device = _device | str | int | None
_size = Size | list[int] | tuple[int, ...]
_int, _float, _bool = int, float, bool
__all__ = ["Device", "Number", "_bool", "_device", "_dtype", "_float", "_int", "_size"]
