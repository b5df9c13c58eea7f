"""Making a module's tensor a function of other tensors, which are trained in its place."""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.nn.modules.container import ModuleDict, ModuleList
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter

__all__ = [
    "ParametrizationList", "cached", "is_parametrized", "register_parametrization",
    "remove_parametrizations", "transfer_parametrizations_and_params",
    "type_before_parametrizations",
]  # fmt: skip


class _Cache(threading.local):
    values: dict[Any, Tensor] | None = None


_cache = _Cache()


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Compute each parametrized tensor only once within a block."""
    outer = _cache.values
    _cache.values = {} if outer is None else outer
    try:
        yield
    finally:
        _cache.values = outer


def _check_alike(value: Any, like: Tensor, what: str) -> None:
    if not isinstance(value, Tensor):
        raise ValueError(f"{what} must return a tensor, got {type(value).__name__}")
    for name in ("dtype", "shape"):
        if (new := getattr(value, name)) != (old := getattr(like, name)):
            raise ValueError(f"{what} may not change the {name} of the tensor: {old} became {new}")


def _invert_if_possible(module: Module, value: Any) -> Any:
    with contextlib.suppress(NotImplementedError), rushlight.no_grad():
        return module.right_inverse(value) if hasattr(module, "right_inverse") else value
    return value


def _register_like(module: Module, name: str, value: Tensor, like: Tensor) -> None:
    if not isinstance(like, Parameter):
        module.register_buffer(name, value)
    elif value is like:
        module.register_parameter(name, like)
    else:
        module.register_parameter(name, Parameter(value, like.requires_grad))


class ParametrizationList(ModuleList):
    """The functions that give one tensor, from `original` or from `original0`, `original1`..."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("ParametrizationList requires one or more modules.")
        super().__init__(modules)
        before, source = original.detach(), original
        for module in reversed(modules):
            source = _invert_if_possible(module, source)
        self.unsafe, self.is_tensor = unsafe, isinstance(source, Tensor)
        sources: Any = source if isinstance(source, Sequence) else [source]
        if not all(isinstance(each, Tensor) for each in sources):
            raise ValueError("'right_inverse' must return a Tensor or a Sequence of tensors")
        self.ntensors = len(sources)
        if self.is_tensor:
            if source.dtype is not original.dtype:
                raise ValueError(f"`right_inverse` may not change the dtype {original.dtype}")
            # The same object, so that an optimizer that holds it goes on training it.
            original.data, sources = source, [original]  # type: ignore[attr-defined]
        for name, value in zip(self._original_names(), sources):
            _register_like(self, name, value, original)
        if not unsafe:
            _check_alike(self(), before, "Without unsafe=True, a parametrization")

    def _original_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{at}" for at in range(self.ntensors)]

    def _originals(self) -> list[Any]:
        return [getattr(self, name) for name in self._original_names()]

    def forward(self) -> Any:
        values = self._originals()
        for module in self:
            values = [module(*values)]
        return values[0]

    def right_inverse(self, value: Any) -> None:
        """Set the originals so that they give `value`."""
        with rushlight.no_grad():
            for module in reversed(list(self)):
                if not hasattr(module, "right_inverse"):
                    name = type(module).__name__
                    raise RuntimeError(f"parametrization {name} does not implement right_inverse.")
                value = module.right_inverse(value)
        values, originals = [value] if self.is_tensor else value, self._originals()
        if not isinstance(values, Sequence) or len(values) != len(originals):
            raise ValueError(f"'right_inverse' must return a sequence of {len(originals)} tensors")
        for original, each in zip(originals, values):
            if not isinstance(each, Tensor) or each.dtype is not original.dtype:
                raise ValueError(f"`right_inverse` must return tensors of dtype {original.dtype}")
        for original, each in zip(originals, values):
            original.data = each


def _computed_attribute(name: str) -> property:
    def get(module: Any) -> Tensor:
        compute, values = module.parametrizations[name], _cache.values
        if values is None:
            return compute()
        if compute not in values:
            values[compute] = compute()
        return values[compute]

    return property(get, lambda module, value: module.parametrizations[name].right_inverse(value))


