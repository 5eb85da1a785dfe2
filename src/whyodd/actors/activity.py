"""The totals of each actor's shortest windows, and the derived tables that add them up."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.actors.roles import Roles, window_numbers
from whyodd.columns import Cells
from whyodd.columns.hashing import mixed
from whyodd.columns.keys import as_text
from whyodd.totals import Total

LIMIT = "limit"  # a further key: the round sum that an amount lies just under, or 0
JUST_UNDER = 0.9  # of that sum
ROUND_SUMS = np.outer(10.0 ** np.arange(2, 8), [5, 10, 20, 25]).ravel()
MOST_ENTRIES = 1_000_000  # which take about half a gigabyte to judge. Older ones are left out
KEY_BITS = 36  # of a hash that tell keys apart here. The rest carry a position through a sort

Keying = tuple[str, ...]
"""The keys that a derived table goes by: ("0",) is the main actor, and ("0", "1") a pair."""


class KeyOrder(NamedTuple):
    """The entries of some `Activity`, ordered by key and then by time."""

    order: np.ndarray
    codes: np.ndarray  # of each one's key
    hashes: np.ndarray  # (keys,) sorted


class KeyWindows(NamedTuple):
    """A derived table. Each array has one entry for each key and each window with rows of it."""

    keying: Keying
    length: int  # seconds
    grouping: KeyOrder
    starts: np.ndarray  # in `grouping.order`
    codes: np.ndarray
    numbers: np.ndarray  # of the windows
    events: np.ndarray

    def added(self, values: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
        """A column of the `Activity`, brought together for each window."""
        return how.reduceat(values[self.grouping.order], self.starts)

    def entries(self, first: int, last: int | None = None) -> np.ndarray:
        """The `Activity` of one window, or of several in a row."""
        end = (first if last is None else last) + 1
        stop = self.starts[end] if end < len(self.starts) else None
        return self.grouping.order[self.starts[first] : stop]

    def spread(self, values: np.ndarray, size: int) -> np.ndarray:
        """The inverse of `added`: each entry of the `Activity` gets its window's value."""
        found = np.zeros(size, np.float32)
        sizes = np.diff(self.starts, append=len(self.grouping.order))
        found[self.grouping.order] = np.repeat(values, sizes)
        return found

    def of_key(self, code: int) -> slice:
        return slice(*np.searchsorted(self.codes, [code, code + 1]))


@dataclass(frozen=True, eq=False)
class Activity:
    """One entry for each combination of keys in each of the shortest windows, oldest first."""

    roles: Roles
    frame: pl.DataFrame  # the keys, `window`, and what `_SUMS` gives
    spellings: pl.DataFrame  # the `name` of each key's `hash`

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.frame[name].to_numpy()

    @property
    def is_cut(self) -> bool:
        """Whether the table has earlier rows than these entries cover."""
        return len(self) > MOST_ENTRIES

    def name(self, key: str, entry: int) -> str:
        return self._names[self.frame[key][int(entry)]]

    def windows(self, keying: Keying, length: int) -> KeyWindows:
        if length not in self._windows:  # those of all lengths together would fill the memory
            self._windows.clear()
        known = self._windows.setdefault(length, {})
        if keying not in known:
            grouping = self._grouping(keying)
            numbers = self._numbers(length)[grouping.order]
            is_new = np.diff(grouping.codes, prepend=-1) != 0
            starts = np.flatnonzero(is_new | (np.diff(numbers, prepend=-1) != 0))
            events = np.add.reduceat(self["events"][grouping.order], starts)
            parts = starts, grouping.codes[starts], numbers[starts], events
            known[keying] = KeyWindows(keying, length, grouping, *parts)
        return known[keying]

    def distinct(self, windows: KeyWindows, other: str) -> np.ndarray:
        """How many values the `other` key has in each window."""
        pairs = self.windows(tuple(sorted((*windows.keying, other))), windows.length)
        is_first = np.zeros(len(self), np.int32)
        is_first[pairs.grouping.order[pairs.starts]] = 1
        return windows.added(is_first)

    def _numbers(self, length: int) -> np.ndarray:
        if length not in self._derived:
            self._derived[length] = window_numbers(self["start"], length).astype(np.int32)
        return self._derived[length]

    def _grouping(self, keying: Keying) -> KeyOrder:
        if keying not in self._derived:
            keys = [self[name] for name in keying]
            filled = np.flatnonzero(np.all([key != 0 for key in keys], 0))
            shift = np.uint64(64 - KEY_BITS)
            # One plain sort is several times as fast as an argsort, and keeps the order in time.
            packed = np.sort(combined(keys)[filled] >> shift << shift | filled.astype(np.uint64))
            hashes = packed >> shift << shift
            is_new = np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)]
            codes = is_new.cumsum(dtype=np.int32) - 1
            self._derived[keying] = KeyOrder((packed - hashes).astype(int), codes, hashes[is_new])
        return self._derived[keying]

    def forget_windows(self) -> None:
        self._windows.clear()
        self._derived.clear()

    @cached_property
    def _windows(self) -> dict[int, dict[Keying, KeyWindows]]:
        return {}

    @cached_property
    def _derived(self) -> dict:
        return {}

    @cached_property
    def _names(self) -> dict[int, str]:
        return dict(self.spellings.rows())


