"""Whether a program may write to its inputs, which it takes to be separate."""

from __future__ import annotations

import collections
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from rushlight._core.devices import CUDA
from rushlight._core.gpu import DeviceArray
from rushlight._core.tensor import Tensor

_storage_of = operator.attrgetter("_storage")


def writes_are_private(written: Sequence[Tensor], tensors: Sequence[Tensor]) -> bool:
    """Return whether each of `written` can be written and overlaps none of the other `tensors`."""
    if len(set(map(id, tensors))) < len(tensors):
        if any(sum(other is tensor for other in tensors) > 1 for tensor in written):
            return False
    # Memory that no storage object describes has a single owner.
    storages = list(filter(None, map(_storage_of, tensors)))
    suspects = {x for x in storages if x.exposed or x.borrowed}
    if len(set(storages)) < len(storages):
        suspects.update(x for x, count in collections.Counter(storages).items() if count > 1)
    written = [x for x in written if x._storage in suspects] if suspects else ()
    if not written:
        return True
    if not all(x._spec.device is CUDA or x._array.flags.writeable for x in written):
        return False
    shared = {id(x): x._array for x in tensors if x._storage in suspects and x._spec.numel}
    return not _overlap(shared, set(map(id, written)))


def _bounds(array: Any) -> tuple[int, int]:
    if type(array) is DeviceArray:
        return array.address, array.address + array.nbytes
    return byte_bounds(array)


def _overlap(arrays: dict[int, np.ndarray], written: set[int]) -> bool:
    """Sweep the arrays in order of address, keeping the furthest end of all and of the written."""
    end_of_any = end_of_written = 0
    for start, end, key in sorted((*_bounds(array), key) for key, array in arrays.items()):
        if start < (end_of_any if key in written else end_of_written):
            return True
        end_of_any = max(end_of_any, end)
        end_of_written = max(end_of_written, end) if key in written else end_of_written
    return False
