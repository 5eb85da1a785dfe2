"""Any table, in a file or in memory: sampled, gone through in slices, and answered in kind."""

from collections.abc import Callable, Collection, Iterator, Mapping
from copy import copy
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
import polars as pl

from whyodd.columns import as_frame
from whyodd.columns.pandas_index import index_columns, index_names
from whyodd.errors import ColumnError
from whyodd.files import Source
from whyodd.files.batches import detached
from whyodd.files.dictionary import take_rows, with_codes, with_names
from whyodd.threads import in_parallel, refuse_if_forked

T = TypeVar("T")
SLICE_CELLS = 1 << 21
SAMPLE_ROWS, SAMPLE_CELLS = 50_000, 20_000_000
MOST_COLUMNS = 10_000


class Slice(NamedTuple):
    """Some rows of a table."""

    frame: pl.DataFrame
    rows: np.ndarray  # their positions in it
    lines: np.ndarray | None = None  # where each starts in a CSV file or a sheet, from 1

    @property
    def end(self) -> int:
        """The position after the last of them."""
        return int(self.rows[-1]) + 1 if len(self.rows) else 0

    def among(self, rows: np.ndarray) -> "Slice":
        """Those that are at these positions in the table."""
        places = np.flatnonzero(np.isin(self.rows, rows))
        lines = None if self.lines is None else self.lines[places]
        return Slice(take_rows(self.frame, places), self.rows[places], lines)


class Rows(Protocol):
    """What fitting needs of a table, wherever it lies."""

    is_named: bool

    def __len__(self) -> int: ...

    def sample(self, seed: int) -> Slice: ...

    def total(self, function: Callable[[Slice], T]) -> T:
        """The sum of `function` over the slices."""


class Table:
    """An open file, or anything that `as_frame` takes. An array is converted a slice at a time."""

    def __init__(self, table: Any, name: str = "table", jobs: int | None = None) -> None:
        refuse_if_forked()
        self.jobs = jobs  # threads; see `thread_count`
        self._rows: Any
        self._given, self.index_names = table, index_names(table)
        if isinstance(table, Source):
            self.name = table.name
            self._rows, self.is_named = table, True
            self.names = table.names
        else:
            is_array = type(table) is np.ndarray and table.ndim == 2
            self.name, self.is_named = name, _has_names(table)
            self._rows = table if is_array else as_frame(table)
            self.names = as_frame(self._rows[:0]).columns
            if not is_array and len(self._rows) > SAMPLE_ROWS:
                self._rows = with_codes(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def source(self) -> Source:
        """The file of a table that was opened from one."""
        return self._rows

    def with_files(self, findings: pl.DataFrame) -> pl.DataFrame:
        """See `Source.with_files`."""
        return self._rows.with_files(findings) if isinstance(self._rows, Source) else findings

    def renamed(self, names: list[str]) -> Self:
        table = copy(self)
        table.names = names
        return table

    def with_index(self, names: Collection[str]) -> Self:
        """With those levels of a pandas index that have these names, as its last columns."""
        if not set(names) & set(self.index_names):
            return self
        table, levels = copy(self), index_columns(self._given, names)
        table._rows, table.names = self._rows.hstack(levels), [*self.names, *levels.columns]
        table.index_names = []
        return table

    def with_jobs(self, jobs: int | None) -> Self:
        table = copy(self)
        table.jobs = jobs
        return table

    def whole(self) -> pl.DataFrame:
        return pl.concat([self._framed(rows) for rows, _ in self._batches()])

    def sample(self, seed: int) -> Slice:
        """As many rows as a detector fits on, drawn uniformly and kept in order."""
        rows, frames, start = winners(seed, len(self), sample_size(len(self.names))), [], 0
        for batch, _ in self._batches():
            first, last = rows.searchsorted([start, start + len(batch)])
            chosen = batch if last - first == len(batch) else batch[rows[first:last] - start]
            frames.append(detached(self._framed(chosen)))
            start += len(batch)
        return Slice(pl.concat(frames, rechunk=True), rows)

    def map(self, function: Callable[[Slice], T]) -> Iterator[T]:
        """`function` of each slice of rows, in order. There is one slice at least."""

        def of_slice(piece: tuple[Any, np.ndarray, np.ndarray | None]) -> T:
            return function(Slice(self._framed(piece[0]), *piece[1:]))

        return in_parallel(of_slice, self._pieces(), self.jobs)

    def total(self, function: Callable[[Slice], T]) -> T:
        return reduce(add, self.map(function))

    def _pieces(self) -> Iterator[tuple[Any, np.ndarray, np.ndarray | None]]:
        size, first = max(SLICE_CELLS >> len(self.names).bit_length(), 256), 0
        if 0 < len(self) < 4 * size:  # or a thread would have nothing to do
            size = max(-(-len(self) // 4), size // 4, 256)
        for batch, lines in self._batches():
            for start in range(0, max(len(batch), 1), size):
                part = take_rows(batch, slice(start, start + size))
                rows = np.arange(first + start, first + start + len(part))
                yield part, rows, None if lines is None else lines[start : start + size]
            first += len(batch)

    def _batches(self) -> Iterator[tuple[Any, np.ndarray | None]]:
        if isinstance(self._rows, Source):
            return ((batch.frame, batch.lines) for batch in self._rows.batches())
        return iter([(self._rows, None)])

    def _framed(self, rows: Any) -> pl.DataFrame:
        frame = as_frame(rows)
        return frame if frame.columns == self.names else with_names(frame, self.names)


def tickets(seed: int, first: int, count: int) -> np.ndarray:
    """One for each of some consecutive rows. The lowest win a place in the sample.

    So the choice is the same in any format, in any batches and on any cluster.
    """
    return np.random.Generator(np.random.PCG64(seed).advance(first)).random(count)


def winners(seed: int, rows: int, size: int) -> np.ndarray:
    """The positions, in order, of the `size` rows with the lowest tickets."""
    if rows <= size:
        return np.arange(rows)
    return np.sort(np.argpartition(tickets(seed, 0, rows), size - 1)[:size])


def sample_size(columns: int) -> int:
    """The most rows that a detector fits on. A longer table is sampled."""
    if columns > MOST_COLUMNS:
        raise ColumnError(
            f"The table has {columns:,} columns, and whyodd takes at most {MOST_COLUMNS:,}. "
            "Split it, or check that it is not transposed."
        )
    return min(SAMPLE_ROWS, SAMPLE_CELLS // max(columns, 1))


def _has_names(table: Any) -> bool:
    if isinstance(table, list | tuple):
        return bool(table) and isinstance(table[0], Mapping)
    if hasattr(table, "iloc"):  # pandas numbers the columns that have no name
        return list(table.columns) != list(range(table.shape[1]))
    return isinstance(table, Mapping) or any(hasattr(table, a) for a in ("columns", "schema"))


def like(table: Any, answer: pl.DataFrame, same_rows: bool = False) -> Any:
    """`answer` in the kind of frame that `table` is; in Polars if it is no frame."""
    library = type(table).__module__.partition(".")[0]
    if library == "pyarrow":
        return answer.to_arrow(compat_level=pl.CompatLevel.oldest())
    if not hasattr(table, "iloc"):
        return answer
    frame = answer.to_pandas()
    if "columns" in frame:
        frame["columns"] = answer["columns"].to_list()  # lists, not arrays
    return frame.set_axis(table.index) if same_rows else frame
