"""How far the dates and counters of a later table have moved on, by that table's own rows.

A model cannot know when it is used, and must not ask the clock. So 2036 is normal among rows of
2036, and a wrong year among rows of 2026. A reading past its column's horizon is judged.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from whyodd.columns import Cells, Schema, State
from whyodd.columns.quantities import LIMIT, REACH, Quantity
from whyodd.thresholds import COMMON_ROWS, HABIT
from whyodd.totals.total import Total

MONTHS = 18  # in one drift
FARTHEST = 1000 * MONTHS  # a whole table that lies farther out has another unit, or a placeholder


class Period(NamedTuple):
    """Of one column in the table at hand, as readings."""

    start: float  # with `end`, the months that hold the middle 80% of its rows
    end: float
    horizon: float  # the first reading that is too late


@dataclass(frozen=True)
class PeriodOf(Total[Period | None]):
    """Its parts count the rows by the months that they lie past the fitted period."""

    place: int
    column: Quantity = field(compare=False)

    def of(self, cells: Cells) -> Counter[float]:
        if not cells.has(self.place):
            return Counter()
        readings = cells.per_value(self.place, self.column.convert).to_numpy()
        months = (readings[np.isfinite(readings)] - self.column.end) / self.column.drift * MONTHS
        found, rows = np.unique(np.floor(months + 1).clip(0, FARTHEST), return_counts=True)
        return Counter(dict(zip(found.tolist(), rows.tolist(), strict=True)))

    def result(self, merged: Counter[float]) -> Period | None:
        if (rows := merged.total()) < COMMON_ROWS:  # so few say nothing of a period
            return None
        months, sizes = np.array(sorted(merged.items())).T
        outer = int(HABIT * rows) + 1
        ranks = [outer + 1, rows / 2, rows - outer]
        first, middle, last = months[np.searchsorted(sizes.cumsum(), ranks)]
        if last > REACH * MONTHS:  # only most of a table can vouch for so long a leap
            last = middle
        if last >= FARTHEST:
            return None
        ends = np.array([first - 1, last, last + max(last - first, MONTHS)])
        return Period(*(self.column.end + ends * self.column.drift / MONTHS).tolist())


def period_totals(schema: Schema) -> list[PeriodOf]:
    columns = enumerate(schema.used)
    return [PeriodOf(place, c) for place, c in columns if isinstance(c, Quantity) and c.drifts]


def _periods(cells: Cells) -> dict[int, Period]:
    totals = cells.context.totals.items()
    return {total.place: found for total, found in totals if isinstance(total, PeriodOf) and found}


def with_horizons(cells: Cells) -> Cells:
    """`cells` with the later readings left unjudged up to each horizon, and judged past it."""
    for place, period in _periods(cells).items():
        column = cells.columns[place]
        assert isinstance(column, Quantity)
        is_unjudged = cells.states[place] == State.OUT_OF_PERIOD
        is_past_reach = period.horizon > column.end + REACH * column.drift
        if not (is_past_reach or is_unjudged.any()):
            continue
        readings, values, states = cells.readings(place), cells.values.copy(), cells.states.copy()
        moved_on = (readings >= column.end) & (readings < period.horizon) & ~is_unjudged
        values[place, moved_on], states[place, moved_on] = np.nan, State.OUT_OF_PERIOD
        strays = is_unjudged & (readings >= period.horizon)
        values[place, strays] = np.minimum((readings[strays] - column.centre) / column.unit, LIMIT)
        cells = replace(cells, values=values, states=states)
    return cells


def later_range(cells: Cells, place: int) -> tuple[float, float] | None:
    """The values that a column has in the table at hand, if that has left the fitted period."""
    column, period = cells.columns[place], _periods(cells).get(place)
    if period is None or not isinstance(column, Quantity) or period.start < column.end:
        return None
    return (period.start - column.centre) / column.unit, (period.end - column.centre) / column.unit
