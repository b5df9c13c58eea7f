"""`save` and `load`, in PyTorch's file formats."""

from __future__ import annotations

import os
import pickle
import types
from typing import IO, Any

import rushlight
from rushlight._core import devices
from rushlight.serialization import _archive, _files, _legacy
from rushlight.serialization._locations import default_restore_location, location_tag, restorer
from rushlight.serialization._options import (
    get_crc32_options,
    get_default_mmap_options,
    set_crc32_options,
    set_default_mmap_options,
)
from rushlight.serialization._pickles import unpickler_for
from rushlight.serialization._safe_globals import (
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
    unsafe_globals_in,
)
from rushlight.serialization._weights_only import WeightsUnpickler

DEFAULT_PROTOCOL = 2
FILE_LIKE = str | os.PathLike | IO[bytes]
MAP_LOCATION = types.FunctionType | devices.Device | str | dict | None


class SourceChangeWarning(Warning):
    """The category that programs silence when they load whole modules."""


def save(
    obj: Any,
    f: Any,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write `obj` to a path or a binary file. Tensors that share memory still do when loaded.

    A path is replaced only once the new file is complete.
    """
    layout = _archive if _use_new_zipfile_serialization else _legacy
    with _files.writing(f) as file:
        layout.write(obj, file, pickle_module, pickle_protocol)


def load(
    f: Any,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read what `save` wrote, here or in PyTorch, and verify its checksums.

    Only tensors, plain containers and `safe_globals` are accepted, unless `weights_only` is False,
    which lets the file run any code. `map_location` is a device, a dictionary from saved device
    names to new ones, or a function of a storage and its saved device. With `mmap`, tensors are
    views of the file.
    """
    if _is_weights_only(weights_only, pickle_module):
        unpickler: Any = WeightsUnpickler
    else:
        unpickler = unpickler_for(pickle_module or pickle)
    options = {"encoding": "utf-8", **pickle_load_args}
    if mmap and not _files.is_path(f):
        raise ValueError("f must be a file path in order to use the mmap argument")
    with _files.reading(f) as file:
        arguments = (file, lambda source: unpickler(source, **options), restorer(map_location))
        if _is_zipfile(file):
            return _archive.read(*arguments, mapped=bool(mmap))
        if mmap:
            raise RuntimeError("mmap can only be used with files saved in the zip format")
        return _legacy.read(*arguments)


def _is_weights_only(asked: bool | None, pickle_module: Any) -> bool:
    forced, waived = (
        os.environ.get(f"TORCH_FORCE_{word}WEIGHTS_ONLY_LOAD", "").lower()
        in ("1", "y", "yes", "true")
        for word in ("", "NO_")
    )
    restricted = forced or (pickle_module is None and not waived if asked is None else asked)
    if restricted and pickle_module is not None:
        raise RuntimeError("Can not safely load weights when explicit pickle_module is specified")
    return restricted


def _is_zipfile(file: IO[bytes]) -> bool:
    start = file.tell()
    signature = file.read(4)
    file.seek(start)
    return signature == b"PK\x03\x04"


def get_unsafe_globals_in_checkpoint(f: Any) -> list[str]:
    """Return the classes and functions in a checkpoint that a default `load` would refuse."""
    with _files.reading(f) as file:
        if not _is_zipfile(file):
            raise ValueError("Expected input to be a checkpoint in the zip format")
        return unsafe_globals_in(_archive.opened(file).record("data.pkl"))


def _get_layout(name: str) -> devices.Layout:
    layout = getattr(rushlight, name.removeprefix("torch."), None)
    if not isinstance(layout, devices.Layout):
        raise NotImplementedError(f"tensors with layout {name} are unsupported")
    return layout
