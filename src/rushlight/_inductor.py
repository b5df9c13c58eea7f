"""The settings of PyTorch's code generator, which scripts assign and rushlight has no use for."""

from types import SimpleNamespace

from rushlight._compat.modules import settings

__path__: list[str] = []
config = settings(f"{__name__}.config", triton=SimpleNamespace(), cpp=SimpleNamespace())
