"""New tensors that are empty, constant or a range."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._core import devices, dtypes
from rushlight._core.devices import Device, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.plans import make_view
from rushlight._core.sizes import Sym, ceil_div
from rushlight._core.spec import Spec
from rushlight._core.state import local, special
from rushlight._core.storage import allocate
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, primitive
from rushlight._ops.shapes.remembering import remembered

Shape = Sequence[int]
# The keyword arguments of every factory. Entry points add `requires_grad` to any that has them.
OPTIONS = "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None"
LONG_OPTIONS = OPTIONS.replace("dtype=None", "dtype=long")
FORMAT = "MemoryFormat? memory_format=None"
_NO_OPTIONS = (None,) * 5


def check_options(layout: Any, device: Device | None, pin_memory: bool | None) -> Device:
    """Refuse what no backend has, and return the device."""
    if layout not in (None, devices.strided):
        raise NotImplementedError(f"layout {layout} is not supported here")
    if pin_memory and not devices.is_available("cuda"):
        raise RuntimeError("cannot pin memory without an accelerator")
    return devices.backend_of(device)


def new_spec(size: Shape, dtype: DType | None, layout: Any, device: Any, pin_memory: Any) -> Spec:
    return Spec(size, dtype or dtypes.defaults.floating, check_options(layout, device, pin_memory))


def _uninitialised(result: Spec, *_: Any) -> Any:
    if result.contiguous:
        shape, dtype = result.shape, result.dtype.numpy
        return lambda *_: np.empty(shape, dtype)
    return lambda *_: allocate(result)


@primitive(
    f"empty.memory_format(SymInt[] size, *, {OPTIONS}, {FORMAT}) -> Tensor",
    samples=lambda make: [([2, 3],), ([],)],
    tags="core nondeterministic_bitwise",
)
def empty(size: Shape, *options: Any) -> Spec:
    """Return a tensor whose elements are not initialised."""
    return new_spec(size, *options[:4]).like(None, options[4])


@primitive(
    f"_empty_dense(SymInt[] size, SymInt[] stride, *, {OPTIONS}) -> Tensor",
    variants="",
    samples=lambda make: [([2, 3], [1, 2])],
    tags="nondeterministic_bitwise",
)
def empty_dense(size: Shape, stride: Shape, *options: Any) -> Spec:
    """Return an uninitialised tensor whose strides leave no gaps."""
    spec = new_spec(size, *options).replace(strides=stride)
    if len(size) != len(stride) or not spec.dense:
        raise RuntimeError(f"strides {list(stride)} are not dense for size {list(size)}")
    return spec


for _op in (empty, empty_dense):
    _op.kernel_factory(_uninitialised)
    _op.lowering(lambda result, *_: loops.NOTHING)


@composite(
    f"empty_strided(SymInt[] size, SymInt[] stride, *, {OPTIONS}) -> Tensor",
    samples=lambda make: [([2, 3], [1, 2]), ([2, 2], [5, 2])],
    tags="core nondeterministic_bitwise",
)
def empty_strided(size: Shape, stride: Shape, *options: Any) -> Tensor:
    """Return an uninitialised tensor with the given strides."""
    if (span := _span_with_gaps(tuple(size), tuple(stride))) is None:
        return empty_dense.code.boxed(size, stride, *options)
    memory = empty.code.boxed((span,), *options, None)
    if special:
        return memory.as_strided(size, stride).detach()
    return make_view(memory, _viewed(memory._spec, tuple(size), tuple(stride)), 0)


_viewed = remembered(Spec.viewed)


@remembered
def _span_with_gaps(size: Shape, stride: Shape) -> int | None:
    """Return how many elements of memory a layout needs, or None if it is dense."""
    if len(size) != len(stride) or any(step < 0 for step in stride):
        raise RuntimeError(f"strides {list(stride)} do not fit size {list(size)}")
    geometry = Spec(size, dtypes.uint8, strides=stride)
    return None if geometry.dense else geometry.span


def as_element(value: Any, dtype: DType) -> Any:
    """Return a Python number as an element of `dtype`, refusing one that would overflow."""
    if isinstance(value, complex) and not dtype.is_complex and dtype is not dtypes.bool:
        fits, value = value.imag == 0, value.real
    elif dtype.kind is dtypes.Kind.INTEGER:
        limits = np.iinfo(dtype.numpy)
        fits = (limits.min if dtype.is_signed else -limits.max) <= value <= limits.max
    else:
        fits = True
    if not fits:
        raise RuntimeError(f"value {value} cannot be converted to type {dtype} without overflow")
    return value if type(value) is Sym else np.asarray(value).astype(dtype.numpy)


@primitive(
    f"full(SymInt[] size, Scalar fill_value, *, {OPTIONS}) -> Tensor",
    runtime="fill_value",
    samples=lambda make: [([2, 3], 1.5), ([], True), ([0], 3)],
    tags="core",
)
def full(size: Shape, fill_value: Any, dtype: DType | None, *options: Any) -> Spec:
    """Return a tensor whose elements are all `fill_value`."""
    spec = new_spec(size, dtype or dtypes.of_number(fill_value), *options)
    if spec.dtype.kind is dtypes.Kind.INTEGER or isinstance(fill_value, complex):
        as_element(fill_value, spec.dtype)
    return spec


@full.kernel_factory
def _fill(result: Spec, *_: Any) -> Any:
    is_builtin = result.dtype.numpy.isbuiltin == 1

    def run(size: Shape, fill_value: Any, *_: Any) -> np.ndarray:
        array = allocate(result)
        plain = fill_value in (0, 1) or result.dtype is dtypes.float32
        plain = plain and type(fill_value) is not complex and is_builtin
        array[...] = fill_value if plain else as_element(fill_value, result.dtype)
        return array

    return run


@full.lowering
def _lower_full(result: loops.Operand, size: Shape, fill_value: Any, *_: Any) -> Any:
    return [loops.assign(result, loops.read(fill_value, result.shape, result.dtype))]


def _inherit(
    self: Tensor, dtype: Any, layout: Any, device: Any, pin_memory: Any
) -> tuple[Any, ...]:
    return dtype or self._spec.dtype, layout, device or self._spec.device, pin_memory


def _new_full(self: Tensor, size: Shape, value: Any, *options: Any) -> Tensor:
    """`new_full`, as a call only under a transform, whose batch the result must inherit."""
    if special and local.transforms:
        return new_full.code.boxed(self, size, value, *options)
    return full.code.boxed(size, value, *_inherit(self, *options))


@composite(
    f"new_empty(Tensor self, SymInt[] size, *, {OPTIONS}) -> Tensor",
    variants="method",
    samples=lambda make: [(make(2), [3, 2])],
    tags="nondeterministic_bitwise",
)
def new_empty(self: Tensor, size: Shape, *options: Any) -> Tensor:
    """Return an uninitialised tensor with this one's dtype and device."""
    return empty.code.boxed(size, *_inherit(self, *options), None)


