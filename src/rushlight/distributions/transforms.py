"""Maps between the regions of `constraints`, for changes of variable."""

from __future__ import annotations

import math
from typing import Any

import rushlight
from rushlight import Size, Tensor
from rushlight._core.overloads import aten
from rushlight.distributions import constraints
from rushlight.distributions._transform_base import (
    CatTransform,
    ComposeTransform,
    IndependentTransform,
    Shape,
    StackTransform,
    Transform,
    split_event,
    widened,
)
from rushlight.distributions._transform_base import _InverseTransform as _InverseTransform
from rushlight.distributions.utils import (
    _sum_rightmost,
    broadcast_all,
    clamp_inside_unit,
    tril_matrix_to_vec,
    vec_to_tril_matrix,
)

__all__ = [
    "AbsTransform", "AffineTransform", "CatTransform", "ComposeTransform", "CorrCholeskyTransform",
    "CumulativeDistributionTransform", "ExpTransform", "IndependentTransform",
    "LowerCholeskyTransform", "PositiveDefiniteTransform", "PowerTransform", "ReshapeTransform",
    "SigmoidTransform", "SoftmaxTransform", "SoftplusTransform", "StackTransform",
    "StickBreakingTransform", "TanhTransform", "Transform", "identity_transform",
]  # fmt: skip

identity_transform = ComposeTransform([])


def _log_sigmoid_slope(x: Tensor) -> Tensor:
    return -aten.softplus(x) - aten.softplus(-x)


def _log_tanh_slope(x: Tensor) -> Tensor:
    return _log_sigmoid_slope(2 * x) + math.log(4)


class _Rising(Transform):
    """A rising bijection of single numbers."""

    bijective, sign, domain = True, 1, constraints.real
    _fields: Any = ()


class ExpTransform(_Rising):
    """`y = exp(x)`."""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SigmoidTransform(_Rising):
    """`y = 1 / (1 + exp(-x))`, kept strictly between 0 and 1."""

    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return clamp_inside_unit(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        y = clamp_inside_unit(y)
        return y.log() - (-y).log1p()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _log_sigmoid_slope(x)


class SoftplusTransform(_Rising):
    """`y = log(1 + exp(x))`."""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return aten.softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -aten.softplus(-x)


class TanhTransform(_Rising):
    """`y = tanh(x)`. Its inverse is infinite where that rounds to 1, unless it is cached."""

    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _log_tanh_slope(x)


class CumulativeDistributionTransform(_Rising):
    """`y = distribution.cdf(x)`, which makes that distribution uniform."""

    codomain, _fields = constraints.unit_interval, ("distribution",)
    domain = property(lambda self: self.distribution.support)  # type: ignore[assignment]

    def __init__(self, distribution: Any, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution = distribution

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)


class AbsTransform(Transform):
    """`y = |x|`."""

    domain, codomain, _fields = constraints.real, constraints.positive, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Broadcasting(Transform):
    """A bijection whose parameters broadcast against its input."""

    bijective = True
    _fields: Any

    def forward_shape(self, shape: Shape) -> Shape:
        shapes = [getattr(getattr(self, name), "shape", ()) for name in self._fields]
        return rushlight.broadcast_shapes(shape, *shapes)

    inverse_shape = forward_shape


class PowerTransform(_Broadcasting):
    """`y = x ** exponent`."""

    domain = codomain = constraints.positive
    _fields = ("exponent",)
    sign = property(lambda self: self.exponent.sign())

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.exponent)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.exponent * y / x).abs().log()


