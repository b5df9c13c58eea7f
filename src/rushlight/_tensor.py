"""The module in which pickles and libraries look for `Tensor`."""

from rushlight._api.pickling import _rebuild_from_type_v2
from rushlight._core.tensor import Tensor

__all__ = ["Tensor", "_rebuild_from_type_v2"]
