"""The type of `torch.__version__`."""

from rushlight._api.version import TorchVersion, __version__

__all__ = ["TorchVersion", "__version__"]
