"""A row's odd cells, each with what the check that objects to it expected."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.check import CLEAR, Expectation, Expectations
from whyodd.columns.keys import as_text
from whyodd.columns.numbers import NumberColumn
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.findings.corroboration import is_contradicted
from whyodd.findings.suggestions import likely_slip, retyped
from whyodd.scoring.assessment import Assessment

MOST_FAULTS = 8
NEAR_TOP = 0.7  # of a row's highest cell score, set by hand


class Fault(NamedTuple):
    """Its column is a position in `schema.judged`."""

    row: int
    column: int
    strength: float
    expected: Expectation | None = None

    @property
    def given(self) -> tuple[int, ...]:
        return self.expected.given if self.expected else ()


def find_faults(assessment: Assessment, usual: ReferenceQuantiles) -> list[Fault]:
    """Of every row in `assessment`."""
    scores, faults = assessment.cell_scores, []
    places = np.argwhere(_odd_cells(scores, assessment.objections))
    answers = _expectations(assessment, places, usual)
    for (place, row), answer in zip(places.tolist(), answers, strict=True):
        column, strength = usual.columns[place], float(scores[place, row])
        value = _value(assessment, place, row)
        if answer is None and np.isfinite(value):
            ranges = usual.instead_of(place, value, is_extreme=False)
            answer = Expectation(ranges) if ranges else None
        if answer and column.is_number:  # only a person may change a number or a date
            answer = answer._replace(is_sure=False)
        if answer and answer.kind == "conflict":
            if column.is_category:  # a number is easier to get wrong than a level
                strength *= NEAR_TOP
            if not answer.ranges:  # another cell may tell more
                strength *= NEAR_TOP
        faults.append(Fault(row, place, strength, answer))
    return _with_suggestions(faults, assessment, usual)


def _expectations(found: Assessment, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
    """Each cell asks the checks that object to it, the surest first, until one has an answer."""
    columns, rows = places.T
    by_priority = sorted(
        zip(found.checks, found.evidence, strict=True),
        key=lambda pair: (pair[0].priority, type(pair[0]).__name__),
    )
    sureness = np.zeros((len(by_priority), len(places)))
    for number, (_, evidence) in enumerate(by_priority):
        if evidence.cells is None:  # a check that judges whole rows comes last
            sureness[number, columns < len(found.cells.values)] = 1e-9
        else:
            judged = columns < len(evidence.cells)
            sureness[number, judged] = evidence.cells[columns[judged], rows[judged]].clip(max=CLEAR)
    expected: Expectations = [None] * len(places)
    for turn in np.argsort(-sureness, 0, kind="stable"):
        unanswered = np.array([answer is None for answer in expected], bool)
        for number, (check, _) in enumerate(by_priority):
            asked = np.flatnonzero(unanswered & (turn == number) & (sureness[number] > 0))
            answers = check.expect(found.cells, places[asked], usual) if len(asked) else []
            for cell, answer in zip(asked, answers, strict=True):
                step = usual.columns[columns[cell]].step
                if answer and not _holds(answer, _value(found, *places[cell]), step):
                    expected[cell] = answer
    return expected


def _value(assessment: Assessment, column: int, row: int) -> float:
    values = assessment.cells.values
    return float(values[column, row]) if column < len(values) else np.nan


class _Proposal(NamedTuple):
    fault: int  # its position among the faults
    kind: str
    text: str
    value: float  # on the scale of `Cells.values`; NaN for one that was no number


def _with_suggestions(
    faults: list[Fault], assessment: Assessment, usual: ReferenceQuantiles
) -> list[Fault]:
    typed = {place: assessment.cells.typed(place) for place in {fault.column for fault in faults}}
    by_row = defaultdict(list)
    for number, fault in enumerate(faults):
        if proposal := _proposal(number, fault, usual, typed[fault.column].slice(fault.row, 1)):
            by_row[fault.row].append(proposal)
    chosen = [proposal for rivals in by_row.values() for proposal in _chosen(rivals, faults)]
    if not chosen:
        return faults
    rows, columns = np.array([faults[proposal.fault][:2] for proposal in chosen]).T
    meant = np.array([proposal.value for proposal in chosen])
    contradicted = is_contradicted(assessment, columns, rows, meant)
    for proposal, is_refused in zip(chosen, contradicted, strict=True):
        fault = faults[proposal.fault]
        if fault.expected and not is_refused:
            expected = fault.expected._replace(kind=proposal.kind, suggested=proposal.text)
            faults[proposal.fault] = fault._replace(expected=expected)
    return faults


def _proposal(
    number: int, fault: Fault, usual: ReferenceQuantiles, cell: pl.Series
) -> _Proposal | None:
    column, expected = usual.columns[fault.column], fault.expected
    if expected is None or expected.suggested is not None:
        return None
    if isinstance(column, NumberColumn) and expected.kind == "text":
        text = retyped(column, as_text(cell)[0])
        return _Proposal(number, "text", text, np.nan) if text else None
    if slip := likely_slip(usual, fault.column, expected, cell):
        return _Proposal(number, slip.kind, slip.text, (slip.reading - column.centre) / column.unit)
    if expected.kind == "formula" and (value := expected.ranges[0][0]) == expected.ranges[-1][1]:
        return _Proposal(number, "formula", column.format(value), value)
    return None


def _chosen(rivals: list[_Proposal], faults: list[Fault]) -> list[_Proposal]:
    """Of one row's proposals, those that can be true together."""
    alone = [proposal for proposal in rivals if not faults[proposal.fault].given]
    # Cells that are odd in the same way confirm each other, as those of a credit note do.
    kinds = [proposal.kind for proposal in alone if proposal.kind != "text"]
    chosen = [proposal for proposal in alone if kinds.count(proposal.kind) < 2]
    # Any one cell of a relation would mend it, so only the likeliest culprit is given a value.
    related = [proposal for proposal in rivals if proposal not in alone]
    related.sort(key=lambda each: (each.kind == "formula", -faults[each.fault].strength))
    return chosen if kinds else chosen + related[:1]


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
