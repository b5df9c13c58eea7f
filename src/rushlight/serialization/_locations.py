"""Which device a loaded storage goes to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._api.storages import UntypedStorage
from rushlight._core import gpu
from rushlight._core.devices import Device

Restore = Callable[[UntypedStorage, str], Any]


def location_tag(storage: Any) -> str:
    """Return the device name that a checkpoint records for a storage."""
    return str(storage.device)


def default_restore_location(storage: UntypedStorage, location: str) -> UntypedStorage:
    """Return a storage that was read into main memory, on the device named `location`."""
    kind = Device(location).type
    if kind == "meta":
        return UntypedStorage(storage.nbytes(), device="meta")
    if kind == "cuda" and gpu.device_count():
        return UntypedStorage(storage.nbytes(), device=location).copy_(storage)
    if kind != "cpu":
        raise RuntimeError(
            f"Attempting to deserialize object on the device {location!r}, which is not available. "
            f"Pass map_location='cpu' to torch.load."
        )
    return storage


def restorer(map_location: Any) -> Restore:
    """Return the function that applies `load`'s `map_location` to each storage."""

    def restore(storage: UntypedStorage, location: str) -> Any:
        if callable(map_location):
            if (moved := map_location(storage, location)) is not None:
                return moved
        elif isinstance(map_location, dict):
            location = map_location.get(location, location)
        elif map_location is not None:
            location = map_location
        return default_restore_location(storage, location)

    return restore
