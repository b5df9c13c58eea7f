"""A seed gives a loader's batches in PyTorch's order, and leaves the stream where PyTorch does."""

import collections
import random

import numpy as np
import pytest
import torch

import rushlight

Pair = collections.namedtuple("Pair", "first second")


def numbers(lib):
    return lib.utils.data.TensorDataset(lib.arange(22.0).view(11, 2), lib.arange(11))


def own(lib):
    return lib.Generator().manual_seed(3)


class Noisy:
    def __init__(self, lib):
        self.lib = lib

    def __len__(self):
        return 7

    def __getitem__(self, index):
        return index, self.lib.randint(99, ()), random.random(), np.random.rand(2)


class Nested:
    def __len__(self):
        return 5

    def __getitem__(self, i):
        return {"pair": Pair(np.float32(i), [i, "text"]), "flag": i > 1, "array": np.arange(2) * i}


def uneven_stream(lib):
    class Stream(lib.utils.data.IterableDataset):
        def __iter__(self):
            info = lib.utils.data.get_worker_info()
            return iter(range(100 * info.id, 103 * info.id + 2) if info else range(7))

    return Stream()


LOADERS = {
    "in order": lambda lib, d: d.DataLoader(numbers(lib), 4),
    "shuffled": lambda lib, d: d.DataLoader(numbers(lib), 4, True, drop_last=True),
    "own generator": lambda lib, d: d.DataLoader(numbers(lib), 4, True, generator=own(lib)),
    "unbatched": lambda lib, d: d.DataLoader(Nested(), None),
    "nested": lambda lib, d: d.DataLoader(Nested(), 2),
    "split": lambda lib, d: d.DataLoader(d.random_split(numbers(lib), [0.7, 0.3])[0], 3, True),
    "joined": lambda lib, d: d.DataLoader(numbers(lib) + numbers(lib), 5, True),
    "stacked": lambda lib, d: d.DataLoader(d.StackDataset(a=numbers(lib), b=range(11)), 5),
    "stream": lambda lib, d: d.DataLoader(uneven_stream(lib), 2),
    "random samples": lambda lib, d: d.DataLoader(Noisy(lib), 2, True),
    "workers": lambda lib, d: d.DataLoader(Noisy(lib), 2, True, num_workers=2),
    "lasting workers": lambda lib, d: d.DataLoader(
        Noisy(lib), 2, True, num_workers=2, persistent_workers=True
    ),
    "stream in workers": lambda lib, d: d.DataLoader(uneven_stream(lib), 2, num_workers=2),
    "with replacement": lambda lib, d: d.RandomSampler(range(9), True, 70, own(lib)),
    "several passes": lambda lib, d: d.RandomSampler(range(9), False, 20, own(lib)),
    "subset": lambda lib, d: d.SubsetRandomSampler([3, 5, 8, 13]),
    "weighted": lambda lib, d: d.WeightedRandomSampler([1, 2, 3, 9], 8),
    "replica": lambda lib, d: d.DistributedSampler(range(10), 4, 3),
    "replica, dropping": lambda lib, d: d.DistributedSampler(range(10), 4, 1, drop_last=True),
}


def plain(value):
    if hasattr(value, "tolist"):
        return str(value.dtype), value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return (type(value), list(map(plain, value))) if isinstance(value, (list, tuple)) else value


def two_epochs(lib, make):
    for seed in (lib.manual_seed, random.seed, np.random.seed):
        seed(0)
    loader = make(lib, lib.utils.data)
    return [[plain(batch) for batch in loader] for _ in range(2)], lib.rand(1).item()


@pytest.mark.parametrize("make", LOADERS.values(), ids=list(LOADERS))
def test_same_batches(make):
    assert two_epochs(rushlight, make) == two_epochs(torch, make)
