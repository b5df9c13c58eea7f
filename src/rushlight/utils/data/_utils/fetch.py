"""Making one batch, in whichever process does that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.utils.data._utils import collate
from rushlight.utils.data.dataset import IterableDataset, Subset, TensorDataset, samples_at
from rushlight.utils.data.sampler import batches_of


@dataclass
class Recipe:
    """How a loader makes batches. With `batched` false, each sample is a batch of its own."""

    dataset: Any
    collate_fn: Callable[[Any], Any]
    batched: bool
    batch_size: Any
    drop_last: bool

    def start(self) -> Callable[[Any], Any]:
        """Begin a pass. The result maps a sampler's item to a batch, or raises `StopIteration`."""
        if not isinstance(self.dataset, IterableDataset):
            return self._batch_at if self.batched else self._sample_at
        stream = iter(self.dataset)
        if self.batched:
            stream = batches_of(stream, self.batch_size, self.drop_last)
        return lambda _: self.collate_fn(next(stream))

    def _sample_at(self, index: Any) -> Any:
        return self.collate_fn(self.dataset[index])

    def _batch_at(self, indices: Any) -> Any:
        stacks = collate.default_collate_fn_map.get(Tensor) is collate.collate_tensor_fn
        if stacks and self.collate_fn is collate.default_collate:
            if (rows := _rows_at(self.dataset, indices)) is not None:
                return rows
        return self.collate_fn(samples_at(self.dataset, indices))


def _rows_at(dataset: Any, indices: Any) -> list[Tensor] | None:
    """Return a batch of a `TensorDataset` by one lookup in each tensor, or None for any other."""
    if type(indices) is not list:
        return None
    if type(dataset) is Subset and type(dataset.indices) in (list, range):
        return _rows_at(dataset.dataset, [dataset.indices[index] for index in indices])
    if type(dataset) is not TensorDataset or set(map(type, indices)) != {int}:
        return None
    if min(indices) < 0 or not all(
        type(x) is Tensor and x.is_contiguous() for x in dataset.tensors
    ):
        return None
    rows = rushlight.tensor(indices, device="cpu")
    return [tensor.index_select(0, rows) for tensor in dataset.tensors]
