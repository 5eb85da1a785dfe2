"""What a check is fitted to. Work that several checks need is done here, once."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whyodd.columns import Cells, Column, Schema
from whyodd.context.census import Census
from whyodd.networks import dependence, folds
from whyodd.networks.shapes import pad, padded_columns
from whyodd.networks.slots import Slots
from whyodd.thresholds import COMMON_ROWS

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
    census: Census  # of the whole table
    trusted: bool
    rng: np.random.Generator
    # Pairs of columns whose relation is already accounted for. Later checks leave it alone.
    settled: set[tuple[int, int]] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)  # a check adds what the user should know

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
        drifts = [bool(getattr(column, "drift", 0)) for column in self.columns]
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

    def is_segment(self, column: int, rows: np.ndarray) -> bool:
        """Whether a related column accounts for the far values that `rows`, a mask, have here."""
        for other in self.values[self.links.related(column)]:
            _, level, size = np.unique(other, return_inverse=True, return_counts=True)
            mostly_far = (np.bincount(level, rows) > size / 2) & (size >= COMMON_ROWS)
            if (rows & mostly_far[level]).sum() > rows.sum() / 2:
                return True
        return False
