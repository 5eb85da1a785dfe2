"""The two tables that users get: one line a row, and one line an odd cell."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from whyodd.checks.check import Expectation
from whyodd.columns import Cells, Schema
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.findings import reasons
from whyodd.findings.faults import Fault, find_faults
from whyodd.findings.patterns import subspaces
from whyodd.scoring.assessment import Assessment

NEAR_MISS = 1.5  # a row with this score gets a reason too
NAMES = pl.List(pl.String)
RESERVED = ("row", "line", "score", "flagged", "columns", "reason")
CELLS: dict[str, Any] = {
    "row": pl.Int64,
    "subspace": NAMES,
    "column": pl.String,
    "value": pl.String,
    "expected": pl.String,
    "given": pl.String,
    "kind": pl.String,
    "suggested": pl.String,
    # Users do not see these two.
    "is_sure": pl.Boolean,  # whether `suggested` may be applied unseen
    "cause": pl.String,  # what rows share that are odd for one cause; null if no other could
}
_TOLD: dict[str, Any] = {"row": pl.Int64, "columns": NAMES, "reason": pl.String}
_NO_COLUMNS = pl.Series([[]], dtype=NAMES)
_NOTHING_TOLD = pl.DataFrame(schema=_TOLD), pl.DataFrame(schema=CELLS)


@dataclass(frozen=True)
class Findings:
    """What a detector found in some rows."""

    table: pl.DataFrame  # row, [id], score, flagged, columns, reason, [the input's columns]
    cells: pl.DataFrame  # the odd cells of the rows that have a reason; see `CELLS`

    @property
    def flagged_cells(self) -> pl.DataFrame:
        return self.cells.join(self.table.filter("flagged"), "row", "semi", maintain_order="left")

    def renumbered(self, rows: np.ndarray, lines: np.ndarray | None = None) -> "Findings":
        """For rows taken from a larger table: each one's place there, and its line in the file."""
        places = pl.Series("row", rows, pl.Int64)
        table = self.table.clone().replace_column(0, places)
        if lines is not None:
            table.insert_column(1, pl.Series("line", lines, pl.Int64))
        cells = self.cells.clone().replace_column(0, places.gather(self.cells["row"]))
        return Findings(table, cells)

    @classmethod
    def join(cls, parts: "list[Findings]") -> "Findings":
        tables, cells = [part.table for part in parts], [part.cells for part in parts]
        return cls(pl.concat(tables, how="vertical_relaxed"), pl.concat(cells))


def tabulate(
    schema: Schema,
    usual: ReferenceQuantiles,
    assessment: Assessment,
    threshold: float,
    *,
    all_rows: bool = False,
    keep_columns: bool = False,
) -> Findings:
    """Flagged rows and near misses get a reason, or `all_rows`. Others name their oddest column."""
    scores, cell_scores, frame = assessment.scores, assessment.cell_scores, assessment.cells.text
    asked = all_rows | (scores > min(threshold, NEAR_MISS))
    rows = np.flatnonzero(asked)
    told, odd_cells = (part.clone() for part in _NOTHING_TOLD)
    if len(rows):
        explained, checks = assessment.take(rows), assessment.checks
        owners = {column: key for check in checks for column, key in check.owners().items()}
        told, odd_cells = (
            part.with_columns(row=pl.Series(rows, dtype=pl.Int64).gather(part["row"]))
            for part in _tell(schema, explained.cells, find_faults(explained, usual), owners)
        )

    # Each row's columns and reason are picked from those that were told, and a few stock ones.
    names = pl.Series([column.name for column in schema.judged]).reshape((-1, 1)).cast(NAMES)
    columns = pl.concat([told["columns"], names, _NO_COLUMNS], rechunk=True)  # gathers faster
    texts = pl.concat([told["reason"], pl.Series([None, reasons.NONE], dtype=pl.String)])
    own_columns = len(told) + _oddest(cell_scores)
    own_text = len(told) + asked
    own_columns[told["row"].to_numpy()] = own_text[told["row"].to_numpy()] = np.arange(len(told))
    table = pl.DataFrame(
        {
            "row": np.arange(len(scores)),
            "score": scores,
            "flagged": scores > threshold,
            "columns": columns.gather(own_columns),
            "reason": texts.gather(own_text),
        }
    )
    for name, renamed in output_names(frame.columns).items():
        if keep_columns or name == schema.id:
            place = 1 if name == schema.id else table.width
            table.insert_column(place, frame[name].alias(renamed))
    return Findings(table, odd_cells)


