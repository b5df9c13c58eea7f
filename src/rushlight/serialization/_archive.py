"""The zip format: a pickle, and each storage as an uncompressed member of its own.

Checksums are computed on a second thread while the bytes are read or written.
"""

from __future__ import annotations

import io
import mmap
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

import numpy as np

from rushlight._api.storages import TypedStorage, UntypedStorage
from rushlight._core import relocation
from rushlight._core.storage import Storage
from rushlight.serialization import _files, _pickles
from rushlight.serialization._locations import Restore
from rushlight.serialization._options import get_crc32_options, maps_shared

ALIGNMENT = 64
_CHUNK = 4 << 20
_WORTH_A_THREAD = 256 << 10
_HAS_DESCRIPTOR = 0x08  # The flag that says that a member's checksum follows its data.
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # Signature, and the lengths of name and extra field.


class _Checksum:
    """The CRC-32 of pieces of memory that are given in order, and then left unchanged."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self.pool, self.value = pool, 0
        self.last: Future[None] | None = None

    def add(self, piece: memoryview) -> None:
        if self.last is None and piece.nbytes < _WORTH_A_THREAD:
            self._update(piece)
        else:
            self.last = self.pool.submit(self._update, piece)

    def _update(self, piece: memoryview) -> None:
        self.value = zlib.crc32(piece, self.value)

    def result(self) -> int:
        if self.last is not None:
            self.last.result()
        return self.value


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
    checksum = _Checksum(pool)
    if get_crc32_options():
        checksum.add(data)
    stream.write(data)
    member.CRC, member.extra = checksum.result(), b""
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
        self.pool = ThreadPoolExecutor(1)
        self.unverified: list[tuple[str, _Checksum]] = []
        self.mapping: mmap.mmap | None = None

    def map(self) -> None:
        """From now on, give views of the file in place of copies."""
        with open(self.file.name, "r+b" if maps_shared() else "rb") as file:
            access = mmap.ACCESS_WRITE if maps_shared() else mmap.ACCESS_COPY
            self.mapping = mmap.mmap(file.fileno(), self.end, access=access)

    def record(self, name: str) -> bytes:
        """Return a member that is verified before anything uses it."""
        content = self.storage(name, self.members[name].file_size).bytes().tobytes()
        self.verify()
        return content

    def storage(self, name: str, nbytes: int) -> Storage:
        """Return a member, which must have `nbytes`. Call `verify` before trusting it."""
        member = self.members.get(name)
        if member is None or member.file_size != nbytes:
            found = "is missing" if member is None else f"has {member.file_size}"
            raise _corrupt(f"{name} should have {nbytes} bytes and {found}")
        if member.compress_type != zipfile.ZIP_STORED:
            return self._inflate(member)
        start, checksum = self._start_of(member), _Checksum(self.pool)
        mapped = self.mapping is not None and start % ALIGNMENT == 0
        if mapped:
            array = np.ndarray(nbytes, np.uint8, self.mapping, start)
            storage = Storage.borrowing(array, nbytes) if maps_shared() else Storage(array, nbytes)
        else:
            storage = relocation.new_storage(nbytes)
            self.file.seek(start)
        memory = memoryview(storage.buffer)
        for at in range(0, nbytes, _CHUNK):
            if not mapped:
                _files.read_into(self.file, memory[at : at + _CHUNK])
            if self.verifies:
                checksum.add(memory[at : at + _CHUNK])
        if self.verifies:
            self.unverified.append((name, checksum))
        return storage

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

    def verify(self) -> None:
        """Wait for the checksums of all that has been read."""
        for name, checksum in self.unverified:
            if checksum.result() != self.members[name].CRC:
                raise _corrupt(f"the checksum of {name} does not match its contents")
        self.unverified.clear()


def read(
    file: IO[bytes], unpickler: Callable[..., Any], restore: Restore, mapped: bool, trusted: bool
) -> Any:
    """Return the saved object. A `trusted` pickle runs code, which may write to what it gets."""
    archive = Reader(file)
    loaded: dict[str, UntypedStorage] = {}

    def fetch(reference: Any) -> TypedStorage:
        dtype, key, location, nbytes = _pickles.describe(reference)
        if key not in loaded:
            storage = UntypedStorage._wrap(archive.storage(f"data/{key}", nbytes))
            if trusted or swapped:
                archive.verify()
            if swapped:
                storage.byteswap(dtype)
            loaded[key] = restore(storage, location).untyped()
        return TypedStorage(wrap_storage=loaded[key], dtype=dtype)

    with archive.pool:
        order = archive.record("byteorder") if "byteorder" in archive.members else b"little"
        swapped = order != sys.byteorder.encode()
        source = unpickler(io.BytesIO(archive.record("data.pkl")))
        if mapped:
            archive.map()
        source.fetch = fetch
        result = source.load()
        archive.verify()
    return result
