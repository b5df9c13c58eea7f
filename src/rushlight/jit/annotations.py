"""The names with which older scripted code annotates its arguments."""

from typing import Any, Dict, List, Optional, Tuple  # noqa: UP035

from rushlight._core.tensor import Tensor

__all__ = ["Any", "Dict", "List", "Optional", "Tensor", "Tuple"]

# A list that may be given as one number.
BroadcastingList1 = BroadcastingList2 = BroadcastingList3 = list
