"""The basic views. Each is only a rule for the geometry of its result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.plans import View
from rushlight._core.spec import Spec, contiguous_strides, wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, view
from rushlight._ops.shapes.remembering import remembered

Shape = Sequence[int]


def infer_size(size: Shape, numel: int) -> tuple[int, ...]:
    """Return `size` with its -1, if any, replaced so that it holds `numel` elements."""
    known = math.prod([n for n in size if n != -1])
    unknown = list(size).count(-1)
    if unknown > 1 or any(n < -1 for n in size):
        raise RuntimeError(f"invalid shape {list(size)}: only one dimension can be inferred, by -1")
    if unknown and not known and not numel:
        raise RuntimeError(f"cannot reshape 0 elements into shape {list(size)}: -1 is ambiguous")
    if (not known or numel % known) if unknown else known != numel:
        raise RuntimeError(f"shape '{list(size)}' is invalid for input of size {numel}")
    return tuple([numel // known if n == -1 else n for n in size])


def strides_for_view(self: Spec, shape: Shape) -> Sequence[int] | None:
    """Return the strides that show `self` in `shape` without a copy, if there are any."""
    if self.numel <= 1:
        return self.strides if tuple(shape) == self.shape else contiguous_strides(shape)
    # Runs of dimensions that step evenly through memory, innermost first, as [count, stride].
    runs: list[list[int]] = []
    for size, stride in zip(self.shape[::-1], self.strides[::-1]):
        if runs and runs[-1][0] * runs[-1][1] == stride:
            runs[-1][0] *= size
        elif size != 1:
            runs.append([size, stride])
    strides, (left, stride) = [], runs.pop(0)
    for size in shape[::-1]:
        if left == 1 and size != 1:
            left, stride = runs.pop(0)
        if left % size:
            return None
        strides.append(stride)
        left, stride = left // size, stride * size
    return strides[::-1]


def reshape_back(grad: Tensor, self_spec: Spec) -> Tensor:
    return grad.reshape(self_spec.shape)


@view(
    "view(Tensor(a) self, SymInt[] size) -> Tensor(a)",
    variants="method",
    samples=lambda make: [(make(2, 6), [3, -1]), (make(), [1, 1]), (make(0, 2), [2, 0])],
    tags="core",
)
def view_as_shape(self: Spec, size: Shape) -> View:
    """Return the same elements in another shape, without a copy."""
    shape = infer_size(size, self.numel)
    strides = strides_for_view(self, shape)
    if strides is None:
        raise RuntimeError(
            f"view size {list(shape)} is not compatible with input tensor's size "
            f"{list(self.shape)} and stride {list(self.strides)}. Use .reshape(...) instead."
        )
    return View(self.viewed(shape, strides))


view_as_shape.derivative("self")(reshape_back)


@composite(
    "reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)",
    samples=lambda make: [(make(2, 6), [3, -1]), (make(2, 3).t(), [6])],
)
def reshape(self: Tensor, shape: Shape) -> Tensor:
    """Return the same elements in another shape: a view if possible, otherwise a copy."""
    spec = self._spec
    if not spec.contiguous and not _can_view(spec, tuple(shape)):
        self = self.contiguous()
    return view_as_shape.code.boxed(self, shape)


@remembered
def _can_view(spec: Spec, shape: Shape) -> bool:
    return strides_for_view(spec, infer_size(shape, spec.numel)) is not None


@composite(
    "flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)",
    samples=lambda make: [(make(2, 3, 4), 1), (make(),), (make(2, 3).t(),)],
)
def flatten(self: Tensor, start_dim: int, end_dim: int) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim` into one."""
    shape = _flattened(self._spec.shape, start_dim, end_dim)
    return self if shape is None else reshape.code.boxed(self, shape)


