"""What `compile` returns for a module."""

from __future__ import annotations

from typing import Any

from rushlight._capture.compiled import Compiled
from rushlight.nn.modules.module import Module


class OptimizedModule(Module):
    """Calls `_orig_mod` under `compile`, and forwards other attributes to it."""

    def __init__(self, module: Module, compiled: Compiled) -> None:
        super().__init__()
        self._orig_mod = module
        del self.__dict__["training"]
        self.__dict__["_compiled"] = compiled

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._compiled.run(self._orig_mod, args, kwargs)

    def _forwards(self, name: str) -> bool:
        own = name in self.__dict__ or name == "_orig_mod" or hasattr(type(self), name)
        return "_compiled" in self.__dict__ and not own

    def __getattr__(self, name: str) -> Any:
        return getattr(self._orig_mod, name) if self._forwards(name) else super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._forwards(name):
            setattr(self._orig_mod, name, value)
        else:
            super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._orig_mod)  # type: ignore[arg-type]

    def __bool__(self) -> bool:
        return True
