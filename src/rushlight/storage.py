"""The memory behind tensors."""

import io
from multiprocessing import reduction
from typing import Any

import rushlight
from rushlight._api.storages import TypedStorage, UntypedStorage
from rushlight._core import relocation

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


def _attach(handle: Any, nbytes: int, dtype: Any) -> TypedStorage:
    memory = relocation.in_mapping(relocation.SharedBlock(handle.detach(), nbytes), nbytes)
    return TypedStorage(wrap_storage=UntypedStorage._wrap(memory), dtype=dtype)


def _reduce_for_process(storage: Any) -> tuple[Any, ...]:
    """Send shared memory to another process as itself, and any other as a copy."""
    block = storage.is_shared() and storage._storage.borrowed.array.base
    if not isinstance(block, relocation.SharedBlock):
        return _reduce(storage)
    return _attach, (reduction.DupFd(block.descriptor), storage.nbytes(), storage._element)


for _kind in (TypedStorage, UntypedStorage):
    reduction.ForkingPickler.register(_kind, _reduce_for_process)
