"""The current accelerator, of whatever kind: the GPU of `torch.cuda`, if there is one."""

from rushlight import cuda
from rushlight._compat import absent_device
from rushlight._core.devices import Device

__path__: list[str] = []
_RENAMED = {"current_device_index": "current_device", "set_device_index": "set_device"}
_RENAMED |= {"current_device_idx": "current_device", "set_device_idx": "set_device"}
_RENAMED |= {"device_index": "device", "get_memory_info": "mem_get_info"}
_SAME = (
    "Event Stream current_stream device_count empty_cache is_available max_memory_allocated "
    "max_memory_reserved memory_allocated memory_reserved memory_stats reset_peak_memory_stats "
    "set_stream synchronize"
)

if cuda.is_available():
    _names = {name: name for name in _SAME.split()} | _RENAMED
    globals().update({name: getattr(cuda, theirs) for name, theirs in _names.items()})
else:
    absent_device.describe(__name__)


def current_accelerator(check_available: bool = False) -> Device | None:
    """Return the kind of device, or None if there is no accelerator."""
    return Device("cuda") if cuda.is_available() else None
