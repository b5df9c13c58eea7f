"""CRC-32 of a member whose pieces were summed apart, on several threads."""

from __future__ import annotations

import functools
from collections.abc import Iterable

_POLYNOMIAL = 0xEDB88320
_ONE, _X = 1 << 31, 1 << 30  # The top bit is the constant term.


def _product(left: int, right: int) -> int:
    """Multiply two polynomials over GF(2), modulo CRC-32's."""
    result = 0
    for bit in reversed(range(32)):
        result ^= right * (left >> bit & 1)
        right = right >> 1 ^ _POLYNOMIAL * (right & 1)
    return result


@functools.lru_cache(256)
def _power_of_x(exponent: int) -> int:
    if not exponent:
        return _ONE
    half = _power_of_x(exponent // 2)
    return _product(_product(half, half), _X if exponent % 2 else _ONE)


def joined(pieces: Iterable[tuple[int, int]]) -> int:
    """Return the checksum of consecutive pieces, each given as its checksum and its length."""
    total = 0
    for checksum, nbytes in pieces:
        total = checksum ^ (total and _product(total, _power_of_x(8 * nbytes)))
    return total
