"""Groups of rows that should add up to zero, as the lines of a journal do."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import polars as pl

from whyodd.checks.check import Check, Evidence, Expectation, Priority, broken_rule
from whyodd.checks.rules import counted_nats
from whyodd.checks.training import Training
from whyodd.columns import Cells, Kind, Schema
from whyodd.columns.numbers import NumberColumn
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.thresholds import COMMON_ROWS, HABIT, SELDOM
from whyodd.totals import GroupTotals

MOST_KEYS, MOST_AMOUNTS = 3, 12


@dataclass(frozen=True, eq=False)
class Balances(Check):
    priority = Priority.ARITHMETIC

    key: int
    amounts: tuple[int, ...]  # one column with both signs, or the debit and the credit
    groups: int  # that the fitted table had,
    balanced: int  # and how many of them added up

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        sides = _sides(training)
        keys = _keys(training) if sides else []
        tried = [GroupTotals(by=(key,), sums=amounts) for amounts in sides for key in keys]
        found = []
        for total, groups in zip(tried, training.totals(tried), strict=True):
            breaks = int(_is_off(training.schema, total, groups).sum())
            most = 0 if training.trusted else max(2.5 * SELDOM * len(groups), 1)
            has_lines = np.median(groups["rows"]) > 1 if len(groups) else False
            if has_lines and len(groups) >= 4 * COMMON_ROWS and breaks <= most:
                found.append(cls(total.by[0], total.sums, len(groups), len(groups) - breaks))
        # A day of journals adds up too, but the smallest groups say best where the trouble is.
        return max(found, key=lambda check: check.groups, default=None)

    @property
    def total(self) -> GroupTotals:
        return GroupTotals(by=(self.key,), sums=self.amounts)

    def totals(self, schema: Schema) -> list[GroupTotals]:
        return [self.total]

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros((self.amounts[0] + 1, len(cells)), np.float32)
        if all(map(cells.has, (self.key, *self.amounts))):
            worth = counted_nats(self.groups - self.balanced, self.groups)
            nats[-1] = worth * _is_off(cells, self.total, self.total.for_rows(cells))
        return broken_rule(nats)

    def expect(
        self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles
    ) -> list[Expectation | None]:
        key, amount = cells.columns[self.key], cells.columns[self.amounts[0]]
        assert isinstance(amount, NumberColumn)
        groups = self.total.for_rows(cells)[places[:, 1]]
        names = key.show(cells.typed(self.key).gather(places[:, 1]))
        what = " less ".join(cells.columns[place].name for place in self.amounts)
        grounds = f"as in {self.balanced:,} of {self.groups:,} such groups"
        found: list[Expectation | None] = []
        for name, rows, off in zip(names, groups["rows"], _balances(groups), strict=True):
            size = amount.style.write(off, amount.decimals or 0)
            statement = f"{what} adds up to {size} over the {rows:,} rows of {key.name} {name}; "
            statement += f"expected 0, {grounds}"
            found.append(
                Expectation(
                    given=(self.key,),
                    words="a sum of 0",
                    kind="balance",
                    statement=statement,
                    cause=statement,
                )
            )
        return found


def _balances(groups: pl.DataFrame) -> np.ndarray:
    debits, *credits = groups.select(pl.col("^sum_.*$")).fill_null(0).to_numpy().T
    return debits - sum(credits)


def _is_off(table: Cells | Schema, total: GroupTotals, groups: pl.DataFrame) -> np.ndarray:
    """Each line may have been rounded, but a sum of whole cents is exact."""
    column = (table.judged if isinstance(table, Schema) else table.columns)[total.sums[0]]
    return np.abs(_balances(groups)) > max(column.step / 2, 1e-6) * column.unit


def _sides(training: Training) -> list[tuple[int, ...]]:
    """Columns with many amounts of each sign, and pairs of which each row fills just one."""
    cells = training.sample
    numbers = [p for p, c in enumerate(training.columns) if c.kind is Kind.NUMBER and c.step]
    amounts = {place: np.nan_to_num(cells.readings(place)) for place in numbers[:MOST_AMOUNTS]}
    amounts = {
        p: values for p, values in amounts.items() if len(np.unique(values)) > 4 * COMMON_ROWS
    }

    def cancel(values: np.ndarray) -> bool:
        """As nearly as a sample of the rows can."""
        has_both = min(np.mean(values > 0), np.mean(values < 0)) > HABIT
        return bool(has_both and abs(values.sum()) < 4 * np.sqrt(values @ values))

    signed = [(place,) for place, values in amounts.items() if cancel(values)]
    paired = [
        (debit, credit)
        for debit, credit in combinations(amounts, 2)
        if np.mean((amounts[debit] != 0) & (amounts[credit] != 0)) < SELDOM
        and cancel(amounts[debit] - amounts[credit])
    ]
    return [*paired, *signed][:2]


def _keys(training: Training) -> list[int]:
    """In a sample of a long table, each journal may show only one of its lines."""
    keys = training.key_columns
    if len(training.sample) < training.profile.rows:
        keys = [*range(len(training.columns), len(training.schema.judged)), *keys]
    return list(dict.fromkeys(keys))[:MOST_KEYS]
