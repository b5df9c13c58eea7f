"""NVIDIA GPUs. Without one, this answers as a CPU build of PyTorch does."""

from typing import TYPE_CHECKING

from rushlight._compat import absent_device
from rushlight._core import gpu as _gpu
from rushlight._core.gpu import OutOfMemoryError
from rushlight._core.submodules import lazy_submodules

if TYPE_CHECKING or _gpu.device_count():
    from rushlight.cuda._device import *  # noqa: F403
    from rushlight.cuda.memory import *  # noqa: F403
    from rushlight.cuda.random import *  # noqa: F403
    from rushlight.cuda.streams import *  # noqa: F403
else:
    absent_device.describe(__name__)
__getattr__ = lazy_submodules(__name__)
