"""A column cut into bins with round edges, so that a chart needs no row's exact value.

Positions are in bins: bin i is centred on i. Past the ends lie one bin for lower values, one for
higher values, one for blanks and one for text, so a single far value cannot squash the rest.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns import Column, Kind, State
from whyodd.columns.calendars import DAY
from whyodd.columns.quantities import Quantity

BINS, MOST_LEVELS = 24, 12
TICK_LETTERS = 30  # the room for all the labels along a small chart
LEFT_OUT = -1  # a row with no reading, unless a marked row has none either
UNREADABLE = np.inf  # the reading of text among numbers
FAR = 5.0  # from the last bin to that of the far values, with room for a break between
TAIL = 0.002  # the share of rows at each end that does not set the range
_CLOCK_STEPS = np.array([1, 5, 15, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, DAY])
_IDLE_ZEROS = re.compile(r"(?<=\d)(?:\.0+|(\.\d*[1-9])0+)(?=[^\d.,]*$)")


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    crowd: np.ndarray  # the bin of each row of the crowd, or LEFT_OUT
    marked: np.ndarray  # the exact position of each marked row
    ticks: dict[float, str]
    ordered: bool  # whether neighbouring bins hold similar values
    breaks: tuple[float, ...] = ()  # where the scale stops, before a bin for far values
    is_log: bool = False
    least_size: int = 1

    @classmethod
    def of(
        cls, column: Column, crowd: np.ndarray, marked: np.ndarray, typed: Sequence[str] = ()
    ) -> Self:
        """`crowd` and `marked` come from `readings`. A private column needs `typed` cells too."""
        both = np.concatenate([crowd, marked])
        ordered, is_log, breaks = isinstance(column, Quantity), False, []
        if ordered:
            edges = _edges(column, crowd, marked)
            places, ticks = _on_scale(column, np.where(both == UNREADABLE, np.nan, both), edges)
            is_log = bool(edges[-1] - edges[-2] > 1.2 * (edges[1] - edges[0]))
            ends = (-FAR, -FAR / 2), (len(edges) - 2 + FAR, len(edges) - 2 + FAR / 2)
            breaks = [gap for far, gap in ends if (places == far).any()]
        else:
            places, ticks = _on_levels(column, both, marked, typed)
        for name, mask in ("blank", np.isnan(both)), (f"not a {column.kind}", both == UNREADABLE):
            if mask[len(crowd) :].any():
                last = np.floor(np.nanmax(places, initial=-2) + 0.5) + (5 if ordered else 1)
                places[mask], ticks[last] = last, name
        bins = np.floor(places + 0.5)
        first = np.nanmin(bins)
        return cls(
            column.name,
            np.nan_to_num(bins[: len(crowd)] - first, nan=LEFT_OUT).astype(int),
            (places[len(crowd) :] - first).round(2),
            {float(place - first): text for place, text in sorted(ticks.items())},
            ordered,
            tuple(float(gap - first) for gap in breaks),
            is_log,
        )

    @property
    def size(self) -> int:
        last = max(self.crowd.max(initial=0), np.floor(self.marked.max(initial=0) + 0.5))
        return max(int(last) + 1, self.least_size)


def readings(column: Column, series: pl.Series) -> np.ndarray:
    """Numbers, seconds or level codes; NaN for a blank. A later date is kept."""
    values, states = np.empty(len(series)), np.zeros(len(series), np.uint8)
    if not isinstance(column, Quantity):
        column.read(series, values, states)
        return np.where(states == State.CHANGED, len(column.levels), values)
    values = column.readings(series, states)
    column.mark(values, states)
    values = np.where(np.isin(states, [State.OK, State.OUT_OF_PERIOD]), values, np.nan)
    return np.where(np.isin(states, [State.UNREADABLE, State.INFINITE]), UNREADABLE, values)


def _on_levels(
    column: Column, codes: np.ndarray, marked: np.ndarray, typed: Sequence[str]
) -> tuple[np.ndarray, dict[float, str]]:
    """The marked rows' levels and the most frequent ones have a bin each; the rest share one.

    Of a private column, only the marked rows' levels are shown, as those rows have `typed` them.
    """
    levels = len(column.levels)
    names = dict(zip(marked.tolist(), typed, strict=False))
    others = () if column.is_private else range(levels)
    wanted = dict.fromkeys([*(int(code) for code in marked if code < levels), *others])
    shown = sorted(list(wanted)[:MOST_LEVELS])
    places = np.where(np.isin(codes, shown), np.searchsorted(shown, codes), len(shown))
    places = np.where(np.isnan(codes), np.nan, places)
    ticks = {
        float(place): names[code] if column.is_private else column.format(code)
        for place, code in enumerate(shown)
    }
    return places, ticks | ({len(shown): "other"} if (places == len(shown)).any() else {})


def _on_scale(
    column: Column, values: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, dict[float, str]]:
    def written(reading: float) -> str:
        return _IDLE_ZEROS.sub(r"\1", column.format((reading - column.centre) / column.unit))

    bins, width = len(edges) - 1, edges[1] - edges[0]
    places = np.interp(values, edges, np.arange(bins + 1) - 0.5)
    centred = bins == 1 or np.isclose(edges[-1] - edges[-2], column.step * column.unit)
    if centred:  # each bin holds one value, and is named after it
        labels = {float(place): written(edge + width / 2) for place, edge in enumerate(edges[:-1])}
    else:
        labels = {place - 0.5: written(edge) for place, edge in enumerate(edges)}
    ticks = _roundest(labels, edges, column.kind is Kind.NUMBER and not centred)
    below, above = values < edges[0], values >= edges[-1]
    places[below], places[above] = -FAR, bins - 1 + FAR
    early, late = ("lower", "higher") if column.kind is not Kind.DATE else ("earlier", "later")
    ends = ({-FAR: early} if below.any() else {}) | ({bins - 1 + FAR: late} if above.any() else {})
    clear = [place for place in ticks if all(abs(place - end) >= bins / 6 for end in ends)]
    return places, ends | {place: ticks[place] for place in clear}


def _roundest(labels: dict[float, str], edges: np.ndarray, by_digits: bool) -> dict[float, str]:
    """A few evenly spaced labels: of numbers, those that take the fewest digits."""
    most = np.clip(TICK_LETTERS // max(map(len, labels.values())), 3, 8)
    items, least = list(labels.items()), -(-len(labels) // most)
    if not by_digits:
        return dict(items[::least])
    leading = [f"{abs(edge):.9e}".partition("e")[0].rstrip("0.") for edge in edges]
    digits = [len(text) - text.endswith("5") / 2 - (text == "1") for text in leading]

    def cost(run: slice) -> float:
        return float(np.mean(digits[run])) - len(digits[run]) / 8

    runs = [slice(start, None, step) for step in range(least, least + 8) for start in range(step)]
    runs = [run for run in runs if len(items[run]) >= min(3, len(items))]
    return dict(items[min(runs, key=cost, default=slice(None, None, least))])


def _edges(column: Column, crowd: np.ndarray, marked: np.ndarray) -> np.ndarray:
    values = crowd[np.isfinite(crowd)].clip(-1e300, 1e300)
    if not len(values):
        values = np.array([column.centre])
    tail = min(max(TAIL, 1 / len(values)), 0.25)
    low, middle, high = np.quantile(values, [tail, 0.5, 1 - tail], method="nearest")
    span, resolution = high - low, column.step * column.unit
    if span <= 1e-9 * abs(high):
        return low + np.array([-0.5, 0.5]) * max(1e-6 * abs(low), 1e-6)
    is_skewed = high > 20 * low > 0 and high - middle > 8 * (middle - low) > 0
    if column.kind is Kind.NUMBER and is_skewed and span > BINS * resolution:
        return _log_edges(*_reaching(low, high, np.append(values, marked), low / 10, high * 10))
    # The range grows a little for the crowd's tails, and more to show how far out a row lies.
    low, high = _reaching(low, high, values, low - span / 3, high + span / 3)
    low, high = _reaching(low, high, marked, low - span, high + span)
    width = (high - low) / BINS
    if column.kind is Kind.NUMBER:
        width = _round_up(width)
    elif width > DAY:
        width = DAY * _round_up(width / DAY)
    else:
        width = _CLOCK_STEPS[np.searchsorted(_CLOCK_STEPS, width)]
    if width <= resolution * 1.001:
        first, last = np.rint([low / resolution, high / resolution])
        return np.arange(first - 0.5, last + 1) * resolution
    return np.arange(np.floor(low / width), np.floor(high / width) + 2) * width


def _reaching(
    low: float, high: float, values: np.ndarray, least: float, most: float
) -> tuple[float, float]:
    """From `low` to `high`, widened to take in the `values` from `least` to `most`."""
    near = values[(values >= least) & (values <= most)]
    return near.min(initial=low), near.max(initial=high)


def _round_up(width: float) -> float:
    power = 10 ** np.floor(np.log10(width))
    return next(power * step for step in (1, 2, 5, 10) if power * step >= 0.8 * width)


def _log_edges(low: float, high: float) -> np.ndarray:
    first, last = np.floor(np.log10([low, high]))
    steps = (1, 1.5, 2, 3, 5, 7) if last - first < 5 else (1, 3) if last - first < 15 else (1,)
    powers = 10 ** np.arange(first, last + 2 + (last - first) // BINS, 1 + (last - first) // BINS)
    edges = np.outer(powers, steps).ravel()
    start, end = np.searchsorted(edges, [low, high], "right")
    return edges[max(start - 1, 0) : end + 1]
