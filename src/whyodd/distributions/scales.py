"""The scale that suits a column: linear, or logarithmic for skewed amounts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from whyodd.distributions.tails import Tail
from whyodd.thresholds import COMMON_ROWS, HABIT


@dataclass(frozen=True)
class Scale:
    step: float  # between neighbouring values
    zero: float = np.nan  # where the true zero lies; NaN if there is none, as for a date
    knee: float = 0.0  # from this far off zero, the scale is logarithmic; 0 if it never is
    of_logs: bool = False  # whether the values are logarithms already

    @classmethod
    def of(cls, ordered: np.ndarray, step: float, zero: float, of_logs: bool = False) -> Self:
        distinct, counts = np.unique(ordered, return_counts=True)
        common = counts >= COMMON_ROWS
        if common.sum() > 2 and counts[common].sum() >= 0.9 * len(ordered):
            step = max(step, float(np.diff(distinct[common]).min()))  # as in 5, 10, 15
        step = max(step, 1e-5 * max(abs(np.nan_to_num(zero)), 1))  # what a float32 can tell apart
        positive = ordered[ordered > zero + step / 2]
        if len(positive) >= COMMON_ROWS and np.mean(ordered < zero - step / 2) < HABIT:
            low, middle, high = positive[(np.array([0.1, 0.5, 0.9]) * len(positive)).astype(int)]
            skew = (high - middle) / (middle - low + step)
            # A few values can hide their skew, so their width counts too.
            if skew > 2 - 4 / np.sqrt(len(positive)) and high - zero > 3 * (low - zero):
                return cls(step, zero, knee=step)
        return cls(step, zero, of_logs=of_logs)

    def apply(self, values: np.ndarray) -> np.ndarray:
        if not self.knee:
            return values
        return np.sign(values - self.zero) * np.log1p(np.abs(values - self.zero) / self.knee)

    def undo(self, places: np.ndarray) -> np.ndarray:
        if not self.knee:
            return places
        return self.zero + np.sign(places) * self.knee * np.expm1(np.minimum(np.abs(places), 200))

    def distances(self, values: np.ndarray, centre: float, steps_in: Any) -> np.ndarray:
        """From `centre` on this scale, after moving each value `steps_in` steps towards it."""
        offsets = values - centre
        moved = centre + np.sign(offsets) * np.maximum(np.abs(offsets) - steps_in * self.step, 0)
        return np.abs(self.apply(moved) - self.apply(np.array(centre)))

    def group(self, ordered: np.ndarray) -> "Group":
        centre = float(ordered[(len(ordered) - 1) // 2])
        lower, upper = ordered[ordered < centre], ordered[ordered > centre]
        is_steady = 2 * (len(lower) + len(upper)) < len(ordered)
        tails = self._tail(lower, centre, is_steady), self._tail(upper, centre, is_steady)
        return Group(self, ordered, centre, is_steady, tails)

    def _tail(self, side: np.ndarray, centre: float, is_steady: bool) -> Tail:
        # A rounded value stands for its whole step. Multiples of the golden ratio spread equal
        # values evenly over it, with no random numbers.
        dither = np.arange(len(side)) * 0.618034 % 1 * 0.98 + 0.01
        distances = np.sort(self.distances(side, centre, dither))
        one_step = self._span(centre, max(self.step, 1e-12 * abs(centre)))  # or rounding loses it
        unit = float(distances[(len(side) - 1) // 2]) if len(side) else 0
        if is_steady and abs(centre - self.zero) > self.step / 2:
            # Nearly all values are equal, so only their size says what is far.
            unit = min(unit, self._span(centre, abs(centre - self.zero) / 10))
        # On a log scale the light shapes cover power laws. But tiny amounts are seldom errors.
        is_lower = len(side) > 0 and side[0] < centre
        may_be_heavy = is_lower or not (self.knee or self.of_logs)
        return Tail(distances, max(unit, one_step / 2), may_be_heavy)

    def _span(self, start: float, length: float) -> float:
        return float(self.distances(np.array(start + length), start, 0))


@dataclass(frozen=True, eq=False)
class Group:
    """Values that go together."""

    scale: Scale
    values: np.ndarray  # sorted
    centre: float  # their median
    is_steady: bool  # whether most of them equal it
    tails: tuple[Tail, Tail]  # the lower and the upper

    @cached_property
    def places(self) -> np.ndarray:
        """The values on their scale."""
        return self.scale.apply(self.values)
