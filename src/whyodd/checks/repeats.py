"""A row entered twice, or the same reference and amount under a new entry number or date."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Priority, broken_rule
from whyodd.checks.rules import counted_nats
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Cells, Column, Kind, Schema
from whyodd.columns.categories import FEW_LEVELS
from whyodd.columns.hints import listed
from whyodd.columns.identifiers import is_id_name, is_running
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.thresholds import SELDOM
from whyodd.totals.repeats import RepeatedRows

Signature = tuple[str, ...]  # the columns in which two rows must agree
HABIT_NOTE = "{:.2g}% of rows repeat an earlier one. That is taken as this table's habit."


@dataclass(frozen=True, eq=False)
class Repeats(Check):
    priority = Priority.ROW

    signatures: tuple[Signature, ...]  # the widest first
    columns: tuple[int, ...]  # the one to name for each: the id, or else its first
    nats: tuple[float, ...]
    most: float  # the share of rows past which repeats would have been a habit

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        text, judged = training.sample.text, training.schema.judged
        varieties = {c.name: text[c.name].head(STRUCTURE_ROWS).n_unique() for c in judged}
        ordered = sorted(judged, key=lambda c: (c.kind is not Kind.ID, -varieties[c.name]))
        whole = tuple(column.name for column in ordered)
        renumbered = tuple(c.name for c in ordered if not _counts_rows(c, text[c.name]))
        # A record says who or when. Plain measurements may agree without being one event.
        is_record = any(not c.is_used or c.drifts or _is_key(c) for c in judged)
        most = SELDOM if is_record else SELDOM / 20

        candidates = filter(
            None,
            dict.fromkeys([whole, renumbered, *_by_reference(judged, varieties), _by_id(training)]),
        )
        kept = {}
        for signature, share in _shares_of_repeats(training, list(candidates)).items():
            by_chance = _by_chance(text, signature) * training.profile.rows
            if by_chance > max(share / 5, SELDOM / 100):
                continue
            # Two things may have one name by chance, so an id alone must hardly ever repeat.
            allowed = SELDOM / 4 if len(signature) == 1 < len(whole) else most
            if share <= (0 if training.trusted else max(allowed, 1 / len(text))):
                kept[signature] = counted_nats(share * len(text), len(text))
            elif signature == whole:
                training.note(cls, HABIT_NOTE.format(100 * share))
                return None
        places = {column.name: place for place, column in enumerate(judged)}
        columns = tuple(places[training.schema.id or signature[0]] for signature in kept)
        return cls(tuple(kept), columns, tuple(kept.values()), most) if kept else None

    def totals(self, schema: Schema) -> list[RepeatedRows]:
        return [RepeatedRows(signature) for signature in self.signatures]

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros((max(self.columns) + 1, len(cells)), np.float32)
        for column, worth, earlier in zip(
            self.columns, self.nats, self._earlier(cells), strict=True
        ):
            nats[column, (earlier >= 0) & ~nats.any(0)] = worth
        return broken_rule(nats)

    def _earlier(self, cells: Cells) -> np.ndarray:
        """(signatures, rows): the row that each repeats, or -1."""
        found = [RepeatedRows(signature).known_to(cells) for signature in self.signatures]
        none = np.full(len(cells), -1)
        return np.array([each.earlier_than(cells.context.rows) if each else none for each in found])

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        found: Expectations = []
        blocks: dict[tuple[int, int], int] = {}
        repeated = self._earlier(cells)
        for _, row in places:
            which = int((repeated[:, row] >= 0).argmax())
            earlier, names = repeated[which, row], self.signatures[which]
            others = [column.name for column in usual.columns if column.name not in names]
            if len(others) < len(names) > 1:
                extent = f", but for {listed(others, 'and')}" if others else ""
            else:
                extent = f" in {listed(names, 'and')}"
            statement = f"the row repeats row {earlier}{extent}"
            # Copies of one row have one cause, and so has a run of rows that was entered twice.
            later = cells.context.rows[row]
            first = blocks[later, earlier] = blocks.get((later - 1, earlier - 1), earlier)
            found.append(
                Expectation(
                    words=f"no repeat of row {earlier}",
                    kind="repeat",
                    statement=statement,
                    cause=f"repeat of {first}",
                    pattern="repeated rows",
                )
            )
        return found


def _shares_of_repeats(training: Training, signatures: list[Signature]) -> dict[Signature, float]:
    """A sample seldom holds both rows of a pair. So if it shows any, the whole table is counted."""
    totals = [RepeatedRows(signature) for signature in signatures]
    found = [total.result(total.of(training.sample)) for total in totals]
    if any(len(repeated.rows) for repeated in found):
        found = training.totals(totals)
    shares = [len(repeated.rows) / training.profile.rows for repeated in found]
    return dict(zip(signatures, shares, strict=True))


def _counts_rows(column: Column, cells: pl.Series) -> bool:
    may_count = column.kind is Kind.ID or (column.kind is Kind.NUMBER and column.drifts)
    return bool(may_count) and is_running(cells)


def _is_key(column: Column) -> bool:
    return getattr(column, "size", 0) > FEW_LEVELS


def _by_id(training: Training) -> Signature:
    name = training.schema.id
    return (name,) if name and (is_id_name(name) or is_running(training.sample.text[name])) else ()


def _by_reference(judged: tuple[Column, ...], varieties: dict[str, int]) -> list[Signature]:
    """A reference with the amount. Each vendor has its own references, so the key counts too."""
    amounts = [column.name for column in judged if getattr(column, "is_amount", False)]
    keys = [column.name for column in judged if _is_key(column)]
    references = [column.name for column in judged if column.kind is Kind.ID][:3]
    if not amounts:
        return []
    return [(name, *keys[:1], max(amounts, key=varieties.__getitem__)) for name in references]


def _by_chance(text: pl.DataFrame, signature: Signature) -> float:
    """The chance that one row repeats another, were the columns independent."""
    chance = 0.5
    for name in signature[:30]:
        counts = text[name].alias("cell").value_counts()["count"].to_numpy().astype(float)
        chance *= (counts @ (counts - 1) + 0.01) / len(text) ** 2
        if chance < 1e-15:
            break
    return chance
