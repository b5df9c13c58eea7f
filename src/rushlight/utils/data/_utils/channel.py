"""Messages between a loader and its workers. Tensors and arrays go as raw bytes beside a pickle."""

from __future__ import annotations

import io
import pickle
import socket
import struct
from typing import Any

import numpy as np

from rushlight._api.values import values_of
from rushlight._core import dtypes
from rushlight._core.spec import Spec
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, wrap

_LENGTH = struct.Struct("Q")
_SMALL = 16 << 10  # A buffer below this size is cheaper to copy into the pickle.


def _tensor_from(data: Any, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]) -> Tensor:
    spec = Spec(shape, dtypes.BY_NAME[dtype], strides=strides)
    array = np.frombuffer(bytearray(data) if isinstance(data, bytes) else data, np.uint8)
    storage = Storage(array, array.nbytes)
    return wrap(storage.array(spec, 0), spec, storage)


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is not Tensor or vars(obj) or obj.requires_grad or not obj.is_cpu:
            return NotImplemented
        dense = obj.resolve_conj().resolve_neg()
        if not dense._spec.dense:
            dense = dense.clone()  # Only a view's own elements are sent.
        data = pickle.PickleBuffer(
            values_of(dense, "sending a tensor").ravel("K").view(np.uint8).data
        )
        return _tensor_from, (data, dense.dtype.name, tuple(dense.shape), dense.stride())


def encode(message: Any) -> list[bytes]:
    """Return what `send` writes for a message: a copy, since a dataset may reuse its memory."""
    file, large = io.BytesIO(), []

    def keep_inline(buffer: pickle.PickleBuffer) -> bool:
        data = buffer.raw()
        if data.nbytes >= _SMALL:
            large.append(data.tobytes())
        return data.nbytes < _SMALL

    _Pickler(file, 5, buffer_callback=keep_inline).dump(message)
    head = pickle.dumps((file.getvalue(), list(map(len, large))))
    return [_LENGTH.pack(len(head)) + head, *large]


def send(link: socket.socket, pieces: list[Any]) -> None:
    for piece in pieces:
        link.sendall(piece)


def _read(link: socket.socket, count: int) -> np.ndarray:
    data = np.empty(count, np.uint8)
    rest = data.data
    while rest.nbytes:
        received = link.recv_into(rest)
        if not received:
            raise EOFError
        rest = rest[received:]
    return data


def receive(link: socket.socket) -> tuple[bytes, list[np.ndarray]]:
    """Return the next message for `decode`. Raises `EOFError` once the other end has closed."""
    (length,) = _LENGTH.unpack(_read(link, _LENGTH.size).data)
    content, sizes = pickle.loads(_read(link, length).data)
    return content, [_read(link, size) for size in sizes]


def decode(content: bytes, buffers: list[np.ndarray]) -> Any:
    return pickle.loads(content, buffers=buffers)
