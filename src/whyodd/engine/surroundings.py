"""What the rows of one table need from one another."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from whyodd.checks.check import Check
from whyodd.checks.repeats import HABIT_NOTE, Repeats
from whyodd.columns import Cells, Schema
from whyodd.columns.cells import Context
from whyodd.context.repeats import Repeated, find_repeated
from whyodd.engine.tables import Rows, Slice

log = logging.getLogger("whyodd")


@dataclass(frozen=True)
class Gathered:
    """What some checks have gathered from some rows. Those of several slices add up."""

    by_check: Mapping[type, Mapping[Any, Any]]

    @classmethod
    def of(cls, schema: Schema, checks: Sequence[Check], part: Slice) -> Self:
        cells = Cells.unread(schema.judged, part.frame)
        return cls({type(check): check.gather(cells) for check in checks})

    def __add__(self, other: Self) -> "Gathered":
        return Gathered(
            {
                kind: {key: total + other.by_check[kind][key] for key, total in totals.items()}
                for kind, totals in self.by_check.items()
            }
        )


class Surroundings(NamedTuple):
    """Gives any slice of one table its `Context`."""

    repeated: list[Repeated]  # for each signature
    totals: Mapping[type, Mapping[Any, Any]]

    @classmethod
    def of(cls, schema: Schema, checks: Sequence[Check], table: Rows) -> Self:
        checks = [check for check in checks if type(check).gather is not Check.gather]
        if not checks:
            return cls([], {})
        totals = dict(table.total(partial(Gathered.of, schema, checks)).by_check)
        found: list[Repeated] = []
        for check in (check for check in checks if isinstance(check, Repeats)):
            for parts in totals.pop(Repeats).values():
                repeated = find_repeated(np.concatenate(parts))
                if check.is_habit(repeated, len(table)):
                    if not found:
                        log.warning(HABIT_NOTE.format(100 * len(repeated.rows) / len(table)))
                    repeated = Repeated(*(rows[:0] for rows in repeated))
                found.append(repeated)
        return cls(found, totals)

    def __call__(self, part: Slice) -> Context:
        earlier = [repeated.earlier_than(part.rows) for repeated in self.repeated]
        shape = len(earlier), len(part.rows)
        return Context(part.rows, np.array(earlier, int).reshape(shape), totals=self.totals)
