"""The Mersenne Twister in vectors, working on the state of NumPy's. It is five times as fast."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._compiler.cpu.routines import Row
from rushlight._compiler.llvm.ir import Function, Reg

_WORDS, _SHIFT, _LANES = 624, 397, 8


def _over_words(function: Function, start: Any, stop: Any, body: Any) -> None:
    """Call `body(index, width)` on whole vectors, and then on the words that are left."""
    split = stop - ((stop - start) & _LANES - 1)
    function.loop(start, split, _LANES, lambda at: body(at, _LANES))
    function.loop(split, stop, 1, lambda at: body(at, 0))


def _twist(state: Reg) -> None:
    def renew(at: Reg, width: int, following: int, far: int) -> None:
        own, other, distant = (
            state.at(at + n, "i32").load("i32", width) for n in (0, following, far)
        )
        mixed = (own & 0x80000000) | (other & 0x7FFFFFFF)
        state.at(at, "i32").store(distant ^ mixed.binary("lshr", 1) ^ (-(mixed & 1) & 0x9908B0DF))

    wrap, last = _WORDS - _SHIFT, _WORDS - 1
    for start, stop, following, far in (
        (0, wrap, 1, _SHIFT),
        (wrap, last, 1, -wrap),
        (last, _WORDS, -last, -wrap),
    ):
        _over_words(
            state.function, start, stop, functools.partial(renew, following=following, far=far)
        )


def _tempered(word: Reg) -> Reg:
    word ^= word.binary("lshr", 11)
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ word.binary("lshr", 18)


def fill(scratch: Reg, state_row: Row, result: Row) -> None:
    """Fill a contiguous row with words, or with pairs of them that have the high one first."""
    function, state, out = scratch.function, state_row.start, result.start
    count = result.size * (result.dtype.itemsize // 4)
    position = state.at(_WORDS, "i32")

    def fill_some(done: Reg, used: Reg) -> tuple[Reg, Sequence[Reg]]:
        with function.if_(used >= _WORDS):
            _twist(state)
        used = (used >= _WORDS).select(0, used)
        step = (count - done < _WORDS - used).select(count - done, _WORDS - used)

        def emit(at: Reg, width: int) -> None:
            out.at(done + at, "i32").store(_tempered(state.at(used + at, "i32").load("i32", width)))

        _over_words(function, 0, step, emit)
        return done + step < count, [done + step, used + step]

    def swap_halves(at: Reg, width: int) -> None:
        both = out.at(at, "i64").load("i64", width)
        out.at(at, "i64").store((both << 32) | both.binary("lshr", 32))

    with function.if_(count > 0):
        start = [function.index(0), position.load("i32").convert("zext", "i64")]
        position.store(function.repeat(start, fill_some)[1].convert("trunc", "i32"))
    if result.dtype.itemsize == 8:
        _over_words(function, 0, result.size, swap_halves)
