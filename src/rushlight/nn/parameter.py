"""Tensors that a module registers when they are assigned to it."""

from __future__ import annotations

import copy
from collections import OrderedDict
from typing import Any

import rushlight
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, no_torch_function

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]

# What autograd keeps in a tensor's `__dict__`, which a copy must not inherit.
_AUTOGRAD_FIELDS = ("_grad", "_idle_node")


class _ParameterMeta(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        if super().__instancecheck__(instance):
            return True
        return cls is Parameter and isinstance(instance, Tensor) and "_is_param" in vars(instance)


class Parameter(Tensor, metaclass=_ParameterMeta):
    """A leaf tensor that a module lists in `parameters()`. It shares the memory of `data`."""

    __torch_function__ = no_torch_function

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Any:
        if data is None:
            data = rushlight.empty(0)
        if not isinstance(data, Tensor):
            raise TypeError(f"a Parameter is made from a Tensor, not {type(data).__name__}")
        if type(data) is Tensor or type(data) is Parameter:
            return Tensor._make_subclass(cls, data, requires_grad)  # type: ignore[attr-defined]
        # Another subclass keeps its type, which may hold its behaviour, and is only marked.
        marked = data.detach().requires_grad_(requires_grad)
        marked._is_param = True  # type: ignore[attr-defined]
        return marked

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        data = self.detach().clone()
        result = memo[id(self)] = Tensor._make_subclass(type(self), data, self.requires_grad)  # type: ignore[attr-defined]
        vars(result).update(copy.deepcopy(self._user_attributes(), memo))
        return result

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        args: tuple[Any, ...] = (self.detach(), self.requires_grad, OrderedDict())
        if state := self._user_attributes():
            return rushlight._utils._rebuild_parameter_with_state, (*args, state)
        return rushlight._utils._rebuild_parameter, args

    def _user_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _AUTOGRAD_FIELDS}

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class _BufferMeta(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        if cls is Buffer and isinstance(instance, Tensor) and "_is_buffer" in vars(instance):
            return True
        return super().__instancecheck__(instance)


class Buffer(Tensor, metaclass=_BufferMeta):
    """Marks a tensor as module state that is not trained. The result is a plain tensor."""

    __torch_function__ = no_torch_function

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        if data is None:
            data = rushlight.empty(0)
        buffer = data.detach().requires_grad_(data.requires_grad)
        vars(buffer).update(persistent=persistent, _is_buffer=True)
        return buffer


# What a module's `to` and `load_state_dict` do with a parameter that has no shape yet.
_NEED_NO_SHAPE = {
    "_to_copy", "copy_", "_data", "__get__", "__set__", "to", "cpu", "type", "half", "bfloat16",
    "float", "double", "is_floating_point", "is_complex", "requires_grad_",
}  # fmt: skip


class UninitializedTensorMixin:
    """A placeholder whose shape is not known yet. It can be cast, but not computed with."""

    cls_to_become: type

    def materialize(self: Any, shape: Any, device: Any = None, dtype: Any = None) -> None:
        """Become an ordinary tensor of this shape, with undefined values."""
        data = rushlight.empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        self.__class__ = self.cls_to_become
        self.data = data

    @property
    def shape(self) -> Any:
        raise RuntimeError(
            "Can't access the shape of an uninitialized parameter or buffer: run the module once"
        )

    def share_memory_(self) -> Any:
        raise RuntimeError("Can't share memory on an uninitialized parameter or buffer")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self: Any, protocol: Any) -> tuple[Any, ...]:
        return type(self), (self.requires_grad, self.device, self.dtype)

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        result = type(self)(self.requires_grad, self.device, self.dtype)
        vars(result).update(vars(self))
        return result

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", str(func))
        if name not in _NEED_NO_SHAPE:
            raise ValueError(
                f"Attempted to use an uninitialized parameter in {name}. Run the lazy module on "
                f"an input first, which gives its parameters their shapes."
            )
        with local.using(subclasses_enabled=False):
            return func(*args, **(kwargs or {}))


def _placeholder(cls: type, requires_grad: bool, device: Any, dtype: Any) -> Any:
    result = rushlight.empty(0, device=device, dtype=dtype).requires_grad_(requires_grad)
    result._settle("making a lazy parameter")
    result.__class__ = cls
    result._set_spec(result._spec)
    return result


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter of a lazy module, before its first call."""

    cls_to_become = Parameter

    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Any:
        return _placeholder(cls, requires_grad, device, dtype)


class UninitializedBuffer(UninitializedTensorMixin, Tensor):
    """A buffer of a lazy module, before its first call."""

    cls_to_become = Tensor

    def __new__(
        cls,
        requires_grad: bool = False,
        device: Any = None,
        dtype: Any = None,
        persistent: bool = True,
    ) -> Any:
        buffer = _placeholder(cls, requires_grad, device, dtype)
        vars(buffer).update(persistent=persistent, _is_buffer=True)
        return buffer


def is_lazy(param: Any) -> bool:
    """Return whether a parameter or buffer still has no shape."""
    return isinstance(param, UninitializedTensorMixin)
