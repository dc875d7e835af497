"""A search along a line for a step that meets the strong Wolfe conditions.

This is algorithms 3.5 and 3.6 of Nocedal and Wright, Numerical Optimization: lengthen the step until a good one is
bracketed, and then narrow the bracket. The constants and safeguards are those that give PyTorch's steps.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from rushlight._core.tensor import Tensor

_SUFFICIENT_DECREASE = 1e-4
_CURVATURE = 0.9
_SMALLEST_MOVE = 1e-9


class Point(NamedTuple):
    """The function at some distance along the line."""

    distance: float
    loss: float
    grad: Tensor
    slope: float


class LineSearch:
    """One search from `start`. After its first try it may make `retries` more.

    `scale` is the most that a unit of distance moves any parameter.
    """

    def __init__(self, evaluate: Callable[[float], Point], start: Point, scale: float, retries: int) -> None:
        self._evaluate, self._start, self._scale, self._retries = evaluate, start, scale, retries
        self.evaluations = 0

    def run(self, distance: float) -> Point:
        """A point that meets the conditions, or else the best one found. The first try is at `distance`."""
        previous, point = self._start, self._try(distance)
        while self._may_retry():
            if not self._descends_enough(point) or (self.evaluations > 2 and point.loss >= previous.loss):
                return self._narrow(previous, point)
            if self._is_flat_enough(point):
                return point
            if point.slope >= 0:
                return self._narrow(previous, point)
            nearest = point.distance + 0.01 * (point.distance - previous.distance)
            previous, point = point, self._try(_cubic_minimum(previous, point, nearest, 10 * point.distance))
        return _by_loss(self._start, point)[0]

    def _narrow(self, first: Point, second: Point) -> Point:
        best, other = _by_loss(first, second)
        was_near_an_end = False
        while self._may_retry():
            low, high = sorted((best.distance, other.distance))
            if (high - low) * self._scale < _SMALLEST_MOVE:
                break
            distance, margin = _cubic_minimum(best, other, low, high), 0.1 * (high - low)
            # A try near an end hardly narrows the bracket, so that is allowed only once in a row.
            is_near_an_end = min(high - distance, distance - low) < margin
            if is_near_an_end and (was_near_an_end or not low < distance < high):
                distance, is_near_an_end = min(max(distance, low + margin), high - margin), False
            was_near_an_end = is_near_an_end

            point = self._try(distance)
            if not self._descends_enough(point) or point.loss >= best.loss:
                best, other = _by_loss(best, point)
            elif self._is_flat_enough(point):
                return point
            else:
                has_overshot = point.slope * (other.distance - best.distance) >= 0
                best, other = point, best if has_overshot else other
        return best

    def _try(self, distance: float) -> Point:
        self.evaluations += 1
        return self._evaluate(distance)

    def _may_retry(self) -> bool:
        return self.evaluations <= self._retries

    def _descends_enough(self, point: Point) -> bool:
        return point.loss <= self._start.loss + _SUFFICIENT_DECREASE * point.distance * self._start.slope

    def _is_flat_enough(self, point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * self._start.slope


def _by_loss(first: Point, second: Point) -> tuple[Point, Point]:
    return (second, first) if second.loss < first.loss else (first, second)


def _cubic_minimum(first: Point, second: Point, low: float, high: float) -> float:
    """Where in [low, high] the cubic with both points' losses and slopes is least. The middle, if it has no minimum."""
    left, right = (first, second) if first.distance <= second.distance else (second, first)
    width = right.distance - left.distance
    try:
        bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width
        root = math.sqrt(bend * bend - left.slope * right.slope)
        minimum = right.distance - width * (right.slope + root - bend) / (right.slope - left.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        minimum = math.nan
    return (low + high) / 2 if math.isnan(minimum) else min(max(minimum, low), high)
