"""Window functions. A window's *profile* is its height as a function of a position from 0 to 1."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.factories import OPTIONS, new_spec
from rushlight._ops.declare import composite, fused

BLACKMAN = (0.42, 0.5, 0.08)


def _cosine_sum(position: Tensor, first: float, *weights: float) -> Tensor:
    """Return `w0 - w1 * cos(2 pi x) + w2 * cos(4 pi x) - ...`."""
    cosine = (position * (2 * math.pi)).cos()
    height, last, current = aten.full_like(position, first), 1, cosine
    for order, weight in enumerate(weights, 1):
        height = height + current * (weight * (-1) ** order)
        last, current = current, 2 * cosine * current - last
    return height


def _kaiser(position: Tensor, beta: float) -> Tensor:
    radius = (4 * position * (1 - position)).sqrt()
    return (radius * beta).i0() / position.new_full((), beta).i0()


_PROFILES: dict[str, Callable[..., Tensor]] = {
    "cosine sum": _cosine_sum,
    "triangle": lambda x: 1 - (2 * x - 1).abs(),
    "kaiser": _kaiser,
    "exponential": lambda x, span, peak, tau: ((x * span - peak).abs() / -tau).exp(),
    "sine": lambda x, span: ((x * span + 0.5) * (math.pi / (span + 1))).sin(),
    "gaussian": lambda x, scale: (((x - 0.5) * scale) ** 2 / -2).exp(),
}


@fused(
    f"_window(str profile, float[] parameters, int length, bool periodic, *, {OPTIONS}) -> Tensor",
    variants="",
    expands_for_modes=True,
    samples=lambda make: [("cosine sum", BLACKMAN, 6, True), ("triangle", [], 5, False)],
)
def sample(
    profile: str, parameters: Sequence[float], length: int, periodic: bool, *options: Any
) -> Tensor:
    """Return `length` heights. A periodic window stops one step before its profile ends."""
    spec = new_spec((length,), *options)
    if not spec.dtype.is_floating_point:
        raise RuntimeError(f"expects floating point dtypes, got {spec.dtype}")
    if length <= 1:
        return aten.ones(length, dtype=spec.dtype, device=spec.device)
    steps = aten.arange(length, dtype=dtypes.float64, device=spec.device)
    positions = steps / (length if periodic else length - 1)
    return _PROFILES[profile](positions, *parameters).to(spec.dtype)


def _declare(name: str, profile: str, fixed: Any, *parameters: tuple[str, str, float]) -> None:
    """Declare the overloads that each give one more of `(overload, argument, default)`."""
    optional = [("periodic", "bool periodic", True), *parameters]

    def window(window_length: int, *rest: Any) -> Tensor:
        given, options = rest[:-4], rest[-4:]
        periodic, *shape = given + tuple(default for *_, default in optional[len(given) :])
        dtype, layout, device, _ = options
        arguments = (profile, (*fixed, *shape), window_length, periodic)
        return sample(
            *arguments, dtype=dtype or dtypes.defaults.floating, layout=layout, device=device
        )

    window.__doc__ = f"Return a {name.capitalize()} window, by default a periodic one."
    overloads = ["", *(f".{overload}" for overload, *_ in optional)]
    for count, overload in enumerate(overloads):
        arguments = "".join(f"{argument}, " for _, argument, _ in optional[:count])
        example = (6, *(default for *_, default in optional[:count]))
        composite(
            f"{name}_window{overload}(int window_length, {arguments}*, {OPTIONS}) -> Tensor",
            samples=lambda make, example=example: [example],
        )(window)


_declare("bartlett", "triangle", ())
_declare("blackman", "cosine sum", BLACKMAN)
_declare("hann", "cosine sum", (0.5, 0.5))
_declare(
    "hamming",
    "cosine sum",
    (),
    ("periodic_alpha", "float alpha", 0.54),
    ("periodic_alpha_beta", "float beta", 0.46),
)
_declare("kaiser", "kaiser", (), ("beta", "float beta", 12.0))
