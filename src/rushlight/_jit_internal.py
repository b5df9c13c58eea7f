"""The module from which libraries import TorchScript's markers."""

from typing import Final

from rushlight.jit._markers import _overload, _overload_method, export, ignore, is_scripting, unused
from rushlight.jit.annotations import BroadcastingList1, BroadcastingList2, BroadcastingList3

__all__ = [
    "BroadcastingList1", "BroadcastingList2", "BroadcastingList3", "Final", "_overload",
    "_overload_method", "export", "ignore", "is_scripting", "unused",
]  # fmt: skip

_copy_to_script_wrapper = export
