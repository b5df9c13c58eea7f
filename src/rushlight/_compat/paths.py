"""The paths by which pickles know rushlight's classes and functions."""

from __future__ import annotations

import sys
from types import FunctionType
from typing import Any

# Packages that rushlight splits into files and PyTorch does not, and the module that has it all.
_HOMES = {
    "rushlight.nn.functional.": "rushlight.nn.functional",
    "rushlight.optim._schedules.": "rushlight.optim.lr_scheduler",
    "rushlight.serialization.": "rushlight.serialization",
    "rushlight._api.": "rushlight",
    "rushlight.torch": "rushlight",
}


def is_within(name: Any, package: str) -> bool:
    return isinstance(name, str) and name.partition(".")[0] == package


def own_name(module: str) -> str:
    """Return rushlight's name for a module of PyTorch. Other names are left as they are."""
    return "rushlight" + module.removeprefix("torch") if is_within(module, "torch") else module


def torch_name(module: str) -> str:
    """Return PyTorch's name for a module of rushlight."""
    return "torch" + module.removeprefix("rushlight") if is_within(module, "rushlight") else module


def torch_home(obj: Any, name: str) -> str:
    """Return the module in which PyTorch has its counterpart of a class or function."""
    module = own_name(obj.__module__)
    homes = [home for prefix, home in _HOMES.items() if module.startswith(prefix)]
    if module == "rushlight" and isinstance(obj, FunctionType):
        homes = ["rushlight.nn.functional"]  # Operators such as `gelu` are offered only there.
    for home in homes:
        if home in sys.modules and vars(sys.modules[home]).get(name) is obj:
            return torch_name(home)
    return torch_name(module)
