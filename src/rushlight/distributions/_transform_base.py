"""`Transform`, its inverse, and the transforms that are made of other transforms."""

from __future__ import annotations

import copy
import functools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions.utils import _sum_rightmost

Shape = Sequence[int]


def _same(first: Any, second: Any) -> bool:
    equal = first == second
    return bool(equal.all()) if isinstance(equal, Tensor) else equal


class Transform:
    """A map between regions, with its inverse and the determinant of its Jacobian.

    A subclass defines `domain`, `codomain`, `_call`, `_inverse` and `log_abs_det_jacobian`. With
    `cache_size=1` the latest pair is remembered, so that going back is exact and free.
    """

    bijective: Any = False
    domain: Any
    codomain: Any
    # The attributes that decide equality. Without them, a transform equals only itself.
    _fields: tuple[str, ...] | None = None

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, got {cache_size}")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = (None, None)
        super().__init__()

    @property
    def event_dim(self) -> int:
        """How many dimensions one value spans, if the transform keeps that."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError("Please use either .domain.event_dim or .codomain.event_dim")
        return self.domain.event_dim

    @property
    def inv(self) -> Transform:
        """The inverse transform, which shares this one's cache."""
        return _InverseTransform(self)

    @property
    def sign(self) -> Any:
        """1 if a map of single numbers rises, and -1 if it falls."""
        raise NotImplementedError(f"{self} is not monotonic")

    def with_cache(self, cache_size: int = 1) -> Transform:
        """Return this transform with the given size of cache."""
        if cache_size == self._cache_size:
            return self
        other = copy.copy(self)
        Transform.__init__(other, cache_size)
        return other

    def __eq__(self, other: object) -> bool:
        if self._fields is None or type(other) is not type(self):
            return self is other
        return all(_same(getattr(self, name), getattr(other, name)) for name in self._fields)

    def __call__(self, x: Tensor) -> Tensor:
        if not self._cache_size:
            return self._call(x)
        pair = self._cached_x_y
        if x is not pair[0]:
            pair = self._cached_x_y = x, self._call(x)
        return pair[1]

    def _inv_call(self, y: Tensor) -> Tensor:
        if not self._cache_size:
            return self._inverse(y)
        pair = self._cached_x_y
        if y is not pair[1]:
            pair = self._cached_x_y = self._inverse(y), y
        return pair[0]

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """Return `log |det dy/dx|`, given an input and its output."""
        raise NotImplementedError

    def forward_shape(self, shape: Shape) -> Shape:
        """Return the shape of the output for an input of `shape`."""
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        """Return the shape of the input for an output of `shape`."""
        return shape

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _InverseTransform(Transform):
    _fields = ("_inv",)

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._inv = transform

    inv = property(lambda self: self._inv)
    domain = property(lambda self: self._inv.codomain)
    codomain = property(lambda self: self._inv.domain)
    bijective = property(lambda self: self._inv.bijective)
    sign = property(lambda self: self._inv.sign)

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._inv.with_cache(cache_size).inv

    def __call__(self, x: Tensor) -> Tensor:
        return self._inv._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._inv.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Shape) -> Shape:
        return self._inv.inverse_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._inv.forward_shape(shape)

    def __repr__(self) -> str:
        return f"_InverseTransform({self._inv})"


def widened(constraint: Any, event_dim: int) -> Any:
    """Return the constraint on events of at least `event_dim` dimensions."""
    extra = event_dim - constraint.event_dim
    return constraints.independent(constraint, extra) if extra > 0 else constraint


def _cached(transforms: Iterable[Transform], cache_size: int) -> list[Transform]:
    return [part.with_cache(cache_size) if cache_size else part for part in transforms]


