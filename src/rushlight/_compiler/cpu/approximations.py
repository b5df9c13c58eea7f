"""Transcendental functions on vectors of any width.

Each reduces its argument and sums a series, with as many terms as its precision needs.
`tests/compile/test_kernels.py` holds them to the bounds that `docs/compile.md` states.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rushlight._compiler.cpu.ir import Reg


class _Format(NamedTuple):
    integer: str
    fraction_bits: int
    bias: int
    ln2_parts: tuple[float, float]  # The first has few enough bits that its multiples are exact.
    exp_terms: int
    log_terms: int


_FORMATS = {
    "float": _Format("i32", 23, 127, (0.693359375, math.log(2) - 0.693359375), 7, 4),
    "double": _Format("i64", 52, 1023, (0.6931471803691238, 1.9082149292705877e-10), 13, 10),
}
# erf(x) = x P(x²) / Q(x²), fitted for the least relative error (2e-8) up to where it rounds to 1.
_ERF_LIMIT = 3.9192
_ERF_P = (1.12837915, 0.190377121, 0.0527455195, 0.00376453548, 0.000284889851, 2.05073558e-06)
_ERF_Q = (1.0, 0.502050073, 0.114097596, 0.0149670358, 0.00116233108, 3.80987756e-05)
_HALF_PI_PARTS = (1.5707963267341256, 6.077100506506192e-11)
_MAX_ANGLE = 2.0**19


def each_lane(name: str, *args: Reg) -> Reg:
    """Call the C library's function of that name on each lane."""
    first = args[0]
    function, name = first.function, name + "f" * (first.element == "float")
    if not first.width:
        return function.call(name, args, first.element)
    # A loop through memory, since unrolled calls would spill every register around each of them.
    slots = [function.entry_stack(first.element, first.width) for _ in args]
    for slot, arg in zip(slots, args):
        slot.store(arg)

    def call(lane: Reg) -> None:
        places = [slot.at(lane, first.element) for slot in slots]
        places[0].store(function.call(name, [x.load(first.element) for x in places], first.element))

    function.loop(0, first.width, 1, call)
    return slots[0].load(first.element, first.width)


def _polynomial(x: Reg, coefficients: Sequence[float]) -> Reg:
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total.fma(x, coefficient)
    return total


def _at_most(x: Reg, limit: float) -> Reg:
    return (x > limit).select(limit, x)  # Keeps NaN.


def _split_exponent(x: Reg) -> tuple[Reg, Reg]:
    """Return integers n and values e, with exp(x) = 2**n * (1 + e)."""
    form = _FORMATS[x.element]
    # Adding this rounds to an integer, and leaves that in the low bits.
    shifter = x.like(1.5 * 2.0**form.fraction_bits)
    shifted = x.fma(1 / math.log(2), shifter)
    n = shifted - shifter
    r = n.fma(-form.ln2_parts[1], n.fma(-form.ln2_parts[0], x))
    series = _polynomial(r, [1 / math.factorial(k) for k in range(2, form.exp_terms + 1)])
    exponent = shifted.convert("bitcast", form.integer) - shifter.convert("bitcast", form.integer)
    return exponent, series.fma(r * r, r)


def _power_of_two(n: Reg, like: Reg) -> Reg:
    form = _FORMATS[like.element]
    return ((n + form.bias) << form.fraction_bits).convert("bitcast", like.element)


def exp(x: Reg) -> Reg:
    form = _FORMATS[x.element]
    # Masked scores are -inf. Letting them underflow would be very slow on some processors.
    vanishes = x < -(form.bias + form.fraction_bits) * math.log(2)
    n, excess = _split_exponent(_at_most(vanishes.select(0, x), (form.bias + 2) * math.log(2)))
    half = n >> 1  # In two steps, since 2**n itself may be out of range.
    scale = _power_of_two(half, x)
    return vanishes.select(0, excess.fma(scale, scale) * _power_of_two(n - half, x))


def expm1(x: Reg) -> Reg:
    form = _FORMATS[x.element]
    n, excess = _split_exponent(_at_most((x < -40).select(-40, x), (form.bias + 2) * math.log(2)))
    half = n >> 1
    scale, rest = _power_of_two(half, x), _power_of_two(n - half, x)
    value = excess.fma(scale, scale - _power_of_two(half - n, x)) * rest
    return x.equals(0).select(x, value)


def tanh(x: Reg) -> Reg:
    size = _at_most(abs(x), 20)
    n, excess = _split_exponent(size + size)
    scale = _power_of_two(n, x)
    expm1 = excess.fma(scale, scale - 1)
    return (expm1 / (expm1 + 2)).intrinsic("copysign", x)


def log(x: Reg) -> Reg:
    form = _FORMATS[x.element]
    subnormal = x < 2.0 ** (1 - form.bias)
    bits = subnormal.select(x * 2.0**form.fraction_bits, x).convert("bitcast", form.integer)
    # x = 2**n * (1 + f), with 1 + f within a factor of the square root of 2 from 1.
    n = (bits - x.like(math.sqrt(0.5)).convert("bitcast", form.integer)) >> form.fraction_bits
    f = (bits - (n << form.fraction_bits)).convert("bitcast", x.element) - 1
    n = (n.convert("trunc", "i32") if x.element == "double" else n).convert("sitofp", x.element)
    n = subnormal.select(n - form.fraction_bits, n)
    # log(1 + f) = 2 atanh(s) = f - s (f - 2 s²/3 - 2 s⁴/5 - ...)
    s = f / (f + 2)
    series = _polynomial(s * s, [2 / (2 * k + 1) for k in range(1, form.log_terms + 1)])
    small = s.fma(series.fma(s * s, -f), n * form.ln2_parts[1])
    result = n.fma(form.ln2_parts[0], f + small)
    special = x.equals(0).select(-math.inf, (x < 0).select(math.nan, x))
    return ((x > 0) & (x < math.inf)).select(result, special)


