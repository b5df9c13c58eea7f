"""Weak references that compare by identity, since `==` on tensors compares elements."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Iterator, MutableMapping
from typing import Any

__all__ = ["TensorWeakRef", "WeakIdKeyDictionary", "WeakIdRef", "WeakTensorKeyDictionary"]

TensorWeakRef = weakref.ref


class WeakIdRef(weakref.ref):
    """A weak reference that equals another if both lead to the same living object."""

    def __init__(self, key: Any, callback: Any = None) -> None:
        self._id = id(key)

    def __hash__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        target = self()
        return self is other or (
            target is not None and isinstance(other, WeakIdRef) and target is other()
        )

    def __ne__(self, other: object) -> bool:
        return not self == other


class WeakIdKeyDictionary(MutableMapping):
    """A mapping by identity, whose entries go when their keys do."""

    def __init__(self, dict: Any = None) -> None:
        self.data: Any = {}
        self.update(dict or ())

    def __getitem__(self, key: Any) -> Any:
        return self.data[WeakIdRef(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        owner = weakref.ref(self)  # A cycle would keep the values until the next collection.

        def forget(reference: WeakIdRef) -> None:
            if (mapping := owner()) is not None:
                mapping.data.pop(reference, None)

        self.data[WeakIdRef(key, forget)] = value

    def __delitem__(self, key: Any) -> None:
        del self.data[WeakIdRef(key)]

    def __contains__(self, key: Any) -> bool:
        return bool(weakref.getweakrefcount(key)) and WeakIdRef(key) in self.data

    def __iter__(self) -> Iterator[Any]:
        return (key for reference in self.keyrefs() if (key := reference()) is not None)

    def __len__(self) -> int:
        return len(self.data)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WeakIdKeyDictionary) and self.data == other.data

    def __deepcopy__(self, memo: Any) -> WeakIdKeyDictionary:
        return type(self)([(key, copy.deepcopy(value, memo)) for key, value in self.items()])

    def copy(self) -> WeakIdKeyDictionary:
        """Return another mapping with the same entries."""
        return type(self)(self)

    __copy__ = copy

    def keyrefs(self) -> list[WeakIdRef]:
        """Return a weak reference to each key."""
        return list(self.data)


WeakTensorKeyDictionary = WeakIdKeyDictionary
