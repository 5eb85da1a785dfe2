"""Finds the columns that a model was fitted on in a later table."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from whyodd.columns import Schema, find_column
from whyodd.columns.hints import nearest_name
from whyodd.engine.tables import Table
from whyodd.errors import ColumnError
from whyodd.files.names import listing, loose_name

log = logging.getLogger("whyodd")


class Since(NamedTuple):
    """Which rows of a table are to be judged. The others are only history."""

    time: float
    rows: np.ndarray


@dataclass(frozen=True)
class Changes:
    """What became of the columns since the fit, and which rows are new."""

    rename: Mapping[str, str] = field(default_factory=dict)  # a new name -> the fitted one
    without: Sequence[str] = ()  # columns that are gone, or are not to be judged
    label: str | None = None  # a further column that is known not to be the model's
    since: Since | None = None

    def dropped(self, schema: Schema) -> list[str]:
        return [
            find_column(name, [column.name for column in schema.columns]) for name in self.without
        ]


def match(table: Table, schema: Schema, by_name: bool, changes: Changes) -> Table:
    """`table` with its columns under their fitted names.

    They match by position if either table has no names. Letter case and spacing do not count.
    """
    dropped = changes.dropped(schema)
    fitted = [column.name for column in schema.columns]
    table = table.with_index({*fitted, *changes.rename})
    if not (table.is_named and (by_name or set(fitted) <= set(table.names))):
        kept = (
            fitted if len(table.names) == len(fitted) else [n for n in fitted if n not in dropped]
        )
        if len(table.names) != len(kept):
            raise ColumnError(
                f"X has {len(table.names)} features, but Detector is expecting {len(kept)} "
                "features as input. Give the same columns as at fit, in the same order."
            )
        return table.renamed(kept)

    renames = {
        find_column(new, table.names): find_column(old, fitted)
        for new, old in changes.rename.items()
    }
    names = [renames.get(name, name) for name in table.names]
    if twice := [name for name in renames.values() if names.count(name) > 1]:
        raise ColumnError(f"Two columns would be called {twice[0]!r}. Check --rename (rename=).")
    names = _respelt(names, fitted)
    known, present = {*fitted, changes.label}, {*names, *dropped}
    extra = [name for name in names if name not in known]
    if absent := [column.name for column in schema.used if column.name not in present]:
        raise _lacking(absent, extra)
    if extra:
        log.warning("Ignoring %s, which the model was not fitted on.", listing(extra))
    return table.renamed(names)


def _respelt(names: list[str], fitted: list[str]) -> list[str]:
    """`names`, with each absent fitted name in the place of its only other spelling."""
    unknown, absent = defaultdict(list), defaultdict(list)
    for name in set(names) - set(fitted):
        unknown[loose_name(name)].append(name)
    for name in set(fitted) - set(names):
        absent[loose_name(name)].append(name)
    respelt = {
        new[0]: absent[key][0] for key, new in unknown.items() if len(new) == len(absent[key]) == 1
    }
    return [respelt.get(name, name) for name in names]


def _lacking(absent: list[str], extra: list[str]) -> ColumnError:
    old = absent[0]
    new = nearest_name(old, extra) or (extra[0] if len(extra) == len(absent) == 1 else "NEW")
    return ColumnError(
        f"The table lacks {listing(absent)}, which the model was fitted on. "
        f'If it has a new name, give --rename "{new}={old}" (rename={{{new!r}: {old!r}}}). '
        f'If it is gone, give --without "{old}" (without=[{old!r}]).'
    )
