"""Descriptions of how a `DTensor` is spread. Libraries make some on import; nothing uses them."""

from __future__ import annotations

from dataclasses import dataclass


class Placement:
    """How a tensor is spread along one dimension of a mesh of ranks."""


@dataclass(frozen=True)
class Replicate(Placement):
    """Every rank has all of it."""


@dataclass(frozen=True)
class Shard(Placement):
    """Each rank has a slice along `dim`."""

    dim: int


@dataclass(frozen=True)
class Partial(Placement):
    """Each rank has a term, and the tensor is their reduction."""

    reduce_op: str = "sum"


NAMES = {cls.__name__: cls for cls in (Placement, Replicate, Shard, Partial)}
