"""What all the rows of a pattern have in common, and other rows lack: "all 11 have tenure 0".

That is often the pattern's cause, and it lies in a column that no reason names.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from whyodd.columns import Cells

LEAST_ROWS = 3
MOST_SHARED = 0.1  # of the other rows may meet a condition too
CHANCE = 1e-3  # that any condition is named for rows that were drawn at random


class Condition(NamedTuple):
    share: float  # of the other rows that meet it
    words: str


def shared_condition(rows: Cells, others: Cells, besides: Collection[str]) -> str | None:
    """The rarest condition that all `rows` meet, in a column `besides` the pattern's own."""
    if len(rows) < LEAST_ROWS or not len(others):
        return None
    places = [
        place
        for place, column in enumerate(rows.columns)
        if column.name not in besides and rows.has(place)
    ]
    found = [condition for place in places for condition in _conditions(rows, others, place)]
    if not found:
        return None
    best = min(found, key=lambda condition: condition.share)
    # The first row sets the condition, so only the rest can meet it by chance.
    chance = 3 * len(places) * best.share ** (len(rows) - 1)
    if best.share > MOST_SHARED or chance > CHANCE:
        return None
    return f"all {len(rows):,} have {best.words}"


def _conditions(rows: Cells, others: Cells, place: int) -> Iterator[Condition]:
    """One value that the rows share in a column, or else a bound on their numbers."""
    column, keys = rows.columns[place], rows.keys(place)

    def condition(is_met: np.ndarray, row: int, bound: str = "") -> Condition:
        [value] = column.show(rows.typed(place)[[row]])
        return Condition((is_met.sum() + 1) / (len(others) + 1), f"{column.name} {value}{bound}")

    if (keys == keys[0]).all() and (keys[0] or rows.typed(place).n_unique() == 1):
        yield condition(others.keys(place) == keys[0], 0)
    elif column.is_number and np.isfinite(readings := rows.readings(place)).all():
        above, below = ("later", "earlier") if np.isnan(column.zero) else ("more", "less")
        low, high, rest = int(readings.argmin()), int(readings.argmax()), others.readings(place)
        yield condition(rest >= readings[low], low, f" or {above}")
        yield condition(rest <= readings[high], high, f" or {below}")
