"""The classes and functions that a default `load` accepts."""

from __future__ import annotations

import _compat_pickle
import collections
import functools
import pickle
import pickletools
from collections.abc import Iterable
from typing import Any

import rushlight
from rushlight._api.storages import LEGACY_STORAGES
from rushlight._compat.paths import is_within, own_name, torch_home, torch_name
from rushlight._core import dtypes

_marked_safe: list[Any] = []


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `load` use these classes and functions. An entry may be `(object, "its.saved.path")`."""
    _marked_safe.extend(
        [entry for entry in dict.fromkeys(safe_globals) if entry not in _marked_safe]
    )


def get_safe_globals() -> list[Any]:
    """Return what has been marked safe."""
    return list(_marked_safe)


def clear_safe_globals() -> None:
    """Forget everything that has been marked safe."""
    _marked_safe.clear()


class safe_globals:
    """A block within which `load` may use these classes and functions."""

    def __init__(self, safe_globals: Iterable[Any]) -> None:
        self.safe_globals = list(safe_globals)

    def __enter__(self) -> None:
        _marked_safe.extend(self.safe_globals)

    def __exit__(self, *exception: object) -> None:
        for entry in self.safe_globals:
            if entry in _marked_safe:
                _marked_safe.remove(entry)


def _encode(text: str, encoding: str) -> bytes:
    """How protocol 2 spells bytes. Any other codec would be an import that the file chose."""
    if encoding != "latin1":
        raise pickle.UnpicklingError(f"unexpected encoding {encoding!r} of bytes")
    return text.encode("latin1")


def _bytearray(content: bytes = b"") -> bytearray:
    return bytearray(memoryview(content))  # Refuses a length, which would be allocated.


@functools.cache
def callable_by_default() -> dict[str, Any]:
    rebuilders = {n: f for n, f in vars(rushlight._utils).items() if n.startswith("_rebuild_")}
    return {f"torch._utils.{name}": function for name, function in rebuilders.items()} | {
        "torch._tensor._rebuild_from_type_v2": rushlight._tensor._rebuild_from_type_v2,
        "torch.serialization._get_layout": rushlight.serialization._get_layout,
        "torch.nn.parameter.Parameter": rushlight.nn.Parameter,
        "torch.Size": rushlight.Size,
        "torch.device": rushlight.device,
        "collections.OrderedDict": collections.OrderedDict,
        "collections.Counter": collections.Counter,
        "builtins.set": set,
        "builtins.complex": complex,
        "builtins.bytes": lambda: b"",
        "builtins.bytearray": _bytearray,
        "_codecs.encode": _encode,
    }


@functools.cache
def named_by_default() -> dict[str, Any]:
    """Return what a file may mention and not call, since a call could allocate without limit."""
    named: dict[str, Any] = dtypes.BY_NAME | {cls.__name__: cls for cls in LEGACY_STORAGES.values()}
    named |= {"Tensor": rushlight.Tensor, "storage.UntypedStorage": rushlight.UntypedStorage}
    return {f"torch.{name}": value for name, value in named.items()}


def _by_path(entry: Any) -> tuple[str, Any]:
    if isinstance(entry, tuple):
        return torch_name(entry[1]), entry[0]
    name, module = entry.__qualname__, entry.__module__
    return (
        f"{torch_home(entry, name) if is_within(own_name(module), 'rushlight') else module}.{name}",
        entry,
    )


def marked_by_path() -> dict[str, Any]:
    return dict(map(_by_path, _marked_safe))


def path_of(module: str, name: str) -> str:
    """Return a global's name as it is today: protocol 2 uses the names of Python 2."""
    renamed = _compat_pickle.IMPORT_MAPPING.get(module, module), name
    module, name = _compat_pickle.NAME_MAPPING.get((module, name), renamed)
    return f"{torch_name(module)}.{name}"


def unsafe_globals_in(content: bytes) -> list[str]:
    try:
        operations = [(op.name, arg) for op, arg, _ in pickletools.genops(content)]
    except ValueError as error:
        raise pickle.UnpicklingError(f"the checkpoint's pickle is corrupt: {error}") from None
    if any(name == "STACK_GLOBAL" for name, _ in operations):
        raise pickle.UnpicklingError("the globals of pickle protocol 4 or later cannot be listed")
    paths = {path_of(*str(arg).split(" ", 1)) for name, arg in operations if name == "GLOBAL"}
    known = {*named_by_default(), *callable_by_default(), *marked_by_path()}
    return sorted(paths - known)
