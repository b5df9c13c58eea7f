"""`DataLoader`, and its iterators with and without worker processes."""

from __future__ import annotations

import collections
import itertools
import multiprocessing
import multiprocessing.connection
import os
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Generic, Self

from rushlight._core.devices import is_available
from rushlight._core.generator import Generator
from rushlight.compiler import disable
from rushlight.utils.data._utils import worker
from rushlight.utils.data._utils.collate import default_collate, default_convert
from rushlight.utils.data._utils.fetch import Recipe
from rushlight.utils.data._utils.worker import Failure, Signal, Worker, get_worker_info
from rushlight.utils.data.dataset import Dataset, IterableDataset, T_co
from rushlight.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    count_batches,
    draw_seed,
)

__all__ = [
    "BatchSampler", "DataLoader", "Dataset", "IterableDataset", "RandomSampler", "Sampler",
    "SequentialSampler", "default_collate", "default_convert", "get_worker_info",
]  # fmt: skip

_collate_fn_t = Callable[[list[Any]], Any]
_worker_init_fn_t = Callable[[int], None]
# What the samplers were built from, so that a later change would have no effect.
_FIXED = {"batch_size", "batch_sampler", "sampler", "drop_last", "dataset", "persistent_workers"}


class _DatasetKind:
    Map, Iterable = 0, 1


