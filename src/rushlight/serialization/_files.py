"""Opening what `save` and `load` are given, and moving bytes without copying them."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any

_LARGE_BYTES = 8 << 20


def is_path(f: Any) -> bool:
    return isinstance(f, (str, os.PathLike))


@contextlib.contextmanager
def writing(f: Any) -> Iterator[IO[bytes]]:
    """Yield a file to write to. A path gets its new contents only if the block succeeds."""
    if not is_path(f):
        if not hasattr(f, "write"):
            raise AttributeError(f"expected a path or a file with a 'write' attribute, got {f!r}")
        yield f
        f.flush()
    elif os.path.exists(f) and not os.path.isfile(f):
        with open(f, "wb") as file:  # A device or a pipe, which must not be replaced.
            yield file
    else:
        with _replacing(os.path.realpath(f)) as file:
            yield file


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    folder, name = os.path.split(path)
    if not os.path.isdir(folder):
        raise RuntimeError(f"Parent directory {folder} does not exist.")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    draft = os.path.join(folder, f".{name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb") as file:
            if os.path.exists(path):
                shutil.copymode(path, draft)
            yield file
            sync_before_replacing(file, path)
        with _freed_in_background(path):
            os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
        raise


def sync_before_replacing(draft: IO[bytes], path: str) -> None:
    """Put a draft on the disk, if it is about to replace a file.

    A rename may reach the disk before the data, and a power cut would then lose both versions.
    """
    if os.path.exists(path):
        draft.flush()
        os.fsync(draft.fileno())


@contextlib.contextmanager
def _freed_in_background(path: str) -> Iterator[None]:
    """Hold a large file open while the block replaces it, so that another thread frees its space.

    Freeing takes half as long as writing. Windows cannot replace an open file.
    """
    is_large = os.access(path, os.R_OK) and os.path.getsize(path) > _LARGE_BYTES
    if not is_large or os.name != "posix":
        yield
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield
    finally:
        try:
            threading.Thread(target=os.close, args=(descriptor,)).start()
        except RuntimeError:  # No thread starts while the interpreter exits.
            os.close(descriptor)


def reading(f: Any) -> contextlib.AbstractContextManager[IO[bytes]]:
    if is_path(f):
        return open(f, "rb")
    if not hasattr(f, "seek"):
        raise AttributeError(
            f"{type(f).__name__!r} object has no attribute 'seek': torch.load needs a path or a "
            f"seekable file, such as io.BytesIO"
        )
    return contextlib.nullcontext(f)


def end_of(file: IO[bytes]) -> int:
    start = file.tell()
    file.seek(0, io.SEEK_END)
    end = file.tell()
    file.seek(start)
    return end


def read_into(file: Any, target: memoryview) -> None:
    """Fill `target`, which one call of a raw file need not do."""
    while target.nbytes:
        if hasattr(file, "readinto"):
            count = file.readinto(target)
        else:
            count = len(part := file.read(target.nbytes))
            target[:count] = part
        if not count:
            raise RuntimeError(f"the checkpoint is truncated: {target.nbytes} bytes are missing")
        target = target[count:]


def positional_reader(file: IO[bytes]) -> Callable[[memoryview, int], None]:
    """Return a function that fills memory from a position, which threads may call at once."""
    is_plain = type(file) is io.BufferedReader and type(file.raw) is io.FileIO
    lock = threading.Lock()

    def read_at(target: memoryview, start: int) -> None:
        count = os.preadv(file.fileno(), [target], start) if is_plain and os.name == "posix" else 0
        if count < target.nbytes:
            with lock:
                file.seek(start + count)
                read_into(file, target[count:])

    return read_at


class Counted:
    """A stream that knows how much it has written, even if the file under it cannot say."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.written = file, 0

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data)
        while rest.nbytes:
            count = self.file.write(rest)
            rest = rest[rest.nbytes if count is None else count :]
        self.written += whole.nbytes
        return whole.nbytes

    def tell(self) -> int:
        return self.written

    def flush(self) -> None:
        self.file.flush()