@composite(
    f"new_empty_strided(Tensor self, SymInt[] size, SymInt[] stride, *, {OPTIONS}) -> Tensor",
    variants="method",
    samples=lambda make: [(make(2), [3, 2], [1, 3])],
    tags="nondeterministic_bitwise",
)
def new_empty_strided(self: Tensor, size: Shape, stride: Shape, *options: Any) -> Tensor:
    """Return an uninitialised tensor with the given strides, and this one's dtype and device."""
    return empty_strided.body(size, stride, *_inherit(self, *options))


@composite(
    f"new_full(Tensor self, SymInt[] size, Scalar fill_value, *, {OPTIONS}) -> Tensor",
    variants="method",
    samples=lambda make: [(make(2), [3, 2], 1)],
)
def new_full(self: Tensor, size: Shape, fill_value: Any, *options: Any) -> Tensor:
    """Return a tensor of `fill_value` with this one's dtype and device."""
    return full.code.boxed(size, fill_value, *_inherit(self, *options))


@composite(
    f"empty_like(Tensor self, *, {OPTIONS}, {FORMAT}) -> Tensor",
    variants="function",
    samples=lambda make: [(make(2, 3).t(),)],
    tags="nondeterministic_bitwise",
)
def empty_like(self: Tensor, *options: Any) -> Tensor:
    """Return an uninitialised tensor with the shape, dtype and layout of `input`."""
    spec = self._spec
    if options[4] is not None or not spec.dense:
        spec = spec.like(None, options[4])
    if special and local.transforms:
        return new_empty_strided.code.boxed(self, spec.shape, spec.strides, *options[:4])
    return empty_dense.code.boxed(spec.shape, spec.strides, *_inherit(self, *options[:4]))


