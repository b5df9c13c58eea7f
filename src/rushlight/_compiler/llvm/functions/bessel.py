"""Bessel and Airy functions. Each, less its singularities, is fitted to SciPy's."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._compiler.llvm.functions.exponential import exp, log
from rushlight._compiler.llvm.functions.lanes import (
    Reference,
    at_most,
    either,
    fitted,
    in_double,
    patched,
    root,
)
from rushlight._compiler.llvm.functions.trigonometric import cos, sin
from rushlight._compiler.llvm.ir import Reg
from rushlight._core.extras import require

# Where the oscillating and the decaying functions change to their forms for large arguments.
_WAVES_FROM, _DECAY_FROM = 5, 2
_KNEE = 4


def _scipy(name: str, *args: Any) -> Any:
    return getattr(require("scipy.special"), name)(*args)


def _levelled_growth(order: int, share: np.ndarray) -> np.ndarray:
    x = _KNEE * share / (1 - share)
    return _scipy(f"i{order}e", x) * np.sqrt(x + 1) * ((x + 1) / x) ** order


@functools.cache
def _reference(function: Callable[..., Any], *leading: Any) -> Reference:
    """Return one object for each reference, under which its series is kept."""
    return functools.partial(function, *leading)


def _scaled_i(order: int, x: Reg) -> Reg:
    size = at_most(abs(x), 1e30)
    value = fitted(size / (size + _KNEE), _reference(_levelled_growth, order), 0, 1)
    value = value / root(abs(x) + 1)
    if order:
        return value * (size / (size + 1)).intrinsic("copysign", x)
    return x.equals(0).select(1, value)


def _i(order: int, x: Reg) -> Reg:
    return _scaled_i(order, x) * exp(abs(x))


def _regular_part(name: str, order: int, square: np.ndarray) -> np.ndarray:
    x = np.sqrt(square)
    return _scipy(f"{name}{order}", x) / x**order


def _first_kind_near_zero(name: str, order: int, x: Reg, limit: float) -> Reg:
    value = fitted(x * x, _reference(_regular_part, name, order), 0, limit**2)
    return value * x if order else x.equals(0).select(1, value)


def _log_factor(name: str, order: int) -> float:
    return 2 / math.pi if name == "y" else (-1) ** (order + 1)


def _without_log(name: str, partner: str, order: int, square: np.ndarray) -> np.ndarray:
    x = np.sqrt(square)
    singular = _log_factor(name, order) * np.log(x) * _scipy(f"{partner}{order}", x)
    return (_scipy(f"{name}{order}", x) - singular) * x**order


def _second_kind_near_zero(name: str, partner: str, order: int, x: Reg, limit: float) -> Reg:
    """Each has a logarithm times its `partner` of the first kind, and for order 1 a pole."""
    rest = fitted(x * x, _reference(_without_log, name, partner, order), 0, limit**2)
    singular = _log_factor(name, order) * log(x) * _first_kind_near_zero(partner, order, x, limit)
    value = singular + (rest / x if order else rest)
    return x.equals(0).select(-math.inf if name == "y" else math.inf, value)


def _levelled_decay(order: float, inverse: np.ndarray) -> np.ndarray:
    return _scipy("kve", order, 1 / inverse) / np.sqrt(inverse)


def _scaled_k_far_out(order: float, x: Reg) -> Reg:
    return fitted(1 / x, _reference(_levelled_decay, order), 0, 1 / _DECAY_FROM) / root(x)


def _k(order: int, is_scaled: bool, x: Reg) -> Reg:
    def near_zero() -> Reg:
        value = _second_kind_near_zero("k", "i", order, x, _DECAY_FROM)
        return value * exp(x) if is_scaled else value

    def far_out() -> Reg:
        value = _scaled_k_far_out(order, x)
        return value if is_scaled else value * exp(-x)

    return either(x, x > _DECAY_FROM, far_out, near_zero)


def _amplitude(order: float, phase: float, is_sine: bool, inverse: np.ndarray) -> np.ndarray:
    wave = _scipy("hankel1e", order, 1 / inverse) * np.exp(1j * phase) / np.sqrt(inverse)
    return -wave.imag if is_sine else wave.real


def _wave(order: float, phase: float, x: Reg) -> Reg:
    """Return the real part of Hankel's function turned by `phase`, for large arguments."""
    in_cosine, in_sine = (
        fitted(1 / x, _reference(_amplitude, order, phase, is_sine), 0, 1 / _WAVES_FROM)
        for is_sine in (False, True)
    )
    return in_cosine.fma(cos(x), in_sine * sin(x)) / root(x)


def _j(order: int, x: Reg) -> Reg:
    def far_out() -> Reg:
        value = _wave(order, 0, abs(x))
        return (x < 0).select(-value, value) if order else value

    near_zero = _first_kind_near_zero("j", order, x, _WAVES_FROM)
    return patched(near_zero, abs(x) > _WAVES_FROM, far_out)


def _y(order: int, x: Reg) -> Reg:
    near_zero = _second_kind_near_zero("y", "j", order, x, _WAVES_FROM)
    return patched(near_zero, x > _WAVES_FROM, lambda: _wave(order, -math.pi / 2, x))


def _airy_near_zero(x: np.ndarray) -> np.ndarray:
    return _scipy("airy", x)[0]


def _airy_ai(x: Reg) -> Reg:
    """Away from zero it is a Bessel function of order a third."""
    argument, scale = abs(x) * root(abs(x)) * (2 / 3), root(abs(x) / 3)
    low, high = -((1.5 * _WAVES_FROM) ** (2 / 3)), (1.5 * _DECAY_FROM) ** (2 / 3)
    value = fitted(x, _airy_near_zero, low, high)
    value = patched(value, x < low, lambda: scale * _wave(1 / 3, math.pi / 6, argument))
    return patched(
        value,
        x > high,
        lambda: scale / math.pi * _scaled_k_far_out(1 / 3, argument) * exp(-argument),
    )


# They have SciPy's names.
FUNCTIONS: dict[str, Callable[..., Reg]] = {"airy": in_double(_airy_ai)}
for _order in (0, 1):
    FUNCTIONS |= {
        f"i{_order}": functools.partial(_i, _order),
        f"i{_order}e": functools.partial(_scaled_i, _order),
        f"k{_order}": in_double(functools.partial(_k, _order, False)),
        f"k{_order}e": in_double(functools.partial(_k, _order, True)),
        f"j{_order}": functools.partial(_j, _order),
        f"y{_order}": functools.partial(_y, _order),
    }