def _oddest(cell_scores: np.ndarray) -> np.ndarray:
    """Each row's column with the highest score; one past the last if none has a score."""
    most, width = cell_scores.max(0), len(cell_scores)
    # Several times as fast as an argmax along this axis.
    from_the_end = (cell_scores == most) * np.arange(width, 0, -1, dtype=np.int16)[:, None]
    return width - from_the_end.max(0).astype(int) * (most > 0)


def output_names(names: list[str], ignore_case: bool = False) -> dict[str, str]:
    """What the input's columns are called in the findings, where `score` and such are taken."""
    taken, renamed = {*RESERVED, *names}, {}
    for name in names:
        renamed[name] = name
        is_reserved = (name.lower() if ignore_case else name) in RESERVED
        while is_reserved and renamed[name] in taken:
            renamed[name] = f"input_{renamed[name]}"
    return renamed


def _tell(
    schema: Schema, cells: Cells, faults: list[Fault], owners: dict[int, int]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    columns, by_row, quoted = schema.judged, defaultdict(list), defaultdict(set)
    for fault in faults:
        by_row[fault.row].append(fault)
        for place in (fault.column, *fault.given):
            quoted[place].add(fault.row)
    shown: dict[int, dict[int, str]] = defaultdict(dict)
    typed = {place: cells.typed(place) for place in quoted}
    for place, rows in quoted.items():
        texts = columns[place].show(typed[place].gather(list(rows)))
        for row, text in zip(rows, texts, strict=True):
            shown[row][place] = text

    told, odd_cells = [], []
    for row in sorted(by_row):
        named, sentences = [], []
        for group in subspaces(by_row[row]):
            named += [columns[place].name for place in group.columns]
            subspace = [columns[place].name for place in sorted(group.columns)]
            if (lead := group.faults[0].expected) and lead.pattern:
                subspace = [lead.pattern]  # it is no fault of any one column
            for fault in group.faults:
                column = columns[fault.column]
                expected = fault.expected or Expectation(kind="unusual")
                value = float(cells.values[fault.column, row]) if column.is_used else np.nan
                parts = (
                    column.name,
                    shown[row][fault.column],
                    reasons.expectation(column, fault, value, typed[fault.column].item(row)),
                    reasons.condition(columns, fault, shown[row].__getitem__),
                )
                is_sure = expected.is_sure and group.is_culprit(fault)
                cause = expected.cause or _cause(cells, fault, parts, owners)
                odd_cells.append(
                    (row, subspace, *parts, expected.kind, expected.suggested, is_sure, cause)
                )
                if fault is group.faults[0]:
                    sentences.append(reasons.sentence(fault, *parts))
        told.append((row, list(dict.fromkeys(named)), ". ".join(sentences)))
    return _frame(told, _TOLD), _frame(odd_cells, CELLS)


def _frame(rows: list[Any], schema: dict[str, Any]) -> pl.DataFrame:
    """Polars is slow to take a list in each row, so each distinct one is given to it once."""
    columns = []
    for place, (name, dtype) in enumerate(schema.items()):
        cells = [row[place] for row in rows]
        if dtype == NAMES:
            kinds: dict[tuple[str, ...], int] = {}
            picks = [kinds.setdefault(tuple(cell), len(kinds)) for cell in cells]
            columns.append(pl.Series(name, list(map(list, kinds)), dtype).gather(picks))
        else:
            columns.append(pl.Series(name, cells, dtype))
    return pl.DataFrame(columns)


def _cause(
    cells: Cells, fault: Fault, parts: tuple[str | None, ...], owners: dict[int, int]
) -> str | None:
    """Rows that are odd in the same way have one cause if they are of one invoice, or the like."""
    key = owners.get(fault.column)
    if key is not None and cells.has(key):
        return repr((*parts[:2], cells.typed(key)[fault.row]))
    return repr(parts) if fault.expected and fault.expected.kind in ("mismatch", "amount") else None
