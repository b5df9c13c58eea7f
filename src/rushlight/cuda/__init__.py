"""NVIDIA GPUs, of which none is available."""

from rushlight._compat import absent_device
from rushlight._core.submodules import lazy_submodules

absent_device.describe(__name__)
__getattr__ = lazy_submodules(__name__)


class OutOfMemoryError(RuntimeError):
    """What programs catch when an accelerator's memory is full."""
