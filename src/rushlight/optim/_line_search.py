"""A line search for the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from rushlight._core.tensor import Tensor

SUFFICIENT_DECREASE, CURVATURE = 1e-4, 0.9


class Point(NamedTuple):
    """The objective at distance `t` along the search direction."""

    t: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(one: Point, other: Point, lowest: float, highest: float) -> float:
    """Return where the cubic through two points is least, within bounds."""
    left, right = (one, other) if one.t <= other.t else (other, one)
    middle = (lowest + highest) / 2
    if left.t == right.t:
        return middle
    bend = left.slope + right.slope - 3 * (right.loss - left.loss) / (right.t - left.t)
    square = bend * bend - left.slope * right.slope
    if not square >= 0:
        return middle
    root = math.sqrt(square)
    divisor = right.slope - left.slope + 2 * root
    if not divisor:  # A straight line.
        return highest if right.slope < 0 else lowest
    t = right.t - (right.t - left.t) * (right.slope + root - bend) / divisor
    return middle if math.isnan(t) else min(max(t, lowest), highest)


class WolfeSearch:
    """One search from `start`, which may call `evaluate` once and then `budget` more times."""

    def __init__(
        self, evaluate: Callable[[float], Point], start: Point, budget: int, resolution: float
    ) -> None:
        self.evaluate, self.start, self.budget, self.resolution = (
            evaluate,
            start,
            budget,
            resolution,
        )

    def _decreases(self, point: Point) -> bool:
        return point.loss <= self.start.loss + SUFFICIENT_DECREASE * point.t * self.start.slope

    def _is_flat(self, point: Point) -> bool:
        return abs(point.slope) <= -CURVATURE * self.start.slope

    def _probe(self, t: float) -> Point:
        self.budget -= 1
        return self.evaluate(t)

    def run(self, t: float) -> Point:
        """Return the best point found, starting at `t` and going further until it is passed."""
        previous, point = self.start, self.evaluate(t)
        for widened in range(self.budget):
            if not self._decreases(point) or (widened > 1 and point.loss >= previous.loss):
                return self._zoom(previous, point)
            if self._is_flat(point):
                return point
            if point.slope >= 0:
                return self._zoom(previous, point)
            nearest = point.t + 0.01 * (point.t - previous.t)
            previous, point = (
                point,
                self._probe(_cubic_minimum(previous, point, nearest, 10 * point.t)),
            )
        return _by_loss(self.start, point)[0]

    def _zoom(self, one: Point, other: Point) -> Point:
        """Narrow an interval that holds an acceptable point."""
        (low, high), was_near_end = _by_loss(one, other), False
        while self.budget > 0 and abs(high.t - low.t) >= self.resolution:
            left, right = sorted((low.t, high.t))
            t, margin = _cubic_minimum(low, high, left, right), 0.1 * (right - left)
            is_near_end = min(t - left, right - t) < margin
            if is_near_end and (was_near_end or t in (left, right)):  # It would crawl.
                t, is_near_end = min(max(t, left + margin), right - margin), False
            was_near_end, point = is_near_end, self._probe(t)
            if not self._decreases(point) or point.loss >= low.loss:
                low, high = _by_loss(low, point)
            elif self._is_flat(point):
                return point
            else:
                low, high = point, low if point.slope * (high.t - low.t) >= 0 else high
        return low


def _by_loss(one: Point, other: Point) -> tuple[Point, Point]:
    return (other, one) if other.loss < one.loss else (one, other)
