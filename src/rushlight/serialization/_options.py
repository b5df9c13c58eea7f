"""Process-wide settings of `save` and `load`."""

from __future__ import annotations

import mmap
from typing import Any

_settings: dict[str, Any] = {"checksums": True, "mapping": getattr(mmap, "MAP_PRIVATE", None)}


def get_crc32_options() -> bool:
    """Return whether `save` writes checksums and `load` verifies them."""
    return _settings["checksums"]


def set_crc32_options(compute_crc32: bool) -> None:
    """Set whether `save` writes checksums and `load` verifies them."""
    _settings["checksums"] = compute_crc32


def get_default_mmap_options() -> int | None:
    """Return the flags with which `load(mmap=True)` maps a file."""
    return _settings["mapping"]


class set_default_mmap_options:
    """Choose `MAP_PRIVATE`, or `MAP_SHARED` so that writes reach the file. Also a `with` block."""

    def __init__(self, flags: int) -> None:
        if flags not in (mmap.MAP_PRIVATE, mmap.MAP_SHARED):
            raise ValueError(f"expected mmap.MAP_PRIVATE or mmap.MAP_SHARED, got {flags!r}")
        self.previous, _settings["mapping"] = _settings["mapping"], flags

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _settings["mapping"] = self.previous


def maps_shared() -> bool:
    return _settings["mapping"] == getattr(mmap, "MAP_SHARED", object())