@remembered
def _flattened(shape: Shape, start_dim: int, end_dim: int) -> Shape | None:
    start, end = wrap_dim(start_dim, len(shape)), wrap_dim(end_dim, len(shape)) + 1
    if start >= end:
        raise RuntimeError(f"start_dim {start_dim} cannot come after end_dim {end_dim}")
    if shape and end - start == 1:
        return None
    return (*shape[:start], math.prod(shape[start:end]), *shape[end:])


@view(
    "expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)",
    variants="method",
    samples=lambda make: [(make(3, 1), [2, -1, 4]), (make(), [0, 2])],
    tags="core",
)
def expand(self: Spec, size: Shape, implicit: bool) -> View:
    """Repeat dimensions of size 1, and add leading ones, without a copy. -1 keeps a size."""
    lead = len(size) - self.ndim
    old = list(zip((1,) * lead + self.shape, (0,) * lead + self.strides))
    if (
        lead < 0
        or -1 in size[:lead]
        or any(n not in (1, to) and to != -1 for (n, _), to in zip(old, size))
    ):
        raise RuntimeError(f"cannot expand a tensor of size {list(self.shape)} to {list(size)}")
    shape = [n if to == -1 else to for (n, _), to in zip(old, size)]
    strides = [stride if n == to else 0 for (n, stride), to in zip(old, shape)]
    for at in reversed(range(lead if self.ndim else 0)):
        strides[at] = shape[at + 1] * strides[at + 1] if shape[at] == 1 else 0
    return View(self.viewed(shape, strides))


expand.derivative("self")(lambda grad, self_spec: grad.sum_to_size(self_spec.shape))


def _permuted(self: Spec, order: Shape) -> View:
    return View(self.viewed([self.shape[at] for at in order], [self.strides[at] for at in order]))


@view(
    "permute(Tensor(a) self, int[] dims) -> Tensor(a)",
    samples=lambda make: [(make(2, 3, 4), [2, 0, -2]), (make(), [])],
    tags="core",
)
def permute(self: Spec, dims: Shape) -> View:
    """Return a view with the dimensions in the order `dims`."""
    if len(dims) != self.ndim:
        raise RuntimeError(
            f"dims {list(dims)} do not match the {self.ndim} dimensions of the input"
        )
    return _permuted(self, wrap_dims(dims, self.ndim))


@permute.derivative("self")
def _permute_back(grad: Tensor, dims: Shape) -> Tensor:
    return grad.permute(sorted(range(len(dims)), key=lambda at: dims[at] % len(dims)))


@view(
    "transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)",
    samples=lambda make: [(make(2, 3, 4), 0, -1), (make(), 0, -1)],
)
def transpose(self: Spec, dim0: int, dim1: int) -> View:
    """Return a view with two dimensions swapped."""
    first, second = wrap_dim(dim0, self.ndim), wrap_dim(dim1, self.ndim)
    return _permuted(self, [{first: second, second: first}.get(at, at) for at in range(self.ndim)])


transpose.derivative("self")(lambda grad, dim0, dim1: grad.transpose(dim0, dim1))


@view("t(Tensor(a) self) -> Tensor(a)", samples=lambda make: [(make(2, 3),), (make(3),)])
def transpose_matrix(self: Spec) -> View:
    """Return the transpose of a matrix. A vector or a scalar is its own."""
    if self.ndim > 2:
        raise RuntimeError(f"expects a tensor with <= 2 dimensions, but self is {self.ndim}D")
    return _permuted(self, range(self.ndim)[::-1])


transpose_matrix.derivative("self")(lambda grad: grad.t())


@view(
    "unsqueeze(Tensor(a) self, int dim) -> Tensor(a)",
    samples=lambda make: [(make(2, 3), 1), (make(), -1)],
    tags="core",
)
def unsqueeze(self: Spec, dim: int) -> View:
    """Return a view with a dimension of size 1 inserted at `dim`."""
    at, shape, strides = wrap_dim(dim, self.ndim + 1), self.shape, self.strides
    stride = shape[at] * strides[at] if at < self.ndim else 1
    return View(self.viewed((*shape[:at], 1, *shape[at:]), (*strides[:at], stride, *strides[at:])))


