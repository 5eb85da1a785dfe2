"""Which counts are compared: a load's rows, and shares of them. And for which loads."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from whyodd.checks.loads.compare import REMEMBERED, Departure, Measures, departures
from whyodd.checks.loads.periods import FIRST_BIN, LEAST_ROWS, REPEATS, ROWS, Periods
from whyodd.columns import Column
from whyodd.totals.histograms import ColumnBins

# However alike the earlier loads were, a later one may differ by this much. These are standard
# deviations of the log of its rows, and of the arcsine root of a share: 2.5 points at 50%.
LEAST_VOLUME_SPREAD, LEAST_SHARE_SPREAD = 0.05, 0.025
LEAST_LOADS = 10  # a history is cut into shorter loads than the new one, rather than into fewer
BUDGET_PARTS = 2  # the volume gets half of the false alarms, and all the shares the other half


class Share(NamedTuple):
    """The rows in some bins, out of those in others. Ranges are of columns of `Periods.totals`."""

    about: Literal["repeats", "blanks", "level", "above"]
    part: range
    whole: range
    column: int = -1  # its place among the binned columns
    bin: int = 0  # the level's, or the first one above the edge

    def counts(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return totals[..., self.part].sum(-1), totals[..., self.whole].sum(-1)

    def of(self, totals: np.ndarray) -> np.ndarray:
        part, whole = self.counts(totals)
        return part / np.maximum(whole, 1)


class Change(NamedTuple):
    share: Share | None  # None for the number of rows
    score: float
    is_rise: bool
    periods: tuple[int, int] | None  # the numbers of the first and last; None for the whole load
    totals: np.ndarray  # of its rows
    earlier: np.ndarray  # of the rows that it is compared with
    expected_rows: float = np.nan


def shares_of(binned: Sequence[ColumnBins], columns: Sequence[Column]) -> list[Share]:
    shares = [Share("repeats", range(REPEATS, REPEATS + 1), range(ROWS, ROWS + 1))]
    start = FIRST_BIN
    for index, bins in enumerate(binned):
        end = start + bins.size
        filled = range(start + 1, end)
        shares.append(Share("blanks", range(start, start + 1), range(start, end), index))
        if columns[bins.place].is_number:
            shares += [Share("above", range(b, end), filled, index, b - start) for b in filled[1:]]
        elif bins.edges:
            shares += [Share("level", range(b, b + 1), filled, index, b - start) for b in filled]
        start = end
    return shares


def of_whole_load(
    shares: list[Share], history: Periods, load: Periods, totals: np.ndarray, has_volume: bool
) -> Iterator[Change]:
    """`totals` are the whole load's, with the rows whose date is blank or stray."""
    periods = len(load) or round(totals[ROWS] / history.rows.mean())
    length = int(np.clip(periods, 1, max(len(history) // LEAST_LOADS, 1)))
    cycle = history.cycle if 0 < len(load) == length < history.cycle else 1
    every = np.vstack([history.runs(length), totals])
    phases = np.append(history.numbers[: len(every) - 1], load.numbers[0] if len(load) else 0)
    phases %= cycle
    last, earlier = len(every) - 1, history.totals.sum(0, float)

    measures = _shares(shares, every, phases, length)
    for found in departures(measures, last, BUDGET_PARTS * len(shares)):
        share = shares[found.measure]
        # A long table has its part of the history's rare days, which a usual load has not.
        now, pooled = (np.arcsin(np.sqrt(share.of(rows))) for rows in (totals, earlier))
        if abs(now - pooled) > abs(now - found.usual) / 2:
            yield Change(share, found.score, found.is_rise, None, totals, earlier)
    if not (has_volume and len(load)):
        return
    usual = np.convolve(history.expected_rows(history.numbers), np.ones(length), "valid")
    expected = history.expected_rows(load.numbers)
    rows = every[:, ROWS].copy()
    # Rows with a blank or stray date may belong to these periods, or may not.
    rows[-1] = np.clip(expected.sum(), load.rows.sum(), totals[ROWS])
    rows[-1] = max(rows[-1], _were_it_whole(history, load, expected))
    volumes = _volumes(rows, np.append(usual, expected.sum()), phases, length)
    for found in departures(volumes, last, BUDGET_PARTS):
        usual_rows = expected.sum() * np.exp(found.usual)
        yield Change(None, found.score, found.is_rise, None, totals, earlier, usual_rows)


def of_each_period(shares: list[Share], periods: Periods, first: int) -> Iterator[Change]:
    """From the place `first` on."""
    phases, tests = periods.numbers % periods.cycle, BUDGET_PARTS * (len(periods) - first)
    expected = periods.expected_rows(periods.numbers)
    rows = periods.rows.copy()
    ends = [first, -1]  # a table may start and end in the middle of a period
    rows[ends] = np.maximum(rows, expected)[ends]
    volumes = departures(_volumes(rows, expected, phases), first, tests)
    others = departures(_shares(shares, periods.totals, phases), first, tests * len(shares))
    pairs: list[tuple[Share | None, Departure]] = [(None, found) for found in volumes]
    pairs += [(shares[found.measure], found) for found in others]
    for share, found in pairs:
        during = slice(found.first, found.last + 1)
        span = int(periods.numbers[found.first]), int(periods.numbers[found.last])
        totals = periods.totals[during].sum(0)
        earlier = periods.totals[max(found.first - REMEMBERED, 0) : found.first].sum(0)
        usual_rows = expected[during].sum() * np.exp(found.usual)
        yield Change(share, found.score, found.is_rise, span, totals, earlier, usual_rows)


def _were_it_whole(history: Periods, load: Periods, expected: np.ndarray) -> float:
    """The rows to credit a load with, since its first and last periods may be partial."""
    fullness = (load.rows + 1) / (expected + 1)
    if len(load) > 2:
        fullness = (load.rows[1:-1].sum() + 1) / (expected[1:-1].sum() + 1)
    else:
        # An hour's rows are no small day, and a day's rows are no small week.
        usual_span = np.median(history.spans[history.rows > 0])
        if load.spans.max() < usual_span * (0.25 if load.unit == "D" else 0.8):
            return float(expected.sum())
    return float(min(np.max(fullness), 1) * (expected.sum() + 1) - 1)


def _shares(
    shares: list[Share], totals: np.ndarray, phases: np.ndarray, length: int = 1
) -> Measures:
    parts, wholes = np.stack([share.counts(totals) for share in shares], -1)
    values = np.arcsin(np.sqrt((parts + 3 / 8) / (wholes + 3 / 4)))  # Anscombe's transform
    noise = np.where(wholes >= LEAST_ROWS, 1 / (4 * wholes + 2), np.inf)
    places = np.arange(len(totals))
    # Where rows come in lumps, such as a group's bookings, any level of a column may swell.
    families = np.array([-1 - s.column if s.about == "level" else n for n, s in enumerate(shares)])
    measures = Measures(places, phases, values, wholes, noise, families, LEAST_SHARE_SPREAD, length)
    return measures[totals[:, ROWS] >= LEAST_ROWS]


def _volumes(
    rows: np.ndarray, expected: np.ndarray, phases: np.ndarray, length: int = 1
) -> Measures:
    values = np.log((rows + 1) / (expected + 1))
    noise = 1 / np.sqrt((rows + 1) * (expected + 1))
    columns = values[:, None], expected[:, None], noise[:, None]
    measures = Measures(
        np.arange(len(rows)), phases, *columns, np.zeros(1), LEAST_VOLUME_SPREAD, length
    )
    return measures[expected >= LEAST_ROWS / 2]
