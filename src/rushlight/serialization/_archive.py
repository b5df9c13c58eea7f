"""The zip format: a pickle, and each storage as an uncompressed member of its own.

A second thread computes checksums while one writes, and several threads read and verify.
"""

from __future__ import annotations

import io
import mmap
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import numpy as np

from rushlight._api.storages import TypedStorage, UntypedStorage
from rushlight._api.threads import get_num_threads
from rushlight._core import relocation
from rushlight._core.storage import Storage
from rushlight.serialization import _checksums, _files, _pickles
from rushlight.serialization._locations import Restore
from rushlight.serialization._options import get_crc32_options, maps_shared

ALIGNMENT = 64
_CHUNK = 4 << 20
_IN_CACHE = 256 << 10
_MOST_READERS = 8
_WORTH_A_THREAD = 256 << 10
_HAS_DESCRIPTOR = 0x08  # The flag that says that a member's checksum follows its data.
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # Signature, and the lengths of name and extra field.


def _write_member(
    stream: _files.Counted, name: str, data: memoryview, pool: ThreadPoolExecutor
) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(f"archive/{name}")
    member.flag_bits, member.header_offset = _HAS_DESCRIPTOR, stream.tell()
    member.file_size = member.compress_size = data.nbytes
    large = data.nbytes > zipfile.ZIP64_LIMIT  # type: ignore[attr-defined]
    # An extra field pads the header, so that a mapping of the file gives aligned tensors.
    padding = -(stream.tell() + len(member.FileHeader(large)) + 4) % ALIGNMENT
    member.extra = struct.pack(f"<2sH{padding}x", b"FB", padding)
    stream.write(member.FileHeader(large))
    summed = data if get_crc32_options() else b""
    pending = pool.submit(zlib.crc32, summed) if len(summed) >= _WORTH_A_THREAD else None
    stream.write(data)
    member.CRC, member.extra = pending.result() if pending else zlib.crc32(summed), b""
    sizes = (member.CRC, data.nbytes, data.nbytes)
    stream.write(struct.pack("<4sLQQ" if large else "<4sLLL", b"PK\x07\x08", *sizes))
    return member


def write(obj: Any, file: IO[bytes], pickle_module: Any, protocol: int) -> None:
    content, storages = _pickles.dump(obj, pickle_module, protocol)
    records: dict[str, Any] = {"data.pkl": content, "byteorder": sys.byteorder.encode()}
    records |= {f"data/{key}": _pickles.bytes_of(storage) for key, storage in enumerate(storages)}
    records["version"] = b"3\n"
    stream = _files.Counted(file)
    with ThreadPoolExecutor(1) as pool:
        members = [_write_member(stream, n, memoryview(data), pool) for n, data in records.items()]
    with zipfile.ZipFile(stream, "w") as directory:  # type: ignore[call-overload]
        directory.filelist.extend(members)


def _corrupt(problem: Any) -> RuntimeError:
    return RuntimeError(
        f"failed reading zip archive: the checkpoint is truncated or corrupt ({problem})"
    )


