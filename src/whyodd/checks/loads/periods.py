"""A table's totals, with one row for each day, week, month or year."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns.calendars import DAY

UNITS = "D", "W", "M", "Y"  # as NumPy names them
LEAST_ROWS = 10  # for a share to mean anything
LEAST_PERIODS = 7  # for a history to show how loads vary
ROWS, REPEATS, FIRST_BIN = range(3)  # the columns of `Periods.totals`


@dataclass(frozen=True, eq=False)
class Periods:
    unit: str  # one of `UNITS`, or empty for blocks of undated rows
    numbers: np.ndarray  # (periods,) counted from 1970, ascending
    totals: np.ndarray  # (periods, totals): rows, repeats, and then the sums of `Histograms`
    spans: np.ndarray  # (periods,) seconds from the first row to the last

    @classmethod
    def of(cls, days: pl.DataFrame, repeats: Mapping[int, int], unit: str) -> Self:
        """From the dated rows of `Histograms`. An empty period between others is kept."""
        numbers = period_numbers(days["window"].to_numpy(), unit)
        if len(numbers):
            first, last = _main_span(numbers, days["rows"].to_numpy())
            is_inside = (numbers >= first) & (numbers <= last)
            days, places = days.filter(is_inside), numbers[is_inside] - first
            numbers = np.arange(first, last + 1)
        else:
            places = numbers
        daily = totals_of(days, repeats)
        totals = np.zeros((len(numbers), daily.shape[1]))
        np.add.at(totals, places, daily)
        starts, ends = np.full((2, len(numbers)), np.nan)
        np.fmin.at(starts, places, days["first_time"].to_numpy())
        np.fmax.at(ends, places, days["last_time"].to_numpy())
        return cls(unit, numbers, totals, np.nan_to_num(ends - starts))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | np.ndarray) -> Self:
        numbers, totals, spans = self.numbers[which], self.totals[which], self.spans[which]
        return replace(self, numbers=numbers, totals=totals, spans=spans)

    def __add__(self, later: Self) -> Self:
        numbers, spans = np.append(self.numbers, later.numbers), np.append(self.spans, later.spans)
        totals = np.vstack([self.totals, later.totals])
        return replace(self, numbers=numbers, totals=totals, spans=spans)

    @property
    def rows(self) -> np.ndarray:
        return self.totals[:, ROWS]

    @property
    def cycle(self) -> int:
        """The periods in a week of days or a year of months; 1 until enough were seen."""
        length, least = {"D": (7, 14), "M": (12, 36)}.get(self.unit, (1, 0))
        return length if len(self) >= least else 1

    def expected_rows(self, numbers: np.ndarray) -> np.ndarray:
        """In the periods with these numbers, by their weekday or month."""
        phases = self.numbers % self.cycle
        known = [self.rows[phases == phase] for phase in range(self.cycle)]
        usual = np.array([np.median(rows if len(rows) else self.rows) for rows in known])
        return usual[numbers % self.cycle]

    def runs(self, length: int) -> np.ndarray:
        """The totals of every run of so many periods."""
        return np.lib.stride_tricks.sliding_window_view(self.totals, length, 0).sum(-1)


def totals_of(days: pl.DataFrame, repeats: Mapping[int, int]) -> np.ndarray:
    """Rows of `Histograms`, laid out as `Periods.totals`."""
    repeated = [repeats.get(day, 0) for day in days["window"]]
    return np.column_stack([days["rows"], repeated, days.select("^sum_.*$").to_numpy()])


def best_unit(days: pl.DataFrame) -> str:
    """The shortest in which loads come steadily and are large enough to compare; else empty."""
    for unit in UNITS:
        rows = Periods.of(days.select("window", "rows", "^.*_time$", "sum_0"), {}, unit).rows
        is_steady = len(rows) >= LEAST_PERIODS and np.mean(rows > 0) > 0.5
        has_most_rows = rows.sum() >= 0.75 * days["rows"].to_numpy().sum()  # and not one season's
        if is_steady and has_most_rows and np.median(rows[rows > 0]) >= LEAST_ROWS:
            return unit
    return ""


def period_numbers(days: np.ndarray, unit: str) -> np.ndarray:
    days = days.astype(np.int64) + 3 * (unit == "W")  # NumPy's weeks start on a Thursday
    return days.astype("M8[D]").astype(f"M8[{unit}]").astype(np.int64)


def period_start(number: int, unit: str) -> float:
    """In seconds since 1970."""
    day = np.array(number).astype(f"M8[{unit}]").astype("M8[D]").astype(np.int64)
    return float(day - 3 * (unit == "W")) * DAY


def _main_span(numbers: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    """A wrong year, or a few late rows of last week, must not stretch a load."""
    periods, places = np.unique(numbers, return_inverse=True)
    sizes = np.bincount(places, rows)
    is_full = sizes >= np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf") / 10
    periods, sizes = periods[is_full], sizes[is_full]
    # A gap that is longer than all the filled periods together parts one stretch from the next.
    stretches = np.cumsum(np.diff(periods, prepend=periods[0]) > max(len(periods), 7))
    main = periods[stretches == np.bincount(stretches, sizes).argmax()]
    return main[0], main[-1]
