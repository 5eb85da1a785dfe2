"""Describes a row's faults as cases, which a verdict can be kept on and later faults compared with.

A fault is a matter of degree, such as a heavy parcel, or it breaks a rule, such as a word among
numbers. To be a little heavier is much the same fault. Another word is another fault.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.check import CLEAR, Expectation
from whyodd.checks.formulas import Formulas
from whyodd.checks.sensors import BAND, Sensors
from whyodd.columns import Kind, Schema, State
from whyodd.columns.fingerprints import fingerprints
from whyodd.columns.hashing import mixed, text_keys
from whyodd.columns.keys import folded
from whyodd.columns.portable_keys import portable_keys
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.findings.faults import Fault, find_faults
from whyodd.findings.patterns import subspaces
from whyodd.scoring.assessment import Assessment

ALARM = 0.7  # the level of a log's alarm from which it may be why a row is flagged
# Any other kind counts as a broken rule, so that a new one cannot be dismissed too widely.
MATTERS_OF_DEGREE = frozenset(
    {"extreme", "conflict", "amount", "scale", "formula", "duration", "error", "unusual"}
    | {"level", "forecast", "jump", "frozen", "roughness", "gap", "silence"}
)
LEVEL_BITS, VALUE_BITS = 20, 24  # too few to be turned back into a name or an account
_READ = State.OK, State.OUT_OF_PERIOD


class Case(NamedTuple):
    """What kind of fault a cell has. It holds no value but as a short hash."""

    column: str
    kind: str
    side: int  # 1 above what was expected, -1 below; 0 if it has no side
    size: float  # of the miss, rounded up to a power of the root of 2
    given: tuple[str, ...]
    levels: tuple[tuple[str, int], ...]  # a hash, for each category among its columns
    value: int | None = None  # of a broken rule: a hash of the cell with those that it rests on

    def is_like(self, other: "Case") -> bool:
        rests_alike = bool({*self.given} & {*other.given}) or self.given == other.given
        return self[:3] == other[:3] and rests_alike


Story = tuple[Case, ...]  # the faults of one subspace of a row


def stories_of(
    schema: Schema, usual: ReferenceQuantiles, rows: Assessment, printed: bool = False
) -> list[list[Story]]:
    """For each row, what its reason tells, strongest first, with every rule that the row breaks.

    With `printed`, each level also has the hash that release 0.2.0 gave it.
    """
    cases, found = _Cases(schema, rows, printed), []
    faults_of, breaches_of = _by_row(find_faults(rows, usual)), _by_row(cases.breaches(usual))
    for row in range(len(rows.scores)):
        faults, breaches = faults_of[row], breaches_of[row]
        # While a log's alarm is up, its history tells of the sensors. Only other cells add to that.
        alarm = [(case,) for case in cases.of_alarm(row)]
        if alarm:
            faults = list(filter(cases.adds_to_alarm, faults))
            breaches = list(filter(cases.adds_to_alarm, breaches))
        groups = _grouped(faults, breaches)
        found.append(alarm + [tuple(dict.fromkeys(map(cases.of, group))) for group in groups])
    return found


def largest(cases: Iterable[Case]) -> tuple[Case, ...]:
    """Of cases that differ only in size."""
    by_size = sorted(cases, key=lambda case: case.size)
    return tuple({case._replace(size=0): case for case in by_size}.values())


def _by_row(faults: Iterable[Fault]) -> dict[int, list[Fault]]:
    found = defaultdict(list)
    for fault in faults:
        found[fault.row].append(fault)
    return found


def _grouped(faults: list[Fault], breaches: list[Fault]) -> list[list[Fault]]:
    """The subspaces of one row. Each breach joins the one that has its cell, or one it rests on."""
    groups = [group.faults for group in subspaces(faults)] if faults else []
    for breach in breaches:
        homes = [
            group
            for column in (breach.column, *breach.given)
            for group in groups
            if any(fault.column == column for fault in group)
        ]
        if homes:
            homes[0].append(breach)
        else:
            groups.append([breach])
    return groups


def _rounded_up(size: float) -> float:
    return float(2 ** (np.ceil(2 * np.log2(max(float(size), 1e-9))) / 2))


class _Cases:
    """Describes the faults of some rows."""

    def __init__(self, schema: Schema, rows: Assessment, printed: bool) -> None:
        self.schema, self.rows, self.cells, self.printed = schema, rows, rows.cells, printed
        self.history = rows.cells.context.history
        self.sensors = next((check for check in rows.checks if isinstance(check, Sensors)), None)
        self.exact_formulas = {
            (int(formula.columns[0]), formula.inputs)
            for check in rows.checks
            if isinstance(check, Formulas)
            for formula in check.formulas
            if formula.is_exact
        }
        self._keys: dict[int, list[np.ndarray]] = {}

    def breaches(self, usual: ReferenceQuantiles) -> Iterator[Fault]:
        """Every broken rule. A reason tells one fault of a cell, and may leave a rule untold."""
        for check, evidence in zip(self.rows.checks, self.rows.evidence, strict=True):
            counts = any(signal.name == "rule" for signal in evidence.signals)
            if evidence.cells is None or not (counts or isinstance(check, Formulas)):
                continue
            if len(rows := np.flatnonzero(evidence.cells.max(0, initial=0) >= CLEAR / 2)):
                alone = Assessment(self.cells, (check,), (evidence,), self.rows.scores).take(rows)
                for fault in find_faults(alone, usual):
                    fault = fault._replace(row=int(rows[fault.row]))
                    if fault.strength >= CLEAR / 2 and self._breaks_a_rule(fault):
                        yield fault

    def of(self, fault: Fault) -> Case:
        columns, kind, is_breach = self.cells.columns, self._kind(fault), self._breaks_a_rule(fault)
        side, size = self._miss(fault, kind)
        if is_breach and not side:
            size = 1  # no word or repeat is larger than another
        elif side and not is_breach and kind not in ("formula", "gap", "silence"):
            kind = "miss"  # one far value looks like a slipped decimal point and the next does not
        named = [place for place in (fault.column, *fault.given) if self._is_level(place, fault)]
        levels = [
            (columns[place].name, int(keys[fault.row]) >> (64 - LEVEL_BITS))
            for place in named
            for keys in self._keys_of(place)
        ]
        return Case(
            columns[fault.column].name,
            kind,
            side,
            _rounded_up(size),
            tuple(sorted(columns[place].name for place in fault.given)),
            tuple(levels),
            self._value(fault, kind) if is_breach else None,
        )

    def of_alarm(self, row: int) -> Iterator[Case]:
        """For each of the sensors that are farthest out, if the row is under an alarm."""
        history, sensors = self.history, self.sensors
        if sensors is None or history is None or history.alarms[row] < ALARM:
            return
        for sensor in np.flatnonzero(history.nats[:, row] >= history.nats[:, row].max() / 2):
            column = sensors.column(self.cells.columns, history, int(sensor), row)
            kind = sensors.expectation(column, history, int(sensor), row).kind
            size, residual = history.size[sensor, row], history.residuals[sensor, row]
            # A forecast soon follows a sensor to a wrong level, and then understates the fault.
            if abs(residual) > BAND * history.spreads[sensor, row]:
                kind, size = kind.replace("forecast", "level"), residual
            elif kind == "forecast" and history.length[sensor, row] == 1:  # the step back from one
                kind, size = "level", -size
            yield Case(column.name, kind, int(np.sign(size)), _rounded_up(abs(size)), (), ())

    def adds_to_alarm(self, fault: Fault) -> bool:
        """Whether it is a clear fault of a blank, a word or a time, and not of a reading."""
        is_number = self.cells.columns[fault.column].kind is Kind.NUMBER
        is_reading = is_number and self.cells.states[fault.column, fault.row] in _READ
        return fault.strength >= CLEAR and not is_reading

    def _kind(self, fault: Fault) -> str:
        kind = fault.expected.kind if fault.expected else "unusual"
        if (fault.column, fault.given) in self.exact_formulas:
            return "formula"  # even where a suggestion has named the slip
        if kind == "blank" and self.sensors and fault.column in self.sensors.log.sensors:
            return "silence"
        return kind

    def _breaks_a_rule(self, fault: Fault) -> bool:
        kind = self._kind(fault)
        if kind == "formula":
            return (fault.column, fault.given) in self.exact_formulas
        if kind == "duration":  # it may be too long, which is a matter of degree, or impossible
            row = self.cells.take(np.array([fault.row]))
            return bool(row.readings(fault.column)[0] <= row.readings(fault.given[0])[0])
        return kind not in MATTERS_OF_DEGREE

    def _miss(self, fault: Fault, kind: str) -> tuple[int, float]:
        """Its side and its size. Nats level off, so a number is measured by the ratio."""
        if self.history and self.sensors and kind in ("gap", "silence"):
            if kind == "gap":
                wait = self.history.waits[fault.row]
            else:
                wait = self.history.absent[self.sensors.log.sensors.index(fault.column), fault.row]
            return -1 if wait < 0 else 1, abs(float(np.nan_to_num(wait)))
        column, expected = self.cells.columns[fault.column], fault.expected or Expectation()
        value = float(self.cells.values[fault.column, fault.row]) if column.is_number else np.nan
        if not expected.ranges or np.isnan(value):
            return 0, fault.strength
        nearest = min(np.ravel(expected.ranges), key=lambda end: abs(end - value))
        smaller = min(abs(value - column.zero), abs(nearest - column.zero))
        # Values are in units of their column's spread. A date has no zero to take a ratio from.
        return int(np.sign(value - nearest)), abs(value - nearest) / (np.nan_to_num(smaller) + 0.1)

    def _is_level(self, place: int, fault: Fault) -> bool:
        """Whether the cell names something, as a category, a key or a word does."""
        column = self.cells.columns[place]
        if not column.is_used:
            return place in fault.given
        is_key = place in fault.given and self._kind(fault) == "amount"
        is_word = self.cells.states[place, fault.row] in (State.UNREADABLE, State.CHANGED)
        return is_key or is_word or column.is_category

    def _value(self, fault: Fault, kind: str) -> int:
        # A repeat has no wrong value, nor has a blank that no key explains. Its row stands for it.
        if kind == "repeat" or (kind == "blank" and not fault.given):
            return int(self._fingerprints[fault.row]) >> (64 - VALUE_BITS)
        total = np.zeros(1, np.uint64)
        by_name = sorted(fault.given, key=lambda place: self.cells.columns[place].name)
        for place in (fault.column, *by_name):
            total = mixed(total + self._keys_of(place)[0][fault.row])
        return int(total[0]) >> (64 - VALUE_BITS)

    @cached_property
    def _fingerprints(self) -> np.ndarray:
        return fingerprints(self.schema, self.cells.text)

    def _keys_of(self, place: int) -> list[np.ndarray]:
        """The keys (rows,) of a column's cells, and then their printed ones if those are wanted."""
        if place not in self._keys:
            typed = self.cells.typed(place)
            self._keys[place] = [portable_keys([typed])[0]]
            if self.printed and typed.dtype != pl.Duration:  # Polars prints no duration
                self._keys[place].append(text_keys(folded(typed)))
        return self._keys[place]
