"""Utilities around tensors and models. Each submodule is imported when it is first named."""

from rushlight._core.submodules import lazy_submodules
from rushlight.utils._swap import swap_tensors

__getattr__ = lazy_submodules(__name__)
