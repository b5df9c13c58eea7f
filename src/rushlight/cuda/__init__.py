"""NVIDIA GPUs, of which none is available."""

import contextlib

from rushlight._compat import absent_device
from rushlight._compat.modules import for_each_device, submodule
from rushlight._core.submodules import lazy_submodules

absent_device.describe(__name__)
submodule(
    f"{__name__}.nvtx",
    range=contextlib.contextmanager(lambda *args, **kwargs: (yield)),
    **dict.fromkeys(("mark", "range_push", "range_pop"), for_each_device),
)
__getattr__ = lazy_submodules(__name__)


def get_arch_list() -> list[str]:
    """Return the GPU architectures that are supported, of which there are none."""
    return []


class OutOfMemoryError(RuntimeError):
    """What programs catch when an accelerator's memory is full."""
