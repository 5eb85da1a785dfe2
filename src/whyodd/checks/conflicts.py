"""From what the column autoencoder predicts for a cell to the values that a reason can name."""

from functools import cache

import numpy as np

from whyodd.checks.check import Expectation
from whyodd.context.quantiles import Ranges, ReferenceQuantiles, likeliest
from whyodd.networks.co_occurrences import CoOccurrences
from whyodd.networks.column_network import DependencyGraph
from whyodd.networks.predictions import Prediction


class Conflicts:
    def __init__(
        self, graph: DependencyGraph, seen: np.ndarray | None, usual: ReferenceQuantiles
    ) -> None:
        self._slots, self._usual = graph.slots, usual
        self._co_occurrences = None if seen is None else CoOccurrences(seen, graph)
        self._unknown_from, self._shares = cache(self._first_unknown), cache(self._of_quantiles)

    def expectation(self, prediction: Prediction, row: np.ndarray) -> Expectation | None:
        slots, chances, given = prediction
        place = int(slots.column[0])
        if not given or any(row[each] >= self._unknown_from(each) for each in (place, *given)):
            return None
        if is_category := self._usual.columns[place].is_category:
            is_level = slots.in_window(slots.knot[..., 0]) & (slots.peak[..., 0] > 0)
            values, weights = slots.knot[..., 0][is_level], chances[is_level]
        else:
            values, weights = self._usual.quantiles[place], chances[0] @ self._shares(place)
        if self._co_occurrences:
            weights *= self._co_occurrences.occur(place, values, given, row)
        ranges = _likeliest_ranges(values, weights, is_category)
        can_be_named = all(high < self._unknown_from(place) for _, high in ranges)
        return Expectation(ranges if can_be_named else (), given, kind="conflict")

    def _of_quantiles(self, column: int) -> np.ndarray:
        """Bins are coarse, so each is spread (bins, quantiles) over those of the normal rows."""
        slots = self._slots.take(np.flatnonzero(self._slots.column == column)[:1])
        bins = slots.soft_bins(self._usual.quantiles[column][None])[0]
        return bins / np.maximum(bins.sum(1, keepdims=True), 1)

    def _first_unknown(self, column: int) -> float:
        """The first level that has no name, or no bin of its own. Of those, nothing can be said."""
        category = self._usual.columns[column]
        if not category.is_category:
            return np.inf
        last_bin = self._slots.knot[self._slots.column == column].max()
        last_level = len(category.counts) - (1 if category.counts[-1] else 2)
        is_shared = last_bin < last_level  # then the last bin holds all the rarer levels too
        return min(last_bin if is_shared else last_bin + 1, len(category.levels))


def _likeliest_ranges(values: np.ndarray, weights: np.ndarray, are_levels: bool) -> Ranges:
    """Nothing, if most of the weight lies on values that normal rows do not have."""
    if not weights.sum() > 0.5:
        return ()
    if are_levels:
        return tuple((level, level) for level in values[likeliest(weights)].tolist())
    likely = np.flatnonzero(weights >= weights[likeliest(weights)[-1]])
    # Runs of quantiles with small gaps between them are one range. A lone one is chance.
    runs = np.split(likely, np.flatnonzero(np.diff(likely) > 5) + 1)
    runs = [run for run in runs if len(run) > 1] or runs
    return tuple((float(values[run[0]]), float(values[run[-1]])) for run in runs)
