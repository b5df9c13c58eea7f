"""The orders in which a dataset is read. A seed gives the same order as in PyTorch."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import rushlight
from rushlight._core.generator import Generator

T_co = TypeVar("T_co", covariant=True)
_DRAWS_AT_ONCE = 32  # It decides the order when something else draws from the same generator.


def draw_seed(generator: Generator | None = None) -> int:
    """Return a seed that is drawn from a generator."""
    return (
        rushlight.empty((), dtype=rushlight.int64, device="cpu").random_(generator=generator).item()
    )


def _check_count(name: str, value: Any) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} should be a positive integer value, but got {name}={value}")


def _check_flag(name: str, value: Any, error: type[Exception] = ValueError) -> None:
    if not isinstance(value, bool):
        raise error(f"{name} should be a boolean value, but got {name}={value}")


class Sampler(Generic[T_co]):
    """An iterable of a dataset's keys, or of lists of them. Define `__iter__`."""

    def __init__(self, data_source: Any = None) -> None:
        """Older subclasses pass their dataset up, which is not needed."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError("Subclasses of Sampler should implement __iter__.")


class SequentialSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` indices, by default as many as there are: shuffled, or drawn independently."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self.replacement = data_source, replacement
        self._num_samples, self.generator = num_samples, generator
        _check_flag("replacement", replacement, TypeError)
        _check_count("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """The length of one pass."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size, generator = len(self.data_source), self.generator
        options: Any = {
            "generator": generator or Generator().manual_seed(draw_seed()),
            "device": "cpu",
        }
        step = _DRAWS_AT_ONCE if self.replacement else size
        whole, rest = divmod(self.num_samples, step)
        # The last draw is made even if none of it is used, as the next epoch's order shows.
        for count in itertools.chain(itertools.repeat(step, whole), [rest]):
            if self.replacement:
                yield from rushlight.randint(size, (count,), **options).tolist()
            elif count or generator is not None:
                yield from rushlight.randperm(size, **options)[:count].tolist()

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, shuffled."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        order = rushlight.randperm(len(self.indices), generator=self.generator, device="cpu")
        yield from map(self.indices.__getitem__, order.tolist())

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each drawn in proportion to its weight."""

    def __init__(
        self,
        weights: Any,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        _check_count("num_samples", num_samples)
        _check_flag("replacement", replacement)
        self.weights = rushlight.as_tensor(weights, dtype=rushlight.float64)
        if self.weights.ndim != 1:
            raise ValueError(
                f"weights should be a 1d sequence, got shape {tuple(self.weights.shape)}"
            )
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        drawn = self.weights.multinomial(
            self.num_samples, self.replacement, generator=self.generator
        )
        yield from drawn.tolist()

    def __len__(self) -> int:
        return self.num_samples


def batches_of(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    """Yield lists of `size` items, and what is left over unless `drop_last`."""
    remaining = iter(items)
    while len(batch := list(itertools.islice(remaining, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


def count_batches(length: int, size: int, drop_last: bool) -> int:
    return length // size if drop_last else -(-length // size)


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists of `batch_size`."""

    def __init__(self, sampler: Any, batch_size: int, drop_last: bool) -> None:
        _check_count("batch_size", batch_size)
        _check_flag("drop_last", drop_last)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return batches_of(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return count_batches(len(self.sampler), self.batch_size, self.drop_last)
