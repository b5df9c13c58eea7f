"""`Library`, and the functions that define an operator and add kernels and rules to it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight._core import registry
from rushlight._core.devices import Device
from rushlight._core.dtypes import DType
from rushlight._core.operator import Operator, Tag
from rushlight._core.packets import OpOverload, OpOverloadPacket
from rushlight._core.schema import parse_name, parse_schema
from rushlight._transforms.batching import user_rules
from rushlight.library import _kernels
from rushlight.library._autograd import differentiated
from rushlight.library._kernels import UserOperator

Kernel = Callable[..., Any]
_DEVICE_KEYS = ("CPU", "CUDA", "Meta", "MPS", "XPU", "XLA", "HPU", "MTIA", "PrivateUse1")
_KEYS = {
    _kernels.COMPOSITE, _kernels.ANY_DEVICE, "Autograd",
    *(prefix + key for prefix in ("", "Autograd", "Autocast") for key in _DEVICE_KEYS),
}  # fmt: skip
_owned_namespaces: set[str] = set()


def split_name(qualname: str) -> tuple[str, str]:
    """Return the two parts of `namespace::name`."""
    namespace, separator, name = qualname.partition("::")
    if not separator:
        raise ValueError(f'expected a name like "namespace::name", got {qualname!r}')
    return namespace, name


def operator_of(op: Any) -> Operator:
    """Return the operator that a qualified name, an overload or a `custom_op` stands for."""
    op = getattr(op, "_opoverload", op) if not isinstance(op, OpOverloadPacket) else op.default
    if isinstance(op, OpOverload):
        return op.operator
    if not isinstance(op, str):
        raise ValueError(f"expected an operator or its qualified name, got {type(op).__name__}")
    namespace, name, overload = parse_name(f"{op}(")
    found = registry.packet(namespace, name).get("" if overload == "default" else overload)
    if found is None:
        raise RuntimeError(f"operator {op} does not exist")
    return found


def _user_operator(op: Any) -> UserOperator:
    found = operator_of(op)
    if found not in _kernels.by_operator:
        raise NotImplementedError(
            f"{found} takes no registrations: all its forms derive from its declaration. "
            f"A TorchDispatchMode can replace it."
        )
    return _kernels.by_operator[found]


def _key_of(device_type: str | None) -> str:
    if device_type in (None, "default"):
        return _kernels.ANY_DEVICE
    if device_type in _KEYS:
        return str(device_type)
    name = Device(str(device_type)).type.replace("one", "1")
    return next(key for key in _DEVICE_KEYS if key.lower() == name)


class Library:
    """A group of definitions and kernels in one namespace, which `_destroy` removes together.

    `kind` is "DEF" for a namespace's one owner, "FRAGMENT" for further definitions, and "IMPL" for
    kernels alone.
    """

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "IMPL", "FRAGMENT"):
            raise ValueError(f"Unsupported kind: {kind!r}")
        if kind != "IMPL" and ns in ("aten", "prim"):
            raise ValueError(f"{ns} is a reserved namespace; choose another name")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._undo: list[Callable[[], Any]] = []
        if kind == "DEF":
            if ns in _owned_namespaces:
                raise RuntimeError(f'Only a single library can be the "DEF" of namespace {ns}')
            _owned_namespaces.add(ns)
            self._undo.append(functools.partial(_owned_namespaces.discard, ns))

    def __repr__(self) -> str:
        return f"Library(kind={self.kind}, ns={self.ns}, dispatch_key={self.dispatch_key})"

    def _qualified(self, text: str) -> str:
        namespace = parse_name(f"{text}(")[0]
        if namespace not in ("", self.ns):
            raise RuntimeError(f"the namespace of {text!r} does not match the library's, {self.ns}")
        return text.strip() if namespace else f"{self.ns}::{text.strip()}"

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        """Define an operator by its schema, and return its name."""
        if self.kind == "IMPL":
            raise RuntimeError(f'cannot define an operator in an "IMPL" library: {schema}')
        if alias_analysis not in ("", "FROM_SCHEMA", "CONSERVATIVE"):
            raise RuntimeError(f"Invalid alias_analysis type {alias_analysis!r}")
        parsed = parse_schema(self._qualified(schema))
        if parsed.overload_name == "default":
            raise RuntimeError(f"'default' is not a legal overload name: {schema}")
        tags = [tags] if isinstance(tags, Tag) else tags or ()
        user = UserOperator(str(parsed), tags, alias_analysis == "CONSERVATIVE")
        self._undo.append(user.remove)
        return user.op.public.name().partition("::")[2]

    def impl(
        self, op_name: Any, fn: Kernel, dispatch_key: str = "", *, allow_override: bool = True
    ) -> None:
        """Register `fn` as an operator's kernel for a dispatch key, such as "CPU"."""
        if not callable(fn):
            raise TypeError(f"a kernel must be callable, got {type(fn).__name__}")
        key = dispatch_key or self.dispatch_key or _kernels.COMPOSITE
        key = key.removesuffix("NonFunctional")
        if key not in _KEYS:
            raise RuntimeError(
                f"could not parse dispatch key {key!r}: the keys are {sorted(_KEYS)}"
            )
        user = _user_operator(self._qualified(op_name) if isinstance(op_name, str) else op_name)
        if key in user.kernels and not allow_override:
            raise RuntimeError(f"there's already a kernel registered for {user.op} and {key}")
        _store(user.kernels, key, fn, self)

    def _destroy(self) -> None:
        while self._undo:
            self._undo.pop()()


