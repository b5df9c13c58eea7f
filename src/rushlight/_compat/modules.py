"""Submodules that are only a few settings or names, made without a file each."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def submodule(path: str, **names: Any) -> Any:
    """Add `names` to the module `path`, which is made and attached to its parent if it is new."""
    if path not in sys.modules:
        parent, _, name = path.rpartition(".")
        module = sys.modules[path] = ModuleType(path)
        module.__spec__, module.__path__ = ModuleSpec(path, None, is_package=True), []
        setattr(submodule(parent), name, module)
    vars(sys.modules[path]).update(names)
    return sys.modules[path]


@contextlib.contextmanager
def assigned(module: Any, /, **changes: Any) -> Iterator[None]:
    """Give a module's settings other values, for a block or a function."""
    before = {name: getattr(module, name, None) for name in changes}
    vars(module).update(changes)
    try:
        yield
    finally:
        vars(module).update(before)


def settings(path: str, **defaults: Any) -> Any:
    """Make a module of settings, with a `patch` that assigns some for a block or a function."""

    def patch(name: Any = None, value: Any = None, **changes: Any) -> Any:
        changes |= {name: value} if isinstance(name, str) else name or {}
        return assigned(module, **changes)

    module = submodule(path, patch=patch, **defaults)
    return module


def answering(value: Any, doc: str) -> Any:
    """Return a function whose answer is the same for all arguments, since there is no device."""

    def answer(*args: Any, **kwargs: Any) -> Any:
        return value

    answer.__doc__ = doc
    return answer


no = answering(False, "Return False: rushlight has no such device or library.")
zero = answering(0, "Return 0: there is no such device.")
for_each_device = answering(None, "Do nothing: this acts on devices, and there are none.")
