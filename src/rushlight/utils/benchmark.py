"""Timing a statement."""

from __future__ import annotations

import dataclasses
import statistics
import textwrap
import timeit
from collections.abc import Callable, Iterable
from typing import Any

import rushlight
from rushlight._core.state import settle_all

__all__ = ["Compare", "Measurement", "Timer"]


@dataclasses.dataclass(repr=False)
class Measurement:
    """The seconds that each of some blocks of `number_per_run` runs took."""

    number_per_run: int
    raw_times: list[float]
    title: str

    @property
    def times(self) -> list[float]:
        """The seconds for one run, in each block."""
        return [seconds / self.number_per_run for seconds in self.raw_times]

    mean = property(lambda self: statistics.fmean(self.times))
    median = property(lambda self: statistics.median(self.times))

    @property
    def iqr(self) -> float:
        """The distance between the quartiles of `times`."""
        low, _, high = statistics.quantiles(
            self.times * (2 if len(self.times) < 2 else 1), method="inclusive"
        )
        return high - low

    def __repr__(self) -> str:
        runs = f"{len(self.times)} measurements of {self.number_per_run} runs"
        return f"{self.title}\n  Median: {self.median * 1e6:.2f} us\n  {runs}"


class Timer:
    """Like `timeit.Timer`, with a warm-up and a fixed number of threads."""

    def __init__(
        self,
        stmt: str = "pass",
        setup: str = "pass",
        *,
        timer: Callable[[], float] = timeit.default_timer,
        globals: dict[str, Any] | None = None,
        label: str | None = None,
        sub_label: str | None = None,
        description: str | None = None,
        env: str | None = None,
        num_threads: int = 1,
    ) -> None:
        def now() -> float:
            settle_all("reading a timer")
            return timer()

        scope = {"torch": rushlight, **(globals or {})}
        self._timer = timeit.Timer(textwrap.dedent(stmt), textwrap.dedent(setup), now, scope)
        self._title = ": ".join(filter(None, (label or stmt, sub_label, description, env)))
        self._threads = num_threads

    def _seconds(self, number: int) -> float:
        before = rushlight.get_num_threads()
        rushlight.set_num_threads(self._threads)
        try:
            return self._timer.timeit(number)
        finally:
            rushlight.set_num_threads(before)

    def timeit(self, number: int = 1_000_000) -> Measurement:
        """Time one block of `number` runs."""
        self._seconds(max(number // 100, 2))
        return Measurement(number, [self._seconds(number)], self._title)

    def blocked_autorange(self, callback: Any = None, min_run_time: float = 0.2) -> Measurement:
        """Time blocks of at least a millisecond, for `min_run_time` seconds in all."""
        self._seconds(2)
        number, times = 1, [0.0]
        while self._seconds(number) < 1e-3:
            number *= 10
        while len(times) < 2 or sum(times) < min_run_time:
            times.append(self._seconds(number))
            if callback is not None:
                callback(number, times[-1])
        return Measurement(number, times[1:], self._title)


class Compare:
    """A table of measurements."""

    def __init__(self, results: Iterable[Measurement]) -> None:
        self._results = list(results)

    def __str__(self) -> str:
        return "\n".join(f"{x.median * 1e6:12.1f} us  {x.title}" for x in self._results)

    def print(self) -> None:
        """Print the table."""
        print(self)
