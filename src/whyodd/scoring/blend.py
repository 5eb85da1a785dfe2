"""Puts all rows in one order: by their distance from the inliers, their rarity and their conflict.

Distance finds rare classes, and conflict finds rows whose cells contradict each other. Each is
noise where the other is strong, so the table itself decides how much conflict counts.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from whyodd.checks.check import Evidence

# All were chosen on the benchmark suites.
RARITY_WEIGHT = 3.0  # of the log of a row's rarity, beside the log of its distance
CONFLICT_WEIGHT = 2.5  # of a nat of conflict, at full belief
STANDOUT = 5.5, 13.0  # nats. Between these, the belief in conflicts rises in a line from 0 to 1


class Blend(NamedTuple):
    """Rarity and conflict count only where they are above the usual."""

    usual_conflict: float = 0.0
    conflict_weight: float = 0.0
    usual_rarity: float | None = None  # None leaves rarity out

    @classmethod
    def fit(cls, evidence: Sequence[Evidence], belief: float) -> Self:
        """For a table that may hold outliers."""
        usual_conflict = float(np.quantile(total(evidence, "conflict"), 2 / 3))
        usual_rarity = float(np.quantile(total(evidence, "rarity"), 0.9)) + 0.1  # never 0
        return cls(usual_conflict, CONFLICT_WEIGHT * belief, usual_rarity)

    def oddness(self, evidence: Sequence[Evidence]) -> np.ndarray:
        rarity = np.maximum(total(evidence, "rarity") / (self.usual_rarity or np.inf), 1)
        conflict = np.maximum(total(evidence, "conflict") - self.usual_conflict, 0)
        far = total(evidence, "distance") + RARITY_WEIGHT * np.log(rarity)
        return far + self.conflict_weight * conflict


def belief_in_conflicts(evidence: Sequence[Evidence]) -> float:
    """From 0 to 1: how clearly some rows break the table's relations.

    Every table has mild conflicts, and far rows have stronger ones. So the farthest 15% of the rows
    are left out. Of the rest, the top 1% of conflicts must stand out from the 80th percentile.
    """
    distance = total(evidence, "distance")
    conflicts = np.sort(total(evidence, "conflict")[distance <= np.quantile(distance, 0.85)])
    top = conflicts[-max(len(conflicts) // 100, 1) :]
    return float(np.interp(top.mean() - np.quantile(conflicts, 0.8), STANDOUT, [0, 1]))


def total(evidence: Sequence[Evidence], field: str) -> np.ndarray:
    """One field of `Evidence` (rows,), summed over the checks that give it."""
    rows = next(len(signal.values) for part in evidence for signal in part.signals)
    arrays = (getattr(part, field) for part in evidence)
    return sum((array for array in arrays if array is not None), np.zeros(rows))
