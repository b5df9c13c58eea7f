"""Functions and properties whose Python signature is not their operator's schema."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes, spec
from rushlight._core.overloads import aten
from rushlight._core.spec import Size
from rushlight._core.tensor import Tensor, method
from rushlight._ops.indexing.advanced import unravel

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "block_diag", "broadcast_shapes",
    "broadcast_tensors", "cartesian_prod", "meshgrid", "nonzero", "split", "unravel_index",
]  # fmt: skip

for _name, _operator in {"T": "numpy_T", "H": "matrix_H", "mT": "mT", "mH": "mH"}.items():
    setattr(Tensor, _name, property(lambda self, name=_operator: getattr(aten, name)(self)))  # type: ignore[misc]


def _listed(tensors: tuple[Any, ...]) -> Sequence[Tensor]:
    """Return tensors that were given either one by one or as one sequence."""
    return tensors[0] if len(tensors) == 1 and isinstance(tensors[0], (tuple, list)) else tensors


def split(tensor: Tensor, split_size_or_sections: Any, dim: int = 0) -> tuple[Tensor, ...]:
    """Return consecutive views of `dim`, all of one size or of the sizes listed."""
    return aten.split(tensor, split_size_or_sections, dim)


@method
def nonzero(input: Tensor, *, as_tuple: bool = False, out: Tensor | None = None) -> Any:
    """Return the coordinates of the elements that are not zero: as rows, or one vector a dim."""
    if as_tuple and out is not None:
        raise TypeError("nonzero does not take both out and as_tuple=True")
    return aten.nonzero_numpy(input) if as_tuple else aten.nonzero(input, out=out)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Return each vector expanded over their grid. "xy" swaps its first two dimensions."""
    return aten.meshgrid(_listed(tensors), indexing="ij" if indexing is None else indexing)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Return views of the tensors, expanded to their common shape."""
    return aten.broadcast_tensors(tensors)


def broadcast_shapes(*shapes: Any) -> Size:
    """Return the shape that tensors of the given shapes broadcast to."""
    listed = [shape if isinstance(shape, Sequence) else (shape,) for shape in shapes]
    sizes = [tuple(map(operator.index, shape)) for shape in listed]
    if any(size < 0 for shape in sizes for size in shape):
        raise RuntimeError(f"a shape cannot have a negative dimension: {sizes}")
    return Size(spec.broadcast_shapes(*sizes))


def block_diag(*tensors: Tensor) -> Tensor:
    """Return a matrix with the given ones along its diagonal."""
    return aten.block_diag(tensors)


def cartesian_prod(*tensors: Tensor) -> Tensor:
    """Return a row for each way of choosing one element from every vector."""
    return aten.cartesian_prod(tensors)


def _at_least(ndim: int) -> Any:
    def at_least(*tensors: Any) -> Any:
        return getattr(aten, at_least.__name__)(tensors[0] if len(tensors) == 1 else tensors)

    at_least.__name__ = at_least.__qualname__ = f"atleast_{ndim}d"
    at_least.__doc__ = f"Return a view of each tensor that has at least {ndim} dimensions."
    return at_least


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (1, 2, 3))


def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Return the coordinates in `shape` of positions in its flattened form."""
    sizes = (shape,) if isinstance(shape, int) else shape
    if indices.dtype.kind is not dtypes.Kind.INTEGER:
        raise TypeError(f"expected 'indices' to be integer dtype, but got {indices.dtype}")
    if not isinstance(sizes, Sequence) or not all(isinstance(size, int) for size in sizes):
        raise TypeError(f"expected 'shape' to be an int or a sequence of ints, but got {shape!r}")
    if min(sizes, default=0) < 0:
        raise ValueError(f"'shape' cannot have negative values, but got {tuple(sizes)}")
    return tuple(unravel(indices.long(), sizes))
