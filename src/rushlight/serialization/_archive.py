"""Checkpoints in the zip format: a pickle, and each storage as a member of its own."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from typing import IO, Any

from rushlight._api.storages import TypedStorage, UntypedStorage
from rushlight.serialization import _pickles, _zip
from rushlight.serialization._locations import Restore


def write(obj: Any, file: IO[bytes], pickle_module: Any, protocol: int) -> None:
    content, storages = _pickles.dump(obj, pickle_module, protocol)
    records: dict[str, Any] = {"data.pkl": content, "byteorder": sys.byteorder}
    records |= {f"data/{key}": _pickles.bytes_of(storage) for key, storage in enumerate(storages)}
    _zip.write(file, records | {"version": "3\n"})


def opened(file: IO[bytes]) -> _zip.Reader:
    archive = _zip.Reader(file)
    if "constants.pkl" in archive.members:
        raise RuntimeError("this file is a TorchScript archive, which torch.load cannot read")
    if "data.pkl" not in archive.members:
        raise RuntimeError("this zip file is not a checkpoint: it has no member data.pkl")
    return archive


def read(file: IO[bytes], unpickler: Callable[..., Any], restore: Restore, mapped: bool) -> Any:
    """Return the saved object. All bytes are verified before its pickle sees any."""
    archive = opened(file)
    order = archive.record("byteorder") if "byteorder" in archive.members else b"little"
    if order not in (b"little", b"big"):
        raise RuntimeError(f"the checkpoint is corrupt: unknown byte order {order[:20]!r}")
    source = unpickler(io.BytesIO(archive.record("data.pkl")))
    if mapped:
        archive.map()
    ready = archive.storages([name for name in archive.members if name.startswith("data/")])
    loaded: dict[str, UntypedStorage] = {}

    def fetch(reference: Any) -> TypedStorage:
        dtype, key, location, nbytes = _pickles.describe(reference)
        if key not in loaded:
            storage = UntypedStorage._wrap(archive.storage(f"data/{key}", nbytes, ready))
            if order != sys.byteorder.encode():
                storage.byteswap(dtype)
            loaded[key] = restore(storage, location).untyped()
        return TypedStorage(wrap_storage=loaded[key], dtype=dtype)

    source.fetch = fetch
    return source.load()