class _InfiniteConstantSampler(Sampler[None]):
    """Stands in for the sampler of a stream, which has no keys."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


def _check_workers(count: int, prefetch_factor: int | None, persistent: bool, context: Any) -> None:
    if count < 0:
        raise ValueError(f"num_workers option should be non-negative, got {count}")
    if prefetch_factor is not None and prefetch_factor < 1:
        raise ValueError(f"prefetch_factor option should be positive, got {prefetch_factor}")
    if not count and (prefetch_factor or persistent or context):
        raise ValueError(
            "a prefetch_factor, multiprocessing_context or persistent_workers option needs "
            "num_workers > 0"
        )


def _check_order(
    is_stream: bool,
    batch_size: int | None,
    shuffle: bool,
    has_sampler: bool,
    has_batches: bool,
    drop_last: bool,
) -> None:
    if is_stream and (shuffle or has_sampler or has_batches):
        raise ValueError(
            "DataLoader with IterableDataset: expected unspecified shuffle and samplers"
        )
    if has_sampler and shuffle:
        raise ValueError("sampler option is mutually exclusive with shuffle")
    if has_batches and (batch_size != 1 or shuffle or has_sampler or drop_last):
        raise ValueError(
            "batch_sampler option is mutually exclusive with batch_size, shuffle, sampler, and "
            "drop_last"
        )
    if batch_size is None and drop_last:
        raise ValueError("batch_size=None is mutually exclusive with drop_last")


class DataLoader(Generic[T_co]):
    """An iterable over batches of a dataset.

    `sampler` gives the keys, by default in order or with `shuffle` at random, and `collate_fn`
    joins `batch_size` samples; `batch_size=None` passes samples on singly. `num_workers` processes
    each keep `prefetch_factor` batches ready, and last for one pass unless `persistent_workers`.
    """

    __initialized = False

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: _worker_init_fn_t | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        is_stream, has_sampler = isinstance(dataset, IterableDataset), sampler is not None
        has_batches = batch_sampler is not None
        if timeout < 0:
            raise ValueError(f"timeout option should be non-negative, got {timeout}")
        _check_workers(num_workers, prefetch_factor, persistent_workers, multiprocessing_context)
        _check_order(is_stream, batch_size, bool(shuffle), has_sampler, has_batches, drop_last)

        if is_stream:
            sampler = _InfiniteConstantSampler()
        elif not has_sampler:
            sampler = (
                RandomSampler(dataset, generator=generator)
                if shuffle
                else SequentialSampler(dataset)
            )
        if has_batches:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate
        if isinstance(multiprocessing_context, str):
            multiprocessing_context = multiprocessing.get_context(multiprocessing_context)

        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.batch_size, self.drop_last, self.collate_fn = batch_size, drop_last, collate_fn
        self.generator, self.timeout, self.in_order = generator, timeout, in_order
        self.num_workers, self.persistent_workers = num_workers, persistent_workers
        self.prefetch_factor = prefetch_factor or (2 if num_workers else None)
        self.worker_init_fn, self.multiprocessing_context = worker_init_fn, multiprocessing_context
        self.pin_memory, self.pin_memory_device = pin_memory, pin_memory_device
        self._dataset_kind = _DatasetKind.Iterable if is_stream else _DatasetKind.Map
        self._iterator: _MultiProcessingDataLoaderIter | None = None
        self.__initialized = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self.__initialized and name in _FIXED:
            raise ValueError(f"{name} attribute should not be set after DataLoader is initialized")
        super().__setattr__(name, value)

    @property
    def _auto_collation(self) -> bool:
        return self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self._auto_collation else self.sampler

    def _get_iterator(self) -> Any:
        kind = _MultiProcessingDataLoaderIter if self.num_workers else _SingleProcessDataLoaderIter
        return kind(self)

    def __iter__(self) -> _BaseDataLoaderIter:
        if not (self.persistent_workers and self.num_workers):
            return self._get_iterator()
        if self._iterator is not None and self._iterator._workers:
            self._iterator._reset(self)
        else:
            self._iterator = self._get_iterator()
        return self._iterator

    def __len__(self) -> int:
        if self._dataset_kind == _DatasetKind.Map:
            return len(self._index_sampler)
        return count_batches(len(self.dataset), self.batch_size or 1, self.drop_last)


class _BaseDataLoaderIter:
    """One pass. Under `compile` its work is not recorded: it differs from one batch to the next."""

    @disable
    def __init__(self, loader: DataLoader[Any]) -> None:
        self._dataset, self._index_sampler = loader.dataset, loader._index_sampler
        self._sampler_iter = iter(self._index_sampler)
        self._base_seed = draw_seed(loader.generator)
        self._num_yielded = 0
        self._recipe = Recipe(
            loader.dataset,
            loader.collate_fn,
            loader._auto_collation,
            loader.batch_size,
            loader.drop_last,
        )
        if loader.pin_memory and not is_available("cuda"):
            warnings.warn("'pin_memory' has no effect, since no accelerator is found", stacklevel=6)

    def __iter__(self) -> Self:
        return self

    def _next_data(self) -> Any:
        raise NotImplementedError

    @disable
    def __next__(self) -> Any:
        batch = self._next_data()
        self._num_yielded += 1
        return batch

    def __len__(self) -> int:
        return len(self._index_sampler)

    def __getstate__(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot be pickled")


class _SingleProcessDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._fetch = self._recipe.start()

    def _next_data(self) -> Any:
        return self._fetch(next(self._sampler_iter))


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    """Deals tasks to the workers in turn. A worker gets a new one for each batch it hands in."""

    @disable
    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._timeout, self._in_order = loader.timeout or None, loader.in_order
        self._persistent = loader.persistent_workers
        self._workers: list[Worker] = []
        self._due: collections.deque[Worker] = collections.deque()  # Who owes each reply.
        self._shutdown_workers = weakref.finalize(self, worker.stop, self._workers, os.getpid())
        context = loader.multiprocessing_context or multiprocessing
        for number in range(loader.num_workers):
            settings = (loader.worker_init_fn, number, loader.num_workers, self._base_seed)
            self._workers.append(Worker(context, self._recipe, *settings))
        self._reset(loader)

    def _reset(self, loader: DataLoader[Any]) -> None:
        while self._due:
            self._next_reply()  # Left over from a pass that was abandoned.
        self._sampler_iter, self._num_yielded = iter(self._index_sampler), 0
        for process in self._workers:
            process.submit(Signal.RESTART)
        for process in self._workers * (loader.prefetch_factor or 2):
            self._assign(process)

    def _assign(self, process: Worker) -> None:
        for task in itertools.islice(self._sampler_iter, 1):
            process.submit(task)
            self._due.append(process)

    def _next_reply(self) -> tuple[Worker, Any]:
        process: Any = self._due[0]
        if self._timeout or not self._in_order:
            awaited: Any = [process] if self._in_order else list(dict.fromkeys(self._due))
            if not (ready := multiprocessing.connection.wait(awaited, self._timeout)):
                raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
            process = ready[0]
        self._due.remove(process)
        try:
            return process, process.reply()
        except BaseException:
            self._shutdown_workers()  # A reply that is half read cannot be resumed.
            raise

    def _next_data(self) -> Any:
        while self._due:
            if not self._workers:
                raise RuntimeError("the workers of this DataLoader iterator have been shut down")
            process, reply = self._next_reply()
            if reply is Signal.EXHAUSTED:
                continue
            self._assign(process)
            if isinstance(reply, Failure):
                raise reply.exception()
            return reply
        if not self._persistent:
            self._shutdown_workers()
        raise StopIteration
