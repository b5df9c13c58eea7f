"""Samplers that use the random stream an element at a time, each as much as its draws call for.

Gamma is Marsaglia and Tsang's method (2000). Poisson and binomial are Hörmann's transformed
rejection (1993) for a mean of 10 or more, and count waiting times below that. PyTorch uses the same
methods, and the words are used in its order, so a seed gives its numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler.cpu.routines import Row
from rushlight._compiler.llvm.ir import Reg

_LARGE_MEAN = 10


def _libm(name: str) -> Callable[..., Reg]:
    return lambda *args: args[0].function.call(name, args, "double")


_log, _log1p, _exp, _pow, _sin, _cos, _lgamma = map(
    _libm, ("log", "log1p", "exp", "pow", "sin", "cos", "lgamma")
)


def _choose(condition: Reg, if_true: Callable[[], Reg], otherwise: Reg) -> Reg:
    """Like `select`, but `if_true` is computed, and draws, only where it is chosen."""
    return condition.function.when(condition, [otherwise], lambda: [if_true()])[0]


class _Stream:
    """NumPy's twister, by its function for 64 bits, and a flag and a value for a spare normal."""

    def __init__(self, state: Row, spare: Row, next_bits: Reg) -> None:
        self.function, self.state, self.spare = next_bits.function, state.start, spare.start
        self.next_bits = next_bits.convert("inttoptr", "ptr")

    def number(self, value: float) -> Reg:
        return self.function.constant(value, "double")

    def uniform(self) -> Reg:
        bits = self.function.call(self.next_bits, [self.state], "i64")
        return (bits & 2**53 - 1).convert("sitofp", "double") * 2.0**-53

    def normal(self) -> Reg:
        held, value = self.spare.load("double"), self.spare.at(1, "double")
        self.spare.store(1 - held)

        def pair() -> Reg:
            angle = self.uniform() * (2 * math.pi)
            radius = (_log1p(-self.uniform()) * -2).intrinsic("sqrt")
            value.store(radius * _sin(angle))
            return radius * _cos(angle)

        return _choose(held.equals(0), pair, value.load("double"))

    def until_accepted(self, attempt: Callable[[], tuple[Reg, Reg]]) -> Reg:
        def once(_: Reg) -> tuple[Reg, Sequence[Reg]]:
            accepted, value = attempt()
            return ~accepted, [value]

        return self.function.repeat([self.number(0)], once)[0]

    def count_while(self, first: float, step: Callable[[Reg], tuple[Reg, Reg]]) -> Reg:
        """Count how often `step(total)`, which also gives the next total, holds in a row."""

        def once(count: Reg, total: Reg) -> tuple[Reg, Sequence[Reg]]:
            holds, total = step(total)
            return holds, [count + 1, total]

        return self.function.repeat([self.number(-1), self.number(first)], once)[0]


def _gamma(stream: _Stream, shape: Reg) -> Reg:
    def draw() -> Reg:
        # A shape under 1 is raised by 1, and the result scaled down to match.
        small = shape < 1
        scale = _choose(small, lambda: _pow(1 - stream.uniform(), 1 / shape), stream.number(1))
        d = small.select(shape + 1, shape) - float(np.float32(1 / 3))
        c = 1 / (d * 9).intrinsic("sqrt")

        def in_range() -> tuple[Reg, Reg]:
            x = stream.normal()
            return ~(c * x + 1 <= 0), x

        def attempt() -> tuple[Reg, Reg]:
            x = stream.until_accepted(in_range)
            root, square, u = c * x + 1, x * x, 1 - stream.uniform()
            v = root * root * root
            squeezed = u < 1 - square * square * 0.0331
            exact = lambda: _log(u) < square * 0.5 + d * (1 - v + _log(v))  # noqa: E731
            return _choose(~squeezed, exact, squeezed), scale * d * v

        return stream.until_accepted(attempt)

    return _choose(shape.differs(0), draw, shape)


