"""Python objects sent between ranks. They travel as pickles, so ranks must trust each other."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._api.values import from_numpy
from rushlight._core.tensor import Tensor
from rushlight.distributed import collectives, messages
from rushlight.distributed.groups import ProcessGroup, resolve


def _pack(value: Any) -> Tensor:
    return from_numpy(np.frombuffer(bytearray(pickle.dumps(value)), np.uint8))


def _unpack(data: Tensor) -> Any:
    return pickle.loads(data.numpy().data)


def _room(size: int) -> Tensor:
    return from_numpy(np.empty(size, np.uint8))


def _integers(values: Sequence[int]) -> Tensor:
    return from_numpy(np.array(values, np.int64))


def _all_sizes(group: ProcessGroup, data: Tensor) -> list[int]:
    sizes = _integers([0] * group.size())
    collectives.all_gather_into_tensor(sizes, _integers([len(data)]), group)
    return sizes.tolist()


def _fill(target: list[Any], values: Sequence[Any]) -> None:
    if len(target) < len(values):
        raise ValueError(f"a list of {len(target)} has no room for {len(values)} objects")
    target[: len(values)] = values


def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    """Put each rank's `obj` at its place in every rank's list."""
    if (group := resolve(group)) is not None:
        data = _pack(obj)
        parts = [_room(size) for size in _all_sizes(group, data)]
        collectives.all_gather(parts, data, group)
        _fill(object_list, [_unpack(part) for part in parts])


def gather_object(
    obj: Any,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Any = None,
    group_dst: int | None = None,
) -> None:
    """Put each rank's `obj` at its place in the list of rank `dst`."""
    if (group := resolve(group)) is not None:
        root, data = collectives.root_of(group, dst, group_dst), _pack(obj)
        collectives.check_root_list("gather_object", root == group._rank, object_gather_list)
        parts = [_room(size) for size in _all_sizes(group, data) if object_gather_list]
        collectives.gather(data, parts, group=group, group_dst=root)
        _fill(object_gather_list or [], [_unpack(part) for part in parts])


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Any = None,
    device: Any = None,
    group_src: int | None = None,
) -> None:
    """Fill every rank's list from that of rank `src`."""
    if (group := resolve(group)) is not None:
        root = collectives.root_of(group, src, group_src)
        is_root = root == group._rank
        data = _pack(list(object_list)) if is_root else _room(0)
        collectives.broadcast_all(group, [size := _integers([len(data)])], root)
        collectives.broadcast_all(group, [data := data if is_root else _room(size.item())], root)
        if not is_root:
            _fill(object_list, _unpack(data))


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: Sequence[Any] | None = None,
    src: int | None = None,
    group: Any = None,
    group_src: int | None = None,
) -> None:
    """Put first in each rank's output list the object at its place in the list of rank `src`."""
    if (group := resolve(group)) is not None:
        root = collectives.root_of(group, src, group_src)
        parts = [_pack(x) for x in scatter_object_input_list or ()] if root == group._rank else []
        sizes = [_integers([len(part)]) for part in parts]
        collectives.scatter(size := _integers([0]), sizes, group=group, group_src=root)
        collectives.scatter(data := _room(size.item()), parts, group=group, group_src=root)
        _fill(scatter_object_output_list, [_unpack(data)])


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Any = None,
    device: Any = None,
    group_dst: int | None = None,
    use_batch: bool = False,
) -> None:
    """Send a list of objects to rank `dst`."""
    data = _pack(list(object_list))
    for tensor in (_integers([len(data)]), data):
        messages.send(tensor, dst, group, group_dst=group_dst)


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Any = None,
    device: Any = None,
    group_src: int | None = None,
    use_batch: bool = False,
) -> int:
    """Fill a list from `send_object_list`, and return the sender's global rank."""
    sender = messages.recv(size := _integers([0]), src, group, group_src=group_src)
    if sender >= 0:
        messages.recv(data := _room(size.item()), sender, group)
        _fill(object_list, _unpack(data))
    return sender
