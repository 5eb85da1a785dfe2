"""Whether some far rows are a real minority, which another column accounts for."""

import numpy as np

from whyodd.checks.training import Training
from whyodd.thresholds import COMMON_ROWS

MINORITY = 0.01  # of the rows. Fewer may well share a level and an error
MOST_CATEGORIES = 50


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
