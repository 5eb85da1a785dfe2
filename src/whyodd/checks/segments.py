"""A segment is a real minority whose far values another column accounts for.

Large amounts are a segment if they go with the enterprise plan, and outliers if they go with none.
"""

from typing import Any

import numpy as np

from whyodd.checks.training import Training
from whyodd.distributions.groups import Sample
from whyodd.thresholds import COMMON_ROWS

MINORITY = 0.01  # of the rows. Fewer may well share a level and an error
MOST_CATEGORIES = 50  # a bound on the work


def sample_of(training: Training, column: int, measures: np.ndarray, **settings: Any) -> Sample:
    """A column's values, or other `measures` of its cells, ready for `sort_out`."""

    def is_accounted_for(low: float, high: float) -> bool:
        return is_segment(training, column, (measures >= low) & (measures <= high))

    return Sample(np.sort(measures[np.isfinite(measures)]), is_accounted_for, **settings)


def is_segment(training: Training, column: int, is_far: np.ndarray) -> bool:
    """Whether most rows that are far in this column have levels whose rows are mostly far.

    A minority may show in no link, so the categories are tried beside the related columns.
    """
    others = set(training.links.related(column))
    if is_far.mean() >= MINORITY:
        others.update(np.flatnonzero(training.levels > 1)[:MOST_CATEGORIES])
    for other in others - {column}:
        values = training.values[other]
        _, level, size = np.unique(values, return_inverse=True, return_counts=True)
        mostly_far = (np.bincount(level, is_far) > size / 2) & (size >= COMMON_ROWS)
        if (is_far & mostly_far[level]).sum() > is_far.sum() / 2:
            return True
    return False