unsqueeze.derivative("self")(lambda grad, dim: grad.squeeze(dim))


def _squeezed(self: Spec, dims: Shape) -> View:
    dims = wrap_dims(dims, self.ndim)
    return _permuted(self, [at for at, n in enumerate(self.shape) if n != 1 or at not in dims])


@view("squeeze(Tensor(a) self) -> Tensor(a)", samples=lambda make: [(make(1, 3, 1),)])
def squeeze_all(self: Spec) -> View:
    """Return a view without the dimensions of size 1."""
    return _squeezed(self, range(self.ndim))


@view(
    "squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)",
    samples=lambda make: [(make(1, 3, 1), -1), (make(2), 0)],
    tags="core",
)
def squeeze_dim(self: Spec, dim: int) -> View:
    """Return a view without `dim`, if its size is 1."""
    return _squeezed(self, (dim,))


@view(
    "squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)",
    samples=lambda make: [(make(1, 3, 1), [0, 1])],
    tags="core",
)
def squeeze_dims(self: Spec, dim: Shape) -> View:
    """Return a view without those of the dimensions `dim` whose size is 1."""
    return _squeezed(self, dim)


for _op in (squeeze_all, squeeze_dim, squeeze_dims):
    _op.derivative("self")(reshape_back)


@view(
    "as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None)"
    " -> Tensor(a)",
    samples=lambda make: [(make(3, 4), [2, 3], [1, 2]), (make(6), [2, 2], [2, 1], 1)],
    tags="core",
)
def as_strided(self: Spec, size: Shape, stride: Shape, storage_offset: int | None) -> View:
    """Return any strided view of the input's storage."""
    if len(size) != len(stride):
        raise RuntimeError(f"mismatch in length of strides {list(stride)} and shape {list(size)}")
    if any(step < 0 for step in stride) or (storage_offset or 0) < 0:
        raise RuntimeError(f"negative strides {list(stride)} or offset {storage_offset}")
    return View(self.viewed(size, stride), storage_offset or 0, storage_offset is not None)


@as_strided.derivative("self")
def _as_strided_gradient(
    grad: Tensor,
    self_spec: Spec,
    self_offset: int,
    size: Shape,
    stride: Shape,
    storage_offset: int | None,
) -> Tensor:
    # Each element of the storage collects the gradients of the positions that show it.
    spec, own = self_spec, 0 if storage_offset is None else self_offset
    count = max(own + spec.span, (storage_offset or 0) + spec.viewed(size, stride).span)
    places = aten.arange(count, device=grad.device)
    shown = places.as_strided(size, stride, storage_offset or 0).reshape(-1)
    totals = aten._put(grad.new_zeros(count), (shown,), grad.reshape(-1), "add")
    places = places.as_strided(spec.shape, spec.strides, own)
    result = (
        aten._take(totals, (places.reshape(-1),)).view(spec.shape)
        if spec.numel
        else totals[:0].view(spec.shape)
    )
    return result / math.prod([n for n, step in zip(spec.shape, spec.strides) if not step] or [1])


@view(
    "alias(Tensor(a) self) -> Tensor(a)",
    variants="",
    samples=lambda make: [(make(3),)],
    tags="core",
)
def alias(self: Spec) -> View:
    """Return a view of the whole tensor."""
    return View(self.viewed(self.shape, self.strides))


alias.derivative("self")(lambda grad: grad)


@view("detach(Tensor(a) self) -> Tensor(a)", constant="self", samples=lambda make: [(make(3),)])
def detach(self: Spec) -> Any:
    """Return a tensor on the same memory that has no history and does not require grad."""
    return alias.body(self)


lift_fresh = view("lift_fresh(Tensor(a) self) -> Tensor(a)", variants="", samples=alias.samples)(
    alias.body
)
lift_fresh.derivative("self")(lambda grad: grad)
