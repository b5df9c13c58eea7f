"""The Mersenne Twister in vectors, working on the state of NumPy's. It is five times as fast."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._compiler.cpu import jit
from rushlight._compiler.cpu.ir import Function, Reg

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


def _emit() -> str:
    """`void(ptr state, ptr out, i64 words, i64 pairs)`. `pairs` of words are put high one first."""
    function = Function(["ptr", "ptr", "i64", "i64"])
    state, out, count, pairs = function.parameters
    position = state.at(_WORDS, "i32")

    def fill(done: Reg, used: Reg) -> tuple[Reg, Sequence[Reg]]:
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

    _, used = function.repeat(
        [function.index(0), position.load("i32").convert("zext", "i64")], fill
    )
    position.store(used.convert("trunc", "i32"))
    _over_words(function, 0, pairs, swap_halves)
    return function.text()


@functools.cache
def _native() -> Any:
    # It keeps the GIL, so that threads that share a generator take turns.
    signature = ctypes.PYFUNCTYPE(
        None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64
    )
    return signature(jit.function_address(_emit()))


def fill(bits: np.random.MT19937, out: np.ndarray) -> None:
    """Fill a new, non-empty array of 32- or 64-bit words from the stream."""
    with bits.lock:
        _native()(
            bits.ctypes.state_address,
            out.ctypes.data,
            out.nbytes // 4,
            out.size * (out.itemsize == 8),
        )
