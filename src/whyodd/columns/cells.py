"""A table as the checks see it: the text, a number and a state for each cell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from whyodd.columns.column import Column
from whyodd.columns.history import History
from whyodd.columns.keys import folded, keys_of
from whyodd.columns.quantities import Quantity
from whyodd.columns.states import State
from whyodd.files.batches import detached
from whyodd.files.dictionary import per_value, take_rows

T = TypeVar("T")


class Context(NamedTuple):
    """What some rows know of the rest of the table that they are in. Rows are on the last axis."""

    rows: np.ndarray  # (rows,): their positions in it
    history: History | None = None  # in a log
    totals: Mapping[Any, Any] = {}  # each `Total` of the whole table, with its result
    since: float = -np.inf  # the user's word that rows before this time are only history

    def take(self, rows: np.ndarray | slice) -> "Context":
        return self._replace(rows=self.rows[rows], history=self.history and self.history.take(rows))

    def joined(self, other: "Context") -> "Context":
        history = self.history and other.history and History.join([self.history, other.history])
        return self._replace(rows=np.append(self.rows, other.rows), history=history)


@dataclass(frozen=True, eq=False)
class Cells:
    """Some rows, as they were typed and as they were read. Arrays have rows on the last axis."""

    columns: tuple[Column, ...]  # `Schema.judged`. A column is known by its place among them
    text: pl.DataFrame  # every column of the table
    values: np.ndarray  # (used columns, rows) float32; NaN where there is no usable reading
    states: np.ndarray  # (used columns, rows) uint8 of State
    context: Context
    _keys: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.values.shape[1]

    def has(self, column: int) -> bool:
        """A later table may lack a column."""
        is_absent = column < len(self.states) and (self.states[column, :1] == State.ABSENT).any()
        return not is_absent and self.columns[column].name in self.text

    def typed(self, column: int) -> pl.Series:
        return self.text[self.columns[column].name]

    def per_value(self, column: int, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments, typed)`. In a long file it is done once for each distinct text."""
        return per_value(self.text, self.columns[column].name, function, *arguments)

    def folded(self, column: int) -> pl.Series:
        """See `columns.keys.folded`."""
        return self.per_value(column, folded)

    def keys(self, column: int) -> np.ndarray:
        """See `columns.keys`."""
        if column not in self._keys:
            self._keys[column] = self.per_value(column, keys_of, self.columns[column])
        return self._keys[column]

    def readings(self, column: int) -> np.ndarray:
        """A number, or a date's seconds, in full precision and within any period; else NaN."""
        quantity = self.columns[column]
        if not (isinstance(quantity, Quantity) and self.has(column)):
            return np.full(len(self), np.nan)
        is_read = np.isin(self.states[column], [State.OK, State.OUT_OF_PERIOD])
        return np.where(is_read, self.per_value(column, quantity.convert).to_numpy(), np.nan)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        """The rows given by positions or a slice."""
        values, states = (
            array[:, rows].copy() if isinstance(rows, slice) else array.take(rows, 1)
            for array in (self.values, self.states)
        )
        context = self.context.take(rows)
        text = take_rows(self.text, rows)
        return replace(self, text=text, values=values, states=states, context=context)

    def joined(self, other: "Cells") -> "Cells":
        pairs = (self.values, other.values), (self.states, other.states)
        values, states = (np.hstack(pair) for pair in pairs)
        context = self.context.joined(other.context)
        text = detached(pl.concat([self.text, other.text]))
        return replace(self, text=text, values=values, states=states, context=context)
