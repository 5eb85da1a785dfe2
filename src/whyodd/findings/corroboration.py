"""Asks the rest of a row about a suggestion. A quantity of 150 is no slip if the total agrees."""

from dataclasses import replace

import numpy as np

from whyodd.scoring.assessment import Assessment

NOTICEABLE = 1.0  # nats of conflict


def is_contradicted(
    assessment: Assessment, columns: np.ndarray, rows: np.ndarray, meant: np.ndarray
) -> np.ndarray:
    """For each of some cells, whether its row would conflict more if it held the value `meant`."""
    cells, each = assessment.cells.take(rows), np.arange(len(rows))
    values = cells.values.copy()
    values[columns, each] = np.where(np.isnan(values[columns, each]), np.nan, meant)
    changed, contradicted = replace(cells, values=values), np.zeros(len(rows), bool)
    for check, evidence in zip(assessment.checks, assessment.evidence, strict=True):
        if evidence.conflict is not None:
            contradicted |= check.assess(changed).conflict > evidence.conflict[rows] + NOTICEABLE
    return contradicted
