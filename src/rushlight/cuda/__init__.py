"""NVIDIA GPUs. Without one, this answers as a CPU build of PyTorch does."""

from typing import TYPE_CHECKING, Any

from rushlight._compat import absent_device
from rushlight._compat import unsupported as _unsupported
from rushlight._core import gpu as _gpu
from rushlight._core.gpu import OutOfMemoryError
from rushlight._core.submodules import lazy_submodules

if TYPE_CHECKING or _gpu.device_count():
    from rushlight.cuda._device import *  # noqa: F403
    from rushlight.cuda.memory import *  # noqa: F403
    from rushlight.cuda.random import *  # noqa: F403
    from rushlight.cuda.streams import *  # noqa: F403

    _unsupported.add_to(__name__, "it is not built for the GPU")
else:
    absent_device.describe(__name__)
__getattr__ = lazy_submodules(__name__)


def device_of(obj: Any) -> Any:
    """Return a block that uses the GPU of a tensor or storage, if it is on one."""
    return device(obj.device if obj.is_cuda else None)  # noqa: F405


def get_arch_list() -> list[str]:
    """Return the architecture that kernels are compiled for, which is the GPU's own."""
    return ["sm_{}{}".format(*get_device_capability())] if is_available() else []  # noqa: F405
