"""The operator declarations, one file to a family. Importing this package registers them all."""

import importlib
import pkgutil

# Libraries name these classes as `torch._ops.OpOverload`.
from rushlight._core.packets import OpOverload, OpOverloadPacket

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
