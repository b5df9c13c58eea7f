"""Python's operators on tensors."""

from __future__ import annotations

import functools
from typing import Any

from rushlight._core import registry
from rushlight._core.arguments import NUMBERS
from rushlight._core.dispatch import is_operand
from rushlight._core.overloads import LazyMethod, aten, public
from rushlight._core.tensor import Tensor, method

_ARITHMETIC = {
    "add": "add.Tensor", "sub": "sub.Tensor", "mul": "mul.Tensor", "truediv": "div.Tensor",
    "div": "div.Tensor",
    "floordiv": "floor_divide", "mod": "remainder.Tensor", "and": "bitwise_and.Tensor",
    "or": "bitwise_or.Tensor", "xor": "bitwise_xor.Tensor", "lshift": "bitwise_left_shift.Tensor",
    "rshift": "bitwise_right_shift.Tensor", "matmul": "matmul",
}  # fmt: skip
_COMMUTATIVE = ("add", "mul", "and", "or", "xor")


def _entry_point(name: str, form: str, dunder: str, in_place: bool) -> Any:
    op = registry.find(name)
    return (op.in_place or op if in_place else op).code.entry_point(form, dunder)


def _install(dunder: str, name: str, form: str = "binary", in_place: bool = False) -> None:
    make = functools.partial(_entry_point, name, form, dunder, in_place)
    setattr(Tensor, dunder, LazyMethod(dunder, make))


for _short, _name in _ARITHMETIC.items():
    _install(f"__{_short}__", _name)
    _install(f"__r{_short}__", _name, "binary" if _short in _COMMUTATIVE else "reflected")
    if _short != "matmul":
        _install(f"__i{_short}__", _name, in_place=True)
for _short in ("eq", "ne", "lt", "le", "gt", "ge"):
    _install(f"__{_short}__", f"{_short}.Tensor")
for _short, _name in {
    "neg": "neg",
    "abs": "abs",
    "invert": "bitwise_not",
    "pos": "positive",
}.items():
    _dunder = f"__{_short}__"
    setattr(Tensor, _dunder, LazyMethod(_dunder, functools.partial(public, _name, "method")))


@functools.cache
def _subtract_from() -> Any:
    return registry.find("sub.Tensor").code.entry_point("reflected", "__rsub__", __rsub__)


@method
def __rsub__(self: Any, other: Any) -> Any:
    return NotImplemented if type(self) in NUMBERS else _subtract_from()(self, other)


@method
def __pow__(self: Tensor, other: Any) -> Any:
    return self.pow(other) if is_operand(other) else NotImplemented


@method
def __rpow__(self: Tensor, other: Any) -> Any:
    return aten.pow(other, self) if is_operand(other) else NotImplemented


@method
def __ipow__(self: Tensor, other: Any) -> Any:
    return self.pow_(other) if is_operand(other) else NotImplemented


@method
def __iter__(self: Tensor) -> Any:
    if not self.ndim:
        raise TypeError("iteration over a 0-d tensor")
    return iter(self.unbind(0))


@method
def __reversed__(self: Tensor) -> Tensor:
    return self.flip(0) if self.ndim else self


@method
def __contains__(self: Tensor, element: Any) -> bool:
    if not is_operand(element):
        raise RuntimeError(f"`in` only supports a Tensor or a scalar, not {type(element).__name__}")
    return bool((self == element).any())


def _part(name: str) -> property:
    def get(self: Tensor) -> Tensor:
        return getattr(aten, name)(self)

    return property(get, lambda self, value: get(self).__setitem__(..., value))


Tensor.real = _part("real")  # type: ignore[attr-defined]
Tensor.imag = _part("imag")  # type: ignore[attr-defined]
