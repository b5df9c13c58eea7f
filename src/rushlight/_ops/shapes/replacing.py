"""Copies in which one view is replaced: the functional forms of writing through a view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.devices import contiguous_format
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.shapes.copies import clone
from rushlight._ops.shapes.slices import narrow


def _replace(part: Tensor, src: Tensor) -> None:
    if part._spec.shape != src._spec.shape:
        raise RuntimeError(
            f"expected src to have a size equal to the slice of self, {list(part.shape)}, "
            f"but got {list(src.shape)}"
        )
    part.copy_(src)


def _declare_scatter(view: str, parameters: str, samples: Callable[..., Any]) -> None:
    def body(self: Tensor, src: Tensor, *args: Any) -> Tensor:
        result = self.clone()
        _replace(getattr(aten, view)(result, *args), src)
        return result

    body.__doc__ = f"Return a copy in which `src` replaces what `{view}` would show."
    schema = f"{view}_scatter(Tensor self, Tensor src, {parameters}) -> Tensor"
    fused(schema, samples=samples, tags="" if view == "diagonal" else "core")(body)


_declare_scatter("select", "int dim, SymInt index", lambda make: [(make(3, 4), make(3), 1, -1)])
_declare_scatter(
    "slice",
    "int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1",
    lambda make: [(make(3, 6), make(3, 2), 1, 1, 5, 2)],
)
_declare_scatter(
    "diagonal", "int offset=0, int dim1=0, int dim2=1", lambda make: [(make(3, 4), make(3), 1)]
)


@composite(
    "as_strided_scatter(Tensor self, Tensor src, SymInt[] size, SymInt[] stride,"
    " SymInt? storage_offset=None) -> Tensor",
    samples=lambda make: [(make(3, 3), make(2, 2), [2, 2], [1, 2], 1)],
)
def as_strided_scatter(
    self: Tensor, src: Tensor, size: Sequence[int], stride: Sequence[int], offset: int | None
) -> Tensor:
    """Return a copy in which `src` replaces what `as_strided` would show."""
    if self._spec.overlaps_itself:
        self = self.contiguous()
    spec, own = self._spec, 0 if offset is None else self.storage_offset()
    reach = (offset or 0) + 1 + sum([(n - 1) * step for n, step in zip(size, stride) if n])
    if spec.dense and not own and reach <= spec.numel:
        result = memory = self.clone()
    else:
        self.as_strided(size, stride, offset)  # Refuses a view that leaves the storage.
        memory = self.new_zeros(max(own + spec.span, reach))
        result = memory.as_strided(spec.shape, spec.strides, own).copy_(self)
    _replace(memory.as_strided(size, stride, offset or None), src)
    return result


@composite(
    "narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor",
    samples=lambda make: [(make(3, 6), 1, -4, 3)],
    tags="view_copy",
)
def narrow_copy(self: Tensor, dim: int, start: int, length: int) -> Tensor:
    """Return a copy of `length` positions of `dim` from `start`."""
    if dim >= self._spec.ndim:
        raise RuntimeError(f"Dimension {dim} is out of range for a {self.ndim}-dim tensor")
    return clone.code.boxed(narrow.body(self, dim, start, length), contiguous_format)