@contextlib.contextmanager
def _scoped_library(*args: Any, **kwargs: Any) -> Iterator[Library]:
    library = Library(*args, **kwargs)
    try:
        yield library
    finally:
        library._destroy()


def _store(table: dict[Any, Any], key: Any, value: Any, lib: Library | None) -> None:
    if lib is not None:
        before = table.get(key)
        lib._undo.append(lambda: table.update({key: before}) if before else table.pop(key, None))
    table[key] = value


def _now_or_as_decorator(register: Callable[[Kernel], Any], func: Kernel | None) -> Any:
    def decorate(function: Kernel) -> Kernel:
        register(function)
        return function

    return decorate if func is None else decorate(func)


def define(qualname: Any, schema: str, *, lib: Library | None = None, tags: Any = ()) -> Any:
    """Define the operator `namespace::name`, whose `schema` is `(arguments) -> returns`."""
    if isinstance(qualname, Library):  # The older form, a decorator for the kernel.
        return _now_or_as_decorator(lambda f: qualname.impl(qualname.define(schema), f), None)
    namespace, name = split_name(qualname)
    if not schema.lstrip().startswith("("):
        raise ValueError(f'expected a schema like "(Tensor x) -> Tensor", got {schema!r}')
    (lib or Library(namespace, "FRAGMENT")).define(name + schema, tags=tags)
    return None


def impl(qualname: Any, types: Any, func: Any = None, *, lib: Library | None = None) -> Any:
    """Register a kernel for device types or dispatch keys. "default" stands for all devices."""
    if isinstance(qualname, Library):  # The older form: a library, a name and a dispatch key.
        return _now_or_as_decorator(lambda f: qualname.impl(types, f, func or ""), None)
    return register_kernel(qualname, types, func, lib=lib)


def register_kernel(
    op: Any,
    device_types: str | Sequence[str] | None,
    func: Kernel | None = None,
    /,
    *,
    lib: Library | None = None,
) -> Any:
    """Register a kernel for some device types, or with None for all."""
    types = (
        [device_types] if device_types is None or isinstance(device_types, str) else device_types
    )

    def register(kernel: Kernel) -> None:
        for device_type in types:
            _store(_user_operator(op).kernels, _key_of(device_type), kernel, lib)

    return _now_or_as_decorator(register, func)


def register_fake(
    op: Any,
    func: Kernel | None = None,
    /,
    *,
    lib: Library | None = None,
    allow_override: bool = True,
) -> Any:
    """Register the shape rule: a function from meta tensors to meta tensors."""
    kernels = _user_operator(op).kernels
    if _kernels.FAKE in kernels and not allow_override:
        raise RuntimeError(f"{op} already has a fake impl registered")
    return _now_or_as_decorator(lambda f: _store(kernels, _kernels.FAKE, f, lib), func)


def register_autograd(
    op: Any, backward: Kernel, /, *, setup_context: Kernel | None = None, lib: Library | None = None
) -> None:
    """Register `backward(ctx, *grads)`, and `setup_context(ctx, inputs, output)` to save for it."""
    user = _user_operator(op)
    _store(user.kernels, _kernels.BACKWARD, differentiated(user, backward, setup_context), lib)


def register_vmap(op: Any, func: Kernel | None = None, /, *, lib: Library | None = None) -> Any:
    """Register `func(info, in_dims, *args) -> (results, out_dims)`. Without one, `vmap` loops."""
    return _now_or_as_decorator(
        lambda f: _store(user_rules, _user_operator(op).below, f, lib), func
    )


def register_autocast(
    op: Any, device_type: str, cast_inputs: DType, /, *, lib: Library | None = None
) -> None:
    """Under autocast, cast the floating-point arguments to `cast_inputs` and turn autocast off."""
    key = _key_of(device_type)
    _store(
        _user_operator(op).kernels,
        _kernels.CAST_INPUTS if key == "CPU" else (key,),
        cast_inputs,
        lib,
    )


def register_torch_dispatch(
    op: Any,
    torch_dispatch_class: type,
    func: Kernel | None = None,
    /,
    *,
    lib: Library | None = None,
) -> Any:
    """Handle one operator for a mode or subclass, in place of its `__torch_dispatch__`."""
    kernels = _user_operator(op).kernels
    return _now_or_as_decorator(lambda f: _store(kernels, torch_dispatch_class, f, lib), func)
