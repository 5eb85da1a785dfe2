"""The kinds of finding that a reviewer called fine, and up to what size."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from whyodd.checks.check import CLEAR, Expectation
from whyodd.checks.sensors import Sensors
from whyodd.columns import Cells, Kind, State
from whyodd.columns.keys import folded, text_keys
from whyodd.context.usual import Usual
from whyodd.findings.faults import Fault, find_faults
from whyodd.findings.patterns import subspaces
from whyodd.scoring.assessment import Assessment

FAR_WORSE = 3  # times the largest miss that was fine
ANY_LEVEL = 3  # once a finding was fine for so many vendors or the like, it is for all
ALARM = 0.7  # the level of a log's alarm from which it may be why a row is flagged
_READ = State.OK, State.OUT_OF_PERIOD


class Case(NamedTuple):
    """What kind of fault a cell has. It holds no value."""

    column: str
    kind: str
    side: int  # 1 above what was expected, -1 below; 0 if it has no side
    size: float  # of the miss, rounded up to a power of the root of 2
    given: tuple[str, ...]
    levels: tuple[tuple[str, int], ...]  # a short hash, for each category among its columns

    def is_like(self, other: "Case") -> bool:
        rests_alike = bool({*self.given} & {*other.given}) or self.given == other.given
        return self[:3] == other[:3] and rests_alike


Story = tuple[Case, ...]  # the faults of one subspace of a row


def stories_of(rows: Assessment, usual: Usual) -> list[list[Story]]:
    """For each row, what its reason tells, strongest first."""
    by_row: list[list[Fault]] = [[] for _ in rows.scores]
    for fault in find_faults(rows, usual):
        by_row[fault.row].append(fault)
    sensors = next((check for check in rows.checks if isinstance(check, Sensors)), None)
    cases, found = _Cases(rows.cells), []
    for row, faults in enumerate(by_row):
        # While a log's alarm is up, its history tells of the sensors. Only other cells add to that.
        alarm = [(case,) for case in cases.of_alarm(sensors, row)] if sensors else []
        if alarm:
            faults = [own for own in faults if own.strength >= CLEAR and not cases.is_reading(own)]
        groups = subspaces(faults) if faults else []
        found.append(alarm + [tuple(map(cases.of, group.faults)) for group in groups])
    return found


def aftermath(rows: Assessment, flagged: np.ndarray) -> Iterator[tuple[int, int]]:
    """A log's alarm outlasts its cause. Each row with no cause of its own, and the row before."""
    if (history := rows.cells.context.history) is None:
        return
    rules = [own.values for part in rows.evidence for own in part.signals if own.name == "rule"]
    is_weak = (history.alarms >= ALARM) & (history.nats.max(0) < 3 * CLEAR)
    is_weak &= np.max(rules, 0) < CLEAR
    order = flagged[np.lexsort((history.places[flagged], history.machines[flagged]))]
    for before, row in pairwise(order.tolist()):
        follows = history.places[row] == history.places[before] + 1
        if follows and is_weak[row] and history.machines[row] == history.machines[before]:
            yield row, before


def largest(cases: Iterable[Case]) -> tuple[Case, ...]:
    """Of cases that differ only in size."""
    by_size = sorted(cases, key=lambda case: case.size)
    return tuple({case._replace(size=0): case for case in by_size}.values())


class Dismissals:
    def __init__(self, fine: Iterable[Case], problems: Iterable[Case]) -> None:
        self._fine, self._problems = _by_column(fine), _by_column(problems)

    def cover(self, story: Story) -> bool:
        """Either cell of a conflict may get the blame, so one must be known, and none far worse."""
        answers = [self._is_fine(case) for case in story]
        return True in answers and False not in answers

    def _is_fine(self, case: Case) -> bool | None:
        """None if no verdict speaks of it."""
        fine, problems = (
            [own for own in cases.get(case.column, ()) if own.is_like(case)]
            for cases in (self._fine, self._problems)
        )
        if any(own.size <= case.size and _same_levels(own, case) for own in problems):
            return False
        # Where some were problems, each level has to be known.
        varied = () if problems else _varied(fine)
        sizes = [own.size for own in fine if _same_levels(own, case, but=varied)]
        return case.size <= FAR_WORSE * max(sizes) if sizes else None


