"""The zip container of checkpoints, `.pt2` files and scripted modules.

A second thread computes checksums while one writes, and several threads read and verify.
"""

from __future__ import annotations

import mmap
import struct
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import numpy as np
from zlib_ng.zlib_ng import crc32, crc32_combine

from rushlight._api.threads import get_num_threads
from rushlight._core import blocks
from rushlight._core.storage import Storage, storage_on
from rushlight.serialization import _files
from rushlight.serialization._options import get_crc32_options, maps_shared

ALIGNMENT = 64
# Members may be deflated, but together to no less than this share of their size, once it is large.
_MAX_RATIO, _SMALL = 200, 64 << 20
_CHUNK = 4 << 20
_IN_CACHE = 256 << 10
_MOST_READERS = 8
_WORTH_A_THREAD = 256 << 10
_HAS_DESCRIPTOR = 0x08  # The flag that says that a member's checksum follows its data.
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # Signature, and the lengths of name and extra field.
_DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, OverflowError, EOFError)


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
    pending = pool.submit(crc32, summed) if len(summed) >= _WORTH_A_THREAD else None
    stream.write(data)
    member.CRC, member.extra = pending.result() if pending else crc32(summed), b""
    sizes = (member.CRC, data.nbytes, data.nbytes)
    stream.write(struct.pack("<4sLQQ" if large else "<4sLLL", b"PK\x07\x08", *sizes))
    return member


def write(file: IO[bytes], records: Mapping[str, Any]) -> None:
    """Write an archive of uncompressed members, each given as text or bytes."""
    records = {name: x.encode() if isinstance(x, str) else x for name, x in records.items()}
    stream = _files.Counted(file)
    with ThreadPoolExecutor(1) as pool:
        members = [_write_member(stream, n, memoryview(data), pool) for n, data in records.items()]
    with zipfile.ZipFile(stream, "w") as directory:  # type: ignore[call-overload]
        directory.filelist.extend(members)


def _corrupt(problem: Any) -> RuntimeError:
    return RuntimeError(f"failed reading zip archive: the file is truncated or corrupt ({problem})")


class Reader:
    """The members of an archive, each checked against the size of the file before it is read."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.end = file, _files.end_of(file)
        try:
            self.zip = zipfile.ZipFile(file)
        except _DAMAGE as error:
            raise _corrupt(f"no valid central directory: {error}") from None
        self.members = {m.filename.partition("/")[2]: m for m in self.zip.infolist()}
        if (claimed := sum(m.compress_size for m in self.members.values())) > self.end:
            raise _corrupt(f"its members claim {claimed} bytes of a file of {self.end}")
        inflated = sum(member.file_size for member in self.members.values())
        if inflated > max(_SMALL, _MAX_RATIO * self.end):
            raise _corrupt(
                f"its members claim {inflated} bytes, over {_MAX_RATIO} times its size; if that is "
                "true, zip them again without compression"
            )
        # A file that was saved without checksums has zeros in their place.
        self.verifies = get_crc32_options() and any(m.CRC for m in self.members.values())
        self.read_at = _files.positional_reader(file)
        self.mapping: mmap.mmap | None = None

    def map(self) -> None:
        """From now on, give views of the file in place of copies."""
        with open(self.file.name, "r+b" if maps_shared() else "rb") as file:
            access = mmap.ACCESS_WRITE if maps_shared() else mmap.ACCESS_COPY
            self.mapping = mmap.mmap(file.fileno(), self.end, access=access)

    def whole(self, name: str) -> Storage:
        """Return a member, verified."""
        if name not in self.members:
            raise _corrupt(f"it has no member {name[:200]!r}")
        return self.storage(name, self.members[name].file_size, self.storages([name]))

    def record(self, name: str) -> bytes:
        return self.whole(name).bytes()[: self.members[name].file_size].tobytes()

    def storage(self, name: str, nbytes: int, ready: dict[str, Storage]) -> Storage:
        """Return a member, which must have `nbytes`, from those that are `ready` or the file."""
        member = self.members.get(name)
        if member is None or member.file_size != nbytes:
            found = "is missing" if member is None else f"has {member.file_size}"
            raise _corrupt(f"{name[:200]} should have {nbytes} bytes and {found}")
        return ready[name] if name in ready else self._inflate(member)

    def storages(self, names: Sequence[str]) -> dict[str, Storage]:
        """Read and verify members that are not compressed. Threads share the work by pieces."""
        names = [name for name in names if self.members[name].compress_type == zipfile.ZIP_STORED]
        starts = {name: self._start_of(self.members[name]) for name in names}
        copied = [name for name in names if self.mapping is None or starts[name] % ALIGNMENT]
        arrays = blocks.take_together([self.members[name].file_size for name in copied])
        storages, pieces = dict(zip(copied, map(storage_on, arrays))), []
        for name, start in starts.items():
            nbytes = self.members[name].file_size
            if mapped := name not in storages:
                storages[name] = self._view(start, nbytes)
            memory = memoryview(storages[name].buffer)
            for low in range(0, nbytes, _CHUNK):
                pieces.append((name, memory[low : low + _CHUNK], None if mapped else start + low))
        sums = dict.fromkeys(names, 0)
        large = [len(memory) >= _WORTH_A_THREAD for _, memory, _ in pieces]
        is_shared = sum(large) > 1  # The pool starts no thread until it is given work.
        with ThreadPoolExecutor(min(get_num_threads(), _MOST_READERS)) as pool:
            pending = [
                pool.submit(self._fill, memory, at) if is_shared and is_large else None
                for (_, memory, at), is_large in zip(pieces, large)
            ]
            for (name, memory, at), done in zip(pieces, pending):
                checksum = done.result() if done else self._fill(memory, at)
                sums[name] = crc32_combine(sums[name], checksum, len(memory))
        for name in names if self.verifies else ():
            if self.members[name].CRC not in (0, sums[name]):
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
                checksum = crc32(memory[at : at + _IN_CACHE], checksum)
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
        if not 0 <= member.header_offset < self.end:
            raise _corrupt(f"{member.filename} is not where the directory says")
        if member.compress_type != zipfile.ZIP_DEFLATED:  # No other method's output is bounded.
            raise _corrupt(f"{member.filename} has compression method {member.compress_type}")
        content = bytearray()
        try:
            with self.zip.open(member) as source:
                while piece := source.read(_CHUNK):
                    content += piece
        except _DAMAGE as error:
            raise _corrupt(f"{member.filename}: {error!r}") from None
        if len(content) != member.file_size:
            raise _corrupt(f"{member.filename} has {len(content)} bytes, not {member.file_size}")
        return Storage(np.frombuffer(content, np.uint8), len(content))
