"""Turning a list of samples into one sample whose leaves are batches."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import numpy as np

import rushlight
from rushlight._core import dtypes
from rushlight._core.history import ViewLink
from rushlight._core.state import open_recordings, special
from rushlight._core.tensor import Tensor, wrap

Handlers = dict[Any, Callable[..., Any]]
np_str_obj_array_pattern = re.compile("[SaUO]")  # For the collate functions of libraries.
_NOT_NUMBERS = "SUO"  # NumPy's kinds for text and objects.


def _unsupported(found: Any) -> TypeError:
    return TypeError(
        f"default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; "
        f"found {found}"
    )


def _container_like(model: Any, items: Any) -> Any:
    """Return the list or dictionary `items` in the type of `model`, if that type can hold it."""
    kind = type(model)
    if kind in (dict, list, tuple):
        return items
    if isinstance(model, tuple):
        return kind(*items) if hasattr(model, "_fields") else items
    try:
        if not isinstance(model, (MutableMapping, MutableSequence)):
            return kind(items)
        result = copy.copy(model)  # Keeps what the constructor would have to be told.
        for key, value in items.items() if isinstance(items, dict) else enumerate(items):
            result[key] = value
        return result
    except TypeError:
        return items


def default_convert(data: Any) -> Any:
    """Return a sample with each NumPy array or scalar of numbers as a tensor."""
    if isinstance(data, (np.ndarray, np.generic)):
        return data if data.dtype.kind in _NOT_NUMBERS else rushlight.as_tensor(data)
    if isinstance(data, Mapping):
        return _container_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _container_like(data, list(map(default_convert, data)))
    return data


def collate(batch: Any, *, collate_fn_map: Handlers | None = None) -> Any:
    """Collate containers field by field, and each leaf with the handler for its type."""
    first, handlers = batch[0], collate_fn_map or {}
    if handler := handlers.get(type(first)):
        return handler(batch, collate_fn_map=handlers)
    for kind, handler in handlers.items():
        if isinstance(first, kind):
            return handler(batch, collate_fn_map=handlers)
    if isinstance(first, Mapping):
        fields = {key: [sample[key] for sample in batch] for key in first}
        return _container_like(
            first, {k: collate(v, collate_fn_map=handlers) for k, v in fields.items()}
        )
    if not isinstance(first, Sequence):
        raise _unsupported(type(first))
    if len(lengths := set(map(len, batch))) > 1:
        raise RuntimeError(
            f"each element in list of batch should be of equal size: {sorted(lengths)}"
        )
    return _container_like(
        first, [collate(field, collate_fn_map=handlers) for field in zip(*batch)]
    )


def _alike_arrays(batch: Any) -> list[np.ndarray]:
    """Return the arrays of the samples that are plain, constant, and laid out like the first."""
    if special or open_recordings or set(map(type, batch)) != {Tensor}:
        return []
    spec = batch[0]._spec
    if not (spec.plain and spec.contiguous and batch[0].is_cpu) or spec.conj or spec.neg:
        return []
    return [
        x._array
        for x in batch
        if x._spec is spec
        # Rows of a dataset are views, for which `requires_grad` would take two calls.
        and (
            (link := x._node) is None
            or (type(link) is ViewLink and link.node is link.base._node is None)
        )
    ]


def collate_tensor_fn(batch: Any, *, collate_fn_map: Handlers | None = None) -> Tensor:
    # An operator checks each of its operands, which costs more than copying a small sample.
    if len(arrays := _alike_arrays(batch)) < len(batch):
        return rushlight.stack(list(batch))
    values = np.array(arrays)
    return wrap(values, batch[0]._spec.new(values.shape))


def collate_numpy_array_fn(batch: Any, *, collate_fn_map: Handlers | None = None) -> Tensor:
    if batch[0].dtype.kind in _NOT_NUMBERS:
        raise _unsupported(batch[0].dtype)
    if set(map(type, batch)) == {np.ndarray} and len({(x.shape, x.dtype) for x in batch}) == 1:
        return rushlight.from_numpy(np.array(batch))
    return collate(list(map(rushlight.as_tensor, batch)), collate_fn_map=collate_fn_map)


def collate_int_fn(batch: Any, *, collate_fn_map: Handlers | None = None) -> Tensor:
    return rushlight.tensor(batch)


def collate_numpy_scalar_fn(batch: Any, *, collate_fn_map: Handlers | None = None) -> Tensor:
    if len(set(map(type, batch))) == 1:
        return rushlight.from_numpy(np.array(batch))
    return rushlight.tensor(batch)


def collate_float_fn(batch: Any, *, collate_fn_map: Handlers | None = None) -> Tensor:
    return rushlight.tensor(batch, dtype=dtypes.float64)


def collate_str_fn(batch: Any, *, collate_fn_map: Handlers | None = None) -> Any:
    return batch


default_collate_fn_map: Handlers = {
    Tensor: collate_tensor_fn,
    np.ndarray: collate_numpy_array_fn,
    (np.bool_, np.number, np.object_): collate_numpy_scalar_fn,
    float: collate_float_fn,
    int: collate_int_fn,
    str: collate_str_fn,
    bytes: collate_str_fn,
}


def default_collate(batch: Any) -> Any:
    """Stack tensors, arrays and numbers along a new first dimension, inside any containers."""
    return collate(batch, collate_fn_map=default_collate_fn_map)