def _transformed_rejection(
    stream: _Stream,
    hat: Sequence[Reg],
    squeeze: Reg,
    last: Any,
    log_density: Callable[[Reg], Reg],
) -> Reg:
    """Draw an integer from 0 to `last`. `hat` is the papers' a, b and c, and the hat's height."""
    a, b, centre, height = hat

    def attempt() -> tuple[Reg, Reg]:
        u, v = stream.uniform() - 0.5, stream.uniform()
        margin = 0.5 - abs(u)
        k = ((a * 2 / margin + b) * u + centre).intrinsic("floor")
        inside, squeezed = ~((k < 0) | (k > last)), (margin >= 0.07) & (v <= squeeze)
        exact = lambda: _log(v * height / (a / (margin * margin) + b)) <= log_density(k)  # noqa: E731
        return inside & _choose(inside & ~squeezed, exact, squeezed), k

    return stream.until_accepted(attempt)


def _poisson(stream: _Stream, rate: Reg) -> Reg:
    def by_rejection() -> Reg:
        b = rate.intrinsic("sqrt") * 2.53 + 0.931
        hat = b * 0.02483 - 0.059, b, rate + 0.43, 1.1328 / (b - 3.4) + 1.1239
        return _transformed_rejection(
            stream,
            hat,
            0.9277 - 3.6224 / (b - 2),
            math.inf,
            lambda k: k * _log(rate) - rate - _lgamma(k + 1),
        )

    def by_waiting() -> Reg:
        least = _exp(-rate)

        def arrive(product: Reg) -> tuple[Reg, Reg]:
            product *= stream.uniform()
            return product > least, product

        return stream.count_while(1, arrive)

    few = _choose((rate > 0) & (rate < _LARGE_MEAN), by_waiting, stream.number(0))
    return _choose(rate >= _LARGE_MEAN, by_rejection, few)


def _binomial(stream: _Stream, trials: Reg, chance: Reg) -> Reg:
    mirrored = chance > 0.5  # Then failures are counted.
    p = mirrored.select(1 - chance, chance)
    mean = trials * p

    def by_rejection() -> Reg:
        spread, mode = (mean * (1 - p)).intrinsic("sqrt"), ((trials + 1) * p).intrinsic("floor")
        b = spread * 2.53 + 1.15
        hat = b * 0.0248 - 0.0873 + p * 0.01, b, mean + 0.5, (5.1 / b + 2.83) * spread

        def over_mode(k: Reg) -> Reg:
            ways = [_lgamma(x + 1) + _lgamma(trials - x + 1) for x in (mode, k)]
            return ways[0] - ways[1] + (k - mode) * _log(p / (1 - p))

        return _transformed_rejection(stream, hat, 0.92 - 4.2 / b, trials, over_mode)

    def by_waiting() -> Reg:
        log_failure = _log1p(-p)

        def succeed(used: Reg) -> tuple[Reg, Reg]:
            used += (_log(stream.uniform()) / log_failure).intrinsic("ceil")
            return used <= trials, used

        return stream.count_while(0, succeed)

    none, certain = (trials <= 0) | (chance <= 0), p <= 0
    drawn = certain.select(stream.number(0), math.nan)
    drawn = _choose(~none & ~certain & (mean < _LARGE_MEAN), by_waiting, drawn)
    drawn = _choose(~none & ~certain & (mean >= _LARGE_MEAN), by_rejection, drawn)
    return none.select(0, mirrored.select(trials - drawn, drawn))


def _for_each_element(sampler: Callable[..., Reg]) -> Callable[..., None]:
    """Return a routine that fills a row of doubles, given rows of them as its parameters."""

    def body(scratch: Reg, state: Row, spare: Row, result: Row, *rest: Any) -> None:
        *parameters, next_bits = rest
        stream = _Stream(state, spare, next_bits)

        def draw(at: Reg) -> None:
            result.at(at).store(sampler(stream, *[row.at(at).load("double") for row in parameters]))

        scratch.function.loop(0, result.size, 1, draw)

    return body


def shuffle(scratch: Reg, order: Row, words: Row) -> None:
    """Swap each element but the last with itself or a later one, which its word picks."""

    def swap(at: Reg) -> None:
        ahead = words.at(at).load("i32").convert("zext", "i64").binary("urem", order.size - at)
        places = order.at(at), order.at(at + ahead)
        values = [place.load("i64") for place in places]
        for place, value in zip(places, values[::-1]):
            place.store(value)

    scratch.function.loop(0, order.size - 1, 1, swap)


_SAMPLERS = {"normal": _Stream.normal, "gamma": _gamma, "poisson": _poisson, "binomial": _binomial}
ROUTINES = {name: _for_each_element(sampler) for name, sampler in _SAMPLERS.items()}  # type: ignore[arg-type]
