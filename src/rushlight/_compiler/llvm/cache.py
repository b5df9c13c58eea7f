"""The disk cache of compiled kernels. It is disposable: whatever goes wrong costs a recompile."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

MAX_FILES = 20_000
MAX_PROGRAM_BYTES = 500 << 20  # Kernels are all small, so their number bounds their size.
_DIGEST_BYTES = 32


@functools.cache
def directory() -> Path | None:
    """Return the cache's folder, or None if it cannot be made or someone else could write to it."""
    root = os.environ.get("RUSHLIGHT_CACHE_DIR") or platformdirs.user_cache_dir("rushlight")
    folder = Path(root, "kernels")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    foreign = hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022)
    return None if foreign else folder


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    folder = directory()
    try:
        content = (folder / key).read_bytes() if folder else b""
    except OSError:
        return None
    code = content[_DIGEST_BYTES:]
    return code if content[:_DIGEST_BYTES] == _digest(key, code) else None


def write(key: str, code: bytes) -> None:
    if folder := directory():
        with contextlib.suppress(OSError):
            _trim(folder)
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
                file.write(_digest(key, code) + code)
            os.replace(file.name, folder / key)


@functools.cache
def _trim(folder: Path) -> None:
    """Once in each process that adds to a full cache, delete its older half."""
    files = list(os.scandir(folder))
    program_bytes = sum(file.stat().st_size for file in files if file.name.startswith("p"))
    if len(files) > MAX_FILES or program_bytes > MAX_PROGRAM_BYTES:
        for file in sorted(files, key=lambda file: file.stat().st_mtime)[: len(files) // 2]:
            os.unlink(file)
