"""The memory behind tensors."""

from rushlight._api.storages import TypedStorage, UntypedStorage

__all__ = ["TypedStorage", "UntypedStorage"]
