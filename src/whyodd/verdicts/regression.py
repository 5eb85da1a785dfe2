"""Ridge regression of the verdicts' difference from the scores, on a row's features.

Only sums over rows are kept. So verdicts add up in any order, and one can be reversed later.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

# Scores are fitted as normal deviates. These are where a verdict puts its row.
PROBLEM, FINE = 12.0, -1.5
CONVINCING = 5.0  # a row that gets this far is more like the problems than not
CLEARLY_ODD = 3.5  # a higher deviate says no more about whether a row is a problem
RIDGE = 0.6
SAMPLE_WEIGHT = 0.01  # of a row with no verdict, which asks to keep its score


@dataclass(frozen=True, eq=False)
class Regression:
    gram: np.ndarray  # the upper triangle of the sum of each row's features times themselves
    moments: np.ndarray  # the sum of each row's features times its target

    @classmethod
    def start(cls, sample: np.ndarray) -> Self:
        """From the features (rows, features) of some ordinary rows."""
        return cls(_triangle(sample) * np.float32(SAMPLE_WEIGHT), np.zeros(sample.shape[1]))

    def added(self, features: np.ndarray, scores: np.ndarray, is_problem: np.ndarray) -> Self:
        targets = np.where(is_problem, PROBLEM, FINE) - _deviates(scores)
        gram, moments = self.gram + _triangle(features), self.moments + targets @ features
        return replace(self, gram=gram, moments=moments)

    def reversed(self, features: np.ndarray, is_problem: np.ndarray) -> Self:
        """For rows that were added with the opposite verdict."""
        changes = np.where(is_problem, 1, -1) * (PROBLEM - FINE)
        return replace(self, moments=self.moments + changes @ features)

    @cached_property
    def weights(self) -> np.ndarray:
        upper = np.zeros((size := len(self.moments), size))
        upper[np.triu_indices(size)] = self.gram
        factor = scipy.linalg.cho_factor(upper + RIDGE * np.eye(size))
        return scipy.linalg.cho_solve(factor, self.moments).astype(np.float32)


def shifted(scores: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`scores` moved by what the regression gives, and their margins: positive if convincing."""
    deviates = _deviates(scores) + shifts
    return -scipy.special.log_ndtr(-deviates) / np.log(10), 2 * (deviates - CONVINCING)


def _deviates(scores: np.ndarray) -> np.ndarray:
    return np.minimum(-scipy.special.ndtri_exp(-np.maximum(scores, 1e-4) * np.log(10)), CLEARLY_ODD)


def _triangle(features: np.ndarray) -> np.ndarray:
    return (features.T @ features)[np.triu_indices(features.shape[1])].astype(np.float32)
