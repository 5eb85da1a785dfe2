"""A row's odd cells, each with what the check that objects to it expected."""

from typing import NamedTuple

import numpy as np

from whyodd.checks.check import CLEAR, Expectation
from whyodd.context.usual import Usual
from whyodd.scoring.assessment import Assessment

MOST_FAULTS = 8
NEAR_TOP = 0.7  # of a row's highest cell score


class Fault(NamedTuple):
    """Its column is a position in `schema.used`."""

    row: int
    column: int
    strength: float
    expected: Expectation | None = None

    @property
    def given(self) -> tuple[int, ...]:
        return self.expected.given if self.expected else ()


def find_faults(assessment: Assessment, usual: Usual) -> list[Fault]:
    """Of every row in `assessment`."""
    cells, scores = assessment.cells, assessment.cell_scores
    places = np.argwhere(_odd_cells(scores, assessment.objections))
    columns, rows = places.T
    values = cells.values[columns, rows].tolist()

    # Each cell asks its checks in turn, the surest first, until one has something true to say.
    # A check that judges whole rows comes last, and one that does not object is not asked.
    sureness = np.zeros((len(assessment.checks), len(places)))
    for own, evidence in zip(sureness, assessment.evidence, strict=True):
        own[:] = 1e-9 if evidence.cells is None else evidence.cells[columns, rows].clip(max=CLEAR)
    expected: list[Expectation | None] = [None] * len(places)
    for turn in np.argsort(-sureness, 0, kind="stable"):
        unanswered = np.array([answer is None for answer in expected], bool)
        for number, check in enumerate(assessment.checks):
            asked = np.flatnonzero(unanswered & (turn == number) & (sureness[number] > 0))
            answers = check.expect(cells, places[asked], usual) if len(asked) else []
            for place, answer in zip(asked, answers, strict=True):
                if answer and not _holds(answer, values[place], usual.columns[columns[place]].step):
                    expected[place] = answer

    faults = []
    for (column, row), value, answer in zip(places.tolist(), values, expected, strict=True):
        if answer is None and (ranges := usual.instead_of(column, value, is_extreme=False)):
            answer = Expectation(ranges)
        # Where a number and a level contradict each other, the number is the easier to get wrong.
        is_level = usual.columns[column].is_category and answer is not None and bool(answer.given)
        faults.append(Fault(row, column, float(scores[column, row]) * NEAR_TOP**is_level, answer))
    return faults


def _odd_cells(scores: np.ndarray, objections: np.ndarray) -> np.ndarray:
    """Those near their row's highest score, or with half of a clear objection against them."""
    odd = (scores >= NEAR_TOP * scores.max(0, initial=0)) | (objections >= CLEAR / 2)
    odd &= scores > 0
    if len(scores) > MOST_FAULTS:
        odd &= scores >= np.partition(scores, -MOST_FAULTS, 0)[-MOST_FAULTS]
    return odd & (odd.cumsum(0) <= MOST_FAULTS)


def _holds(expected: Expectation, value: float, step: float) -> bool:
    """Whether the value is as expected after all, and so that is no reason."""
    return any(low - step / 2 <= value <= high + step / 2 for low, high in expected.ranges)