class ComposeTransform(Transform):
    """Applies `parts` one after another."""

    _fields = ("parts",)

    def __init__(self, parts: Iterable[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = _cached(parts, cache_size)

    def _event_dims(self) -> list[int]:
        """Return how many dimensions an event spans before each part, and after the last."""
        dims = [0]
        for part in self.parts:
            lacking = max(part.domain.event_dim - dims[-1], 0)
            dims = [dim + lacking for dim in dims]
            dims.append(dims[-1] + part.codomain.event_dim - part.domain.event_dim)
        return dims

    @property
    def domain(self) -> Any:
        first = self.parts[0].domain if self.parts else constraints.real
        return widened(first, self._event_dims()[0])

    @property
    def codomain(self) -> Any:
        last = self.parts[-1].codomain if self.parts else constraints.real
        return widened(last, self._event_dims()[-1])

    bijective = property(lambda self: all(part.bijective for part in self.parts))
    sign = property(lambda self: math.prod(part.sign for part in self.parts))
    inv = property(lambda self: ComposeTransform([part.inv for part in reversed(self.parts)]))

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self if cache_size == self._cache_size else ComposeTransform(self.parts, cache_size)

    def __call__(self, x: Tensor) -> Tensor:
        return functools.reduce(lambda value, part: part(value), self.parts, x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms = []
        for at, (part, dims) in enumerate(zip(self.parts, self._event_dims())):
            after = y if at == len(self.parts) - 1 else part(x)
            term = part.log_abs_det_jacobian(x, after)
            terms.append(_sum_rightmost(term, dims - part.domain.event_dim))
            x = after
        return functools.reduce(operator.add, terms) if terms else rushlight.zeros_like(x)

    def forward_shape(self, shape: Shape) -> Shape:
        return functools.reduce(lambda size, part: part.forward_shape(size), self.parts, shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.inv.forward_shape(shape)

    def __repr__(self) -> str:
        return "ComposeTransform(\n    " + ",\n    ".join(map(repr, self.parts)) + "\n)"


class IndependentTransform(Transform):
    """Counts more dimensions as the event, so that the Jacobian's determinant covers them."""

    _fields = ("base_transform", "reinterpreted_batch_ndims")

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        (self.base_transform,) = _cached([base_transform], cache_size)
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims

    def _widen(self, constraint: Any) -> Any:
        return constraints.independent(constraint, self.reinterpreted_batch_ndims)

    domain = property(lambda self: self._widen(self.base_transform.domain))
    codomain = property(lambda self: self._widen(self.base_transform.codomain))
    bijective = property(lambda self: self.base_transform.bijective)
    sign = property(lambda self: self.base_transform.sign)

    def _call(self, x: Tensor) -> Tensor:
        split_event(x.shape, self.domain.event_dim)
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        split_event(y.shape, self.codomain.event_dim)
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        each = self.base_transform.log_abs_det_jacobian(x, y)
        return _sum_rightmost(each, self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Shape) -> Shape:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"IndependentTransform({self.base_transform}, {self.reinterpreted_batch_ndims})"


def split_event(shape: Shape, event_dim: int) -> tuple[Any, Any]:
    """Return the batch and event parts of `shape`."""
    cut = len(shape) - event_dim
    if cut < 0:
        raise ValueError(f"Too few dimensions on input: {list(shape)} needs at least {event_dim}")
    return shape[:cut], shape[cut:]


class _Piecewise(Transform):
    """Applies a transform of its own to each piece along `dim`."""

    _join: Any

    def __init__(self, tseq: Iterable[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = _cached(tseq, cache_size), dim

    def _split(self, value: Tensor) -> Sequence[Tensor]:
        raise NotImplementedError

    def _pieces(self, *values: Tensor) -> Iterable[Any]:
        return zip(self.transforms, *map(self._split, values), strict=True)

    bijective = property(lambda self: all(part.bijective for part in self.transforms))

    def _call(self, x: Tensor) -> Tensor:
        return self._join([part(piece) for part, piece in self._pieces(x)], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._join([part.inv(piece) for part, piece in self._pieces(y)], self.dim)


class CatTransform(_Piecewise):
    """Applies each transform to its own run of `lengths` along `dim`."""

    _join = staticmethod(rushlight.cat)

    def __init__(
        self,
        tseq: Iterable[Transform],
        dim: int = 0,
        lengths: Sequence[int] | None = None,
        cache_size: int = 0,
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = [1] * len(self.transforms) if lengths is None else list(lengths)

    def _region(self, side: str) -> Any:
        return constraints.cat([getattr(x, side) for x in self.transforms], self.dim, self.lengths)

    domain = property(lambda self: self._region("domain"))
    codomain = property(lambda self: self._region("codomain"))
    length = property(lambda self: sum(self.lengths))

    def _split(self, value: Tensor) -> Sequence[Tensor]:
        return value.split(self.lengths, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms = [
            _sum_rightmost(part.log_abs_det_jacobian(*pair), self.event_dim - part.event_dim)
            for part, *pair in self._pieces(x, y)
        ]
        dim = self.dim % x.ndim
        if dim < x.ndim - self.event_dim:
            return rushlight.cat(terms, dim)
        return functools.reduce(operator.add, terms)


class StackTransform(_Piecewise):
    """Applies each transform to its own index along `dim`."""

    _join = staticmethod(rushlight.stack)

    def _region(self, side: str) -> Any:
        return constraints.stack([getattr(part, side) for part in self.transforms], self.dim)

    domain = property(lambda self: self._region("domain"))
    codomain = property(lambda self: self._region("codomain"))

    def _split(self, value: Tensor) -> Sequence[Tensor]:
        return value.unbind(self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms = [part.log_abs_det_jacobian(*pair) for part, *pair in self._pieces(x, y)]
        return rushlight.stack(terms, self.dim)