def _refuse_pickling(module: Any, protocol: Any) -> NoReturn:
    raise RuntimeError(
        "Serialization of parametrized modules is only supported through state_dict()"
    )


def _deep_copy(module: Any, memo: dict[int, Any]) -> Any:
    result = memo[id(module)] = object.__new__(type(module))
    result.__setstate__(copy.deepcopy(module.__getstate__(), memo))
    return result


def _update_class(module: Any, base: type) -> None:
    """Give a module a class with a property for each parametrized tensor.

    It is a new class each time, because copies of the module share the old one.
    """
    members: dict[str, Any] = {name: _computed_attribute(name) for name in module.parametrizations}
    if not members:
        module.__class__ = base
        del module.parametrizations
        return
    members |= {"__reduce_ex__": _refuse_pickling, "_unparametrized": base}
    members["__deepcopy__"] = getattr(base, "__deepcopy__", _deep_copy)
    module.__class__ = type(f"Parametrized{base.__name__}", (base,), members)


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Return whether this tensor of the module, or any if it is None, is parametrized."""
    lists = getattr(module, "parametrizations", None)
    if not isinstance(lists, ModuleDict):
        return False
    return len(lists) > 0 if tensor_name is None else tensor_name in lists


def type_before_parametrizations(module: Module) -> type:
    """Return the class that the module has without its parametrizations."""
    return vars(type(module)).get("_unparametrized", type(module))


def register_parametrization(
    module: Any, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> Any:
    """Make `module.<tensor_name>` return `parametrization` of what it returns now.

    If that has a `right_inverse` method, the tensor keeps its value where it can, and may be
    assigned. `unsafe` skips the check that the shape and dtype stay the same.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            current = getattr(module, tensor_name)
            _check_alike(parametrization(current), current, "A parametrization")
            _check_alike(_invert_if_possible(parametrization, current), current, "`right_inverse`")
        module.parametrizations[tensor_name].append(parametrization).unsafe |= unsafe
        return module
    original = module._parameters.get(tensor_name, module._buffers.get(tensor_name))
    if original is None:
        raise ValueError(
            f"Module '{module._get_name()}' does not have a parameter, a buffer, or a "
            f"parametrized element with name '{tensor_name}'"
        )
    functions = ParametrizationList([parametrization], original, unsafe)
    if tensor_name in module._non_persistent_buffers_set:
        functions._non_persistent_buffers_set.update(functions._original_names())
    delattr(module, tensor_name)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[tensor_name] = functions
    _update_class(module, type_before_parametrizations(module))
    return module


def remove_parametrizations(module: Any, tensor_name: str, leave_parametrized: bool = True) -> Any:
    """Make a tensor ordinary again: with its current value, or else with that of `original`."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(
            f"Module {module._get_name()} does not have a parametrization on {tensor_name}"
        )
    functions = module.parametrizations[tensor_name]
    value = original = functions._originals()[0]
    if leave_parametrized:
        value = getattr(module, tensor_name).detach()
        if functions.is_tensor:
            original.data, value = value, original
    elif not functions.is_tensor:
        raise ValueError("Cannot leave unparametrized a tensor that is made from several tensors")
    del module.parametrizations[tensor_name]
    _update_class(module, type_before_parametrizations(module))
    _register_like(module, tensor_name, value, original)
    return module


def transfer_parametrizations_and_params(
    from_module: Any, to_module: Any, tensor_name: str | None = None
) -> Any:
    """Give `to_module` the parametrizations and originals of one tensor, or of all. Return it."""
    if not is_parametrized(from_module):
        return to_module
    for name in list(from_module.parametrizations) if tensor_name is None else [tensor_name]:
        source = from_module.parametrizations[name]
        if not hasattr(to_module, name):
            setattr(to_module, name, Parameter(getattr(from_module, name)))
        for function in source:
            register_parametrization(to_module, name, function, unsafe=source.unsafe)
        for original in source._original_names():
            setattr(to_module.parametrizations[name], original, getattr(source, original))
    return to_module
