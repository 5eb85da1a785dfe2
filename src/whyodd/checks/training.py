"""What a check is fitted to. Work that several checks need is done here, once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from whyodd.columns import Cells, Column, Schema
from whyodd.columns.keys import as_text, keys_of
from whyodd.context.clock import Clock
from whyodd.networks import dependence, folds
from whyodd.networks.shapes import pad, padded_columns
from whyodd.networks.slots import Slots
from whyodd.thresholds import COMMON_ROWS
from whyodd.totals import Total
from whyodd.totals.profile import TableProfile

if TYPE_CHECKING:
    from whyodd.checks.check import Check

MOST_KEYS = 30
STRUCTURE_ROWS = 4000  # enough to find links, formulas and the crowd


class Links(NamedTuple):
    """Which columns tell about which."""

    slots: Slots
    parents: np.ndarray  # (slots, parents) of slots; -1 is none
    in_groups: bool  # whether some show in no pair of columns

    def related(self, column: int) -> np.ndarray:
        """The columns that tell most about this one."""
        parents = self.parents[np.searchsorted(self.slots.column, column)]
        return self.slots.column[parents[parents >= 0]]


@dataclass(frozen=True, eq=False)
class Training:
    schema: Schema
    cells: Cells  # in random order, so that a check takes as many as it needs from the front
    held_out: Cells  # the rows to calibrate on; `cells` again, where none can be spared
    sample: Cells  # both of those, in file order
    profile: TableProfile  # of the whole table
    totals: Callable[[Sequence[Total]], list[Any]]  # their results, over the whole table
    trusted: bool
    seed: int
    jobs: int | None = None  # threads
    # Pairs of columns that only seem related, such as a meter and the name of its machine.
    unrelated: frozenset[tuple[int, int]] = frozenset()
    clock: Clock | None = None  # of dated records. A log has its own, and other checks
    actor: int | None = None  # the column that the user named with `by`
    is_log: bool = False
    _fitted: dict[type, "Check | None"] = field(default_factory=dict)
    _locks: dict[type, Lock] = field(default_factory=dict)
    _notes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    _codes: dict[int, np.ndarray] = field(default_factory=dict)

    def fitted(self, kind: "type[Check]") -> "Check | None":
        """Each kind of check is fitted once, by whichever thread asks for it first."""
        with self._locks.setdefault(kind, Lock()):
            if kind not in self._fitted:
                self._fitted[kind] = kind.fit(self)
        return self._fitted[kind]

    def accounted_for(self, *kinds: "type[Check]") -> set[tuple[int, int]]:
        """The pairs of columns that a check may leave alone, since these others judge them."""
        checks = filter(None, map(self.fitted, kinds))
        return set(self.unrelated).union(*(check.accounts_for(self.schema) for check in checks))

    def rng(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own stream, so that no check's draws depend on another's."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def note(self, kind: type, *notes: str) -> None:
        """What the user should know of a check's fit."""
        self._notes[kind.__name__] = notes

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(note for _, notes in sorted(self._notes.items()) for note in notes)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.schema.used

    @cached_property
    def values(self) -> np.ndarray:
        """The cells' values, padded with blank columns. So are `levels` and `drifts`."""
        return padded_columns(self.cells.values)

    @cached_property
    def ordered(self) -> np.ndarray:
        return np.sort(self.values, 1)

    @cached_property
    def levels(self) -> np.ndarray:
        return pad(
            np.array([len(c.counts) * c.is_category for c in self.columns]), len(self.values)
        )

    @cached_property
    def drifts(self) -> np.ndarray:
        drifts = [column.drifts for column in self.columns]
        return pad(np.array(drifts), len(self.values))

    @cached_property
    def train_masks(self) -> list[np.ndarray]:
        """The rows that each of a check's networks learns from. See `networks.folds`."""
        if self.held_out is self.cells:
            return list(folds.train_masks(self.values))
        return [np.ones(len(self.cells), bool)]

    @cached_property
    def links(self) -> Links:
        slots, is_category = Slots.fit(self.ordered, self.levels), self.levels > 0
        variables = slots.windowed(self.values[:, :STRUCTURE_ROWS], is_category)
        return Links(slots, *dependence.parents(variables, is_category[slots.column], slots.column))

    @cached_property
    def key_columns(self) -> list[int]:
        """The columns that may name a group of rows, those with the most values first."""
        columns = self.schema.judged
        may_name = [p for p, c in enumerate(columns) if not c.is_number or c.is_whole]
        sizes = {place: int(self.codes(place).max()) for place in may_name[: 10 * MOST_KEYS]}
        # A few numbers are more often a grade or a count.
        least = {place: 4 * COMMON_ROWS if columns[place].is_number else 2 for place in sizes}
        keys = [place for place in sizes if least[place] <= sizes[place] < 0.9 * len(self.cells)]
        return sorted(keys, key=lambda place: -sizes[place])[:MOST_KEYS]

    def codes(self, column: int) -> np.ndarray:
        """A small number (rows,) for each distinct cell, and 0 for a blank."""
        if column not in self._codes:
            keys = np.append(np.uint64(0), self.cells.keys(column))
            self._codes[column] = np.unique(keys, return_inverse=True)[1][1:].astype(np.int32)
        return self._codes[column]

    def spellings(self, name: str) -> pl.DataFrame:
        """Each `cell` of a column with its `rows`: of the whole table, if it is a category."""
        if name in self.profile.spellings:
            return self.profile.spellings[name]
        return self.sample.text[name].alias("cell").value_counts(name="rows")

    def names(self, column: int, keys: np.ndarray) -> dict[int, str]:
        """The commonest spelling of each of these keys."""
        judged = self.schema.judged[column]
        cells = self.spellings(judged.name).sort("rows", "cell")["cell"]
        found = keys_of(judged, cells)
        wanted = np.isin(found, keys)
        return dict(zip(found[wanted].tolist(), as_text(cells.filter(wanted)), strict=True))

    def level_names(self, column: int) -> list[str]:
        """A category's levels in the clear. Those of a private one must not be kept."""
        category = self.columns[column]
        if not category.is_private:
            return list(category.levels)
        cells = self.spellings(category.name).sort("rows", "cell")["cell"]
        codes, states = np.empty(len(cells)), np.zeros(len(cells), np.uint8)
        category.read(cells, codes, states)
        names = dict(zip(codes.tolist(), as_text(cells), strict=True))
        return [names.get(code, "") for code in range(len(category.levels))]