def log1p(x: Reg) -> Reg:
    rounded = x + 1
    value = log(rounded) + (x - (rounded - 1)) / rounded  # The second term undoes the rounding.
    return rounded.equals(1).select(x, ((x > -1) & (x < math.inf)).select(value, log(rounded)))


def _atan2(y: Reg, x: Reg) -> Reg:
    steep = abs(y) > abs(x)
    slope = steep.select(abs(x), abs(y)) / steep.select(abs(y), abs(x))
    slope = abs(x).equals(abs(y)).select(x.equals(0).select(0, x.like(1)), slope)
    past_eighth = slope > math.sqrt(2) - 1
    t = past_eighth.select((slope - 1) / (slope + 1), slope)
    angle = t * _polynomial(t * t, [(-1) ** k / (2 * k + 1) for k in range(11)])
    angle = past_eighth.select(angle + math.pi / 4, angle)
    angle = steep.select(math.pi / 2 - angle, angle)
    leftwards = x.like(1).intrinsic("copysign", x) < 0
    return leftwards.select(math.pi - angle, angle).intrinsic("copysign", y)


def _root(x: Reg) -> Reg:
    return x.intrinsic("sqrt")


def _odd(function: Callable[[Reg], Reg]) -> Callable[[Reg], Reg]:
    return lambda x: function(abs(x)).intrinsic("copysign", x)


# Formulas that lose a few digits, and so serve single precision when worked in double.
_IN_DOUBLE: dict[str, Callable[..., Reg]] = {
    "exp2": lambda x: exp(x * math.log(2)),
    "log2": lambda x: log(x) * (1 / math.log(2)),
    "log10": lambda x: log(x) * (1 / math.log(10)),
    "sinh": _odd(lambda x: ((excess := expm1(x)) + 1 / (1 + 1 / excess)) * 0.5),
    "cosh": lambda x: ((value := exp(abs(x))) + 1 / value) * 0.5,
    "asinh": _odd(lambda x: log1p(x + x / (1 / x + _root(1 / (x * x) + 1)))),
    "acosh": lambda x: log(x + _root(x - 1) * _root(x + 1)),
    "atanh": _odd(lambda x: log1p(2 * x / (1 - x)) * 0.5),
    "atan2": _atan2,
    "atan": lambda x: _atan2(x, x.like(1)),
    "asin": lambda x: _atan2(x, _root((1 - x) * (1 + x))),
    "acos": lambda x: _atan2(_root((1 - x) * (1 + x)), x),
}


def other(name: str, *args: Reg) -> Reg:
    """Any further function of the C library."""
    if name not in _IN_DOUBLE or args[0].element != "float":
        return each_lane(name, *args)
    return _IN_DOUBLE[name](*[x.convert("fpext", "double") for x in args]).convert(
        "fptrunc", "float"
    )


def erf(x: Reg) -> Reg:
    if x.element != "float":
        return each_lane("erf", x)
    size = _at_most(abs(x), _ERF_LIMIT)
    square = size * size
    value = _at_most(size * _polynomial(square, _ERF_P) / _polynomial(square, _ERF_Q), 1)
    return (size >= _ERF_LIMIT).select(1, value).intrinsic("copysign", x)


def _sine(x: Reg, name: str, quarter_turns: int) -> Reg:
    if x.element != "float":
        return each_lane(name, x)
    shifter = 1.5 * 2.0**23
    shifted = x.fma(2 / math.pi, shifter)
    quadrant = shifted.convert("bitcast", "i32") + quarter_turns
    n = (shifted - shifter).convert("fpext", "double")
    r = n.fma(-_HALF_PI_PARTS[1], n.fma(-_HALF_PI_PARTS[0], x.convert("fpext", "double")))
    r = r.convert("fptrunc", "float")
    square = r * r
    sine = _polynomial(square, [(-1) ** k / math.factorial(2 * k + 1) for k in range(1, 5)])
    sine = (sine * square).fma(r, r).intrinsic("copysign", r)
    cosine = _polynomial(square, [(-1) ** k / math.factorial(2 * k) for k in range(6)])
    value = (quadrant & 1).equals(0).select(sine, cosine)
    value = (quadrant & 2).equals(0).select(value, -value)
    huge = abs(x) > _MAX_ANGLE
    any_huge = (
        x.function.call(f"llvm.vector.reduce.or.v{x.width}i1", [huge], "i1") if x.width else huge
    )
    return x.function.when(any_huge, [value], lambda: [huge.select(each_lane(name, x), value)])[0]


def sin(x: Reg) -> Reg:
    return _sine(x, "sin", 0)


def cos(x: Reg) -> Reg:
    return _sine(x, "cos", 1)


def power(x: Reg, y: Reg) -> Reg:
    """For single precision, exp(y log x) in double precision; special cases go to the library."""
    if x.element != "float" or not x.width:
        return (
            each_lane("pow", x, y)
            if x.element != "float"
            else power(x.splat(1), y.splat(1)).lane(0)
        )
    value = exp(y.convert("fpext", "double") * log(x.convert("fpext", "double")))
    value = value.convert("fptrunc", "float")
    special = ~((x > 0) & (x < math.inf) & (abs(y) < math.inf))
    any_special = x.function.call(f"llvm.vector.reduce.or.v{x.width}i1", [special], "i1")
    return x.function.when(
        any_special, [value], lambda: [special.select(each_lane("pow", x, y), value)]
    )[0]
