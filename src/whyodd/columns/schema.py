"""The columns of a table as they were understood at fit."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from whyodd.columns.calendars import century_note
from whyodd.columns.cells import Cells, Context
from whyodd.columns.column import Column, Kind
from whyodd.columns.conventions import Conventions
from whyodd.columns.hints import Hints
from whyodd.columns.identifiers import is_id_name
from whyodd.columns.infer import infer_columns
from whyodd.columns.moments import DateColumn
from whyodd.columns.spelling import level_keys
from whyodd.columns.states import State
from whyodd.errors import ColumnError
from whyodd.files.dictionary import per_value
from whyodd.files.names import listing

MIN_ROWS = 10


@dataclass(frozen=True)
class Schema:
    """Turns any frame that has these columns into `Cells`.

    >>> frame = pl.DataFrame({"price": ["$5", "$7"] * 5, "plan": ["basic", "pro"] * 5})
    >>> [column.describe() for column in Schema.infer(frame).columns]
    ['amount in $', 'category, 2 levels']
    """

    columns: tuple[Column, ...]
    id: str | None = None
    remarks: tuple[str, ...] = ()  # what the fit noticed, beyond how each column is read

    @classmethod
    def infer(cls, frame: pl.DataFrame, hints: Hints | None = None) -> "Schema":
        """Decide each column's kind and scale from a sample of the table."""
        hints = hints or Hints()
        roles = hints.roles(frame.columns)
        if frame.height < MIN_ROWS:
            raise ColumnError(
                f"Too few rows to learn what is normal: {frame.height} "
                f"sample{'s' * (frame.height != 1)} given. "
                f"Give at least {MIN_ROWS} rows; a few hundred work better."
            )
        conventions, missing = Conventions(frame, hints), level_keys(hints.missing)
        with np.errstate(over="ignore", invalid="ignore"):
            columns = infer_columns(frame, roles, missing, conventions)
        if not any(column.is_used for column in columns):
            kinds = [f"{column.name!r} ({column.describe()})" for column in columns[:8]]
            raise ColumnError(
                f"No column can be learned from: {', '.join(kinds) or 'there are none'}. "
                "If one is misread, give --numeric or --categorical (numeric=, categorical=)."
            )
        ids = [column.name for column in columns if column.kind is Kind.ID]
        best = max(ids, key=lambda name: (roles.get(name) == "id", is_id_name(name)), default=None)
        return cls(columns, best)

    @cached_property
    def used(self) -> tuple[Column, ...]:
        """The columns that are learned from, in input order."""
        return tuple(column for column in self.columns if column.is_used)

    @cached_property
    def judged(self) -> tuple[Column, ...]:
        """The used columns, then the ids and the free text, which are only counted and compared."""
        return *self.used, *(c for c in self.columns if c.kind in (Kind.ID, Kind.TEXT))

    @property
    def notes(self) -> tuple[str, ...]:
        """Decisions that the user may want to know of."""
        places: dict[str, list[str]] = {}
        for column in self.columns:
            for code in column.stand_ins():
                places.setdefault(code, []).append(column.name)
        codes = [
            f"{code} is taken as a code for 'no reading' in {listing(names)}."
            for code, names in places.items()
        ]
        dates = [column for column in self.columns if isinstance(column, DateColumn)]
        centuries = [century_note(date.name, date.first_year) for date in dates if date.first_year]
        return *codes, *centuries, *self.remarks

    def parse(
        self,
        frame: pl.DataFrame,
        without: Collection[str] = (),
        only: Collection[int] | None = None,
    ) -> Cells:
        """From a frame that has every used column by its fitted name, but for those `without`.

        Values take time. If `only` some columns need theirs, the others' are left at 0.
        """
        shape = len(self.used), frame.height
        values, states = np.zeros(shape, np.float32), np.zeros(shape, np.uint8)
        with np.errstate(over="ignore"):  # 1e300 overflows, and is then clipped
            for place, column in enumerate(self.used if frame.height else ()):
                if column.name in without:
                    values[place], states[place] = np.nan, State.ABSENT
                elif only is None or place in only:
                    values[place], states[place] = per_value(frame, column.name, _read, column)
        return Cells(self.judged, frame, values, states, Context(np.arange(frame.height)))


def _read(column: Column, series: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    values, states = np.empty(len(series), np.float32), np.zeros(len(series), np.uint8)
    try:
        column.read(series, values, states)
    except pl.exceptions.PolarsError as error:
        raise ColumnError(
            f"Column {column.name!r} holds {series.dtype} values, but was read as "
            f"{column.describe()} at fit. Give it as plain numbers, dates or text."
        ) from error
    return values, states
