"""Optional dependencies, imported on use."""

from __future__ import annotations

import importlib
from typing import Any


def require(module: str) -> Any:
    """Import an optional module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ModuleNotFoundError(
            f"this feature needs {package}; install it with `pip install {package}`", name=package
        ) from error
