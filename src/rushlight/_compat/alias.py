"""Makes `import torch` give rushlight, whether or not PyTorch is installed."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

# The release of PyTorch whose behaviour rushlight follows. Libraries choose code paths by it.
TORCH_VERSION = "2.13.0"


def _own_name(name: str) -> str:
    return "rushlight" + name.removeprefix("torch")


class _Loader:
    """Hands out rushlight's own module object, so that both names mean one module."""

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_own_name(module.__name__))


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        texts = {"METADATA": f"Name: torch\nVersion: {TORCH_VERSION}\n", "top_level.txt": "torch\n"}
        return texts.get(filename)

    def locate_file(self, path: Any) -> Any:
        return path


class _Finder:
    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if name.partition(".")[0] != "torch":
            return None
        own = _own_name(name)
        if own not in sys.modules and importlib.util.find_spec(own) is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return importlib.machinery.ModuleSpec(name, _Loader(), is_package=True)  # type: ignore[arg-type]

    def find_distributions(self, context: Any = None) -> Iterator[_Distribution]:
        if getattr(context, "name", None) in (None, "torch"):
            yield _Distribution()


def install() -> None:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    if "torch" in sys.modules:
        raise RuntimeError("PyTorch is already imported, so `torch` cannot name rushlight")
    sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
