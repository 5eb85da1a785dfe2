"""A total is worked out for each slice of a table, and the parts are merged.

So it makes no difference whether the slices come from a frame, a file, Spark's partitions or a
monitor's pieces.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, Generic, TypeVar

from whyodd.columns import Cells

Result = TypeVar("Result")


class Total(ABC, Generic[Result]):
    """A frozen dataclass that says what to gather. Equal ones are gathered only once."""

    @property
    def reads(self) -> Collection[int]:
        """The columns whose `Cells.values` it needs. Their text and keys are always there."""
        return ()

    @abstractmethod
    def of(self, cells: Cells) -> Any:
        """The part that one slice adds."""

    def merge(self, earlier: Any, later: Any) -> Any:
        return earlier + later

    def result(self, merged: Any) -> Result:
        return merged

    def recent(self, merged: Any, rows: int) -> Any:
        """A monitor runs for ever, so it may forget all that lies before the last `rows` rows."""
        return merged

    def known_to(self, cells: Cells) -> Result | None:
        """For the table that `cells` are from. None for rows that are judged alone."""
        return cells.context.totals.get(self)
