"""Copying, casting and filling."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._core import devices, dtypes
from rushlight._core.devices import CPU, META, Device, MemoryFormat, contiguous_format
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes
from rushlight._core.storage import allocate
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.factories import check_options
from rushlight._ops.declare import composite, fused, primitive


def _copier(target: DType, source: DType) -> Callable[..., None]:
    if source.is_complex and not target.is_complex and target is not dtypes.bool:

        def copy_real_part(self: np.ndarray, src: np.ndarray, *_: Any) -> None:
            warnings.warn(
                "Casting complex values to real discards the imaginary part", stacklevel=2
            )
            np.copyto(self, src.astype(np.complex128, copy=False).real, "unsafe")

        return copy_real_part
    if np.can_cast(source.numpy, target.numpy, "unsafe"):
        return lambda self, src, *_: np.copyto(self, src, "unsafe")
    between = np.complex64 if source.is_complex else np.float32
    return lambda self, src, *_: np.copyto(self, src.astype(between), "unsafe")


def _lower_copy(result: loops.Operand, source: loops.Operand, *_: Any) -> list[loops.Statement]:
    return [loops.assign(result, loops.read(source, result.shape))]


def _new_copy(result: Spec, self: Spec, *_: Any) -> Callable[..., np.ndarray]:
    copy = _copier(result.dtype, self.dtype)

    def run(source: np.ndarray, *_: Any) -> np.ndarray:
        array = allocate(result)
        copy(array, source)
        return array

    return run


def is_bare(spec: Spec) -> bool:
    """Return whether a tensor's array holds its values as they are, for NumPy to use directly."""
    return spec.device is CPU and not (spec.conj or spec.neg)


def check_distinct_elements(self: Spec) -> None:
    if self.overlaps_itself:
        raise RuntimeError(
            "unsupported operation: more than one element of the written-to tensor refers to a "
            "single memory location. Please clone() the tensor before performing the operation."
        )


@primitive(
    "copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)",
    variants="method",
    functional_variants="",
    samples=lambda make: [(make(3, 4), make(4)), (make(), make())],
)
def copy_(self: Spec, src: Spec, non_blocking: bool) -> Spec:
    """Overwrite this tensor with `src`, broadcast and cast as needed."""
    if broadcast_shapes(self.shape, src.shape) != self.shape:
        raise RuntimeError(f"cannot broadcast shape {list(src.shape)} to {list(self.shape)}")
    check_distinct_elements(self)
    return self


copy_.kernel_factory(lambda result, self, src, non_blocking: _copier(self.dtype, src.dtype))
copy_.lowering(lambda result, self, src, non_blocking: _lower_copy(self, src))
copy_.derivative("self")(lambda grad: aten.zeros_like(grad))
copy_.derivative("src")(lambda grad: grad)


@primitive(
    "clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor",
    samples=lambda make: [(make(3, 4).t(),), (make(),)],
    tags="core pointwise",
)
def clone(self: Spec, memory_format: MemoryFormat | None) -> Spec:
    """Return a copy in new memory."""
    return self.like(None, memory_format)


@primitive(
    "_to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,"
    " bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, 4), {"dtype": dtypes.complex128})],
    tags="core",
)
def to_copy(
    self: Spec,
    dtype: DType | None,
    layout: Any,
    device: Device | None,
    pin_memory: bool | None,
    non_blocking: bool,
    memory_format: MemoryFormat | None,
) -> Spec:
    """Return a copy with another dtype, device or memory format."""
    device = check_options(layout, device or self.device, pin_memory)
    if self.device is META and device is not META:
        raise NotImplementedError("Cannot copy out of meta tensor; no data!")
    return self.like(dtype, memory_format).replace(device=device)


for _op in (clone, to_copy):
    _op.kernel_factory(_new_copy)
    _op.lowering(_lower_copy)
    _op.derivative("self")(lambda grad: grad)


@composite(
    "contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)",
    variants="method",
    samples=lambda make: [(make(3, 4).t(),), (make(3),)],
)
def contiguous(self: Tensor, memory_format: MemoryFormat) -> Tensor:
    """Return this tensor if it is laid out in `memory_format`, and otherwise such a copy."""
    if self._spec.contiguous and memory_format is contiguous_format:
        return self
    if self._spec.is_contiguous_in(memory_format):
        return self
    if memory_format is devices.preserve_format:
        raise RuntimeError("preserve memory format is unsupported by the contiguous operator")
    return self.clone(memory_format=memory_format)


@fused(
    "fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)",
    samples=lambda make: [(make(3, 4), 1)],
)
def fill_(self: Tensor, value: Any) -> Tensor:
    """Set every element to `value`."""
    return _each_element_once(self).copy_(self.new_full((), value))


fill_.derivative("self")(lambda grad: aten.zeros_like(grad))


@fused(
    "fill_.Tensor(Tensor(a!) self, Tensor value) -> Tensor(a!)",
    samples=lambda make: [(make(3, 4), make())],
)
def fill_with_tensor_(self: Tensor, value: Tensor) -> Tensor:
    """Set every element to the value of a 0-dim tensor."""
    if value.ndim:
        raise RuntimeError(f"only supports a 0-dimension value tensor, got {value.ndim} dimensions")
    return _each_element_once(self).copy_(value)


fill_with_tensor_.derivative("self")(lambda grad: aten.zeros_like(grad))
fill_with_tensor_.derivative("value")(lambda grad: grad.sum())


def _each_element_once(self: Tensor) -> Tensor:
    """One value can be written to an expanded tensor, since all the writes agree."""
    spec = self._spec
    if not spec.overlaps_itself:
        return self
    return self.as_strided(
        [n if step else 1 for n, step in zip(spec.shape, spec.strides)], spec.strides
    )


@fused(
    "zero_(Tensor(a!) self) -> Tensor(a!)",
    functional_variants="",
    samples=lambda make: [(make(3, 4),)],
)
def zero_(self: Tensor) -> Tensor:
    """Set every element to zero."""
    return fill_.body(self, 0)


zero_.derivative("self")(lambda grad: aten.zeros_like(grad))


@primitive(
    "_local_scalar_dense(Tensor self) -> Scalar",
    variants="",
    constant="self",
    samples=lambda make: [(make(),), (make(1, 1),)],
    tags="core data_dependent_output",
)
def local_scalar(self: Spec) -> None:
    """Return the only element as a Python number. This is how dispatch modes see `item()`."""


local_scalar.kernel(lambda self: self.item())
