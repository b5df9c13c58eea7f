"""`Spec`: everything about a tensor that an operator can check without its values."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from rushlight._core import devices
from rushlight._core.devices import CPU, Device, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.sizes import Sym, example, formula

MAX_DIMS = 64  # NumPy's limit


class Size(tuple):
    """The shape of a tensor: a tuple of integers."""

    __slots__ = ()
    __module__ = "rushlight"

    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return Size(item) if type(index) is slice else item

    def __add__(self, other: Any) -> Size:
        return Size(tuple.__add__(self, other))

    def __radd__(self, other: Any) -> Size:
        return Size(other.__add__(tuple(self))) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, count: Any) -> Size:
        return Size(tuple.__mul__(self, count))

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


class _VaryingSize(Size):
    """A shape with symbolic sizes, which are compared last: each comparison is a condition."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return _VaryingSize(item) if type(index) is slice else item

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, tuple) or len(other) != len(self):
            return False
        pairs = sorted(zip(self, other), key=lambda pair: Sym in map(type, pair))
        return all(a == b for a, b in sorted(pairs, key=lambda x: example(x[0]) == example(x[1])))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return strides_in_order(shape, range(len(shape)))


def strides_in_order(shape: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    """Return dense strides with the dimensions laid out in `order`, outermost first."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim] = step
        step *= shape[dim] or 1
    return tuple(strides)


def format_order(memory_format: MemoryFormat, ndim: int) -> Sequence[int]:
    if memory_format is devices.contiguous_format:
        return range(ndim)
    rank = {devices.channels_last: 4, devices.channels_last_3d: 5}.get(memory_format)
    if rank is None:
        raise RuntimeError(f"{memory_format} is not a layout that can be asked for here")
    if ndim != rank:
        raise RuntimeError(f"{memory_format} needs a tensor of rank {rank}, got rank {ndim}")
    return (0, *range(2, ndim), 1)


def _is_dense_in(order: Iterable[int], shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Return whether the dimensions tile memory when taken in `order`, innermost first."""
    step = 1
    for dim in order:
        if shape[dim] != 1 and strides[dim] != step:
            return False
        step *= shape[dim]
    return True


class Spec:
    """Shape, strides (in elements), dtype and device. Interned, so it is a cheap dictionary key.

    `conj` and `neg` are the lazy flags of views. `plain` is false for tensor subclasses that
    intercept calls, which keeps them out of every fast path.
    """

    __slots__ = (
        "__weakref__", "_formula", "byte_strides", "conj", "contiguous", "dense", "device",
        "dtype", "ndim", "neg", "numel", "plain", "shape", "size", "span", "strides", "varies",
    )  # fmt: skip
    shape: tuple[int, ...]
    size: Size
    strides: tuple[int, ...]
    byte_strides: tuple[int, ...]
    dtype: DType
    device: Device
    conj: bool
    neg: bool
    plain: bool
    ndim: int
    numel: int
    span: int  # Elements from the first to the last, gaps included.
    contiguous: bool
    dense: bool  # Contiguous for some order of the dimensions.
    varies: bool  # Whether any size or stride is symbolic, as only those of traced tensors are.
    _formula: Any

    def __new__(
        cls,
        shape: Sequence[int],
        dtype: DType,
        device: Device = CPU,
        strides: Sequence[int] | None = None,
        conj: bool = False,
        neg: bool = False,
        plain: bool = True,
    ) -> Spec:
        shape = tuple(shape)
        strides = contiguous_strides(shape) if strides is None else tuple(strides)
        key = (shape, strides, dtype, device.type, conj, neg, plain)
        self = _interned.get(key)
        if self is None:
            self = object.__new__(cls)
            self.dtype, self.device = dtype, device
            self.conj, self.neg, self.plain = conj, neg, plain
            self.varies, self._formula = Sym in map(type, shape + strides), None
            if not self.varies:
                shape, strides = tuple(map(int, shape)), tuple(map(int, strides))
            self._measure(shape, strides)
            self = _interned.setdefault(key, self)
        return self

    def _measure(self, shape: tuple[int, ...], strides: tuple[int, ...]) -> None:
        self.shape, self.size, self.strides, self.ndim = shape, Size(shape), strides, len(shape)
        if self.varies:
            self.shape = self.size = _VaryingSize(shape)
        self.numel = math.prod(shape)
        if any(n < 0 for n in shape):
            raise RuntimeError(f"a tensor cannot have a negative dimension: {list(shape)}")
        if self.ndim > MAX_DIMS:
            raise RuntimeError(f"a tensor has at most {MAX_DIMS} dimensions, not {self.ndim}")
        self.span = self.numel and 1 + sum((n - 1) * step for n, step in zip(shape, strides))
        if not self.varies and max(self.numel, self.span * self.dtype.itemsize) >= 1 << 63:
            raise RuntimeError(f"the size of a tensor of shape {list(shape)} overflows 64 bits")
        self.byte_strides = tuple([step * self.dtype.itemsize for step in strides])
        dims = range(self.ndim)
        self.contiguous = not self.numel or _is_dense_in(reversed(dims), shape, strides)
        self.dense = self.contiguous or _is_dense_in(
            sorted(dims, key=lambda dim: example(strides[dim])), shape, strides
        )

    def __repr__(self) -> str:
        strides = "" if self.contiguous else f"{list(self.strides)}"
        return f"{self.dtype.name}{list(self.shape)}{strides}"

    @property
    def nbytes(self) -> int:
        return self.span * self.dtype.itemsize

    @property
    def overlaps_itself(self) -> bool:
        return self.numel > 1 and any(n > 1 and not s for n, s in zip(self.shape, self.strides))

    def is_contiguous_in(self, memory_format: MemoryFormat) -> bool:
        if memory_format in (devices.contiguous_format, devices.preserve_format):
            return self.contiguous
        if self.ndim != (4 if memory_format is devices.channels_last else 5):
            return False
        order = format_order(memory_format, self.ndim)
        return _is_dense_in(reversed(order), self.shape, self.strides)

    def new(self, shape: Sequence[int] | None = None, dtype: DType | None = None) -> Spec:
        """Return the spec of a new contiguous tensor on the same device."""
        return Spec(self.shape if shape is None else shape, dtype or self.dtype, self.device)

    def like(self, dtype: DType | None = None, memory_format: MemoryFormat | None = None) -> Spec:
        """Return the spec of a new dense tensor that keeps this one's order in memory."""
        if memory_format not in (None, devices.preserve_format):
            strides = strides_in_order(self.shape, format_order(memory_format, self.ndim))
        elif self.dense:
            strides = self.strides
        else:
            strides = strides_like(self.shape, [self])
        return Spec(self.shape, dtype or self.dtype, self.device, strides)

    def viewed(self, shape: Sequence[int], strides: Sequence[int]) -> Spec:
        """Return the spec of a view with another geometry."""
        return Spec(shape, self.dtype, self.device, strides, self.conj, self.neg)

    def at(self, scalars: Sequence[Any]) -> Spec:
        """Return what a spec that varies is in a call with these scalars."""
        if self._formula is None:
            self._formula = formula(repr((tuple(self.shape), self.strides)))
        shape, strides = self._formula(scalars)
        return Spec(shape, self.dtype, self.device, strides, self.conj, self.neg, self.plain)

    def replace(self, **fields: Any) -> Spec:
        names = ("shape", "dtype", "device", "strides", "conj", "neg", "plain")
        return Spec(**{name: getattr(self, name) for name in names} | fields)


_interned: weakref.WeakValueDictionary[Any, Spec] = weakref.WeakValueDictionary()


def at_sizes(value: Any, scalars: Sequence[Any]) -> Any:
    """Return `value` with the symbolic sizes in it, however nested, as they are for `scalars`."""
    if type(value) is Spec:
        return value.at(scalars) if value.varies else value
    if type(value) in (tuple, list, Size, _VaryingSize):
        kind = Size if isinstance(value, Size) else type(value)
        return kind([at_sizes(item, scalars) for item in value])
    return value.evaluate(scalars) if type(value) is Sym else value


def broadcast_strides(spec: Spec, shape: Sequence[int]) -> tuple[int, ...]:
    """Return the strides that read `spec` as if it had been expanded to `shape`."""
    lead = len(shape) - spec.ndim
    own = zip(spec.shape, spec.strides, shape[lead:])
    return (0,) * lead + tuple([step if size == full else 0 for size, step, full in own])


def strides_like(shape: Sequence[int], operands: Sequence[Spec]) -> tuple[int, ...]:
    """Return dense strides that follow the operands' order in memory; earlier operands win."""
    layouts = [broadcast_strides(operand, shape) for operand in operands]

    def is_inside(dim: int, other: int) -> bool | None:
        for strides in layouts:
            if strides[dim] and strides[other]:
                if strides[dim] != strides[other]:
                    return strides[dim] < strides[other]
                if shape[dim] < shape[other]:
                    return True
        return None

    # An insertion sort, since broadcast dimensions make the order only partial.
    order = list(reversed(range(len(shape))))
    for start in range(1, len(order)):
        at = start
        for before in reversed(range(start)):
            inside = is_inside(order[at], order[before])
            if inside:
                order[at], order[before] = order[before], order[at]
                at = before
            elif inside is False:
                break
    return strides_in_order(shape, order[::-1])


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for dim, size in enumerate(shape, len(result) - len(shape)):
            if result[dim] == 1:
                result[dim] = size
            elif size not in (1, result[dim]):
                listed = " and ".join(str(list(shape)) for shape in shapes)
                raise RuntimeError(
                    f"shapes {listed} do not broadcast: size {result[dim]} must match size {size} "
                    f"at dimension {dim}"
                )
    return tuple(result)


def wrap_dim(dim: int, ndim: int) -> int:
    """Return `dim` counted from the front. A 0-dim tensor accepts 0 and -1."""
    rank = ndim or 1
    if not -rank <= dim < rank:
        raise IndexError(
            f"Dimension out of range (expected to be in [{-rank}, {rank - 1}], but got {dim})"
        )
    return dim % rank


def wrap_dims(dims: Iterable[int], ndim: int) -> tuple[int, ...]:
    wrapped = tuple([wrap_dim(dim, ndim) for dim in dims])
    if len(set(wrapped)) != len(wrapped):
        raise RuntimeError(f"a dimension appears more than once in {list(wrapped)}")
    return wrapped
