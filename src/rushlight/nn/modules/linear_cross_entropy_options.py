"""The settings of a fused linear layer and cross entropy."""

from __future__ import annotations

import dataclasses

from rushlight._core.dtypes import DType

__all__ = ["LinearCrossEntropyOptions"]


@dataclasses.dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """Only `acc_dtype` affects the result. The rest are hints about memory, which go unused."""

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: DType | None = None
