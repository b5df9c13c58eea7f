"""Makes `import torch` give rushlight, whether or not PyTorch is installed."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import multiprocessing.spawn
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from rushlight._api.version import __version__
from rushlight._compat import type_names
from rushlight._compat.modules import submodule
from rushlight._compat.paths import is_within, own_name, torch_name

# The modules whose functions a pickled tensor names, and the packages whose classes pickles name.
_REBUILDERS = ("rushlight._utils", "rushlight._tensor", "rushlight.storage")
_COMPANIONS = {"functorch": "rushlight._functorch"}  # Other packages in PyTorch's wheel.
_PICKLED = ("rushlight.nn.", "rushlight.optim.", "rushlight.utils.data.")


def _publish(name: str) -> None:
    """Enter a module under PyTorch's name too, and make pickles of its classes use that name."""
    module = sys.modules[torch_name(name)] = sys.modules[name]
    if name == "rushlight" or name in _REBUILDERS or name.startswith(_PICKLED):
        kinds = (type, FunctionType) if name in _REBUILDERS else type
        for value in list(vars(module).values()):
            if isinstance(value, kinds) and value.__module__ == name:
                value.__module__ = torch_name(name)


class _PublishingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _publish(self.name)


class _AliasLoader:
    """Hands out rushlight's own module object, so that both names mean one module."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = importlib.import_module(_COMPANIONS.get(name) or own_name(name))


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        texts = {"METADATA": f"Name: torch\nVersion: {__version__}\n", "top_level.txt": "torch\n"}
        return texts.get(filename)

    def locate_file(self, path: Any) -> Any:
        return path


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if is_within(name, "rushlight"):
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            if spec is not None and type(spec.loader) is SourceFileLoader:
                spec.loader = _PublishingLoader(name, spec.loader.path)
            return spec
        if name in _COMPANIONS:
            return ModuleSpec(name, _AliasLoader())  # type: ignore[arg-type]
        if not is_within(name, "torch"):
            return None
        own = own_name(name)
        if own not in sys.modules and importlib.util.find_spec(own) is None:
            return None  # No other finder has it either: they search rushlight's folders.
        return ModuleSpec(name, _AliasLoader(), is_package=True)  # type: ignore[arg-type]

    def find_distributions(self, context: Any = None) -> Iterator[_Distribution]:
        if getattr(context, "name", None) in (None, "torch"):
            yield _Distribution()


class _EitherName(str):
    """The package's `__name__`. Libraries that patch PyTorch first check that it is "torch"."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str(other) in ("torch", "rushlight")

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class _InstallsWhenUnpickled:
    def __reduce__(self) -> tuple[Any, ...]:
        return install, ()


def _extend_to_spawned_processes() -> None:
    """A spawned process unpickles its parent's settings first, and then imports the program."""
    settings = multiprocessing.spawn.get_preparation_data
    extra = {"rushlight": _InstallsWhenUnpickled()}
    multiprocessing.spawn.get_preparation_data = lambda name: settings(name) | extra


def install() -> None:
    """Make `torch` name rushlight, here and in the processes that `multiprocessing` starts."""
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    if "torch" in sys.modules:
        raise RuntimeError("PyTorch is already imported, so `torch` cannot name rushlight")
    sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
    submodule("rushlight.types", **{name: getattr(type_names, name) for name in type_names.__all__})
    for name in [name for name in sys.modules if is_within(name, "rushlight")]:
        _publish(name)
    for name in _REBUILDERS:
        importlib.import_module(name)
    sys.modules["rushlight"].__name__ = _EitherName("rushlight")
    _extend_to_spawned_processes()
