"""`Tensor`: its fields and its autograd state. Operators and conversions attach their methods."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from rushlight._core import devices, inference
from rushlight._core.devices import CPU, Device, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.history import ViewLink, edge_of, version_of
from rushlight._core.node import AccumulateGrad, Node, RemovableHandle, add_hook
from rushlight._core.spec import Size, Spec, wrap_dim
from rushlight._core.state import Deferred, local, open_recordings, settle
from rushlight._core.storage import Storage, Version
from rushlight._core.wrapped import Wrapped

if TYPE_CHECKING:
    from rushlight._stubs.methods import Methods
else:
    Methods = object

new = object.__new__
F = TypeVar("F")


class _NoTorchFunction:
    """The `__torch_function__` of a subclass that does not intercept calls. It binds no `self`."""

    def __call__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with local.using(subclasses_enabled=False):
            return func(*args, **kwargs or {})


no_torch_function: Any = _NoTorchFunction()


class Tensor(Methods):
    """A strided view of a storage, with an optional autograd history.

    A tensor that `compile` has deferred has only `_spec`, and its recording in `_array`. Code that
    reads another field calls `_settle` first; entry points never need to.
    """

    __slots__ = (
        "__dict__", "__weakref__", "_array", "_node", "_offset", "_spec", "_storage",
        "_version_counter",
    )  # fmt: skip
    __module__ = "rushlight.torch"
    __array_priority__ = 1000
    __hash__ = object.__hash__

    _array: Any  # None on the meta device and while tracing.
    _spec: Spec
    _node: Any  # A Node, a ViewLink, or None for a tensor that is neither in a graph nor a view.
    _storage: Storage | None  # None until something else needs to share `_array`'s memory.
    _offset: int  # In bytes.
    _version_counter: Version | None
    _grad: Tensor | None = None
    _intercepts = False  # Whether instances of the class need a spec that is not plain.

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def _binary(self, other: Any) -> Any: ...

        def _unary(self) -> Any: ...

        def __setitem__(self, index: Any, value: Any) -> None: ...

        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _binary
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rpow__ = _binary
        __and__ = __or__ = __xor__ = __rand__ = __ror__ = __lshift__ = __rshift__ = _binary
        __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __matmul__ = __getitem__ = _binary
        __neg__ = __abs__ = __invert__ = __iter__ = __float__ = __int__ = __index__ = _unary

    def _settle(self, reason: str) -> None:
        if open_recordings:
            settle(self, reason)

    def _alias(self, cls: type[Tensor] | None = None) -> Tensor:
        """Return a tensor on the same memory and version counter, with no history."""
        alias = new(cls or Tensor)
        alias._share(self)
        return alias

    def _share(self, other: Tensor) -> None:
        """Take over `other`'s memory, geometry and version counter, and have no history."""
        if type(other._array) is Wrapped:
            other._array.layer.become(self, other)
            return
        self._storage, self._version_counter = other._shared_storage(), version_of(other)
        self._array, self._offset, self._node = other._array, other._offset, None
        self._set_spec(other._spec)

    def _set_spec(self, spec: Spec) -> None:
        self._spec = spec.replace(plain=not spec.plain) if spec.plain is self._intercepts else spec

    def _shared_storage(self) -> Storage:
        storage = self._storage
        if storage is None:
            spec, array = self._spec, self._array
            if type(array) is Wrapped:
                raise RuntimeError("a tensor inside a function transform has no storage")
            if spec.device is CPU and array is not None and not spec.contiguous:
                array = array.ravel("K")
            storage = self._storage = Storage(array, spec.numel * spec.dtype.itemsize, spec.device)
        return storage

    # Geometry, which is known even while the values are deferred.

    @property
    def shape(self) -> Size:
        return self._spec.size

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def device(self) -> Device:
        return self._spec.device

    @property
    def ndim(self) -> int:
        return self._spec.ndim

    @property
    def is_cpu(self) -> bool:
        return self._spec.device is CPU

    @property
    def is_meta(self) -> bool:
        return self._spec.device is devices.META

    @property
    def is_cuda(self) -> bool:
        return self._spec.device is devices.CUDA

    layout = devices.strided
    is_mps = is_xpu = is_sparse = is_quantized = is_nested = is_mkldnn = False

    def dim(self) -> int:
        return self._spec.ndim

    def numel(self) -> int:
        return self._spec.numel

    ndimension, nelement = dim, numel

    def size(self, dim: int | None = None) -> Any:
        return self._spec.size if dim is None else self._spec.shape[self._existing(dim)]

    def stride(self, dim: int | None = None) -> Any:
        return self._spec.strides if dim is None else self._spec.strides[self._existing(dim)]

    def _existing(self, dim: int) -> int:
        if not self._spec.ndim:
            raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
        return wrap_dim(dim, self._spec.ndim)

    def element_size(self) -> int:
        return self._spec.dtype.itemsize

    def is_floating_point(self) -> bool:
        return self._spec.dtype.is_floating_point

    def is_complex(self) -> bool:
        return self._spec.dtype.is_complex

    def is_conj(self) -> bool:
        return self._spec.conj

    def is_neg(self) -> bool:
        return self._spec.neg

    def is_contiguous(self, memory_format: MemoryFormat = devices.contiguous_format) -> bool:
        return self._spec.is_contiguous_in(memory_format)

    def storage_offset(self) -> int:
        self._settle("storage_offset()")
        if type(self._array) is Wrapped:
            return self._array.inner.storage_offset()
        return self._offset // self._spec.dtype.itemsize

    def __len__(self) -> int:
        if not self._spec.ndim:
            raise TypeError("len() of a 0-d tensor")
        return self._spec.shape[0]

    # Autograd state.

    @property
    def requires_grad(self) -> bool:
        if open_recordings and isinstance(self._array, Deferred):
            return self._array.requires_grad(self)
        node = self._node
        return node is not None and (type(node) is not ViewLink or node.current() is not None)

    @requires_grad.setter
    def requires_grad(self, requires_grad: bool) -> None:
        self.requires_grad_(requires_grad)

    def _set_requires_grad(self, requires_grad: bool) -> None:
        if requires_grad and not self._spec.dtype.is_inexact:
            raise RuntimeError(
                f"only tensors of floating point or complex dtype can require gradients, "
                f"not {self.dtype}"
            )
        node = edge_of(self)
        if requires_grad and node is None:
            # A leaf keeps its hooks while it does not require grad.
            self._node = self.__dict__.pop("_idle_node", None) or AccumulateGrad(self)
            self._node.spec = self._spec
        elif not requires_grad and type(node) is AccumulateGrad:
            self._node, self._idle_node = None, node
        elif not requires_grad and node is not None:
            raise RuntimeError(
                "you can only change requires_grad flags of leaf variables; use detach() instead"
            )

    def _edge(self, reason: str) -> Node | None:
        self._settle(reason)
        return edge_of(self)

    @property
    def grad_fn(self) -> Node | None:
        node = self._edge("grad_fn")
        return None if node is None or type(node) is AccumulateGrad else node.public()[0]

    @property
    def output_nr(self) -> int:
        node = self._edge("output_nr")
        return 0 if node is None else node.public()[1]

    @property
    def is_leaf(self) -> bool:
        node = self._edge("is_leaf") if isinstance(self._array, Deferred) else edge_of(self)
        return node is None or type(node) is AccumulateGrad

    @property
    def grad(self) -> Any:
        return self._grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None:
            if not isinstance(grad, Tensor):
                raise TypeError(f"a grad must be a Tensor or None, not {type(grad).__name__}")
            own, given = self._spec, grad._spec
            if (own.shape, own.dtype, own.device) != (given.shape, given.dtype, given.device):
                raise RuntimeError(f"cannot assign a {given} gradient to a {own} tensor")
            if grad is self:
                raise RuntimeError("a tensor cannot be its own grad")
        self._grad = grad

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    @property
    def _version(self) -> int:
        self._settle("_version")
        if inference.is_marked(self):
            raise RuntimeError("Inference tensors do not track version counter.")
        return version_of(self).count

    @property
    def _base(self) -> Tensor | None:
        self._settle("_base")
        return self._node.base if type(self._node) is ViewLink else None

    def _is_view(self) -> bool:
        return self._base is not None

    def _hooked_node(self, action: str) -> Node:
        node = self._edge(action)
        if node is None:
            raise RuntimeError(f"cannot {action} on a tensor that doesn't require gradient")
        return node

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook` on this tensor's gradient; what it returns, if anything, replaces that."""
        return add_hook(self._hooked_node("register a hook").ensure_hooks().on_gradient, hook)

    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call `hook` on this leaf each time its `grad` has been updated."""
        node = self._hooked_node("register a hook")
        if type(node) is not AccumulateGrad:
            raise RuntimeError(
                "post accumulate grad hooks cannot be registered on non-leaf tensors"
            )
        return add_hook(node.ensure_hooks().after_accumulate, hook)

    def retain_grad(self) -> None:
        """Have backward passes fill `grad`, although this tensor is not a leaf."""
        node = self._hooked_node("call retain_grad")
        if type(node) is not AccumulateGrad:
            node.ensure_hooks().retained_by = weakref.ref(self)

    @property
    def retains_grad(self) -> bool:
        node = self._edge("retains_grad")
        return node is not None and node.hooks is not None and node.hooks.retained_by is not None


def wrap(array: Any, spec: Spec, storage: Storage | None = None, offset: int = 0) -> Tensor:
    """Return a tensor without history on `array`, which is laid out as `spec` says."""
    tensor = new(Tensor)
    tensor._array, tensor._spec, tensor._storage, tensor._offset = array, spec, storage, offset
    tensor._node = tensor._version_counter = None
    return inference.mark(tensor) if inference.inferring else tensor


def method(function: F) -> F:
    """Attach a hand-written function or property to `Tensor`, under its own name."""
    named: Any = function.fget if isinstance(function, property) else function
    setattr(Tensor, named.__name__, function)
    return function
