"""Runs sequences of any lengths as chunks of a few fixed shapes.

A recurrent layer's native code is made for exact `batch_sizes`. Text has new ones in every batch,
and a long signal would take too long to compile. So those are padded to whole chunks, in which a
mask holds the state of each sequence that is not running.
"""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.devices import Device
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.state import local, settle_all
from rushlight._core.tensor import Tensor, wrap
from rushlight._ops.nn.windows import Ints

CHANGING = "the lengths of its sequences are large, or keep changing"
# For each size of layer: enough for training, evaluation and one more. Beyond that, a course keeps
# its own code only if it is that of a quarter of the calls.
_EXACT_COURSES, _COUNTED_COURSES = 3, 64
_MAX_EXACT_STEPS = 256
_SHORT_CHUNK, _LONG_CHUNK = 8, 32
_BATCH_PARTS = 4  # A chunk's batch shrinks by these parts of the whole, as sequences end.
_LEAST_BATCH = 16
_courses: dict[Spec, collections.Counter[Any]] = collections.defaultdict(collections.Counter)


def running(state: Any, count: int) -> Any:
    return state if state is None or state.shape[0] == count else state[:count]


def updated(state: Any, part: Any) -> Any:
    """Sequences that have ended, or not yet begun, keep their state."""
    if state is None or state.shape[0] == part.shape[0]:
        return part
    return aten.cat([part, state[part.shape[0] :]])


def is_worthwhile(layer: Spec, batch_sizes: Ints) -> bool:
    if len(batch_sizes) <= 2 or not batch_sizes[-1]:
        return False
    if len(batch_sizes) > _MAX_EXACT_STEPS:
        return True
    course = len(batch_sizes) if batch_sizes[0] == batch_sizes[-1] else tuple(batch_sizes)
    seen = _courses[layer]
    seen[course if course in seen or len(seen) < _COUNTED_COURSES else None] += 1
    return len(seen) > _EXACT_COURSES and seen[course] < max(16, seen.total() / 4)


class Chunks:
    """The padded layout of a packed input: each chunk's steps in turn, with its batch for each.

    The steps are in the order in which they run, so both directions share their native code.
    """

    def __init__(self, batch_sizes: Ints, device: Device, reverse: bool) -> None:
        self.steps = steps = _SHORT_CHUNK if len(batch_sizes) <= 4 * _LONG_CHUNK else _LONG_CHUNK
        sizes, whole = np.pad(batch_sizes, (0, -len(batch_sizes) % steps)), batch_sizes[0]
        part = max(_LEAST_BATCH, -(-whole // _BATCH_PARTS))
        batches = np.minimum(sizes[::steps] + -sizes[::steps] % part, whole)
        order, columns = slice(None, None, -1 if reverse else 1), np.arange(whole)
        exists = columns < batches.repeat(steps)[order, None]
        is_live = (columns < sizes[order, None])[exists]
        rows = ((sizes.cumsum() - sizes)[order, None] + columns)[exists]
        places = np.empty(sizes.sum(), np.int64)
        places[rows[is_live]] = is_live.nonzero()[0]

        def tensor(values: np.ndarray) -> Tensor:
            return wrap(values, Spec(values.shape, dtypes.from_numpy(values.dtype))).to(device)

        self.batches, self.lengths = batches[order].tolist(), (batches[order] * steps).tolist()
        # Padding repeats the first row, and no result depends on it.
        self.sources, self.places = tensor(rows * is_live), tensor(places)
        self.masks = tensor(is_live).split_with_sizes(self.lengths)

    def run(self, layer: Callable[..., Any], data: Tensor, state: Any) -> tuple[Tensor, ...]:
        """`layer(input, state, batch_sizes, mask)` returns the output and then the state."""
        inputs, outputs = data.index_select(0, self.sources).split_with_sizes(self.lengths), []
        for input, batch, mask in zip(inputs, self.batches, self.masks):
            own = [running(part, batch) for part in state]
            output, *own = layer(input, own, (batch,) * self.steps, mask)
            state = list(map(updated, state, own))
            outputs.append(output)
        return aten.cat(outputs).index_select(0, self.places), *state


def run(
    layer: Callable[..., Any], data: Tensor, state: Any, batch_sizes: Ints, reverse: bool
) -> tuple[Tensor, ...]:
    """Recording the chunks would take a program for each way that a batch is cut into them."""
    settle_all(CHANGING)
    with local.using(session=None):
        return Chunks(batch_sizes, data.device, reverse).run(layer, data, state)
