"""The memory behind tensors."""

import io
from typing import Any

import rushlight
from rushlight._api.storages import TypedStorage, UntypedStorage

__all__ = ["TypedStorage", "UntypedStorage"]


def _load_from_bytes(content: bytes) -> Any:
    """Return the storage that a plain pickle holds, as a checkpoint of its own."""
    return rushlight.load(io.BytesIO(content), weights_only=True)


def _reduce(storage: Any) -> tuple[Any, ...]:
    if isinstance(storage, UntypedStorage):
        storage = TypedStorage(wrap_storage=storage, dtype=rushlight.uint8)
    file = io.BytesIO()
    rushlight.save(storage, file, _use_new_zipfile_serialization=False)
    return _load_from_bytes, (file.getvalue(),)
