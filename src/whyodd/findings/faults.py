"""A row's odd cells, each with what the check that objects to it expected."""

from typing import NamedTuple

import numpy as np

from whyodd.checks.check import CLEAR, Expectation
from whyodd.context.usual import Usual
from whyodd.findings.suggestions import with_suggestion
from whyodd.scoring.assessment import Assessment

MOST_FAULTS = 8
NEAR_TOP = 0.7  # of a row's highest cell score


class Fault(NamedTuple):
    """Its column is a position in `schema.judged`."""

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
    is_used = columns < len(cells.values)
    values = np.where(is_used, cells.values[columns * is_used, rows], np.nan).tolist()

    # Each cell asks its checks in turn, the surest first, until one has something true to say.
    # A check that judges whole rows comes last, and one that does not object is not asked.
    sureness = np.zeros((len(assessment.checks), len(places)))
    for own, evidence in zip(sureness, assessment.evidence, strict=True):
        if (nats := evidence.cells) is None:
            own[is_used] = 1e-9
        else:
            judged = columns < len(nats)
            own[judged] = nats[columns[judged], rows[judged]].clip(max=CLEAR)
    expected: list[Expectation | None] = [None] * len(places)
    for turn in np.argsort(-sureness, 0, kind="stable"):
        unanswered = np.array([answer is None for answer in expected], bool)
        for number, check in enumerate(assessment.checks):
            asked = np.flatnonzero(unanswered & (turn == number) & (sureness[number] > 0))
            answers = check.expect(cells, places[asked], usual) if len(asked) else []
            for place, answer in zip(asked, answers, strict=True):
                if answer and not _holds(answer, values[place], usual.columns[columns[place]].step):
                    expected[place] = answer

    faults, typed = [], {line: cells.typed(line) for line in set(columns.tolist())}
    for (line, row), value, answer in zip(places.tolist(), values, expected, strict=True):
        column, strength = usual.columns[line], float(scores[line, row])
        if (
            answer is None
            and np.isfinite(value)
            and (ranges := usual.instead_of(line, value, False))
        ):
            answer = Expectation(ranges)
        if answer is not None:
            answer = with_suggestion(column, answer, typed[line].slice(row, 1))
            # Where a number and a level conflict, the number is the easier to get wrong.
            strength *= NEAR_TOP if column.is_category and answer.kind == "conflict" else 1
            if answer.kind == "conflict" and not answer.ranges:  # another cell may tell more
                strength *= NEAR_TOP
        faults.append(Fault(row, line, strength, answer))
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
