"""What this build stands for: a release of PyTorch with no support for accelerators."""

from rushlight._api.version import __version__ as _version

__version__ = str(_version)
cuda = hip = rocm = xpu = git_version = None
debug = False
