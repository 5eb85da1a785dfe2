"""A table as the models see it: the text, a number and a state for each cell."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from whyodd.files.source import detached


class State(IntEnum):
    """What kind of reading a cell gave."""

    OK = 0
    MISSING = 1
    UNREADABLE = 2  # text in a number or date column
    INFINITE = 3
    CODE = 4  # a stand-in for "no reading", such as -200 or 999
    NEW = 5  # a level never seen at fit, in a column where none was expected
    CHANGED = 6  # differs from a column that was constant at fit
    OUT_OF_PERIOD = 7  # a plausible date or count before or after those seen at fit
    ABSENT = 8  # the table no longer has the column


@dataclass(frozen=True, eq=False)
class Cells:
    """Some rows, as they were typed and as they were read. Arrays have rows on the last axis."""

    text: pl.DataFrame  # every column of the table, used or not
    values: np.ndarray  # (used columns, rows) float32; NaN where there is no usable reading
    states: np.ndarray  # (used columns, rows) uint8 of State

    def __len__(self) -> int:
        return self.values.shape[1]

    def take(self, rows: np.ndarray | slice) -> "Cells":
        """The rows given by positions or a slice."""
        values, states = (np.ascontiguousarray(a[:, rows]) for a in (self.values, self.states))
        return Cells(self.text[rows], values, states)

    def joined(self, other: "Cells") -> "Cells":
        values, states = (
            np.hstack([self.values, other.values]),
            np.hstack([self.states, other.states]),
        )
        return Cells(detached(pl.concat([self.text, other.text])), values, states)