class Reader:
    """The members of an archive, each checked against the size of the file before it is read."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.end = file, _files.end_of(file)
        try:
            self.zip = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
            raise _corrupt(f"no valid central directory: {error}") from None
        self.members = {m.filename.partition("/")[2]: m for m in self.zip.infolist()}
        if "constants.pkl" in self.members:
            raise RuntimeError("this file is a TorchScript archive, which torch.load cannot read")
        if "data.pkl" not in self.members:
            raise RuntimeError("this zip file is not a checkpoint: it has no member data.pkl")
        claimed = sum(member.compress_size for member in self.members.values())
        if claimed > self.end:
            raise _corrupt(f"its members claim {claimed} bytes of a file of {self.end}")
        # A file that was saved without checksums has zeros in their place.
        self.verifies = get_crc32_options() and self.members["data.pkl"].CRC != 0
        self.read_at = _files.positional_reader(file)
        self.mapping: mmap.mmap | None = None

    def map(self) -> None:
        """From now on, give views of the file in place of copies."""
        with open(self.file.name, "r+b" if maps_shared() else "rb") as file:
            access = mmap.ACCESS_WRITE if maps_shared() else mmap.ACCESS_COPY
            self.mapping = mmap.mmap(file.fileno(), self.end, access=access)

    def record(self, name: str) -> bytes:
        """Return a member's verified bytes."""
        return (
            self.storage(name, self.members[name].file_size, self.storages([name]))
            .bytes()
            .tobytes()
        )

    def storage(self, name: str, nbytes: int, ready: dict[str, Storage]) -> Storage:
        """Return a member, which must have `nbytes`, from those that are `ready` or the file."""
        member = self.members.get(name)
        if member is None or member.file_size != nbytes:
            found = "is missing" if member is None else f"has {member.file_size}"
            raise _corrupt(f"{name} should have {nbytes} bytes and {found}")
        return ready[name] if name in ready else self._inflate(member)

    def storages(self, names: Sequence[str]) -> dict[str, Storage]:
        """Read and verify members that are not compressed. Threads share the work by pieces."""
        names = [name for name in names if self.members[name].compress_type == zipfile.ZIP_STORED]
        storages, pieces = {}, []
        for name in names:
            start, nbytes = self._start_of(self.members[name]), self.members[name].file_size
            mapped = self.mapping is not None and start % ALIGNMENT == 0
            storages[name] = self._view(start, nbytes) if mapped else relocation.new_storage(nbytes)
            memory = memoryview(storages[name].buffer)
            for at in range(0, nbytes, _CHUNK):
                pieces.append((name, memory[at : at + _CHUNK], None if mapped else start + at))
        sums: dict[str, list[tuple[int, int]]] = {name: [] for name in names}
        with ThreadPoolExecutor(min(get_num_threads(), _MOST_READERS)) as pool:
            pending = [
                pool.submit(self._fill, memory, at) if len(memory) >= _WORTH_A_THREAD else None
                for _, memory, at in pieces
            ]
            for (name, memory, at), done in zip(pieces, pending):
                sums[name].append((done.result() if done else self._fill(memory, at), len(memory)))
        for name in names if self.verifies else ():
            if _checksums.joined(sums[name]) != self.members[name].CRC:
                raise _corrupt(f"the checksum of {name} does not match its contents")
        return storages

    def _view(self, start: int, nbytes: int) -> Storage:
        array = np.ndarray(nbytes, np.uint8, self.mapping, start)
        return Storage.borrowing(array, nbytes) if maps_shared() else Storage(array, nbytes)

    def _fill(self, memory: memoryview, start: int | None) -> int:
        """Read `memory` from `start`, unless it is mapped, and return its checksum."""
        checksum = 0
        for at in range(0, len(memory), _IN_CACHE):
            if start is not None:
                self.read_at(memory[at : at + _IN_CACHE], start + at)
            if self.verifies:
                checksum = zlib.crc32(memory[at : at + _IN_CACHE], checksum)
        return checksum

    def _start_of(self, member: zipfile.ZipInfo) -> int:
        if 0 <= member.header_offset <= self.end - _LOCAL_HEADER.size:
            self.file.seek(member.header_offset)
            signature, *lengths = _LOCAL_HEADER.unpack(self.file.read(_LOCAL_HEADER.size))
            start = member.header_offset + _LOCAL_HEADER.size + sum(lengths)
            fits = member.file_size == member.compress_size <= self.end - start
            if signature == b"PK\x03\x04" and fits:
                return start
        raise _corrupt(f"{member.filename} is not where the directory says")

    def _inflate(self, member: zipfile.ZipInfo) -> Storage:
        """Read a member of an archive that was zipped again. Memory grows only as data arrives."""
        content = bytearray()
        try:
            with self.zip.open(member) as source:
                while piece := source.read(_CHUNK):
                    content += piece
        except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
            raise _corrupt(error) from None
        if len(content) != member.file_size:
            raise _corrupt(f"{member.filename} has {len(content)} bytes, not {member.file_size}")
        return Storage(np.frombuffer(content, np.uint8), len(content))


def read(file: IO[bytes], unpickler: Callable[..., Any], restore: Restore, mapped: bool) -> Any:
    """Return the saved object. All bytes are verified before its pickle sees any."""
    archive = Reader(file)
    order = archive.record("byteorder") if "byteorder" in archive.members else b"little"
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
