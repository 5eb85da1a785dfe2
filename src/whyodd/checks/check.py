"""What a check is: it is fitted to cells, gives evidence on them, and says what it expected."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from whyodd.checks.training import Training
from whyodd.columns import Cells
from whyodd.context.usual import Ranges, Usual

CLEAR = 4.0  # nats that leave no doubt about a cell


@dataclass(frozen=True, eq=False)
class Signal:
    """A reason to flag rows. The combiner turns it into a false-alarm rate."""

    name: str  # saved models know it by this
    values: np.ndarray  # (rows,), higher is odder
    # Its part of the false alarms. A broken rule has 1, and comes on top of them.
    share: float = 1.0
    # If each value is the largest of so many chances in nats, it speaks for itself. With 0, only
    # the fitted rows can say how high a clean row gets.
    tests: int = 0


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
    is_sure: bool = False  # whether that may be applied unseen
    grounds: str | None = None  # a count that a reader can check: "as in 18 of 19 such rows"
    statement: str | None = None  # the whole reason, where the usual sentence does not fit
    cause: str | None = None  # what other rows would share, were they odd for the same cause


class Check(ABC):
    """A frozen dataclass. Columns are positions in `schema.judged`."""

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        """None if the table gives it nothing to check."""
        raise NotImplementedError(f"{cls.__name__} needs settings, so its detector fits it")

    def gather(self, cells: Cells) -> Mapping[Any, Any]:
        """What it needs to know of the whole table at hand, from one slice of `Cells.unread`.

        The values are added up, key by key, over all slices. `totals` then gives the sums.
        """
        return {}

    def totals(self, cells: Cells) -> Mapping[Any, Any]:
        return cells.context.totals.get(type(self), {})

    @abstractmethod
    def assess(self, cells: Cells) -> Evidence: ...

    def assess_held_out(self, training: Training) -> Evidence:
        """On `training.held_out`, as if those rows were new."""
        return self.assess(training.held_out)

    def errors(self, cells: Cells, evidence: Evidence) -> np.ndarray | None:
        """For a check that judges whole rows: where in them (columns, rows) their error lies."""
        return evidence.cell_errors

    def expect(self, cells: Cells, places: np.ndarray, usual: Usual) -> list[Expectation | None]:
        """For each (column, row) in `places`. None where it has nothing true to say."""
        return [None] * len(places)

    def dependencies(self) -> list[tuple[int, int]]:
        """Pairs of a column and one that it is rebuilt from, closest first."""
        return []


def broken_rule(nats: np.ndarray) -> Evidence:
    """The evidence of a check that counts, from its nats (columns, rows)."""
    return Evidence(nats, (Signal("rule", nats.max(0), tests=1),))


def beyond_chance(nats: np.ndarray, tests: int) -> np.ndarray:
    """Some cell of a row is always rare, and the more so the more cells it has."""
    return (nats - np.float32(np.log(tests) + 1)).clip(0, np.inf)
