"""Lets a package offer its submodules as attributes without importing them up front."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from types import ModuleType


def lazy_submodules(package: str) -> Callable[[str], ModuleType]:
    """Return the module-level `__getattr__` for `package`."""

    def import_submodule(name: str) -> ModuleType:
        if name.isidentifier() and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        shown = package.replace("rushlight", "torch", 1)
        raise AttributeError(f"module {shown!r} has no attribute {name!r}")

    return import_submodule
