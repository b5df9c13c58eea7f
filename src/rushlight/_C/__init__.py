"""The names that programs import from PyTorch's extension module."""

from __future__ import annotations

import enum
import importlib
from contextlib import AbstractContextManager
from typing import Any

import rushlight
from rushlight import Generator, Size, Tensor, device, dtype, layout, memory_format
from rushlight._compat import unsupported
from rushlight._core import registry
from rushlight._core.operator import Tag
from rushlight._core.schema import Argument, parse_schema
from rushlight._core.schema import Schema as FunctionSchema
from rushlight._core.state import local
from rushlight._core.submodules import lazy_submodules
from rushlight._core.tensor import no_torch_function

_disabled_torch_function_impl = no_torch_function


def DisableTorchFunctionSubclass() -> AbstractContextManager[None]:
    """Within this block, tensor subclasses behave as plain tensors. Modes still see calls."""
    return local.using(subclasses_enabled=False)


def DisableTorchFunction() -> AbstractContextManager[None]:
    """Within this block, neither tensor subclasses nor function modes see calls."""
    return local.using(subclasses_enabled=False, function_modes=())


def _AutoDispatchBelowAutograd() -> AbstractContextManager[None]:
    """Within this block, operators skip their `Autograd` kernels and record no history."""
    return local.using(grad_enabled=False)


class DispatchKey(enum.Flag):
    """The dispatch keys that a kernel may exclude."""

    AutocastCPU, AutocastCUDA, AutocastXPU, AutocastMPS = 1, 2, 4, 8


DispatchKeySet = DispatchKey


def _ExcludeDispatchKeyGuard(keys: DispatchKey) -> AbstractContextManager[None]:
    """Within this block, autocast is off if its key is among `keys`."""
    return local.using(autocast=None if DispatchKey.AutocastCPU in keys else local.autocast)


def _len_torch_dispatch_stack() -> int:
    return len(local.dispatch_modes)


def _get_privateuse1_backend_name() -> str:
    return "privateuseone"


def _jit_get_all_schemas() -> list[FunctionSchema]:
    """Return the schema of every operator."""
    return [op.schema for op in registry.generate_all()]


def _jit_get_schemas_for_operator(name: str) -> list[FunctionSchema]:
    """Return the schemas of the overloads of `namespace::name`."""
    namespace, _, name = name.partition("::")
    return [op.schema for op in registry.packet(namespace, name).values()]


def _log_api_usage_once(event: str) -> None:
    """Do nothing: rushlight reports its use to no one."""


def _get_accelerator() -> device:
    """Return the kind of accelerator, or the CPU if there is none."""
    return rushlight.accelerator.current_accelerator() or device("cpu")


def _get_tracing_state() -> bool | None:
    """Return something true while `jit.trace` is running."""
    return rushlight.jit.is_tracing() or None


def _get_default_device() -> str:
    return str(rushlight.get_default_device())


def _are_functorch_transforms_active() -> bool:
    return bool(local.transforms)


class _Functions(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(rushlight, name)


class _VariableFunctionsClass(metaclass=_Functions):
    """The class of which PyTorch's pickles take `torch.relu` and its kind to be attributes."""


_VariableFunctions = _VariableFunctionsClass
_TensorMeta = type(Tensor)
TensorBase = _TensorBase = Tensor
unsupported.add_to(__name__)

# The classes of TorchScript, which is imported only when one is asked for.
_OF_JIT = dict.fromkeys(("ScriptFunction", "ScriptModule"), "rushlight.jit")
_OF_JIT |= dict.fromkeys(("Graph", "Node", "TensorType", "Value"), "rushlight.jit._ir")
_submodule = lazy_submodules(__name__)


def __getattr__(name: str) -> Any:
    name = "ScriptFunction" if name == "ScriptMethod" else name
    if name in _OF_JIT:
        return getattr(importlib.import_module(_OF_JIT[name]), name)
    if name.startswith("_jit_pass_"):
        passes = importlib.import_module("rushlight.jit._passes").BY_NAME
        if found := passes.get(name.removeprefix("_jit_pass_")):
            return found
    return _submodule(name)
