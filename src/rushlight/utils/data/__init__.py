"""Datasets, the order in which to read them, and `DataLoader`, which makes batches of them."""

from typing import Any

from rushlight._compat import unsupported
from rushlight.utils.data import _utils
from rushlight.utils.data._utils.collate import default_collate, default_convert
from rushlight.utils.data._utils.worker import get_worker_info
from rushlight.utils.data.dataloader import DataLoader, _DatasetKind
from rushlight.utils.data.dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from rushlight.utils.data.distributed import DistributedSampler
from rushlight.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

unsupported.add_to(__name__)


def functional_datapipe(name: str, enable_df_api_tracing: bool = False) -> Any:
    """Return a decorator that leaves a datapipe's class as it is, which cannot be instantiated."""
    return lambda cls: cls
