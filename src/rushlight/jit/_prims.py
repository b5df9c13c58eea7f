"""What a scripted graph may call besides operators, and the names that files know those by.

A file can name nothing else, and none of these reaches an arbitrary attribute or function.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import math
import operator
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType
from typing import Any

import rushlight
from rushlight._core import registry
from rushlight._core.tensor import Tensor
from rushlight._graphs import control, sizes
from rushlight._graphs.node import leaves_of
from rushlight.fx.graph_module import is_library
from rushlight.fx.proxy import BINARY_OPERATORS
from rushlight.nn import Module
from rushlight.nn.modules._members import KINDS

TENSOR_ATTRIBUTES = [
    "T", "mT", "H", "mH", "data", "device", "dtype", "grad", "imag", "is_cpu", "is_cuda", "is_leaf",
    "is_meta", "is_mkldnn", "is_nested", "is_quantized", "is_sparse", "layout", "ndim", "real",
    "requires_grad",
]  # fmt: skip
_TENSOR_METHODS = [
    "bfloat16", "bool", "byte", "char", "contiguous", "cpu", "cuda", "detach_", "dim", "double",
    "element_size", "float", "half", "int", "is_complex", "is_contiguous", "is_floating_point",
    "item", "long", "ndimension", "nelement", "new_tensor", "norm", "numel", "requires_grad_",
    "retain_grad", "short", "size", "split", "storage_offset", "stride", "to", "tolist", "type",
    "unique", "unique_consecutive", "where",
]  # fmt: skip
_FUNCTIONS = [
    "Size", "as_tensor", "broadcast_shapes", "device", "einsum", "finfo", "get_default_dtype",
    "iinfo", "is_complex", "is_floating_point", "is_grad_enabled", "is_tensor", "manual_seed",
    "no_grad", "enable_grad", "norm", "numel", "result_type", "set_grad_enabled", "tensor",
    "tensordot", "unique", "unique_consecutive",
]  # fmt: skip
_NAMESPACES = ("nn.functional", "linalg", "fft", "special")
_OPERATORS = [
    *BINARY_OPERATORS, "eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "invert", "not_", "is_",
    "is_not", "contains", "getitem",
]  # fmt: skip
_WRITING_OPERATORS = (
    "iadd isub imul itruediv ifloordiv imod ipow iand ior ixor ilshift irshift setitem delitem"
)
BUILTINS = (
    "abs all any bool dict divmod enumerate float int len list max min print range reversed "
    "round sorted str sum tuple zip chr ord"
)

BY_NAME: dict[str, Any] = {
    **{f"prim::{each.__name__}": each for each in control.ALL},
    **{
        f"aten::{name.strip('_')}": getattr(operator, name)
        for name in (*_OPERATORS, *_WRITING_OPERATORS.split())
    },
    **{f"prim::{name}": getattr(builtins, name) for name in BUILTINS.split()},
    **{
        f"math::{name}": each
        for name, each in vars(math).items()
        if type(each) is BuiltinFunctionType
    },
    **{f"prim::{name[6:]}": each for name, each in sizes.FUNCTIONS.items() if name[:6] == "torch."},
}
# The targets that have no effect, and give an equal result for equal arguments.
PURE = {*(getattr(operator, name) for name in _OPERATORS), *sizes.FUNCTIONS.values()}
PURE |= {each for name, each in BY_NAME.items() if name.startswith("math::")}
PURE |= {abs, len, int, float, bool}
# The functions whose results grow faster than the lengths of their arguments.
_GROWING = (operator.pow, operator.lshift, math.factorial, math.comb, math.perm)
_SMALL = 4096


def is_cheap(function: Any, args: Any) -> bool:
    """Whether a pure call on constants is sure to be quick, so that compiling may make it."""
    lengths = [len(x) for x in args if isinstance(x, (str, tuple, list))]
    integers = [abs(x) for x in leaves_of(args) if isinstance(x, int)]
    if function is operator.mod and isinstance(args[0], str):
        return False  # A format can ask for any width.
    if function in _GROWING or (function is operator.mul and lengths):
        if max([1, *lengths]) * max(integers, default=0) > _SMALL:
            return False
    is_sum = function is operator.add and all(isinstance(x, str) for x in args)
    return max(integers, default=0).bit_length() + is_sum * sum(lengths) <= _SMALL


class Error(Exception):
    """An exception that scripted code raised."""


def _prim(name: str, pure: bool = True) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        BY_NAME[f"prim::{name}"] = function
        PURE.update([function] * pure)
        return function

    return register


@_prim("Construct")
def construct(value: Any) -> Any:
    """Its argument is a constant, or a container that is made anew on each run."""
    return value


@_prim("GetAttr")
def get_attr(module: Any, name: str) -> Any:
    """Return a module's data. A method must not become a value, which `sorted` could call."""
    if isinstance(module, Module) and name not in _INTERNAL:
        attributes = module.__dict__
        if name in attributes:
            return attributes[name]
        for kind in KINDS:
            if name in attributes[kind]:
                return attributes[kind][name]
        if name[:1] != "_" and isinstance(found := getattr(module, name), (Tensor, Module)):
            return found
    raise RuntimeError(f"script cannot read {name!r} of a {type(module).__name__}")


