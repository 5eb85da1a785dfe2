"""Which bins of linked columns were ever seen together. A network also predicts what never was."""

from functools import cache, partial

import numpy as np

from whyodd.networks.column_network import DependencyGraph


def pair_codes(graph: DependencyGraph, values: np.ndarray) -> np.ndarray:
    """A sorted code for each bin of a column beside each bin of a parent that the rows have."""
    slots, places = np.nonzero(graph.parent_mask)
    pairs = set(zip(graph.slots.column[slots], graph.parent_columns[slots, places], strict=True))
    bins = {column: _bins(_edges(graph, column), values[column]) for column in set().union(*pairs)}
    codes = []
    for one, other in pairs:
        together = np.flatnonzero(np.bincount(bins[one] << 8 | bins[other]))
        codes.append(_codes(one, other, together >> 8, together & 255))
    return np.sort(np.concatenate(codes))


class CoOccurrences:
    """Answers questions about the codes of `pair_codes`."""

    def __init__(self, seen: np.ndarray, graph: DependencyGraph) -> None:
        self._seen, self._edges = seen, cache(partial(_edges, graph))

    def occur(self, column: int, values: np.ndarray, given: tuple, row: np.ndarray) -> np.ndarray:
        """Which of a column's `values` occur with what the `row` has in each `given` column."""
        occurs, bins = np.ones(values.shape, bool), _bins(self._edges(column), values)
        for parent in given:
            codes = _codes(column, parent, bins, _bins(self._edges(parent), row[parent]))
            occurs &= self._seen.take(self._seen.searchsorted(codes), mode="clip") == codes
        return occurs


def _edges(graph: DependencyGraph, column: int) -> np.ndarray:
    """Halfway between a column's knots."""
    slots = graph.slots.take(graph.slots.column == column)
    knots = np.unique(slots.knot[slots.peak > 0])
    return (knots[1:] + knots[:-1]) / 2


def _bins(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The nearest knot, counted from 1; 0 for a blank."""
    return (1 + edges.searchsorted(values)) * ~np.isnan(values)


def _codes(column: int, parent: int, bins: np.ndarray, parent_bins: np.ndarray) -> np.ndarray:
    return (int(column) << 32 | int(parent) << 16) | bins.astype(np.int64) << 8 | parent_bins