@composite(
    f"full_like(Tensor self, Scalar fill_value, *, {OPTIONS}, {FORMAT}) -> Tensor",
    variants="function",
    samples=lambda make: [(make(2, 3).t(), 1)],
    tags="core",
)
def full_like(self: Tensor, fill_value: Any, *options: Any) -> Tensor:
    """Return a tensor of `fill_value` with the shape, dtype and layout of `input`."""
    memory_format: MemoryFormat | None = options[4]
    if self._spec.contiguous and memory_format is None:
        return _new_full(self, self._spec.shape, fill_value, *options[:4])
    return empty_like.body(self, *options).fill_(fill_value)


def _declare_constant(name: str, value: int) -> None:
    def of_size(size: Shape, dtype: DType | None, *options: Any) -> Tensor:
        return full.code.boxed(size, value, dtype or dtypes.defaults.floating, *options)

    def like(self: Tensor, *options: Any) -> Tensor:
        spec = self._spec
        if options == _NO_OPTIONS and spec.contiguous and not special:
            return full.code.boxed(spec.shape, value, spec.dtype, None, spec.device, None)
        return full_like.body(self, value, *options)

    def new(self: Tensor, size: Shape, *options: Any) -> Tensor:
        return _new_full(self, size, value, *options)

    of_size.__doc__ = f"Return a tensor of {name}."
    like.__doc__ = f"Return {name} with the shape, dtype and layout of `input`."
    new.__doc__ = f"Return {name} with this tensor's dtype and device."
    composite(f"{name}(SymInt[] size, *, {OPTIONS}) -> Tensor", samples=empty.samples)(of_size)
    schema = f"{name}_like(Tensor self, *, {OPTIONS}, {FORMAT}) -> Tensor"
    composite(schema, variants="function", samples=empty_like.samples)(like)
    schema = f"new_{name}(Tensor self, SymInt[] size, *, {OPTIONS}) -> Tensor"
    composite(schema, variants="method", samples=new_empty.samples)(new)


_declare_constant("zeros", 0)
_declare_constant("ones", 1)


@composite(f"arange(Scalar end, *, {OPTIONS}) -> Tensor", samples=lambda make: [(4,), (2.5,)])
def arange(end: Any, *options: Any) -> Tensor:
    """Return the numbers from 0 up to `end`."""
    return arange_with_step.code.boxed(0, end, 1, *options)


@primitive(
    f"arange.start_step(Scalar start, Scalar end, Scalar step=1, *, {OPTIONS}) -> Tensor",
    samples=lambda make: [(1, 7, 2), (1.0, -1, -0.5)],
    tags="core",
)
def arange_with_step(start: Any, end: Any, step: Any, dtype: DType | None, *options: Any) -> Spec:
    """Return the numbers from `start` up to `end`, `step` apart."""
    integral = all(isinstance(number, int) for number in (start, end, step))
    if not (integral or (math.isfinite(start) and math.isfinite(end))):
        raise RuntimeError(f"unsupported range: {start} -> {end}")
    if dtype is dtypes.bool or (dtype and dtype.is_complex):
        raise NotImplementedError(f"not implemented for {dtype}")
    if dtype is dtypes.int64 and not integral and step:
        if not int(step):
            raise ValueError(f"step must be nonzero, but {step} is 0 as an integer")
        start, end, step, integral = int(start), int(end), int(step), True
    if not step or (end - start) * step < 0:
        raise RuntimeError(f"step {step} must be nonzero and lead from {start} to {end}")
    count = _count(start, end, step) if integral else math.ceil((end - start) / step)
    return new_spec((count,), dtype or (dtypes.int64 if integral else None), *options)


def _count(start: int, end: int, step: int) -> int:
    return ceil_div(end - start, step) if step > 0 else ceil_div(start - end, -step)


def _range_dtype(result: Any, start: Any, step: Any) -> DType:
    exact = not result.dtype.is_inexact or (isinstance(start, int) and isinstance(step, int))
    return dtypes.int64 if exact else dtypes.float64


@arange_with_step.kernel
def _count_up(start: Any, end: Any, step: Any, *_: Any, result: Spec) -> np.ndarray:
    number = _range_dtype(result, start, step).numpy.type
    counts = np.arange(result.numel, dtype=number)
    return counts if (start, step) == (0, 1) else counts * number(step) + number(start)


@arange_with_step.lowering
def _lower_range(result: loops.Operand, start: Any, end: Any, step: Any, *_: Any) -> Any:
    index = loops.cast(loops.position((1,)), _range_dtype(result, start, step))
    if not result.dtype.is_inexact:
        start, step = math.trunc(start), math.trunc(step)
    return [loops.assign(result, index if (start, step) == (0, 1) else index * step + start)]
