"""Sorts each column's values into groups of normal values, and the outliers.

Values past a gap are outliers, however many share the error. But a far group is normal if it is a
segment, as the large amounts of an enterprise plan are, or if it is too large to be an accident
and is no slip of the unit. A smooth tail, or a smaller minority, may get the benefit of the doubt.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whyodd.distributions.scales import Group, Scale
from whyodd.distributions.slips import unit_slips
from whyodd.distributions.tails import GAP, shared_prior
from whyodd.thresholds import COMMON_ROWS, HABIT, PRIVACY_FLOOR

# Both were set by hand.
NEAR = 1 / 8  # of a column's width. So small a gap makes no value odd
MINORITY_ROWS = 25  # the fewest in a far group of 5% of the rows, for the benefit of the doubt


class Sample(NamedTuple):
    """Some of one column's values."""

    ordered: np.ndarray  # finite, and one at least
    # Whether something else in the table accounts for the values from a low to a high one.
    is_segment: Callable[[float, float], bool] = lambda low, high: False
    step: float = 0.0  # this and the next two are as in `Scale`
    zero: float = np.nan
    of_logs: bool = False
    least_width: float = 0.0  # to measure gaps by, if the values spread less than this
    habit: float = HABIT  # the share of the values that makes a far group normal


class Grouping(NamedTuple):
    """A column's values without its outliers."""

    scale: Scale
    groups: list[Group]  # the main one first
    far: list[Group]  # those among them that a wide gap parts from the rest
    width: float  # of the middle 80% of the values, on the scale
    doubtful: list[np.ndarray]  # the values that got the benefit of the doubt, group by group


def sort_out(
    samples: Mapping[int, Sample], trusted: bool, is_lenient: bool = False
) -> dict[int, Grouping]:
    """`trusted` values have no outliers. `is_lenient` gives the benefit of the doubt."""
    wholes = {}
    for column, sample in samples.items():
        values = sample.ordered.astype(np.float64)
        values = values if trusted else _without_slips(values, sample)
        wholes[column] = Scale.of(values, sample.step, sample.zero, sample.of_logs).group(values)
    prior = shared_prior([tail for whole in wholes.values() for tail in whole.tails])
    groupings = {}
    for column, whole in wholes.items():
        groupings[column] = Grouping(whole.scale, [], [], _width(whole.places), [])
        _Sorter(samples[column], whole, groupings[column], prior, trusted, is_lenient).add(whole)
    return groupings


def _without_slips(values: np.ndarray, sample: Sample) -> np.ndarray:
    slipped = np.zeros(len(values), bool)
    for copy in unit_slips(values, sample.zero):
        slipped |= copy & (not sample.is_segment(*values[copy][[0, -1]]))
    return values[~slipped]


@dataclass(frozen=True)
class _Sorter:
    sample: Sample
    whole: Group
    grouping: Grouping
    prior: np.ndarray
    trusted: bool
    is_lenient: bool

    def add(self, group: Group, is_far: bool = False) -> Group:
        """Take in `group` as normal, less its outliers. Returns its main part."""
        scale, size, beyond = group.scale, len(group.values), []
        start, end = self._main_part(group, is_far)
        while end - start < len(group.values):  # peel off what lies past a gap, again and again
            beyond += [group.values[:start], group.values[end:]]
            group = scale.group(group.values[start:end])
            start, end = self._main_part(group, is_far)
        self.grouping.groups.append(group)
        for values in filter(len, beyond):
            (gap, hole), is_common = self._gaps(values), len(values) >= COMMON_ROWS
            # The more rows lie past a gap, the wider it must be to make them all outliers.
            near = max(2 * min(len(values) / len(self.whole.values) / HABIT, 1), NEAR)
            if is_common and self._is_expected(values, group):
                self.add(scale.group(values), is_far)
                continue
            if not (gap < near or self.trusted or (is_common and self._is_normal(values, size))):
                is_minority = len(values) >= max(HABIT / 2 * size, MINORITY_ROWS)
                if not (self.is_lenient and is_common and (hole < near or is_minority)):
                    continue
                self.grouping.doubtful.append(values)
            part = self.add(scale.group(values), is_far or gap >= near)
            if gap > 1 / 2 and len(part.values) >= PRIVACY_FLOOR:
                self.grouping.far.append(part)
        return group

    def _gaps(self, values: np.ndarray) -> tuple[float, float]:
        """How far the median of some values lies from the bulk, and the widest hole on the way.

        Both are in widths of all the other values. A smooth tail goes far, and has no wide hole.
        """
        places, far = self.whole.places, self.whole.scale.apply(values)
        start, end = np.searchsorted(places, far[0]), np.searchsorted(places, far[-1], "right")
        others = np.delete(places, slice(start, end))
        if far[0] > places[len(places) // 2]:
            way = places[start - 1 : start + (len(far) + 1) // 2]
        else:
            way = places[end - (len(far) + 1) // 2 : end + 1]
        width = max(_width(others), self.sample.least_width, 1e-30)
        return float(np.ptp(way) / width), float(np.diff(way).max(initial=0) / width)

    def _is_expected(self, values: np.ndarray, main: Group) -> bool:
        """Whether a gap is natural: that of 0 from amounts, or of a mostly constant column."""
        scale, far = main.scale, values[len(values) // 2]
        if scale.knee and far < scale.zero + scale.step / 2:
            return True
        # Only the size of a steady value says what is far from it, and only if it is an amount.
        size = main.centre - scale.zero
        is_amount = size > scale.step / 2 and self.sample.step > 0
        return main.is_steady and not (is_amount and abs(far - main.centre) > 10 * size)

    def _is_normal(self, values: np.ndarray, among: int) -> bool:
        is_habit = len(values) >= self.sample.habit * among
        return is_habit or self.sample.is_segment(values[0], values[-1])

    def _main_part(self, group: Group, is_far: bool) -> tuple[int, int]:
        """The start and the end of the values that go with the median."""
        size, (lower, upper) = len(group.values), group.tails
        low, high = len(lower.distances), size - len(upper.distances)
        if group.is_steady:
            # The other values, if there are enough of them, form a separate group.
            least = 1 if is_far else COMMON_ROWS
            if max(low, size - high) >= least:
                return low if low >= least else 0, high if size - high >= least else size
        elif cut := _wide_gap(group):
            return (0, cut) if 2 * cut >= size else (cut, size)
        return low - lower.count_before_gap(self.prior), high + upper.count_before_gap(self.prior)


def _width(ordered: np.ndarray) -> float:
    return float(ordered[-1 - len(ordered) // 10] - ordered[len(ordered) // 10])


def _wide_gap(group: Group) -> int:
    """Where two large groups part, or 0. Neither is a tail of the other, as it may be as large."""
    values = group.values
    edge = max(int(HABIT * len(values)), COMMON_ROWS)
    if len(values) < 2 * edge:
        return 0
    places = group.places
    gaps = np.diff(places)[edge - 1 : len(values) - edge]
    cut = edge + int(gaps.argmax())
    width = _width(max(places[:cut], places[cut:], key=len))
    skips = values[cut] - values[cut - 1] > 2.5 * group.scale.step
    return cut if skips and gaps.max() > GAP * width else 0
