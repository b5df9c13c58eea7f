"""Pickling under PyTorch's names, with the storages set aside."""

from __future__ import annotations

import functools
import io
import pickle
import types
from typing import Any

from rushlight._api.storages import LEGACY_STORAGES, TypedStorage, UntypedStorage, _Elements
from rushlight._compat.paths import is_within, own_name, torch_home
from rushlight._core import devices, dtypes
from rushlight._core.dtypes import DType
from rushlight._core.state import settle_all

_DTYPES: dict[Any, DType] = {cls: dtype for dtype, cls in LEGACY_STORAGES.items()}
_DTYPES[UntypedStorage] = dtypes.uint8


class _Renaming(pickle._Pickler):
    """Writes `torch` for `rushlight`. Only the pickler in Python lets a global be renamed."""

    proto: int
    write: Any

    def save_global(self, obj: Any, name: str | None = None) -> None:
        module = getattr(obj, "__module__", None)
        name = name or obj.__qualname__
        if not is_within(module and own_name(module), "rushlight") or "." in name:
            super().save_global(obj, name)  # type: ignore[misc]
            return
        self.write(pickle.GLOBAL + f"{torch_home(obj, name)}\n{name}\n".encode())
        self.memoize(obj)  # type: ignore[attr-defined]

    def save_layout(self, layout: devices.Layout) -> None:
        from rushlight.serialization import _get_layout

        self.save_reduce(_get_layout, (str(layout),), obj=layout)  # type: ignore[attr-defined]

    dispatch = pickle._Pickler.dispatch | {  # type: ignore[assignment]
        types.FunctionType: save_global,
        devices.Layout: save_layout,
    }


def dump(
    obj: Any, module: Any, protocol: int, suffix: tuple[Any, ...] = ()
) -> tuple[bytes, list[Any]]:
    """Return the pickle of `obj`, and the storages that it refers to by their positions.

    `suffix` ends each reference to a storage.
    """
    found: dict[int, tuple[str, Any]] = {}

    def persistent_id(_: Any, storage: Any) -> Any:
        if not isinstance(storage, _Elements):
            return None
        if storage.device is devices.META:
            raise RuntimeError("a meta storage has no data to save; save its tensor")
        key, first = found.setdefault(storage._cdata, (str(len(found)), storage))
        # Whether PyTorch can read one storage under two types depends on its release.
        if first._element is not storage._element and storage.nbytes():
            raise RuntimeError(
                "Cannot save multiple tensors or storages that view the same data as different "
                f"types, here {first._element} and {storage._element}"
            )
        kind = (
            LEGACY_STORAGES[storage.dtype] if isinstance(storage, TypedStorage) else type(storage)
        )
        return ("storage", kind, key, str(storage.device), len(storage), *suffix)

    base = _Renaming if module is pickle else module.Pickler
    file = io.BytesIO()
    type("Pickler", (base,), {"persistent_id": persistent_id})(file, protocol=protocol).dump(obj)
    settle_all("torch.save")
    return file.getvalue(), [storage for _, storage in found.values()]


def bytes_of(storage: Any) -> memoryview:
    return memoryview(storage._storage.bytes()[: storage.nbytes()])


def describe(reference: Any) -> tuple[DType, str, str, int]:
    """Return the dtype, key, device name and size in bytes from a reference to a storage."""
    match reference:
        case ("storage", type() as kind, str(key), str(location), int(count), *_):
            if kind in _DTYPES and count >= 0:
                return _DTYPES[kind], key, location, count * _DTYPES[kind].itemsize
    raise pickle.UnpicklingError(
        f"the checkpoint has an invalid storage reference: {reference!r:.200}"
    )


@functools.cache
def unpickler_for(module: Any) -> type:
    """Return `module`'s unpickler, made to find PyTorch's names in rushlight."""

    class Unpickler(module.Unpickler):
        fetch: Any

        def find_class(self, module: str, name: str) -> Any:
            return super().find_class(own_name(module), name)

        def persistent_load(self, reference: Any) -> Any:
            return self.fetch(reference)

    return Unpickler
