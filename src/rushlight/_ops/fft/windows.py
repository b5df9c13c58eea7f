"""Window functions. A window's *profile* is its height as a function of a position from 0 to 1."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.factories import OPTIONS, new_spec
from rushlight._ops.declare import composite

Profile = Callable[..., Tensor]
BLACKMAN = (0.42, 0.5, 0.08)


def cosine_sum(position: Tensor, weights: Sequence[float]) -> Tensor:
    """Return `w0 - w1 * cos(2 pi x) + w2 * cos(4 pi x) - ...`."""
    height = aten.zeros_like(position)
    for order, weight in enumerate(weights):
        height = height + (position * (2 * math.pi * order)).cos() * (weight * (-1) ** order)
    return height


def triangle(position: Tensor) -> Tensor:
    return 1 - (2 * position - 1).abs()


def kaiser(position: Tensor, beta: float) -> Tensor:
    radius = (4 * position * (1 - position)).sqrt()
    return (radius * beta).i0() / position.new_full((), beta).i0()


def sample(profile: Profile, length: int, periodic: bool, *options: Any) -> Tensor:
    """Return `length` heights. A periodic window stops one step before its profile ends."""
    spec = new_spec((length,), *options)
    if not spec.dtype.is_floating_point:
        raise RuntimeError(f"expects floating point dtypes, got {spec.dtype}")
    if length <= 1:
        return aten.ones(length, dtype=spec.dtype, device=spec.device)
    steps = aten.arange(length, dtype=dtypes.float64, device=spec.device)
    return profile(steps / (length if periodic else length - 1)).to(spec.dtype)


def _declare(name: str, profile: Profile, *parameters: tuple[str, str, float]) -> None:
    """Declare the overloads that each give one more of `(overload, argument, default)`."""
    optional = [("periodic", "bool periodic", True), *parameters]

    def window(window_length: int, *rest: Any) -> Tensor:
        given, options = rest[:-4], rest[-4:]
        periodic, *shape = given + tuple(default for *_, default in optional[len(given) :])
        return sample(lambda x: profile(x, *shape), window_length, periodic, *options)

    window.__doc__ = f"Return a {name.capitalize()} window, by default a periodic one."
    overloads = ["", *(f".{overload}" for overload, *_ in optional)]
    for count, overload in enumerate(overloads):
        arguments = "".join(f"{argument}, " for _, argument, _ in optional[:count])
        example = (6, *(default for *_, default in optional[:count]))
        composite(
            f"{name}_window{overload}(int window_length, {arguments}*, {OPTIONS}) -> Tensor",
            samples=lambda make, example=example: [example],
        )(window)


_declare("bartlett", triangle)
_declare("blackman", lambda x: cosine_sum(x, BLACKMAN))
_declare("hann", lambda x: cosine_sum(x, (0.5, 0.5)))
_declare(
    "hamming",
    lambda x, alpha, beta: cosine_sum(x, (alpha, beta)),
    ("periodic_alpha", "float alpha", 0.54),
    ("periodic_alpha_beta", "float beta", 0.46),
)
_declare("kaiser", kaiser, ("beta", "float beta", 12.0))
