"""What the rows of one table need from one another."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from whyodd.checks.check import Check
from whyodd.checks.repeats import HABIT_NOTE, Repeats
from whyodd.columns import Schema
from whyodd.columns.cells import Context
from whyodd.context.repeats import Repeated, Signature, find_repeated, row_keys
from whyodd.engine.tables import Rows, Slice

log = logging.getLogger("whyodd")


class Surroundings(NamedTuple):
    """Gives any slice of one table its `Context`."""

    repeated: list[Repeated]  # for each signature

    @classmethod
    def of(cls, schema: Schema, checks: Sequence[Check], table: Rows) -> Self:
        check = next((check for check in checks if isinstance(check, Repeats)), None)
        if check is None:
            return cls([])
        parts = table.total(partial(_row_keys, check.signatures))
        found: list[Repeated] = []
        for number in range(len(check.signatures)):
            repeated = find_repeated(np.concatenate([keys[number] for keys in parts]))
            if check.is_habit(repeated, len(table)):
                if not found:
                    log.warning(HABIT_NOTE.format(100 * len(repeated.rows) / len(table)))
                repeated = Repeated(*(rows[:0] for rows in repeated))
            found.append(repeated)
        return cls(found)

    def __call__(self, part: Slice) -> Context:
        earlier = [own.earlier_than(part.rows) for own in self.repeated]
        return Context(part.rows, np.array(earlier, int).reshape(len(earlier), len(part.rows)))


def _row_keys(signatures: tuple[Signature, ...], part: Slice) -> list[np.ndarray]:
    return [row_keys(part.frame, signatures)]
