"""The order of equal elements in results that are not stable.

PyTorch leaves that order unspecified, yet a seeded program's numbers depend on it. On Linux it is
what quicksort and quickselect leave behind. Both consist of Hoare partitions, and the swaps of one
partition follow from running counts, so all ranges of all rows are partitioned at once.

Each function takes rows of *ranks*, which are equal for equal elements and count the smaller ones.
"""

from __future__ import annotations

import numpy as np

# Quicksort leaves ranges this short to an insertion sort, which is stable.
SHORT_RANGE = 16
# Longer rows keep the stable order, which is many times quicker to find.
LONGEST_ROW = 1 << 15


def _running_count(flags: np.ndarray) -> np.ndarray:
    """Return how many flags are set before each position, and last how many in all."""
    counts = np.zeros(flags.size + 1, np.intp)
    flags.cumsum(out=counts[1:])
    return counts


class _Rows:
    """Rows laid end to end. An item holds its rank in the high half, and its origin in the low."""

    def __init__(self, ranks: np.ndarray) -> None:
        self.shape, self.size = ranks.shape, ranks.shape[1]
        self.items = (ranks << 32 | np.arange(self.size)).ravel()
        self.starts = np.arange(len(ranks)) * self.size

    def rank(self, at: np.ndarray) -> np.ndarray:
        return self.items[at] >> 32

    def swap(self, first: np.ndarray, second: np.ndarray) -> None:
        self.items[first], self.items[second] = self.items[second], self.items[first]

    def order(self, first: np.ndarray, second: np.ndarray) -> None:
        wrong = self.rank(first) > self.rank(second)
        self.swap(first[wrong], second[wrong])

    def partition(
        self, pivots: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Partition each range `low:high`. Return where its lower part ends and its upper begins.

        The n-th item from the left that is not below the pivot changes places with the n-th from
        the right that is not above it, for as long as those have not crossed.
        """
        lengths = high - low
        ends = lengths.cumsum()
        begins = ends - lengths
        at = np.arange(ends[-1]) + (low - begins).repeat(lengths)
        excess = self.rank(at) - pivots.repeat(lengths)
        is_upper, is_lower = excess >= 0, excess <= 0
        uppers, lowers = _running_count(is_upper), _running_count(is_lower)
        # The lower items after each item, less the upper ones before it.
        balance = (lowers[ends] + uppers[begins]).repeat(lengths) - lowers[1:] - uppers[:-1]
        left, right = (
            (is_upper & (balance > 0)).nonzero()[0],
            (is_lower & (balance < 0)).nonzero()[0],
        )
        first, last = left.searchsorted(begins), left.searchsorted(ends)
        mirrored = (first + last - 1).repeat(last - first) - np.arange(len(left))
        self.swap(at[left], at[right[mirrored]])
        side = np.sign(excess) - 2 * balance
        below, above = _running_count(side < 0), _running_count(side > 0)
        return low + below[ends] - below[begins], high - above[ends] + above[begins]

    def split(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Partition each range around the median of three of its items, and return the cut."""
        second, middle, last = low + 1, (low + high) >> 1, high - 1
        a, b, c = self.rank(second), self.rank(middle), self.rank(last)
        rising = np.where(b < c, middle, np.where(a < c, last, second))
        self.swap(
            low, np.where(a < b, rising, np.where(a < c, second, np.where(b < c, last, middle)))
        )
        return self.partition(self.rank(low), second, high)[0]

    def sorted_origins(self, count: int) -> np.ndarray:
        """Quicksort the first `count` items of each row, and return where they came from."""
        head = self.items.reshape(self.shape)[:, :count]
        ranked, is_tied = np.sort(head >> 32), np.zeros(self.shape, bool)
        is_tied[:, : count - 1] = ranked[:, 1:] == ranked[:, :-1]
        ties, low, high = _running_count(is_tied), self.starts, self.starts + count
        for _ in range(2 * (count.bit_length() - 1)):  # Where quicksort gives up.
            # A range without ties has only one order.
            pending = (high - low > SHORT_RANGE) & (ties[high - 1] > ties[low])
            if not pending.any():
                break
            low, high = low[pending], high[pending]
            cut = self.split(low, high)
            low, high = np.stack([low, cut], 1).ravel(), np.stack([cut, high], 1).ravel()
        order = (head >> 32).astype(np.uint16).argsort(kind="stable")
        return np.take_along_axis(head, order, -1) & 0xFFFFFFFF


def of_sort(ranks: np.ndarray, count: int) -> np.ndarray:
    """Return the positions that quicksort puts in order."""
    return _Rows(ranks).sorted_origins(count)


def of_top(ranks: np.ndarray, count: int) -> np.ndarray:
    """Return the first `count` positions, by selecting the last of them and sorting the others."""
    rows = _Rows(ranks)
    low, high, target = rows.starts.copy(), rows.starts + rows.size, rows.starts + count - 1
    while (pending := (high - low > 3).nonzero()[0]).size:
        cut = rows.split(low[pending], high[pending])
        is_above = cut <= target[pending]
        low[pending[is_above]], high[pending[~is_above]] = cut[is_above], cut[~is_above]
    for offset in (0, 1, 0):
        first = (low + offset)[high - low > offset + 1]
        rows.order(first, first + 1)
    last = rows.items[target, None] & 0xFFFFFFFF
    return np.concatenate([rows.sorted_origins(count - 1), last], 1) if count > 1 else last


def of_kth(ranks: np.ndarray, count: int) -> np.ndarray:
    """Return the position that quickselect, with sentinels at both ends, takes as the `count`th."""
    rows = _Rows(ranks)
    low, last, target = rows.starts, rows.starts + rows.size - 1, rows.starts + count - 1
    while True:
        is_pair, pending = last - low == 1, last - low > 1
        rows.order(low[is_pair], last[is_pair])
        if not pending.any():
            return rows.items[rows.starts + count - 1, None] & 0xFFFFFFFF
        low, last, target = low[pending], last[pending], target[pending]
        rows.swap((low + last) >> 1, low + 1)
        for pair in ((low + 1, last), (low, last), (low + 1, low)):
            rows.order(*pair)
        end, begin = rows.partition(rows.rank(low), low + 2, last)
        rows.swap(low, pivot := end - 1)
        low, last = (
            np.where(pivot <= target, begin, low),
            np.where(pivot >= target, pivot - 1, last),
        )
