"""Collections of samples, and ways to join and split them."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import rushlight
from rushlight._core.generator import Generator, default_generator
from rushlight._core.tensor import Tensor

T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Samples that are looked up by key. Define `__getitem__`, and usually `__len__`.

    A `__getitems__` that takes a list of keys and returns a list of samples is used for batches.
    """

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError("Subclasses of Dataset should implement __getitem__.")

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """A stream of samples. Each worker iterates over a copy, so shard it by `get_worker_info`."""

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ChainDataset([self, other])


def samples_at(dataset: Any, indices: Any) -> Any:
    """Return the samples at several keys."""
    if batched := getattr(dataset, "__getitems__", None):
        return batched(indices)
    return [dataset[index] for index in indices]


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is the tuple of each tensor's row `i`."""

    def __init__(self, *tensors: Tensor) -> None:
        if len(lengths := {tensor.size(0) for tensor in tensors}) > 1:
            raise AssertionError(f"Size mismatch between tensors: {sorted(lengths)} rows")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class StackDataset(Dataset[Any]):
    """Sample `i` is the tuple, or for keyword arguments the dictionary, of each dataset's."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("pass at least one dataset, either all by position or all by name")
        if len(lengths := set(map(len, args or kwargs.values()))) > 1:
            raise ValueError(f"Size mismatch between datasets: {sorted(lengths)} samples")
        self.datasets: Any = args or kwargs
        self._length = lengths.pop()

    def _parts(self) -> Iterable[Any]:
        return self.datasets.values() if isinstance(self.datasets, dict) else self.datasets

    def _sample(self, fields: Iterable[Any]) -> Any:
        return (
            dict(zip(self.datasets, fields)) if isinstance(self.datasets, dict) else tuple(fields)
        )

    def __getitem__(self, index: Any) -> Any:
        return self._sample([part[index] for part in self._parts()])

    def __getitems__(self, indices: list[Any]) -> list[Any]:
        columns = [samples_at(part, indices) for part in self._parts()]
        if any(len(column) != len(indices) for column in columns):
            raise ValueError(f"a nested dataset's output size mismatch: expected {len(indices)}")
        return list(map(self._sample, zip(*columns)))

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[T_co]):
    """The samples of several datasets, one dataset after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("datasets should not be an empty iterable")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset does not support IterableDataset; use ChainDataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """Return the running total of the lengths."""
        return list(itertools.accumulate(map(len, sequence)))

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]

    def __getitem__(self, idx: Any) -> T_co:
        if idx < -len(self):
            raise ValueError(f"index {idx} should not exceed the dataset's length of {len(self)}")
        idx = idx + len(self) if idx < 0 else idx
        part = bisect.bisect_right(self.cumulative_sizes, idx)
        return self.datasets[part][idx - self.cumulative_sizes[part - 1] if part else idx]


class ChainDataset(IterableDataset[Any]):
    """Several streams, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError(f"ChainDataset only supports IterableDataset, not {dataset!r}")
            yield dataset

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._streams())

    def __len__(self) -> int:
        return sum(map(len, self._streams()))


class Subset(Dataset[T_co]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> T_co:
        if isinstance(idx, list):
            return self.dataset[[self.indices[i] for i in idx]]
        return self.dataset[self.indices[idx]]

    def __getitems__(self, indices: list[int]) -> list[T_co]:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]  # A batch must not bypass an override.
        return samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def _sizes_from_fractions(fractions: Sequence[float], total: int) -> list[int]:
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(f"each fraction must be between 0 and 1, got {list(fractions)}")
    sizes = [math.floor(total * fraction) for fraction in fractions]
    for spare in range(total - sum(sizes)):
        sizes[spare % len(sizes)] += 1
    if 0 in sizes:
        warnings.warn(f"Length of split at index {sizes.index(0)} is 0", stacklevel=3)
    return sizes


def random_split(
    dataset: Any, lengths: Sequence[Any], generator: Generator | None = default_generator
) -> list[Subset[Any]]:
    """Deal a dataset into disjoint subsets of the given sizes, or fractions that sum to 1."""
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        lengths = _sizes_from_fractions(lengths, len(dataset))
    if sum(lengths) != len(dataset):
        raise ValueError(
            f"Sum of input lengths does not equal the length of the input dataset: "
            f"{sum(lengths)} and {len(dataset)}"
        )
    order = rushlight.randperm(len(dataset), generator=generator, device="cpu").tolist()
    bounds = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return [Subset(dataset, order[start:stop]) for start, stop in bounds]
