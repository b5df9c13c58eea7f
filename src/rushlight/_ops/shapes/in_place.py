"""Operators that change which memory a tensor shows, and how, without writing to that memory."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import history, registry, relocation
from rushlight._core.devices import MemoryFormat
from rushlight._core.history import ViewLink
from rushlight._core.node import AccumulateGrad
from rushlight._core.spec import Spec, contiguous_strides
from rushlight._core.state import local
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.factories import FORMAT
from rushlight._ops.declare import composite
from rushlight._ops.shapes import derived_views, views  # noqa: F401  (Declares the views.)
from rushlight._ops.shapes.joining import format_of

Shape = Sequence[int]
_TAGS = "inplace inplace_view"


def _has_aliases(self: Tensor) -> bool:
    # One reference is the tensor's, and one is the argument of this call.
    return self._version_counter is not None and sys.getrefcount(self._version_counter) > 2


def _become(self: Tensor, take_view: Callable[[Tensor], Tensor]) -> Tensor:
    """Turn a tensor into one of its own views."""
    self._settle("an in-place view operator")
    if local.grad_enabled and self.requires_grad:
        history.check_writable(self)
    node = self._node
    # Older views were taken from the present geometry, so a stand-in keeps it as their base.
    stays_linked = type(node) is ViewLink or _has_aliases(self)
    stand_in = self._alias()
    stand_in._node = node
    with local.using(grad_enabled=True, session=None):
        view = take_view(stand_in)
    self._share(view)
    if type(node) is AccumulateGrad:
        self._node, node.spec = node, self._spec
    else:
        self._node = view._node if stays_linked else history.edge_of(view)
    history.count_write(self)
    return self


def _declare_in_place(name: str, variants: str = "method") -> None:
    op = registry.find(name)

    def body(self: Tensor, *args: Any) -> Tensor:
        return _become(self, lambda source: op.code.boxed(source, *args))

    body.__doc__ = f"Make this tensor the view that `{op.name}` returns."
    parameters = op.text[op.text.index("(") :].replace("Tensor(a)", "Tensor(a!)")
    overload = f".{op.overload}" if op.name == "squeeze" and op.overload else ""
    schema = f"{op.name}_{overload}{parameters}"
    composite(schema, variants=variants, samples=op.samples, tags=_TAGS)(body)


for _name in ("t", "transpose.int", "swapaxes", "swapdims", "unsqueeze"):
    _declare_in_place(_name)
for _name in ("squeeze", "squeeze.dim", "squeeze.dims"):
    _declare_in_place(_name)
_declare_in_place("as_strided", "function method")


def _point_at(self: Tensor, storage: Storage, spec: Spec, offset: int) -> Tensor:
    """Make a tensor show `spec`, `offset` bytes into a storage, which grows if it must."""
    if spec.numel and offset + spec.nbytes > storage.nbytes:
        relocation.resize(storage, offset + spec.nbytes, self)
    self._array = None if storage.buffer is None else storage.array(spec, offset)
    self._storage, self._offset = storage, offset
    self._set_spec(spec)
    if type(self._node) is AccumulateGrad:
        self._node.spec = self._spec
    else:
        self._node = None
    history.count_write(self)
    return self


@composite(
    f"resize_(Tensor(a!) self, SymInt[] size, *, {FORMAT}) -> Tensor(a!)",
    variants="method",
    samples=lambda make: [(make(2, 3), [2, 2]), (make(2, 3), [6])],
    tags=f"core {_TAGS}",
)
def resize_(self: Tensor, size: Shape, memory_format: MemoryFormat | None) -> Tensor:
    """Give this tensor a new shape over its memory. Elements that it gains are not initialised."""
    if size == self._spec.shape and memory_format is None:
        return self
    if self.requires_grad:
        raise RuntimeError("cannot resize variables that require grad")
    self._settle("resize_()")
    spec = self._spec.new(size).like(None, memory_format)
    spec = self._spec.viewed(size, spec.strides)
    return _point_at(self, self._shared_storage(), spec, self._offset)


@composite(
    f"resize_as_(Tensor(a!) self, Tensor the_template, *, {FORMAT}) -> Tensor(a!)",
    samples=lambda make: [(make(2, 3), make(3, 2))],
    tags=_TAGS,
)
def resize_as_(self: Tensor, the_template: Tensor, memory_format: MemoryFormat | None) -> Tensor:
    """Resize this tensor to the shape of another."""
    if memory_format is not None and memory_format.name == "preserve_format":
        memory_format = format_of([the_template._spec])
    return resize_.body(self, the_template._spec.shape, memory_format)


def _set(self: Tensor, storage: Storage, offset: int, size: Shape, stride: Shape) -> Tensor:
    if local.grad_enabled and self.requires_grad:
        history.check_writable(self)
        raise NotImplementedError("the derivative of set_ is not implemented")
    if offset < 0 or min(stride, default=0) < 0 or len(stride) not in (0, len(size)):
        raise RuntimeError(f"invalid offset {offset} or strides {list(stride)} for {list(size)}")
    if storage.device is not self.device:
        raise RuntimeError(f"cannot set a {self.device} tensor to a storage on {storage.device}")
    self._settle("set_()")
    spec = Spec(size, self.dtype, self.device, stride or contiguous_strides(size))
    return _point_at(self, storage, spec, offset * self.element_size())


def _memory_of(source: Any, self: Tensor) -> Storage:
    """Return the memory behind a tensor or a public storage, whose elements must suit `self`."""
    if getattr(source, "dtype", self.dtype) is not self.dtype:
        raise RuntimeError(f"cannot set a tensor of {self.dtype} to a source of {source.dtype}")
    if isinstance(source, Tensor):
        if local.grad_enabled and source.requires_grad:
            raise NotImplementedError(
                "the derivative of set_ is not implemented; detach the source"
            )
        source._settle("set_()")
        return source._shared_storage()
    if not hasattr(source, "untyped"):
        raise TypeError(f"source must be a Tensor or a storage, not {type(source).__name__}")
    return source.untyped()._storage


def _declare_set(overload: str, parameters: str, samples: Any) -> Any:
    schema = f"set_{overload}(Tensor(a!) self{parameters}) -> Tensor(a!)"
    return composite(schema, variants="method", samples=samples, tags=_TAGS)


_GEOMETRY = "SymInt storage_offset, SymInt[] size, SymInt[] stride=[]"


@_declare_set("", "", lambda make: [(make(2),)])
def set_empty_(self: Tensor) -> Tensor:
    """Make this tensor empty, on new memory."""
    return _set(self, relocation.new_storage(0, self.device), 0, (0,), ())


@_declare_set(".source_Tensor", ", Tensor source", lambda make: [(make(2), make(2, 3))])
def set_tensor_(self: Tensor, source: Tensor) -> Tensor:
    """Make this tensor show the same memory as `source`, in the same way."""
    _set(self, _memory_of(source, self), source.storage_offset(), source.shape, source.stride())
    self._set_spec(source._spec)
    return self


@_declare_set(
    ".source_Tensor_storage_offset",
    f", Tensor source, {_GEOMETRY}",
    lambda make: [(make(2), make(6), 1, [2, 2])],
)
def set_part_(self: Tensor, source: Any, offset: int, size: Shape, stride: Shape) -> Tensor:
    """Make this tensor show part of the memory of `source`."""
    start = source.storage_offset() if isinstance(source, Tensor) else 0
    return _set(self, _memory_of(source, self), start + offset, size, stride)


@_declare_set(".source_Storage", ", Storage source", lambda m: [(m(2), m(3).untyped_storage())])
def set_storage_(self: Tensor, source: Any) -> Tensor:
    """Make this tensor a vector over the whole of a storage."""
    storage = _memory_of(source, self)
    return _set(self, storage, 0, (storage.nbytes // self.element_size(),), ())


_declare_set(
    ".source_Storage_storage_offset",
    f", Storage source, {_GEOMETRY}",
    lambda make: [(make(2), make(6).untyped_storage(), 1, [2, 2])],
)(set_part_.body)
