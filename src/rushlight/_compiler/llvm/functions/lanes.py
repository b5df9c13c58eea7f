"""What the functions are written in: branches and loops over lanes, and polynomials."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler.llvm.ir import Reg

# A function of an array of doubles that is smooth over an interval, and accurate to the last place.
Reference = Callable[[np.ndarray], Any]
_NODES = 192
_NEGLIGIBLE = {"float": 2.0**-26, "double": 2.0**-53}


def each_lane(compute: Callable[..., Reg], *args: Reg) -> Reg:
    """Apply a function of scalars to each lane."""
    function, element, width = args[0].function, args[0].element, args[0].width
    if not width:
        return compute(*args)
    # A loop through memory, since unrolled calls would spill every register around each of them.
    slots = [function.entry_stack(element, width) for _ in args]
    for slot, arg in zip(slots, args):
        slot.store(arg)

    def call(lane: Reg) -> None:
        places = [slot.at(lane, element) for slot in slots]
        places[0].store(compute(*[place.load(element) for place in places]))

    function.loop(0, width, 1, call)
    return slots[0].load(element, width)


def from_library(name: str, *args: Reg) -> Reg:
    """Call the C library's function of that name on each lane."""
    function, element = args[0].function, args[0].element
    name += "f" * (element == "float")
    return each_lane(lambda *lanes: function.call(name, lanes, element), *args)


def any_lane(condition: Reg) -> Reg:
    if not condition.width:
        return condition
    return condition.function.call(f"llvm.vector.reduce.or.v{condition.width}i1", [condition], "i1")


def patched(value: Reg, condition: Reg, compute: Callable[[], Reg]) -> Reg:
    """Return `value` with `compute()` where `condition` holds. It runs only if a lane needs it."""
    return value.function.when(
        any_lane(condition), [value], lambda: [condition.select(compute(), value)]
    )[0]


def either(x: Reg, condition: Reg, if_true: Callable[[], Reg], if_false: Callable[[], Reg]) -> Reg:
    return patched(patched(x, condition, if_true), ~condition, if_false)


def iterate(
    holds: Callable[..., Reg], step: Callable[..., Sequence[Reg]], *values: Reg
) -> list[Reg]:
    """Replace each lane's `values` by `step(*values)`, for as long as `holds(*values)` in it."""

    def once(going: Reg, *current: Reg) -> tuple[Reg, Sequence[Reg]]:
        following = [going.select(new, old) for new, old in zip(step(*current), current)]
        going = holds(*following)
        return any_lane(going), [going, *following]

    function, going = values[0].function, holds(*values)
    return function.when(
        any_lane(going), values, lambda: function.repeat([going, *values], once)[1:]
    )


def in_double(compute: Callable[..., Reg]) -> Callable[..., Reg]:
    """Have a formula that loses a few digits work in double precision."""

    def widened(*args: Reg) -> Reg:
        if args[0].element == "double":
            return compute(*args)
        return compute(*[x.convert("fpext", "double") for x in args]).convert("fptrunc", "float")

    return widened


def at_most(x: Reg, limit: Any) -> Reg:
    return (x > limit).select(limit, x)  # Keeps NaN.


def at_least(x: Reg, limit: Any) -> Reg:
    return (x < limit).select(limit, x)


def root(x: Reg) -> Reg:
    return x.intrinsic("sqrt")


def with_sign(size: Reg, source: Reg) -> Reg:
    return size.intrinsic("copysign", source)


def odd(function: Callable[[Reg], Reg]) -> Callable[[Reg], Reg]:
    """Extend a function that is not negative from sizes to all numbers."""
    return lambda x: with_sign(function(abs(x)), x)


def is_whole(x: Reg) -> Reg:
    return x.intrinsic("trunc").equals(x)


def is_odd(x: Reg) -> Reg:
    return is_whole(x) & ~is_whole(x * 0.5)


def polynomial(x: Reg, coefficients: Sequence[float]) -> Reg:
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total.fma(x, coefficient)
    return total


@functools.cache
def _chebyshev_series(reference: Reference, low: float, high: float, element: str) -> list[float]:
    """Return the series of `reference` over an interval, as far as the precision can tell."""
    odds = 2 * np.arange(_NODES) + 1
    # Whole turns are taken off as integers, or their rounding would show in the coefficients.
    cosines = np.cos(np.outer(np.arange(_NODES // 2), odds) % (4 * _NODES) * (np.pi / 2 / _NODES))
    values = np.asarray(reference((high + low) / 2 + (high - low) / 2 * cosines[1]), float)
    mean = values.mean()
    series = (cosines * (values - mean)).sum(1) * (2 / _NODES)
    series[0] = mean + series[0] / 2
    # The last coefficients show the noise in the reference.
    floor = max(_NEGLIGIBLE[element] * abs(values).max(), 2 * abs(series[-32:]).max())
    return series[: np.flatnonzero(abs(series) > floor)[-1] + 1].tolist()


def fitted(x: Reg, reference: Reference, low: float, high: float) -> Reg:
    """Approximate `reference` from `low` to `high`, by a series that is worked out here and now."""
    first, *rest = _chebyshev_series(reference, low, high, x.element)
    doubled = x.fma(4 / (high - low), -2 * (high + low) / (high - low))
    total, previous = x.like(rest.pop()), x.like(0)
    for coefficient in reversed(rest):  # Clenshaw's recurrence.
        total, previous = doubled.fma(total, coefficient - previous), total
    return (doubled * 0.5).fma(total, -previous) + first
