"""Differences, slopes and integrals of sampled values."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.reductions.common import neighbours

_fused = functools.partial(fused, expands_for_modes=True)


@_fused(
    "diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor",
    samples=lambda make: [(make(3, 4),), (make(3, 4), 2, 0, make(1, 4), make(2, 4))],
)
def diff(self: Tensor, n: int, dim: int, prepend: Tensor | None, append: Tensor | None) -> Tensor:
    """Return the `n`th forward differences along `dim`, after joining `prepend` and `append`."""
    if not self.ndim or n < 0:
        raise RuntimeError(f"expects an input with dimensions and n >= 0, got {self._spec} and {n}")
    wrap_dim(dim, self.ndim)
    if not n:
        return self.clone()
    pieces = [piece for piece in (prepend, self, append) if piece is not None]
    if any(piece.ndim != self.ndim for piece in pieces):
        raise RuntimeError(
            f"expects prepend and append to have the {self.ndim} dimensions of input"
        )
    self = aten.cat(pieces, dim) if len(pieces) > 1 else self
    for _ in range(max(min(n, self.shape[dim]), 1)):
        before, after = neighbours(self, dim)
        self = after ^ before if self.dtype is dtypes.bool else after - before
    return self


def _along(vector: Tensor, dim: int, ndim: int) -> Tensor:
    return vector.reshape([vector.numel() if at == dim else 1 for at in range(ndim)])


def _slopes(self: Tensor, dim: int, spacing: Any, edge_order: int) -> Tensor:
    """Return the slope at each point of the parabola through it and its nearest two."""
    size = self.shape[dim]
    if size <= edge_order:
        raise RuntimeError(f"expected each dimension size to be at least {edge_order + 1}: {size}")
    if isinstance(spacing, Tensor):
        if spacing.shape != (size,):
            raise RuntimeError(f"expected spacing of shape [{size}], got {list(spacing.shape)}")
        spacing = _along(spacing.diff(), dim, self.ndim)

    def part(values: Any, start: int, count: int = 1) -> Any:
        return values.narrow(dim, start, count) if isinstance(values, Tensor) else values

    chords = self.diff(1, dim) / spacing
    left, right = part(spacing, 0, size - 2), part(spacing, 1, size - 2)
    before, after = neighbours(chords, dim)
    inner = (right * before + left * after) / (left + right)
    first, last = part(chords, 0), part(chords, -1)
    if edge_order == 2:  # A parabola's chord has the mean of the slopes at its two ends.
        first, last = 2 * first - part(inner, 0), 2 * last - part(inner, -1)
    return aten.cat([first, inner, last], dim)


def _gradient(self: Tensor, spacing: Any, dim: Any, edge_order: int) -> Sequence[Tensor]:
    """Return estimates of the slope along each of `dim`. `spacing` gives steps or coordinates."""
    if self.dtype is dtypes.uint8:
        raise RuntimeError("does not support uint8 input")
    if edge_order not in (1, 2):
        raise RuntimeError(f"only supports edge_order=1 and edge_order=2, got {edge_order}")
    dims = wrap_dims(
        range(self.ndim) if dim is None else (dim,) if type(dim) is int else dim, self.ndim
    )
    if not isinstance(spacing, tuple):
        spacing = (1 if spacing is None else spacing,) * len(dims)
    if len(spacing) != len(dims):
        raise RuntimeError(
            f"expected one spacing for each of dimensions {dims}, got {len(spacing)}"
        )
    return [_slopes(self, at, step, edge_order) for at, step in zip(dims, spacing)]


def _declare_gradient(overload: str, spacing: str, dim: str) -> None:
    def samples(make: Any) -> list[tuple[Any, ...]]:
        options: dict[str, Any] = {"dim": [1] if "[]" in dim else 1, "edge_order": 2}
        if spacing:
            step = make(4, low=0.5, high=1).cumsum(0) if "Tensor" in spacing else 0.5
            options["spacing"] = [step] if "[]" in spacing else step
        return [(make(3, 4), options)]

    def unit_spacing(self: Tensor, dim: Sequence[int], edge_order: int) -> Sequence[Tensor]:
        return _gradient(self, None, dim, edge_order)

    unit_spacing.__doc__ = _gradient.__doc__
    arguments = ", ".join(filter(None, (spacing, dim)))
    schema = f"gradient.{overload}(Tensor self, *, {arguments}, int edge_order=1) -> Tensor[]"
    _fused(schema, variants="function", samples=samples)(_gradient if spacing else unit_spacing)


_declare_gradient("scalarint", "Scalar? spacing=None", "int? dim=None")
_declare_gradient("scalararray", "Scalar spacing", "int[] dim")
_declare_gradient("array", "", "int[] dim")
_declare_gradient("scalarrayint", "Scalar[] spacing", "int? dim=None")
_declare_gradient("scalarrayarray", "Scalar[] spacing", "int[] dim")
_declare_gradient("tensorarrayint", "Tensor[] spacing", "int? dim=None")
_declare_gradient("tensorarray", "Tensor[] spacing", "int[] dim")


def _doubled_areas(y: Tensor, x: Any, dim: int) -> tuple[Tensor, int]:
    """Return twice the area of each trapezoid, and `dim` counted from the front."""
    if dtypes.bool in (y.dtype, dtypes.result_type([x])) or isinstance(x, complex):
        raise RuntimeError("does not support bool inputs, or a complex dx")
    size, dim = y.size(dim), wrap_dim(dim, y.ndim)
    if isinstance(x, Tensor) and x.ndim == 1:
        if x.shape[0] != size:
            raise RuntimeError(
                f"there must be one `x` value for each of {size} points, got {x.shape[0]}"
            )
        x = _along(x, dim, y.ndim)
    elif isinstance(x, Tensor):
        x = x.reshape((1,) * (y.ndim - x.ndim) + x.shape)
    before, after = neighbours(y, dim)
    return (before + after) * (x.diff(1, dim) if isinstance(x, Tensor) else x), dim


def _trapezoid(y: Tensor, x: Any, dim: int) -> Tensor:
    """Return the integral of `y` along `dim`, sampled at `x` or every `dx`, by trapezoids."""
    areas, dim = _doubled_areas(y, x, dim)
    return areas.sum(dim) / 2


def _cumulative_trapezoid(y: Tensor, x: Any, dim: int) -> Tensor:
    """Return the integral of `y` up to each point after the first, as `trapezoid` finds it."""
    areas, dim = _doubled_areas(y, x, dim)
    return areas.cumsum(dim) / 2


for _name, _body in (("trapezoid", _trapezoid), ("cumulative_trapezoid", _cumulative_trapezoid)):
    _fused(
        f"{_name}.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor",
        aliases="trapz" * (_name == "trapezoid"),
        samples=lambda make: [(make(3, 4), make(4)), (make(3, 4), make(3, 1), {"dim": 0})],
    )(_body)
    _fused(
        f"{_name}.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor",
        samples=lambda make: [(make(3, 4), {"dx": 0.5})],
    )(_body)
