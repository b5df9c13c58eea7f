"""What this build stands for: a release of PyTorch, with CUDA only where there is a GPU."""

from rushlight._api.version import __version__ as _version
from rushlight._core import gpu as _gpu

__version__ = str(_version)
cuda = "13.0" if _gpu.device_count() else None  # What the `cuda` extra installs.
hip = rocm = xpu = git_version = None
debug = False