def combined(keys: list[np.ndarray]) -> np.ndarray:
    hashes = keys[0].astype(np.uint64)
    for key in keys[1:]:
        hashes = mixed(hashes * np.uint64(1_000_003) + key.astype(np.uint64))
    return hashes


_SUMS = (
    pl.sum("rows", "events", "money"),
    pl.max("largest", "end", "last_row"),
    pl.min("start", "first_row"),
)


@dataclass(frozen=True)
class ActivityTotals(Total[Activity]):
    """Its parts are lists of a frame of sums, and a frame of names."""

    roles: Roles

    @property
    def reads(self) -> list[int]:
        amount = self.roles.amount
        return [*self.roles.clock.columns, *([] if amount is None else [amount])]

    @property
    def group(self) -> list[str]:
        return [*map(str, range(len(self.roles.keys))), LIMIT, "window"]

    def hashes(self, entries: pl.DataFrame) -> np.ndarray:
        """Equal for rows that belong to one entry."""
        return combined([series.fill_null(0).to_numpy() for series in entries.select(self.group)])

    def described(self, cells: Cells) -> pl.DataFrame:
        """Each row's keys, time and amount. A row with no time has a null `window`."""
        roles, none = self.roles, np.zeros(len(cells), np.uint64)
        keys = {str(n): cells.keys(c) if cells.has(c) else none for n, c in enumerate(roles.keys)}
        times = roles.clock.times(cells)
        money = none * 0.0 if roles.amount is None else np.fmax(cells.readings(roles.amount), 0)
        limits = np.append(ROUND_SUMS, np.inf)[np.searchsorted(ROUND_SUMS, money, "right")]
        windows = pl.Series(window_numbers(np.nan_to_num(times), roles.windows[0]))
        return pl.DataFrame(
            keys
            | {
                LIMIT: np.where(money >= JUST_UNDER * limits, limits, 0).astype(np.uint32),
                "window": windows.scatter(np.flatnonzero(np.isnan(times)), None),
                "time": times,
                "money": money,
            }
        )

    def of(self, cells: Cells) -> list[tuple[pl.DataFrame, pl.DataFrame]]:
        roles, is_event = self.roles, pl.repeat(True, len(cells), eager=True)
        if roles.document is not None and cells.has(roles.document):
            documents = pl.Series(cells.keys(roles.document))
            is_event = documents.is_first_distinct() | (documents == 0)
        rows = self.described(cells).with_columns(
            rows=pl.lit(1, pl.Int32),
            events=is_event.cast(pl.Int32),
            largest="money",
            start="time",
            end="time",
            first_row=cells.context.rows,
            last_row=cells.context.rows,
        )
        names = [pl.DataFrame(schema={"hash": pl.UInt64, "name": pl.String})]
        for place in filter(cells.has, roles.keys):
            first = pl.Series(cells.keys(place)).arg_unique()
            typed = as_text(cells.typed(place).gather(first))
            names.append(pl.DataFrame({"hash": cells.keys(place)[first], "name": typed}))
        return [(rows.drop_nulls("window").drop("time"), pl.concat(names))]

    def merge(self, earlier: list, later: list) -> list:
        """Parts are added up only once they have grown by half, so this takes linear time."""
        parts = earlier + later
        sizes = [len(sums) for sums, _ in parts]
        return [self._added(parts)] if sum(sizes) > 1.5 * max(sizes[0], MOST_ENTRIES) else parts

    def result(self, merged: list) -> Activity:
        sums, names = self._added(merged)
        return Activity(self.roles, sums[np.lexsort((sums["first_row"], sums["window"]))], names)

    def recent(self, merged: list, rows: int) -> list:
        sums, names = self._added(merged)
        sums = sums.filter(pl.col("last_row") > pl.max("last_row") - rows)
        used = pl.concat([names["hash"].clear(), *sums.select(self.group[:-2])])
        return [(sums, names.filter(pl.col("hash").is_in(used.implode())))]

    def _added(self, parts: list) -> tuple[pl.DataFrame, pl.DataFrame]:
        sums, names = (pl.concat(frames) for frames in zip(*parts, strict=True))
        # KeyOrder by several columns is slow, and most entries have no other to be added to.
        is_shared = pl.Series(self.hashes(sums)).is_duplicated()
        added = sums.filter(is_shared).group_by(self.group).agg(*_SUMS).select(sums.columns)
        sums = pl.concat([sums.filter(~is_shared), added])
        if len(sums) > MOST_ENTRIES:
            # Whole windows are kept, so that the order of the rows does not matter.
            sums = sums.filter(pl.col("window") >= pl.col("window").top_k(MOST_ENTRIES + 1).min())
        return sums, names.unique("hash", keep="first")