@_prim("SetAttr", pure=False)
def set_attr(module: Any, name: str, value: Any) -> None:
    is_own = isinstance(module, Module) and (name in vars(module) or name in module._buffers)
    if not is_own or name in _INTERNAL:
        raise RuntimeError(f"script cannot assign to {name!r} of a {type(module).__name__}")
    setattr(module, name, value)


_INTERNAL = {*vars(Module()), "_methods", "_original"} - {"training"}


@_prim("Attribute")
def attribute(value: Any, name: str) -> Any:
    if isinstance(value, Tensor) and name == "shape":
        return list(value.shape)
    allowed: Any = ("type", "index", "eps", "min", "max", "tiny", "is_floating_point")
    if isinstance(value, tuple):
        allowed = getattr(value, "__match_args__", ())
    elif isinstance(value, Tensor):
        allowed = TENSOR_ATTRIBUTES
    if name not in allowed:
        raise RuntimeError(f"a {type(value).__name__} has no attribute {name!r} in script")
    return getattr(value, name)


@functools.cache
def has_method(cls: type, name: str) -> bool:
    if issubclass(cls, Tensor):
        return name in _TENSOR_METHODS or bool(registry.overloads_of(name, "method"))
    return issubclass(cls, (list, dict, str, tuple)) and name[:1] != "_" and hasattr(cls, name)


@_prim("CallMethod", pure=False)
def call_method(value: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    cls: Any = type(value)
    if not has_method(cls, name) or (
        name == "type" and not isinstance(args[0] if args else None, (rushlight.dtype, type(None)))
    ):
        raise RuntimeError(f"a {type(value).__name__} has no method {name!r} in script")
    result = getattr(value, name)(*args, **kwargs)
    is_sequence = name in ("size", "stride", "keys", "values", "items") and not args and not kwargs
    return list(result) if is_sequence and not isinstance(result, Tensor) else result


@_prim("CallModule", pure=False)
def call_module(module: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call a library layer, or a method of a module that is already scripted."""
    if not isinstance(module, Module):
        raise RuntimeError(f"script cannot call a {type(module).__name__}")
    if name == "__call__":
        return module(*args, **kwargs)
    if name == "inherited":
        return module._layer.forward(module, *args, **kwargs)
    return module._methods[name](module, *args, **kwargs)


@_prim("Unpack", pure=False)
def unpack(value: Any, count: int) -> tuple[Any, ...]:
    if len(items := tuple(value)) != count:
        raise RuntimeError(f"Expected {count} elements to unpack but found {len(items)}")
    return items


@_prim("isinstance")
def is_instance(value: Any, names: tuple[str, ...]) -> bool:
    return ("Tensor" if isinstance(value, Tensor) else type(value).__name__) in names


@_prim("RaiseException", pure=False)
def raise_error(kind: str, *message: Any) -> None:
    raise Error(f"{kind}: {' '.join(map(str, message))}")


@_prim("grad", pure=False)
def grad(*args: Any, **kwargs: Any) -> list[Any]:
    return list(rushlight.autograd.grad(*args, **kwargs))


def library_function(name: str) -> Any:
    """Return the function of the library at a dotted path, if script may call it."""
    space, _, last = name.rpartition(".")
    if space in _NAMESPACES and last[:1] != "_":
        found = getattr(importlib.import_module(f"rushlight.{space}"), last, None)
        return found if isinstance(found, FunctionType) and is_library(found) else None
    is_known = not space and (last in _FUNCTIONS or registry.overloads_of(last, "function"))
    return getattr(rushlight, last, None) if is_known else None


_NAMES = {target: name for name, target in BY_NAME.items()}


def name_of(target: Any) -> str | None:
    """Return the name by which a file knows a target that is not an operator, if it has one."""
    if target not in _NAMES:
        own = getattr(target, "__name__", "")
        for path in (own, *(f"{x}.{own.removeprefix(f'{x}_')}" for x in _NAMESPACES)):
            if library_function(path) is target:
                _NAMES[target] = f"torch::{path}"
    return _NAMES.get(target)


def named(name: str) -> Any:
    found = library_function(name[7:]) if name.startswith("torch::") else BY_NAME.get(name)
    if found is None:
        raise RuntimeError(f"the program calls {name[:200]!r}, which is an unknown operator")
    return found
