"""Which columns of dated records name who acts, and which windows of time suit their pace."""

from typing import NamedTuple

import numpy as np

from whyodd.columns import Cells
from whyodd.columns.calendars import DAY
from whyodd.columns.privacy import is_named_after_people
from whyodd.context.clock import Clock
from whyodd.thresholds import COMMON_ROWS, HABIT

MINUTE, HOUR, WEEK, MONTH = 60, 3600, 7 * DAY, 30 * DAY
WINDOWS = {
    MINUTE: "a minute",
    10 * MINUTE: "10 minutes",
    HOUR: "an hour",
    DAY: "a day",
    WEEK: "a week",
    MONTH: "a month",
}
MOST_WINDOWS, MOST_KEYS = 4, 3
LEAST_ROWS = 200


class Roles(NamedTuple):
    """Columns are positions in `schema.judged`."""

    clock: Clock
    windows: tuple[int, ...]  # their lengths in seconds, the shortest first
    keys: tuple[int, ...]  # the main actor, and then others, such as its targets
    amount: int | None  # money
    document: int | None  # such as an invoice, whose lines are one event

    @property
    def is_timed(self) -> bool:
        """Whether the records have a time of day, as those of a network do."""
        return self.windows[0] < DAY


def window_numbers(times: np.ndarray, length: int) -> np.ndarray:
    """The window that each time lies in. Weeks start on Monday, and months are the calendar's."""
    if length == MONTH:
        return times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return (times.astype(np.int64) + 3 * DAY * (length == WEEK)) // length


def find_roles(
    cells: Cells, rows: int, clock: Clock, candidates: list[int], named: int | None
) -> Roles | None:
    """From a sample of a table's `rows`. The user may have `named` the actor."""
    times = clock.times(cells)
    if np.isfinite(times).sum() < LEAST_ROWS:
        return None
    span = np.ptp(np.nanquantile(times, [0.005, 0.995]))
    # A window must hold a few of the table's rows, and the table a few windows.
    suitable = [w for w in WINDOWS if max(clock.tick, span / rows) <= w <= span / 2.5]
    if not suitable:
        return None
    windows = tuple(suitable[:MOST_WINDOWS])
    candidates = [place for place in candidates if not cells.columns[place].is_number]
    documents = find_documents(cells, clock, candidates)
    others = [place for place in candidates if place not in documents]
    keys = find_actors(cells, others, named)
    if keys and windows[0] < DAY:  # what an actor calls, or on which port, need not be private
        keys += [place for place in others if len(cells.columns[place].levels) > 2]
    else:
        keys[1:] = [place for place in keys[1:] if is_named_after_people(cells.columns[place].name)]
    distinct: list[int] = []
    for place in keys:
        twins = (_are_twins(cells.keys(place), cells.keys(kept)) for kept in distinct)
        if len(distinct) < MOST_KEYS and not any(twins):
            distinct.append(place)
    document = next(iter(documents), None)
    return Roles(clock, windows, tuple(distinct), find_amount(cells), document)


def find_documents(cells: Cells, clock: Clock, candidates: list[int]) -> list[int]:
    """The keys whose rows all have one time, as the lines of an invoice do."""
    minutes = np.nan_to_num(clock.times(cells)) // (10 * MINUTE)
    return [place for place in candidates if _follows(minutes, cells.keys(place))]


def find_actors(cells: Cells, candidates: list[int], named: int | None = None) -> list[int]:
    """The columns that stand for people, accounts or hosts. Those named so come first."""

    def is_named(place: int) -> bool:
        return is_named_after_people(cells.columns[place].name)

    def is_actor(place: int) -> bool:
        column = cells.columns[place]
        return column.is_private and not column.is_number and (column.is_used or is_named(place))

    actors = sorted(filter(is_actor, candidates), key=lambda place: (not is_named(place), place))
    return actors if named is None else [named, *actors]


def find_amount(cells: Cells) -> int | None:
    """The money that a row stands for: a gross amount or a total, and not the price of one unit."""
    amounts = [
        place
        for place, column in enumerate(cells.columns)
        if getattr(column, "is_amount", False) and "unit" not in column.name.lower()
    ]
    return max(amounts, key=lambda place: abs(cells.columns[place].centre), default=None)


def _follows(values: np.ndarray, keys: np.ndarray) -> bool:
    """Whether nearly every two rows with the same key have the same value."""
    order = np.argsort(keys, kind="stable")
    is_pair = (keys[order][1:] == keys[order][:-1]) & (keys[order][1:] > 0)
    differ = (values[order][1:] != values[order][:-1]) & is_pair
    # By key and not by row, or one burst would make a document of its actor.
    shared, split = (
        len(np.unique(keys[order][1:][is_pair])),
        len(np.unique(keys[order][1:][differ])),
    )
    return shared >= COMMON_ROWS and split <= HABIT * shared


def _are_twins(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two columns name the same things, as a host and its address do."""
    pairs = len(np.unique(first * np.uint64(1_000_003) + second))
    return pairs <= (1 + 2 * HABIT) * min(len(np.unique(first)), len(np.unique(second)))