def _by_column(cases: Iterable[Case]) -> dict[str, list[Case]]:
    found = defaultdict(list)
    for case in set(cases):
        found[case.column].append(case)
    return found


def _same_levels(one: Case, other: Case, but: Sequence[str] = ()) -> bool:
    theirs = dict(other.levels)
    return all(name in but or theirs.get(name, level) == level for name, level in one.levels)


def _varied(cases: list[Case]) -> list[str]:
    names = [name for name, _ in {level for case in cases for level in case.levels}]
    return [name for name in set(names) if names.count(name) >= ANY_LEVEL]


def _rounded_up(size: float) -> float:
    return float(2 ** (np.ceil(2 * np.log2(max(float(size), 1e-9))) / 2))


class _Cases:
    """Describes the faults of some rows."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self._hashes = cells, dict[int, np.ndarray]()

    def of(self, fault: Fault) -> Case:
        columns, expected = self.cells.columns, fault.expected or Expectation(kind="unusual")
        side, size = self._miss(fault, expected)
        named = [
            place for place in (fault.column, *fault.given) if self._is_level(place, fault.row)
        ]
        return Case(
            columns[fault.column].name,
            # One far value looks like a slipped decimal point and the next does not.
            "miss" if side and expected.kind not in ("formula", "duration") else expected.kind,
            side,
            _rounded_up(size),
            tuple(sorted(columns[place].name for place in fault.given)),
            tuple((columns[place].name, self._level(place, fault.row)) for place in named),
        )

    def of_alarm(self, sensors: Sensors, row: int) -> Iterator[Case]:
        """For each of the sensors that are farthest out, if the row is under an alarm."""
        history = self.cells.context.history
        if history is None or history.alarms[row] < ALARM:
            return
        for sensor in np.flatnonzero(history.nats[:, row] >= history.nats[:, row].max() / 2):
            column = self.cells.columns[sensors.log.sensors[sensor]]
            kind = sensors.expectation(column, history, int(sensor), row).kind
            size, residual = history.size[sensor, row], history.residuals[sensor, row]
            # A forecast soon follows a sensor to a wrong level, and then understates the fault.
            if abs(residual) > sensors.half_band(int(sensor)):
                kind, size = kind.replace("forecast", "level"), residual
            elif kind == "forecast" and history.length[sensor, row] == 1:  # the step back from one
                kind, size = "level", -size
            yield Case(column.name, kind, int(np.sign(size)), _rounded_up(abs(size)), (), ())

    def is_reading(self, fault: Fault) -> bool:
        """Whether the cell holds a number, and not a blank, a word or a time."""
        is_number = self.cells.columns[fault.column].kind is Kind.NUMBER
        return is_number and self.cells.states[fault.column, fault.row] in _READ

    def _miss(self, fault: Fault, expected: Expectation) -> tuple[int, float]:
        """Its side and its size. Nats level off, so a number is measured by the ratio."""
        column = self.cells.columns[fault.column]
        value = float(self.cells.values[fault.column, fault.row]) if column.is_number else np.nan
        if not expected.ranges or np.isnan(value):
            return 0, fault.strength
        nearest = min(np.ravel(expected.ranges), key=lambda end: abs(end - value))
        smaller = min(abs(value - column.zero), abs(nearest - column.zero))
        # Values are in units of their column's spread. A date has no zero to take a ratio from.
        return int(np.sign(value - nearest)), abs(value - nearest) / (np.nan_to_num(smaller) + 0.1)

    def _is_level(self, place: int, row: int) -> bool:
        if not self.cells.columns[place].is_used:
            return False
        is_word = self.cells.states[place, row] in (State.UNREADABLE, State.CHANGED)
        return is_word or self.cells.columns[place].is_category

    def _level(self, place: int, row: int) -> int:
        if place not in self._hashes:
            self._hashes[place] = text_keys(folded(self.cells.typed(place)))
        return int(self._hashes[place][row]) >> 44
