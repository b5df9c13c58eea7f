"""rushlight: PyTorch's programming model in pure Python, on NumPy and LLVM."""

import builtins as _builtins
import importlib as _importlib
import importlib.util as _importlib_util
import typing as _typing
from math import e, inf, nan, pi

from rushlight import _api
from rushlight._core import dtypes as _dtypes
from rushlight._core import overloads as _overloads
from rushlight._core import registry as _registry
from rushlight._core.devices import Device as device
from rushlight._core.devices import Layout as layout
from rushlight._core.devices import MemoryFormat as memory_format
from rushlight._core.devices import (
    channels_last,
    channels_last_3d,
    contiguous_format,
    preserve_format,
    sparse_coo,
    strided,
)
from rushlight._core.dtypes import DType as dtype
from rushlight._core.dtypes import can_cast, promote_types
from rushlight._core.generator import Generator, default_generator
from rushlight._core.operator import Tag
from rushlight._core.spec import Size
from rushlight._core.tensor import Tensor

if _typing.TYPE_CHECKING:
    from rushlight._stubs.functions import *  # noqa: F403

# Pickles find these classes under the names they have inside the package.
Layout, MemoryFormat = layout, memory_format
newaxis = None
globals().update(_dtypes.BY_NAME | _dtypes.ALIASES | _api.exports)


# Top-level names that live in a subpackage, which is imported when one is first used.
_ELSEWHERE = {
    "compile": "compiler", "explain": "compiler", "vmap": "func", "save": "serialization",
    "load": "serialization", "autocast": "amp", "GradScaler": "amp", "cond": "export",
    "ScriptModule": "jit", "ScriptFunction": "jit", "PyTorchFileReader": "_C",
    "Event": "accelerator", "Stream": "accelerator", "OutOfMemoryError": "cuda",
    "sym_max": "_graphs.sizes", "sym_min": "_graphs.sizes", "sym_float": "_graphs.sizes",
    "sym_int": "_graphs.sizes", "sym_not": "_graphs.sizes", "sym_sqrt": "_graphs.sizes",
    "sym_ite": "_graphs.sizes", "while_loop": "_higher_order_ops", "embedding_bag": "nn._bags",
    "fork": "futures", "wait": "futures", "Future": "futures", "CompilationUnit": "jit",
    "smm": "sparse._products", "hspmm": "sparse._products", "hsmm": "sparse._products",
    "fake_quantize_per_tensor_affine": "_fake_quantize", "DisableTorchFunctionSubclass": "_C",
    "fake_quantize_per_channel_affine": "_fake_quantize", "DisableTorchFunction": "_C",
    "Graph": "_C", "Node": "_C", "Value": "_C", "TensorType": "_C", "ScriptMethod": "_C",
    "Argument": "_C", "FunctionSchema": "_C", "DispatchKey": "_C", "DispatchKeySet": "_C",
}  # fmt: skip


def __getattr__(name: str) -> _typing.Any:
    """Generate an operator's function, or import a subpackage, when it is first asked for."""
    value: _typing.Any
    if _registry.overloads_of(name, "function"):
        value = _overloads.public(name)
    elif name in _ELSEWHERE:
        value = getattr(_importlib.import_module(f"{__name__}.{_ELSEWHERE[name]}"), name)
    elif name.isidentifier() and _importlib_util.find_spec(f"{__name__}.{name}"):
        value = _importlib.import_module(f"{__name__}.{name}")
    else:
        unsupported = _importlib.import_module(f"{__name__}._compat.unsupported")
        if name not in unsupported.TABLE["torch"][1].split():
            raise AttributeError(f"module 'torch' has no attribute {name!r}")
        unsupported.add_to(__name__)
        value = globals()[name]
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    names = [*(name for _, name in _registry.operators), *_registry.aliases]
    offered = [name for name in names if _registry.overloads_of(name, "function")]
    return _builtins.sorted({*globals(), *offered})
