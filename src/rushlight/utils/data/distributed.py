"""One replica's share of a dataset."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import rushlight
from rushlight.utils.data.sampler import Sampler, T_co, count_batches

__all__ = ["DistributedSampler"]


class DistributedSampler(Sampler[T_co]):
    """Every `num_replicas`-th index of an order that all replicas agree on, starting at `rank`.

    Shares are made equal by repeating the first indices, or with `drop_last` by dropping the last.
    """

    def __init__(
        self,
        dataset: Any,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if num_replicas is None:
            num_replicas = rushlight.distributed.get_world_size()
        if rank is None:
            rank = rushlight.distributed.get_rank()
        if not 0 <= rank < num_replicas:
            raise ValueError(f"Invalid rank {rank}, rank should be in [0, {num_replicas - 1}]")
        self.dataset, self.num_replicas, self.rank = dataset, num_replicas, rank
        self.shuffle, self.seed, self.drop_last, self.epoch = shuffle, seed, drop_last, 0
        self.num_samples = count_batches(len(dataset), num_replicas, drop_last)
        self.total_size = self.num_samples * num_replicas

    def __iter__(self) -> Iterator[T_co]:
        order: Any = range(len(self.dataset))
        if self.shuffle:
            generator = rushlight.Generator().manual_seed(self.seed + self.epoch)
            order = rushlight.randperm(len(order), generator=generator, device="cpu").tolist()
        return itertools.islice(
            itertools.cycle(order), self.rank, self.total_size, self.num_replicas
        )

    def __len__(self) -> int:
        return self.num_samples

    def set_epoch(self, epoch: int) -> None:
        """Choose the shuffle. Without this, every pass has the same order."""
        self.epoch = epoch
