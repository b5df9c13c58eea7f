"""The format before zip: five pickles and then the storages. Plain pickles of tensors embed it."""

from __future__ import annotations

import pickle
import struct
import sys
from collections.abc import Callable
from typing import IO, Any

from rushlight._api.storages import TypedStorage, UntypedStorage
from rushlight._core.dtypes import DType
from rushlight.serialization import _files, _pickles
from rushlight.serialization._locations import Restore
from rushlight.serialization._weights_only import WeightsUnpickler

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
PROTOCOL_VERSION = 1001
_COUNT = struct.Struct("<q")
_SYSTEM = {
    "protocol_version": PROTOCOL_VERSION,
    "little_endian": sys.byteorder == "little",
    "type_sizes": {"short": 2, "int": 4, "long": 4},
}


def write(obj: Any, file: IO[bytes], pickle_module: Any, protocol: int) -> None:
    content, storages = _pickles.dump(obj, pickle_module, protocol, suffix=(None,))
    stream = _files.Counted(file)
    for header in (MAGIC_NUMBER, PROTOCOL_VERSION, _SYSTEM):
        stream.write(pickle.dumps(header, protocol))
    stream.write(content)
    stream.write(pickle.dumps([str(key) for key in range(len(storages))], protocol))
    for storage in storages:
        stream.write(_COUNT.pack(len(storage)))
        stream.write(_pickles.bytes_of(storage))


class _Bounded:
    """A file whose reads are checked against its size, since a read allocates what it asks for."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.readline, self.tell = file, file.readline, file.tell
        self.size = _files.end_of(file) - file.tell()

    def read(self, count: int) -> bytes:
        return self.file.read(min(count, self.size))


def _read_headers(source: _Bounded) -> bool:
    """Check that this is a checkpoint, and return whether its byte order is not the machine's."""
    if not source.size:
        raise EOFError("Ran out of input: the checkpoint is empty")
    refusal = "Invalid magic number: this file is not a checkpoint that torch.save wrote"
    try:
        magic = WeightsUnpickler(source).load()
    except pickle.UnpicklingError:
        raise pickle.UnpicklingError(refusal) from None
    if type(magic) is not int or magic != MAGIC_NUMBER:
        raise RuntimeError(refusal)
    version, system = WeightsUnpickler(source).load(), WeightsUnpickler(source).load()
    if type(version) is not int or version != PROTOCOL_VERSION:
        raise RuntimeError(f"Invalid protocol version: only {PROTOCOL_VERSION} can be read")
    match system:
        case {"little_endian": bool(is_little)}:
            return is_little != _SYSTEM["little_endian"]
    raise RuntimeError("the checkpoint is corrupt: it does not give its byte order")


def _fill(file: IO[bytes], key: str, storage: UntypedStorage, dtype: DType) -> None:
    _files.read_into(file, header := memoryview(bytearray(_COUNT.size)))
    (count,) = _COUNT.unpack(header)
    if count * dtype.itemsize != storage.nbytes():
        raise RuntimeError(f"the checkpoint is corrupt: storage {key} has the wrong size")
    _files.read_into(file, _pickles.bytes_of(storage))


def read(file: IO[bytes], unpickler: Callable[..., Any], restore: Restore) -> Any:
    source = _Bounded(file)
    swapped = _read_headers(source)
    # Each storage is made when the pickle names it, and is filled after the pickle has ended.
    empty: dict[str, tuple[UntypedStorage, DType]] = {}
    placed: dict[str, UntypedStorage] = {}
    claimed = 0

    def fetch(reference: Any) -> Any:
        nonlocal claimed
        if reference[0] == "module":
            return reference[1]  # A class, which comes with its source.
        dtype, key, location, nbytes = _pickles.describe(reference)
        if key not in placed:
            if (claimed := claimed + nbytes) > source.size:
                raise RuntimeError(
                    f"the checkpoint is truncated or corrupt: its storages claim {claimed} bytes "
                    f"of a file of {source.size}"
                )
            empty[key] = UntypedStorage(nbytes), dtype
            placed[key] = restore(empty[key][0], location).untyped()
        if reference[5] is not None:
            raise NotImplementedError("views of storages, from before PyTorch 0.4, are unsupported")
        return TypedStorage(wrap_storage=placed[key], dtype=dtype)

    body = unpickler(source)
    body.fetch = fetch
    result = body.load()
    keys = WeightsUnpickler(source).load()
    is_list = type(keys) is list and all(type(key) is str for key in keys)
    if not is_list or sorted(keys) != sorted(empty):
        raise RuntimeError("the checkpoint is corrupt: it lists other storages than it uses")
    for key in keys:
        storage, dtype = empty[key]
        _fill(file, key, storage, dtype)
        if swapped:
            storage.byteswap(dtype)
        if placed[key] is not storage and placed[key].device.type != "meta":
            placed[key].copy_(storage)
    return result
