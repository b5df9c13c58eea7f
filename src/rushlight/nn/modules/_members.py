"""The dictionaries that hold a module's parameters, buffers and submodules.

`self.weight` runs on every step, so it has to be a plain hit in the instance's `__dict__`.
Libraries write to `module._parameters` directly, so it is the dictionary that keeps that entry.
"""

from __future__ import annotations

import copy
import weakref
from collections.abc import Iterator, MutableMapping
from typing import Any

KINDS = ("_parameters", "_buffers", "_modules")


class Members(dict[str, Any]):
    """A dictionary that mirrors its entries as attributes of the modules that own it."""

    __slots__ = ("_owners",)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Weak, so that a module is freed at once. Shallow copies of a module share its members.
        self._owners: list[weakref.ref[Any]] = []

    def owners(self) -> Iterator[Any]:
        return (owner for reference in self._owners if (owner := reference()) is not None)

    def attach(self, owner: Any) -> None:
        if not any(other is owner for other in self.owners()):
            self._owners = [weakref.ref(each) for each in (*self.owners(), owner)]
            self.mirror_all(owner)

    def mirror_all(self, owner: Any) -> None:
        for name, value in self.items():
            _mirror(owner, name, value)

    def detach(self, owner: Any) -> None:
        self._owners = [weakref.ref(other) for other in self.owners() if other is not owner]
        drop_mirrors(owner.__dict__, self)

    def __setitem__(self, name: str, value: Any) -> None:
        before = self.get(name, self)
        dict.__setitem__(self, name, value)
        for reference in self._owners:
            if (owner := reference()) is None:
                continue
            if (attributes := owner.__dict__).get(name, reference) is before:
                attributes[name] = value  # It is mirrored already, so its class allows that.
            else:
                _mirror(owner, name, value)

    def __delitem__(self, name: str) -> None:
        entry = {name: dict.pop(self, name)}
        for owner in self.owners():
            drop_mirrors(owner.__dict__, entry)

    # The methods of `dict` would go round the two above.
    update: Any = MutableMapping.update
    setdefault: Any = MutableMapping.setdefault

    def pop(self, name: str, *default: Any) -> Any:  # type: ignore[override]
        if name not in self:
            return dict.pop(self, name, *default)
        value = self[name]
        del self[name]
        return value

    def popitem(self) -> tuple[str, Any]:
        if not self:
            raise KeyError("popitem(): dictionary is empty")
        name = next(reversed(self))
        return name, self.pop(name)

    def clear(self) -> None:
        for name in list(self):
            del self[name]

    def __ior__(self, other: Any) -> Members:  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())

    def __deepcopy__(self, memo: dict[int, Any]) -> Members:
        result = memo[id(self)] = Members()
        result.update((name, copy.deepcopy(value, memo)) for name, value in self.items())
        # A module's own `__deepcopy__` or `__setstate__` may fill its `__dict__` behind our back.
        result._owners = [weakref.ref(memo[id(x)]) for x in self.owners() if id(x) in memo]
        return result


def look_up(self: Any, name: str) -> Any:
    """Find a member that is not mirrored. This is `Module.__getattr__`."""
    for kind in KINDS:
        if name in (members := self.__dict__.get(kind, ())):
            return members[name]
    raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")


def _mirror(owner: Any, name: str, value: Any) -> None:
    # A class's own attributes win, and a class's own `__getattr__` expects to see every member.
    cls = type(owner)
    if cls.__getattr__ is look_up and isinstance(name, str) and not hasattr(cls, name):
        owner.__dict__[name] = value


def drop_mirrors(attributes: dict[str, Any], members: dict[str, Any]) -> None:
    """Remove the attributes that only repeat an entry of `members`."""
    for name, value in members.items():
        if name in attributes and attributes[name] is value:
            del attributes[name]


def members_of(module: Any, kind: str) -> Members:
    """Return one of a module's three dictionaries for writing, however its `__dict__` was made."""
    members = module.__dict__.get(kind)
    if members is None:
        raise AttributeError(f"cannot assign {kind[1:]} before Module.__init__() call")
    if type(members) is not Members:
        members = module.__dict__[kind] = Members(members)
    members.attach(module)
    return members
