"""The names that programs import from PyTorch's extension module."""

from __future__ import annotations

from contextlib import AbstractContextManager

from rushlight._core import registry
from rushlight._core.operator import Tag
from rushlight._core.schema import Argument, parse_schema
from rushlight._core.schema import Schema as FunctionSchema
from rushlight._core.state import local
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


def _jit_get_all_schemas() -> list[FunctionSchema]:
    """Return the schema of every operator."""
    return [op.schema for op in registry.generate_all()]


def _jit_get_schemas_for_operator(name: str) -> list[FunctionSchema]:
    """Return the schemas of the overloads of `namespace::name`."""
    namespace, _, name = name.partition("::")
    return [op.schema for op in registry.packet(namespace, name).values()]
