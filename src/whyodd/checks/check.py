"""What a check is: it is fitted to cells, gives evidence on them, and says what it expected."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from enum import IntEnum, auto
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from whyodd.checks.episode import Episode
from whyodd.checks.training import Training
from whyodd.columns import Cells, Schema
from whyodd.columns.cells import Context
from whyodd.columns.history import History
from whyodd.context.quantiles import Ranges, ReferenceQuantiles
from whyodd.series.readings import Readings
from whyodd.totals import Total

CLEAR = 4.0  # nats that leave no doubt about a cell


class Priority(IntEnum):
    """Where several checks clearly object to a cell, the most specific one gives the reason."""

    VERDICT = auto()  # a reviewer has spoken of such rows
    ROW = auto()  # the row should not be there at all, or comes too late
    KEY = auto()  # other rows of its key have another value
    SPELLING = auto()
    FORM = auto()  # the cell is no value of its column
    ARITHMETIC = auto()
    SIZE = auto()
    CONFLICT = auto()  # the rest of the row speaks against it
    RARITY = auto()


@dataclass(frozen=True, eq=False)
class Signal:
    """A reason to flag rows. Its kind tells the combiner how to make a false-alarm rate of it."""

    name: str  # saved models know it by this
    values: np.ndarray  # (rows,), higher is odder


class Certain(Signal):
    """Minus the log of a false-alarm rate, which needs no calibration. A broken rule gives one."""


@dataclass(frozen=True, eq=False)
class Chance(Signal):
    """Minus the log of the smallest of several chances."""

    tests: int


class Measure(Signal):
    """On a scale of its own. Only the fitted rows can say how high a clean row gets."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one check has against some rows. It gives the parts that it has."""

    # (columns, rows): nats beyond what chance gives any row. The last columns may be left off.
    cells: np.ndarray | None = None
    signals: tuple[Signal, ...] = ()
    # These three only rank rows, and are (rows,).
    distance: np.ndarray | None = None  # from the crowd, as a logarithm
    conflict: np.ndarray | None = None  # among the row's cells, in nats
    rarity: np.ndarray | None = None  # of all its values together, in nats
    # A published method's own measure, on no common scale.
    row_errors: np.ndarray | None = None
    cell_errors: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Evidence":
        return _mapped(lambda array: array[..., rows], self)

    def joined(self, other: "Evidence") -> "Evidence":
        return _mapped(lambda *arrays: np.concatenate(arrays, -1), self, other)


def _mapped(function: Callable[..., np.ndarray], *parts: Evidence) -> Evidence:
    """Each array is `function` of that array in each of the `parts`, which are of one check."""
    signals = tuple(
        replace(alike[0], values=function(*(signal.values for signal in alike)))
        for alike in zip(*(part.signals for part in parts), strict=True)
    )
    arrays = {
        field.name: function(*(getattr(part, field.name) for part in parts))
        for field in fields(Evidence)
        if isinstance(getattr(parts[0], field.name), np.ndarray)
    }
    return Evidence(signals=signals, **arrays)


class Expectation(NamedTuple):
    """What should have stood in a cell."""

    ranges: Ranges = ()
    given: tuple[int, ...] = ()  # the columns that it rests on
    words: str | None = None  # where no range says it: "a number"
    kind: str = "extreme"  # of fault, as the docs list them
    suggested: str | None = None  # the likely right value, as the user would type it
    is_sure: bool = False  # whether that may be applied without review
    grounds: str | None = None  # a count that a reader can check: "as in 18 of 19 such rows"
    statement: str | None = None  # the whole reason, where the usual sentence does not fit
    cause: str | None = None  # what other rows would share, were they odd for the same cause
    pattern: str | None = None  # if it is about the row as a whole: what to call such rows


Expectations = list[Expectation | None]


class Follower(Protocol):
    """Goes along a log, with a bounded memory of each machine."""

    def follow(self, readings: Readings) -> History:
        """For rows that come after all those given so far."""

    def follow_sorted(self, readings: Readings) -> History:
        """For rows in any order."""


class RunningTotal(Protocol):
    """The ordered variant of a total: what the rows before say of each row, machine by machine."""

    def read(self, cells: Cells) -> Readings: ...

    def runs_forward(self, first: Readings) -> bool:
        """Whether a log that begins with these rows can be followed in file order."""

    def start(self, jobs: int | None) -> Follower: ...


class Check(ABC):
    """A frozen dataclass. Columns are positions in `schema.judged`."""

    priority: ClassVar[Priority] = Priority.RARITY
    judges_rows: ClassVar[bool] = True  # if not, its totals are gathered only for its episodes

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        """None if the table gives it nothing to check."""
        raise NotImplementedError(f"{cls.__name__} needs settings, so its detector fits it")

    def totals(self, schema: Schema) -> Iterable[Total]:
        """What it needs to know of the table at hand. `Total.known_to` then gives each result."""
        return ()

    @property
    def running_total(self) -> RunningTotal | None:
        """If it has one, each row's `Context.history` comes from that."""
        return None

    def prepare(self, cells: Cells) -> Cells:
        """The cells as all checks are to see them."""
        return cells

    @abstractmethod
    def assess(self, cells: Cells) -> Evidence: ...

    def assess_held_out(self, training: Training) -> Evidence:
        """On `training.held_out`, as if those rows were new."""
        return self.assess(training.held_out)

    def errors(self, cells: Cells, evidence: Evidence) -> np.ndarray | None:
        """For a check that judges whole rows: where in them (columns, rows) their error lies."""
        return evidence.cell_errors

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        """For each (column, row) in `places`. None where it has nothing true to say."""
        return [None] * len(places)

    def dependencies(self) -> list[tuple[int, int]]:
        """Pairs of a column and one that it is rebuilt from, closest first."""
        return []

    def accounts_for(self, schema: Schema) -> set[tuple[int, int]]:
        """The pairs of columns whose relation it judges in full, so that no other check need."""
        return set()

    def owners(self) -> dict[int, int]:
        """For a column that follows from a key, that key. Its rows are odd for one cause."""
        return {}

    def episodes(self, schema: Schema, context: Context) -> list[Episode]:
        """What is odd about sets of rows, by the `context.totals` of the table at hand."""
        return []


def broken_rule(nats: np.ndarray) -> Evidence:
    """The evidence of a check that counts, from its nats (columns, rows)."""
    return Evidence(nats, (Certain("rule", nats.max(0)),))


def beyond_chance(nats: np.ndarray, tests: int) -> np.ndarray:
    """Some cell of a row is always rare, and the more so the more cells it has."""
    return (nats - np.float32(np.log(tests) + 1)).clip(0, np.inf)
