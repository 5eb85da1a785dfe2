"""How far a load lies from the loads before it.

Real loads differ far more than sampling explains, so the spread is learned from the earlier loads.
A load is odd if it lies far from both their long run and their latest level, and if few of the
other loads have come near it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy

from whyodd.checks.loads.periods import LEAST_PERIODS

REMEMBERED = 400  # periods
RECENT = 7  # periods
HABIT_PERIODS = 62  # what comes again once in so many, or in two months of days, is no news
MOST_BASELINES = 100  # in a long table, several periods in a row share one
LEAST_SCORE = 1.0  # below any threshold that a user would set
# A history shows only so much: it gets these degrees of freedom for the least spread that is
# assumed, and however long it is, the tails stay this heavy.
PRIOR_FREEDOM, MOST_FREEDOM = 5, 60


@dataclass(frozen=True, eq=False)
class Measures:
    """Of some loads, oldest first. Values are on a scale where their spread is about even."""

    periods: np.ndarray  # (loads,): the place of each load's first period
    phases: np.ndarray  # (loads,): its weekday or month, or 0 for all
    values: np.ndarray  # (loads, measures)
    sizes: np.ndarray  # (loads, measures): the rows that each value rests on
    noise: np.ndarray  # (loads, measures): its variance from sampling alone
    families: np.ndarray  # (measures,): those with one number share their habits
    least_spread: float
    length: int = 1  # the periods in a load. Longer loads overlap

    def __getitem__(self, which: slice | np.ndarray) -> Self:
        names = "periods", "phases", "values", "sizes", "noise"
        return replace(self, **{name: getattr(self, name)[which] for name in names})


class Departure(NamedTuple):
    measure: int
    first: int  # with `last`, the places of the periods that it lasts for
    last: int
    score: float
    is_rise: bool
    usual: float  # the value that was expected


class UsualLoads:
    """What some earlier loads say of each measure."""

    def __init__(self, earlier: Measures) -> None:
        values, loads = earlier.values, len(earlier.values)
        self.centres = np.tile(np.median(values, 0), (12, 1))  # one for each phase
        phases, counts = np.unique(earlier.phases, return_counts=True)
        learned = phases[counts > 1]
        for phase in learned:
            self.centres[phase] = np.median(values[earlier.phases == phase], 0)
        residuals = values - self.centres[earlier.phases]
        self.recent = np.median(residuals[-RECENT:], 0)

        self.usual_size = np.median(earlier.sizes, 0)
        residuals = residuals / np.sqrt(self._smallness(earlier))
        # Steps between loads show the spread even if the level has moved at some time.
        lag = min(earlier.length + RECENT // 2, loads // 2)
        steps = np.abs(residuals[lag:] - residuals[:-lag]) / np.sqrt(2)
        spread = np.quantile(steps, 0.8, 0) / 1.282  # as for a normal distribution
        # The centres were fitted to these very loads, so a new load lies farther from them.
        independent, fitted = (loads - 1) / earlier.length + 1, max(len(learned), 1)
        self.variance = spread**2 * (independent + fitted) / max(independent - fitted, 1)
        self.freedom = min(independent - fitted + PRIOR_FREEDOM, MOST_FREEDOM)

    def _smallness(self, loads: Measures) -> np.ndarray:
        """Rows that come together are alike, so all of the variance grows as a load shrinks."""
        return np.maximum(self.usual_size / np.maximum(loads.sizes, 1), 1)

    def gaps(self, loads: Measures) -> np.ndarray:
        """From the nearer of the long run and the latest level."""
        residuals = loads.values - self.centres[loads.phases]
        return residuals - residuals.clip(np.minimum(self.recent, 0), np.maximum(self.recent, 0))

    def deviations(self, loads: Measures) -> np.ndarray:
        """The `gaps` in standard deviations."""
        variance = np.maximum(self.variance * self._smallness(loads), loads.noise)
        return self.gaps(loads) / np.sqrt(np.maximum(variance, loads.least_spread**2))

    def scores(self, deviations: np.ndarray, tests: int) -> np.ndarray:
        # SciPy is slow to load. If a normal curve gives no score to speak of, Student's t cannot.
        if math.erfc(np.abs(deviations).max(initial=0) / 2**0.5) * tests > 10**-LEAST_SCORE:
            return np.zeros(deviations.shape)
        chances = 2 * scipy.special.stdtr(self.freedom, -np.abs(deviations))
        return -np.log10(np.maximum(chances * tests, 1e-99))


def departures(loads: Measures, first_period: int, tests: int) -> Iterator[Departure]:
    """Of each load from `first_period` on. `tests` counts all the comparisons that are tried."""
    first = max(int(np.searchsorted(loads.periods, first_period)), LEAST_PERIODS)
    step = len(loads.periods[first:]) // MOST_BASELINES + 1
    told_until = np.full(loads.values.shape[1], -1)
    for start in range(first, len(loads.periods), step):
        baseline = UsualLoads(loads[max(start - REMEMBERED, 0) : start])
        scores = baseline.scores(baseline.deviations(loads[start : start + step]), tests)
        is_new = start + np.arange(len(scores))[:, None] > told_until
        odd = np.argwhere((scores > LEAST_SCORE) & is_new) + np.array([start, 0])
        if not len(odd):
            continue
        gaps, deviations = baseline.gaps(loads), baseline.deviations(loads)
        for load, measure in odd.tolist():
            gap, family = gaps[load, measure], loads.families == loads.families[measure]
            if load <= told_until[measure] or _is_habit(
                gaps[:, family] / gap, deviations[:, family]
            ):
                continue
            # It lasts while the loads are nearer to this one than to the usual.
            runs = scipy.ndimage.label(gaps[:, measure] / gap > 1 / 2)[0]
            run = first + np.flatnonzero(runs[first:] == runs[load])
            told_until[measure] = run[-1]
            score = baseline.scores(deviations[run, measure], tests).max()
            usual = baseline.centres[loads.phases[load], measure]
            began, ended = loads.periods[run[[0, -1]]].tolist()
            yield Departure(measure, began, ended, float(score), bool(gap > 0), usual)


def _is_habit(gaps: np.ndarray, deviations: np.ndarray) -> bool:
    """Whether other loads often come near the odd one's gap, which is 1, as monthly rent does."""
    runs = scipy.ndimage.label(gaps.max(1) > 1 / 2)[0]
    is_alike = ((gaps > 2 / 3) & (np.abs(deviations) > 3)).any(1)
    others = len(set(runs[is_alike])) - 1
    return others >= len(runs) / HABIT_PERIODS