class AffineTransform(_Broadcasting):
    """`y = loc + scale * x`, on events of `event_dim` dimensions."""

    _fields = ("loc", "scale", "event_dim")

    def __init__(self, loc: Any, scale: Any, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale
        self.domain = self.codomain = widened(constraints.real, event_dim)

    @property
    def sign(self) -> Any:
        scale = self.scale
        return scale.sign() if isinstance(scale, Tensor) else int(scale > 0) - int(scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        scale = self.scale if isinstance(self.scale, Tensor) else x.new_full((), self.scale)
        return _sum_rightmost(scale.abs().log().expand(self.forward_shape(x.shape)), self.event_dim)


class ReshapeTransform(Transform):
    """Gives events of `in_shape` the shape `out_shape`."""

    bijective, _fields = True, ("in_shape", "out_shape")

    def __init__(self, in_shape: Shape, out_shape: Shape, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        if self.in_shape.numel() != self.out_shape.numel():
            raise ValueError(f"{in_shape} and {out_shape} have different numbers of elements")
        self.domain = constraints.independent(constraints.real, len(in_shape))
        self.codomain = constraints.independent(constraints.real, len(out_shape))

    @staticmethod
    def _batch(shape: Shape, expected: Size) -> Size:
        batch, event = split_event(Size(shape), len(expected))
        if event != expected:
            raise ValueError(f"Shape mismatch: expected {expected} but got {event}")
        return batch

    def forward_shape(self, shape: Shape) -> Shape:
        return self._batch(shape, self.in_shape) + self.out_shape

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._batch(shape, self.out_shape) + self.in_shape

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(self._batch(x.shape, self.in_shape))


class SoftmaxTransform(Transform):
    """Normalises exponentials onto the simplex. It is not a bijection."""

    domain, codomain, _fields = constraints.real_vector, constraints.simplex, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


def _before(values: Tensor, first: float) -> Tensor:
    """Shift along the last dimension, so that each place holds its predecessor's value."""
    return aten.constant_pad_nd(values, (1, -1), first)


class StickBreakingTransform(Transform):
    """Maps `n` numbers onto the simplex of `n + 1`: each takes a share of what is still left."""

    domain, codomain, bijective, _fields = constraints.real_vector, constraints.simplex, True, ()

    @staticmethod
    def _offset(like: Tensor) -> Tensor:
        """Return the shift that makes zeros give equal parts."""
        return rushlight.arange(like.shape[-1], 0, -1, dtype=like.dtype, device=like.device).log()

    def _call(self, x: Tensor) -> Tensor:
        shares = clamp_inside_unit((x - self._offset(x)).sigmoid())
        left = aten.constant_pad_nd((1 - shares).cumprod(-1), (1, 0), 1)
        return aten.constant_pad_nd(shares, (0, 1), 1) * left

    def _inverse(self, y: Tensor) -> Tensor:
        left = y[..., 1:].flip(-1).cumsum(-1).flip(-1).clamp_min(rushlight.finfo(y.dtype).tiny)
        return y[..., :-1].log() - left.log() + self._offset(left)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y[..., :-1].log() - aten.softplus(x - self._offset(x))).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        batch, (size,) = split_event(shape, 1)
        return Size((*batch, size + 1))

    def inverse_shape(self, shape: Shape) -> Shape:
        batch, (size,) = split_event(shape, 1)
        return Size((*batch, size - 1))


class CorrCholeskyTransform(Transform):
    """Maps a vector onto the Cholesky factor of a correlation matrix, whose rows have length 1.

    Each element below the diagonal takes the share `tanh(x)` of the length that its row has left.
    """

    domain, codomain = constraints.real_vector, constraints.corr_cholesky
    bijective, _fields = True, ()

    @staticmethod
    def _length_left(y: Tensor) -> Tensor:
        return tril_matrix_to_vec(_before(1 - (y * y).cumsum(-1), 1), -1).sqrt()

    def _call(self, x: Tensor) -> Tensor:
        eps = rushlight.finfo(x.dtype).eps
        shares = vec_to_tril_matrix(x.tanh().clamp(eps - 1, 1 - eps), -1)
        left = _before((1 - shares * shares).sqrt().cumprod(-1), 1)
        return (shares + rushlight.eye(shares.shape[-1], dtype=x.dtype, device=x.device)) * left

    def _inverse(self, y: Tensor) -> Tensor:
        return (tril_matrix_to_vec(y, -1) / self._length_left(y)).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self._length_left(y).log() + _log_tanh_slope(x)).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        batch, (count,) = split_event(shape, 1)
        size = math.isqrt(2 * count) + 1
        if size * (size - 1) != 2 * count:
            raise ValueError(f"{count} is not a flattened lower-diagonal number")
        return Size((*batch, size, size))

    def inverse_shape(self, shape: Shape) -> Shape:
        batch, (rows, columns) = split_event(shape, 2)
        if rows != columns:
            raise ValueError(f"Input is not square, but {rows} by {columns}")
        return Size((*batch, rows * (rows - 1) // 2))


class LowerCholeskyTransform(Transform):
    """Keeps the lower triangle of a matrix, and exponentiates its diagonal."""

    domain, _fields = constraints.independent(constraints.real, 2), ()
    codomain: Any = constraints.lower_cholesky

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + x.diagonal(0, -2, -1).exp().diag_embed()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + y.diagonal(0, -2, -1).log().diag_embed()


class PositiveDefiniteTransform(Transform):
    """Maps a matrix onto the positive-definite one whose factor `LowerCholeskyTransform` gives."""

    domain, codomain, _fields = LowerCholeskyTransform.domain, constraints.positive_definite, ()

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(rushlight.linalg.cholesky(y))
