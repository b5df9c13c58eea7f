"""Whether `empty` fills its memory under `use_deterministic_algorithms`. Here it never does."""

import sys
from types import ModuleType


class _Settings(ModuleType):
    @property
    def fill_uninitialized_memory(self) -> bool:
        return False

    @fill_uninitialized_memory.setter
    def fill_uninitialized_memory(self, mode: bool) -> None:
        if mode:
            raise NotImplementedError("fill_uninitialized_memory is unsupported: use torch.full")


sys.modules[__name__].__class__ = _Settings
