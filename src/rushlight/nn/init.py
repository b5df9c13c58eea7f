"""Initial values for weights. Each function fills its tensor in place, unseen by autograd."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import rushlight
from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor

_LINEAR = ("linear", "sigmoid", *(f"conv{t}{n}d" for t in ("", "_transpose") for n in (1, 2, 3)))
_GAINS = dict.fromkeys(_LINEAR, 1) | {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Return the factor that keeps the variance through a nonlinearity. `param` is its slope."""
    if nonlinearity in _GAINS:
        return _GAINS[nonlinearity]
    if nonlinearity != "leaky_relu":
        raise ValueError(f"Unsupported nonlinearity {nonlinearity}")
    slope = 0.01 if param is None else param
    if isinstance(slope, bool) or not isinstance(slope, (int, float)):
        raise ValueError(f"negative_slope {param} not a valid number")
    return math.sqrt(2 / (1 + slope**2))


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    if tensor.ndim < 2:
        raise ValueError(
            "Fan in and fan out can not be computed for tensor with fewer than 2 dimensions"
        )
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"Mode {mode} not supported, please use one of fan_in, fan_out")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


# Libraries replace the public functions, so those do not call each other.


def _no_grad_uniform_(tensor: Tensor, a: float, b: float, generator: Any = None) -> Tensor:
    with rushlight.no_grad():
        return tensor.uniform_(a, b, generator=generator)


def _no_grad_normal_(tensor: Tensor, mean: float, std: float, generator: Any = None) -> Tensor:
    with rushlight.no_grad():
        return tensor.normal_(mean, std, generator=generator)


def _no_grad_fill_(tensor: Tensor, val: Any) -> Tensor:
    with rushlight.no_grad():
        return tensor.fill_(val)


def _no_grad_zero_(tensor: Tensor) -> Tensor:
    return _no_grad_fill_(tensor, 0)


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw uniformly from `a` to `b`."""
    return _no_grad_uniform_(tensor, a, b, generator)


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw from a normal distribution."""
    return _no_grad_normal_(tensor, mean, std, generator)


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Draw from the part of a normal distribution that lies between `a` and `b`."""
    return _no_grad_trunc_normal_(tensor, mean, std, a, b, generator)


def _no_grad_trunc_normal_(
    tensor: Tensor, mean: float, std: float, a: float, b: float, generator: Any = None
) -> Tensor:
    """Sample by rejection: from the whole normal if enough of it is kept, else uniformly."""
    if tensor.is_meta:
        return tensor
    if not (a <= b and std > 0):  # Nothing would ever be accepted.
        raise ValueError(f"expected a <= b and std > 0, got a={a}, b={b} and std={std}")
    if not a - 2 * std <= mean <= b + 2 * std:
        warnings.warn("mean is more than 2 std from [a, b] in nn.init.trunc_normal_", stacklevel=3)
    low, high = ((bound - mean) / std for bound in (a, b))
    mass = (math.erf(high / math.sqrt(2)) - math.erf(low / math.sqrt(2))) / 2
    nearest = max(low, min(0.0, high))

    def from_normal() -> tuple[Tensor, Tensor]:
        drawn = rushlight.empty_like(tensor).normal_(mean, std, generator=generator)
        return drawn, (drawn < a) | (drawn > b)

    def from_uniform() -> tuple[Tensor, Tensor]:
        drawn = rushlight.empty_like(tensor).uniform_(a, b, generator=generator)
        log_density = (nearest**2 - ((drawn - mean) / std) ** 2) / 2  # Relative to its peak.
        return drawn, rushlight.empty_like(tensor).uniform_(generator=generator).log() > log_density

    propose = from_normal if mass > 0.3 else from_uniform
    with rushlight.no_grad():
        values, pending = propose()
        while pending.any():
            drawn, rejected = propose()
            values, pending = drawn.where(pending, values), pending & rejected
        return tensor.copy_(values)


def constant_(tensor: Tensor, val: Any) -> Tensor:
    """Fill with `val`."""
    return _no_grad_fill_(tensor, val)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return _no_grad_fill_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return _no_grad_zero_(tensor)


def eye_(tensor: Tensor) -> Tensor:
    """Fill a matrix with the identity."""
    if tensor.ndim != 2:
        raise ValueError(f"Only tensors with 2 dimensions are supported, got {tensor.ndim}")
    with rushlight.no_grad():
        tensor.zero_().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Fill a convolution's weight so that each group passes its channels through."""
    if tensor.ndim not in (3, 4, 5):
        raise ValueError(
            f"Only tensors with 3, 4, or 5 dimensions are supported, got {tensor.ndim}"
        )
    if tensor.shape[0] % groups:
        raise ValueError(f"dim 0 must be divisible by groups, got {tensor.shape[0]} and {groups}")
    with rushlight.no_grad():
        centre = tensor.zero_()[(..., *(size // 2 for size in tensor.shape[2:]))]
        centre.unflatten(0, (groups, -1)).diagonal(0, 1, 2).fill_(1)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw uniformly, with variance `2 * gain**2 / (fan_in + fan_out)`."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Draw normally, with variance `2 * gain**2 / (fan_in + fan_out)`."""
    return _no_grad_normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    if not tensor.numel():
        warnings.warn("Initializing zero-element tensors is a no-op", stacklevel=3)
        return 0.0
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode))


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draw uniformly, with variance `gain**2 / fan`. `a` is the slope of a leaky ReLU."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draw normally, with variance `gain**2 / fan`. `a` is the slope of a leaky ReLU."""
    return _no_grad_normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Fill with random orthonormal rows or columns. Trailing dimensions count as one."""
    if tensor.ndim < 2:
        raise ValueError(f"Only tensors with 2 or more dimensions are supported, got {tensor.ndim}")
    if not tensor.numel() or tensor.is_meta:
        return tensor
    with rushlight.no_grad():
        matrix = tensor.new_empty(tensor.flatten(1).shape).normal_(0, 1, generator=generator)
        is_wide = matrix.shape[0] < matrix.shape[1]
        q, r = rushlight.linalg.qr(matrix.t() if is_wide else matrix)
        q = q * r.diagonal().sgn()  # Without this, the signs would not be uniform.
        return tensor.copy_((q.t() if is_wide else q).reshape(tensor.shape) * gain)


def sparse_(
    tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None
) -> Tensor:
    """Draw a matrix normally, and zero a random fraction `sparsity` of each column."""
    if tensor.ndim != 2:
        raise ValueError(f"Only tensors with 2 dimensions are supported, got {tensor.ndim}")
    rows, columns = tensor.shape
    _no_grad_normal_(tensor, 0.0, std, generator)
    with rushlight.no_grad():
        for column in range(columns):
            order = rushlight.randperm(rows, generator=generator)
            tensor[order[: math.ceil(sparsity * rows)], column] = 0
    return tensor


def _older_name(function: Any) -> Callable[..., Tensor]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Tensor:
        name = function.__name__
        warnings.warn(f"nn.init.{name[:-1]} is deprecated: use {name}", FutureWarning, stacklevel=2)
        return function(*args, **kwargs)

    return call


uniform, normal, constant = map(_older_name, (uniform_, normal_, constant_))
eye, dirac, orthogonal, sparse = map(_older_name, (eye_, dirac_, orthogonal_, sparse_))
xavier_uniform, xavier_normal = map(_older_name, (xavier_uniform_, xavier_normal_))
kaiming_uniform, kaiming_normal = map(_older_name, (kaiming_uniform_, kaiming_normal_))
