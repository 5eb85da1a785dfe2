"""Each column alone: how rare a cell's value is, whatever the rest of its row holds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from whyodd.checks.check import (
    Chance,
    Check,
    Evidence,
    Expectation,
    Expectations,
    Measure,
    beyond_chance,
)
from whyodd.checks.segments import is_segment
from whyodd.checks.training import Training
from whyodd.columns import Cells, Column
from whyodd.columns.categories import FEW_LEVELS
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.distributions.curves import Curves
from whyodd.distributions.groups import Grouping, Sample, sort_out
from whyodd.networks.shapes import present
from whyodd.thresholds import SELDOM
from whyodd.totals.periods import later_range

RARE = 7.0  # nats that one value may add to its row's rarity; more makes it an extreme
MOST_NOTES = 5


@dataclass(frozen=True, eq=False)
class Margins(Check):
    curves: Curves
    # Categories with many levels. A person with few rows has a rare name, address and account,
    # which is one fact. So only the rarest of these adds to a row's rarity.
    many_levels: tuple[int, ...] = ()

    @classmethod
    def fit(cls, training: Training) -> Self:
        groupings = _groupings(training, training.values, is_lenient=True)
        # One column may take wild values for its tail, where others show their rows to be wrecked.
        outlying, doubtful = _far_cells(training.values, groupings)
        is_wild = np.mean(outlying + doubtful >= max(3, len(groupings) / 3)) > SELDOM
        is_wrecked = outlying + is_wild * doubtful >= 2
        if SELDOM < is_wrecked.mean() < 1 / 2:
            sound = np.where(is_wrecked, np.nan, training.values)
            groupings |= _groupings(training, sound, is_lenient=not is_wild)
        curves = Curves.fit(len(training.columns), groupings)
        for place, column in enumerate(training.columns):
            if column.is_category:
                curves.by_level[place] = True
                curves.nats[place] = _level_nats(np.array(column.counts), curves.nats.shape[1])
            if column.is_private:  # anyone may be new, or have few rows
                curves.nats[place] = curves.nats[place].clip(max=-np.log(SELDOM))
        if not training.trusted:
            training.note(cls, *_far_groups(training.columns, groupings, len(training.cells)))
        sizes = enumerate(len(column.levels) for column in training.columns)
        return cls(curves, tuple(place for place, size in sizes if size > FEW_LEVELS))

    def assess(self, cells: Cells) -> Evidence:
        nats = self.curves(cells.values)
        terms = nats.clip(0, RARE)
        if places := list(self.many_levels):
            terms[places[0]], terms[places[1:]] = terms[places].max(0), 0
        total = reduce(np.add, terms)  # in one order, however many rows
        extreme = Chance("extreme", nats.max(0), len(nats))
        signals = extreme, Measure("rarity", total)
        return Evidence(beyond_chance(nats, len(nats)), signals, rarity=total)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        found: Expectations = []
        for column, row in places:
            later = later_range(cells, column)
            value = cells.values[column, row]
            ranges = (later,) if later else usual.instead_of(column, value, is_extreme=True)
            found.append(Expectation(ranges) if ranges else None)
        return found


def sample_of(
    training: Training,
    column: int,
    measures: np.ndarray,
    step: float,
    zero: float = np.nan,
    least_width: float = 0.0,
) -> Sample:
    """A column's values, or something else that `measures` each of its training cells."""

    def is_accounted_for(low: float, high: float) -> bool:
        return is_segment(training, column, (measures >= low) & (measures <= high))

    return Sample(present(np.sort(measures)), step, zero, is_accounted_for, least_width)


def _groupings(training: Training, values: np.ndarray, is_lenient: bool) -> dict[int, Grouping]:
    samples = {
        place: sample_of(training, place, values[place], column.step, column.zero)
        for place, column in enumerate(training.columns)
        if column.is_number and np.isfinite(values[place]).any()
    }
    samples = {place: sample._replace(is_lenient=is_lenient) for place, sample in samples.items()}
    return sort_out(samples, training.trusted)


def _far_cells(values: np.ndarray, groupings: Mapping[int, Grouping]) -> np.ndarray:
    """(2, rows): the numbers in none of their column's groups, and those in doubtful ones."""

    def is_among(line: np.ndarray, groups: Iterable[np.ndarray]) -> np.ndarray:
        return np.any([(line >= group[0]) & (line <= group[-1]) for group in groups], 0)

    outlying, doubtful = np.zeros((2, values.shape[1]), int)
    for place, grouping in groupings.items():
        line = values[place]
        outlying += np.isfinite(line) & ~is_among(line, (group.values for group in grouping.groups))
        doubtful += is_among(line, grouping.doubtful)
    return np.array([outlying, doubtful])


def _level_nats(counts: np.ndarray, knots: int) -> np.ndarray:
    """From the share of rows whose level is as rare or rarer. The last knot stands for the rest."""
    named = counts[:-1]
    rarer = np.cumsum(counts[::-1])[::-1]
    as_rare = np.append(rarer[np.searchsorted(-named, -named)], counts[-1])
    nats = np.log((counts.sum() + 0.5) / (as_rare + 0.5))
    return nats[np.minimum(np.arange(knots), len(nats) - 1)]


def _far_groups(
    columns: tuple[Column, ...], groupings: Mapping[int, Grouping], rows: int
) -> list[str]:
    notes = []
    for place, grouping in groupings.items():
        for group in grouping.far:
            column, inner = columns[place], len(group.values) // 4
            values = column.format_range(*group.values[[inner, -1 - inner]])
            notes.append(
                f"In {column.name!r}, {100 * len(group.values) / rows:.2g}% of rows lie far from "
                f"the rest, {'at' if group.is_steady else 'around'} {values}. "
                "They are taken as normal."
            )
    if len(notes) > MOST_NOTES + 1:
        notes[MOST_NOTES:] = [f"So are {len(notes) - MOST_NOTES:,} more far groups."]
    return notes
