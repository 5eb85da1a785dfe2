"""What every column can do, whatever its kind."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import polars as pl

from whyodd.columns.spelling import cell_list, quote
from whyodd.columns.states import State


class Kind(StrEnum):
    """How a column is read. Only the first six are learned from."""

    NUMBER = "number"
    DATE = "date"
    TIME = "time"
    CATEGORY = "category"
    BOOLEAN = "boolean"
    CONSTANT = "constant"
    ID = "id"
    TEXT = "text"
    EMPTY = "empty"
    IGNORED = "ignored"
    LABEL = "label"


@dataclass(frozen=True, kw_only=True)
class Column:
    """A column as it was understood at fit. Each kind that is learned from has a subclass."""

    name: str
    kind: Kind
    missing: tuple[str, ...] = ()  # the user's own spellings of "missing"
    centre: float = 0.0  # a value is (reading - centre) / unit
    unit: float = 1.0
    step: float = 0.0  # the resolution of the values; 0 if they are continuous
    levels: tuple[str, ...] = ()  # the named levels, most frequent first
    counts: tuple[int, ...] = ()  # fit rows per named level, then for all rare levels together

    @property
    def is_number(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.DATE, Kind.TIME)

    @property
    def is_category(self) -> bool:
        return self.kind in (Kind.CATEGORY, Kind.BOOLEAN)

    @property
    def is_used(self) -> bool:
        return self.is_number or self.is_category or self.kind is Kind.CONSTANT

    @property
    def is_private(self) -> bool:
        """Whether its cells may stand for people or accounts, so that a model must name none."""
        return self.kind in (Kind.ID, Kind.TEXT)

    @property
    def is_whole(self) -> bool:
        """Whether its readings go in steps of 1."""
        return math.isclose(self.step * self.unit, 1)

    @property
    def drifts(self) -> bool:
        """Whether a later table's values may lie beyond the fitted ones, as dates do."""
        return False

    @property
    def zero(self) -> float:
        """Where a number's true zero lies among its values. NaN for a date or the like."""
        return -self.centre / self.unit if self.kind is Kind.NUMBER else np.nan

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the most that a value can be, by the kind of column alone."""
        return -np.inf, np.inf

    def describe(self) -> str:
        """A few words on how the column was read."""
        return "free text" if self.kind is Kind.TEXT else str(self.kind)

    def stand_ins(self) -> list[str]:
        """The codes that were found to stand for "no reading", as a note shows them."""
        return []

    def read(self, series: pl.Series, values: np.ndarray, states: np.ndarray) -> None:
        """Fill this column's line of `Cells`. `states` arrives as all OK."""
        raise NotImplementedError(f"{self.kind} columns are not read")

    def format(self, value: float) -> str:
        """A value on the scale of `Cells.values`, in the user's units and style."""
        raise NotImplementedError(f"{self.kind} columns have no values")

    def format_range(
        self, low: float, high: float, outsider: float = np.nan, cell: object = None
    ) -> str:
        """The values from `low` to `high`, to be read beside a `cell` whose value is `outsider`.

        Rounding never takes that value in.
        """
        first, last = self.format(low), self.format(high)
        return first if first == last else f"{first} to {last}"

    def to_user(self, values: np.ndarray) -> np.ndarray:
        """Values on the scale of `Cells.values`, in the user's units."""
        return np.asarray(values, dtype=np.float64) * self.unit + self.centre

    def show(self, series: pl.Series) -> list[str]:
        """Raw cells as a reason quotes them. An id is never cut or trimmed of its zeros."""
        width = 1000 if self.kind is Kind.ID else 60
        return [quote(value, width) for value in cell_list(series)]


def mark_changes(changed: np.ndarray, values: np.ndarray, states: np.ndarray) -> None:
    """Turn the readings of a constant column into zeros, and say where they differed."""
    states[changed] = State.CHANGED
    values[~np.isnan(values)] = 0
