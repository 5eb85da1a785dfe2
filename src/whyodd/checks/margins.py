"""Each column alone: how rare a cell's value is, whatever the rest of its row holds.

It gives two signals: a row's rarest value, and the sum of its values' rarities.
"""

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
from whyodd.checks.segments import sample_of
from whyodd.checks.training import Training
from whyodd.columns import Cells
from whyodd.columns.categories import FEW_LEVELS
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.distributions.curves import Curves
from whyodd.distributions.groups import Grouping, sort_out
from whyodd.thresholds import SELDOM
from whyodd.totals.periods import later_range

RARE = 7.0  # the most nats that one value adds to the sum: about 1 in 1,000. Rarer is an extreme
MOST_NOTES = 5


@dataclass(frozen=True, eq=False)
class Margins(Check):
    curves: Curves
    # Categories with many levels. A person with few rows has a rare name, address and account,
    # which is one fact. So only the rarest of these adds to a row's rarity.
    many_levels: tuple[int, ...] = ()

    @classmethod
    def fit(cls, training: Training) -> Self:
        groupings = _normal_groups(training)
        curves = Curves.fit(len(training.columns), groupings)
        for place, column in enumerate(training.columns):
            if column.is_category:
                curves.by_level[place] = True
                curves.nats[place] = _level_nats(np.array(column.counts), curves.nats.shape[1])
            if column.is_private:  # anyone may be new, or have few rows
                curves.nats[place] = curves.nats[place].clip(max=-np.log(SELDOM))
        if not training.trusted:
            training.note(cls, *_notes_on_far_groups(training, groupings))
        sizes = enumerate(len(column.levels) for column in training.columns)
        return cls(curves, tuple(place for place, size in sizes if size > FEW_LEVELS))

    def assess(self, cells: Cells) -> Evidence:
        nats = self.curves(cells.values)
        terms = nats.clip(0, RARE)
        if places := list(self.many_levels):
            rarest = terms[places].max(0)
            terms[places] = 0
            terms[places[0]] = rarest
        total = reduce(np.add, terms)  # `sum` would round differently for different slices of rows
        signals = Chance("extreme", nats.max(0), len(nats)), Measure("rarity", total)
        return Evidence(beyond_chance(nats, len(nats)), signals, rarity=total)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        found: Expectations = []
        for column, row in places:
            later = later_range(cells, column)
            value = cells.values[column, row]
            ranges = (later,) if later else usual.instead_of(column, value, is_extreme=True)
            found.append(Expectation(ranges) if ranges else None)
        return found


def _normal_groups(training: Training) -> dict[int, Grouping]:
    """Each number's values without its outliers.

    One column alone may take wild values for its tail. So if many rows are far out in several
    columns at once, those rows are set aside, and the outliers are sought again.
    """
    values = training.values
    groupings = _split_off_outliers(training, values, is_lenient=True)
    outlying, doubtful = np.zeros((2, values.shape[1]), int)  # counts of each row's cells
    for place, grouping in groupings.items():
        is_normal = _is_among(values[place], (group.values for group in grouping.groups))
        outlying += np.isfinite(values[place]) & ~is_normal
        doubtful += _is_among(values[place], grouping.doubtful)
    # Real minorities are far out in a few columns. Garbled rows are so in a third or more.
    has_garbled_rows = np.mean(outlying + doubtful >= max(3, len(groupings) / 3)) > SELDOM
    is_set_aside = (outlying + doubtful if has_garbled_rows else outlying) >= 2
    if SELDOM < is_set_aside.mean() < 1 / 2:
        rest = np.where(is_set_aside, np.nan, values)
        groupings |= _split_off_outliers(training, rest, is_lenient=not has_garbled_rows)
    return groupings


def _split_off_outliers(
    training: Training, values: np.ndarray, is_lenient: bool
) -> dict[int, Grouping]:
    samples = {
        place: sample_of(training, place, values[place], step=column.step, zero=column.zero)
        for place, column in enumerate(training.columns)
        if column.is_number and np.isfinite(values[place]).any()
    }
    return sort_out(samples, training.trusted, is_lenient)


def _is_among(values: np.ndarray, groups: Iterable[np.ndarray]) -> np.ndarray:
    return np.any([(values >= group[0]) & (values <= group[-1]) for group in groups], 0)


def _level_nats(counts: np.ndarray, knots: int) -> np.ndarray:
    """For each level, minus the log of the share of rows whose level is as rare or rarer.

    `counts` falls, but for its last entry, which counts all the levels that are too rare to name.
    """
    named = counts[:-1]
    from_here_on = np.cumsum(counts[::-1])[::-1]
    first_of_ties = np.searchsorted(-named, -named)
    as_rare = np.append(from_here_on[first_of_ties], counts[-1])
    nats = np.log((counts.sum() + 0.5) / (as_rare + 0.5))
    return nats[np.minimum(np.arange(knots), len(nats) - 1)]


def _notes_on_far_groups(training: Training, groupings: Mapping[int, Grouping]) -> list[str]:
    notes, rows = [], len(training.cells)
    for place, grouping in groupings.items():
        for group in grouping.far:
            column, quarter = training.columns[place], len(group.values) // 4
            values = column.format_range(*group.values[[quarter, -1 - quarter]])
            notes.append(
                f"In {column.name!r}, {100 * len(group.values) / rows:.2g}% of rows lie far from "
                f"the rest, {'at' if group.is_steady else 'around'} {values}. "
                "They are taken as normal."
            )
    if len(notes) > MOST_NOTES + 1:
        notes[MOST_NOTES:] = [f"So are {len(notes) - MOST_NOTES:,} more far groups."]
    return notes
