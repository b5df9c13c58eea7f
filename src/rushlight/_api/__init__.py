"""The hand-written part of `torch.*` and of `Tensor`: whatever is not an operator.

Each module lists its top-level names in `__all__`, and attaches its methods with `@method`.
"""

import importlib
import pkgutil
from typing import Any

from rushlight import _ops
from rushlight._core.overloads import install_methods

exports: dict[str, Any] = {}
for _info in pkgutil.iter_modules(__path__, f"{__name__}."):
    _module = importlib.import_module(_info.name)
    exports |= {name: getattr(_module, name) for name in getattr(_module, "__all__", ())}
install_methods()
