"""The module that holds those top-level functions which PyTorch writes in Python."""

from typing import Any

import rushlight


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return rushlight.nn.functional if name == "F" else getattr(rushlight, name)
