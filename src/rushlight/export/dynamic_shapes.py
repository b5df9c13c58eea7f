"""Declaring which sizes of the inputs may change."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

from rushlight._core import pytree
from rushlight._core.devices import META
from rushlight._core.dtypes import DType
from rushlight._core.spec import Spec, strides_in_order
from rushlight._core.tensor import Tensor, wrap
from rushlight._graphs.samples import ConstraintViolationError, Symbol

__all__ = ["Dim", "dims"]


@dataclasses.dataclass(frozen=True)
class _Hint:
    kind: str
    min: int | None = None
    max: int | None = None
    label: str | None = None

    def __call__(self, min: int | None = None, max: int | None = None) -> _Hint:
        return _Hint(self.kind, min, max)


class Dim:
    """A size that may change within bounds. Dimensions that share a `Dim` are equal.

    `2 * dim + 1` declares a size that follows another. `Dim.DYNAMIC` needs no name, and lets the
    program restrict its range; `Dim.AUTO` also lets the program fix it.
    """

    AUTO: ClassVar = _Hint("AUTO")
    DYNAMIC: ClassVar = _Hint("DYNAMIC")
    STATIC: ClassVar = _Hint("STATIC")

    def __init__(self, name: str, *, min: int | None = None, max: int | None = None) -> None:
        self.__name__, self.min, self.max = name, min or 0, math.inf if max is None else max
        if not name.isidentifier() or not 0 <= self.min < self.max:
            raise AssertionError(
                f"a Dim needs an identifier and 0 <= min < max, got {name!r}, {min}, {max}"
            )
        self.root, self.scale, self.offset = self, 1, 0

    def _derived(self, scale: Any, offset: Any) -> Dim:
        if type(scale) is not int or type(offset) is not int or scale < 1:
            raise NotImplementedError("a Dim can only be scaled by a positive integer and shifted")
        dim = copy.copy(self)
        dim.scale, dim.offset = self.scale * scale, self.offset * scale + offset
        dim.min, dim.max = self.min * scale + offset, self.max * scale + offset
        dim.__name__ = f"{dim.scale}*{self.root.__name__} + {dim.offset}"
        return dim

    def __add__(self, other: int) -> Dim:
        return self._derived(1, other)

    def __sub__(self, other: int) -> Dim:
        return self._derived(1, -other)

    def __mul__(self, other: int) -> Dim:
        return self._derived(other, 0)

    __radd__, __rmul__ = __add__, __mul__

    def __repr__(self) -> str:
        return f"Dim({self.__name__!r}, min={self.min}, max={self.max})"


def dims(*names: str, min: int | None = None, max: int | None = None) -> tuple[Dim, ...]:
    """Return a `Dim` for each name."""
    return tuple(Dim(name, min=min, max=max) for name in names)


def loose(label: str | None) -> _Hint:
    """Return `Dim.DYNAMIC` under a name."""
    return _Hint("DYNAMIC", label=label)


class Dynamic(NamedTuple):
    """The size `scale * symbol + offset`."""

    symbol: Symbol
    scale: int = 1
    offset: int = 0


@dataclasses.dataclass(frozen=True)
class TensorInput:
    """What a program accepts for a tensor. `order` lists its dimensions from the outermost."""

    sizes: tuple[int | Dynamic, ...]
    dtype: DType
    order: tuple[int, ...]
    requires_grad: bool = False

    @classmethod
    def like(cls, tensor: Tensor, sizes: Any = None) -> TensorInput:
        spec = tensor._spec
        order = sorted(
            range(spec.ndim), key=lambda dim: 0 if spec.contiguous else -spec.strides[dim]
        )
        return cls(tuple(sizes or spec.shape), spec.dtype, tuple(order), tensor.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> TensorInput:
        return self

    def meta(self, value_of: Any) -> Tensor:
        """Return a meta tensor, given the value of each symbol."""
        shape = [
            n if isinstance(n, int) else n.scale * value_of(n.symbol) + n.offset for n in self.sizes
        ]
        return wrap(None, Spec(shape, self.dtype, META, strides_in_order(shape, self.order)))

    def check(self, name: str, value: Any, bound: dict[Symbol, int]) -> None:
        """Raise unless `value` fits. `bound` collects the symbols' values over all the inputs."""
        if not isinstance(value, Tensor):
            raise RuntimeError(f"Expected input {name} to be a tensor, got {type(value).__name__}")
        if (value.ndim, value.dtype) != (len(self.sizes), self.dtype):
            raise RuntimeError(
                f"Expected input {name} to have {len(self.sizes)} dimensions and dtype "
                f"{self.dtype}, got {value._spec}"
            )
        for dim, (wanted, size) in enumerate(zip(self.sizes, value._spec.shape)):
            where = f"Expected input {name}.shape[{dim}] to be"
            if isinstance(wanted, Dynamic):
                symbol, scale, offset = wanted
                root = bound.setdefault(symbol, (size - offset) // scale)
                # As in PyTorch, a lower bound of 2 or less is not held against sizes 0 and 1.
                if root > symbol.upper or root < (symbol.lower if symbol.lower > 2 else 0):
                    low, high = symbol.lower * scale + offset, symbol.upper * scale + offset
                    raise RuntimeError(f"{where} in [{low}, {high}], but got {size}")
                wanted = scale * root + offset
            if size != wanted:
                raise RuntimeError(f"{where} equal to {wanted}, but got {size}")


def _leaf_specs(value: Any, spec: Any, where: str) -> Iterator[Any]:
    """Yield the part of `dynamic_shapes` that goes with each leaf of an argument."""
    node = pytree.node_of(value)
    if node is None:
        yield spec
        return
    children, context = node.flatten_fn(value)
    if spec is None:
        parts = [None] * len(children)
    elif isinstance(value, dict) and isinstance(spec, dict) and spec.keys() == value.keys():
        parts = [spec[key] for key in value]
    elif isinstance(spec, (tuple, list)) and len(spec) == len(children):
        parts = list(spec)
    else:
        raise RuntimeError(f"dynamic_shapes does not match the structure of {where}: got {spec!r}")
    for child, part in zip(children, parts):
        yield from _leaf_specs(child, part, where)


class Declared:
    """Turns `dynamic_shapes` into symbols, and a description of each input."""

    def __init__(self) -> None:
        self.symbols: dict[Any, Symbol] = {}

    def describe(self, name: str, value: Any, spec: Any) -> list[Any]:
        """Return a `TensorInput`, or the fixed value, for each leaf of an argument."""
        leaves = zip(pytree.tree_flatten(value)[0], _leaf_specs(value, spec, name))
        return [self._leaf(name, leaf, part) for leaf, part in leaves]

    def _leaf(self, name: str, leaf: Any, spec: Any) -> Any:
        if not isinstance(leaf, Tensor):
            if not isinstance(leaf, (int, float, str, type(None))):
                raise RuntimeError(
                    f"input {name} holds a {type(leaf).__name__}, which is not a tensor, a "
                    "number, a string or None"
                )
            if spec not in (None, Dim.STATIC):
                raise NotImplementedError(f"input {name} is not a tensor, so it cannot be dynamic")
            return leaf
        by_dim = spec or {} if not isinstance(spec, (tuple, list)) else dict(enumerate(spec))
        if not isinstance(by_dim, dict) or not all(-leaf.ndim <= at < leaf.ndim for at in by_dim):
            raise RuntimeError(f"dynamic_shapes has {spec!r} for {name}, which is {leaf._spec}")
        by_dim = {at % leaf.ndim: dim for at, dim in by_dim.items()}
        sizes = [
            self._size(f"{name}.shape[{at}]", size, by_dim.get(at))
            for at, size in enumerate(leaf._spec.shape)
        ]
        return TensorInput.like(leaf, sizes)

    def _size(self, where: str, size: int, dim: Any) -> int | Dynamic:
        if dim in (None, Dim.STATIC, size):
            return size
        name = f"s{len(self.symbols)}"
        if isinstance(dim, _Hint):
            bounds = dim.min or 0, math.inf if dim.max is None else dim.max
            found = Dynamic(
                Symbol(name, size, *bounds, dim.label or where, True, dim.kind == "AUTO")
            )
            self.symbols[found] = found.symbol
        elif isinstance(dim, Dim):
            root, example = dim.root, (size - dim.offset) // dim.scale
            symbol = Symbol(name, example, root.min, root.max, root.__name__)
            found = Dynamic(self.symbols.setdefault(root.__name__, symbol), dim.scale, dim.offset)
        else:
            raise RuntimeError(f"dynamic_shapes has {dim!r} for {where}, which is {size}")
        symbol, scale, offset = found
        if (
            scale * symbol.example + offset != size
            or not symbol.lower <= symbol.example <= symbol.upper
        ):
            raise ConstraintViolationError(
                f"Constraints violated ({symbol.label}): {where} is {size}, which {dim!r} does "
                "not allow here"
            )
        return found
