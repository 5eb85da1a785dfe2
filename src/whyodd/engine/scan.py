"""One pass through a table of any length, keeping only what people will read."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.episode import Episode
from whyodd.columns import find_column, read_labels
from whyodd.engine.model import Model
from whyodd.engine.shortlist import Shortlist
from whyodd.engine.tables import Slice, Table
from whyodd.errors import ColumnError
from whyodd.findings import Findings, merge_patterns, summarise_patterns
from whyodd.findings.conditions import Contrast
from whyodd.findings.episode_table import episode_table
from whyodd.findings.episodes import Episodes, Flagged
from whyodd.findings.tables import CELLS
from whyodd.progress import track
from whyodd.scoring.assessment import Assessment
from whyodd.scoring.ranking import Ranking

REPORT_ROWS = 500
GROUPED_ROWS = 100_000  # flagged rows whose cells are held at once, to be grouped into patterns

Sink = Callable[[pl.DataFrame], None]


@dataclass(frozen=True, eq=False)
class ScanResult:
    """What a model found in a whole table."""

    table: Table
    model: Model
    scores: np.ndarray  # of every row
    is_outlier: np.ndarray | None  # by the label
    listed: Assessment  # of the oddest rows, oddest first
    findings: Findings  # of those, each with a reason, and in `rows` the rows that share its cause
    patterns: pl.DataFrame  # see `summarise_patterns`
    conditions: dict[str, str]  # what a pattern's rows share, where they share anything
    grouped: int  # the flagged rows that `patterns` covers: all, unless there are very many
    shift: str | None
    episodes: Episodes | None  # of a log
    quieted: int  # the rows that would be flagged, but for the model's verdicts

    @cached_property
    def flags(self) -> np.ndarray:
        return self.scores > self.model.threshold

    @property
    def flagged(self) -> int:
        return int(self.flags.sum())

    @cached_property
    def ranking(self) -> Ranking | None:
        if self.is_outlier is None or not self.is_outlier.any():
            return None
        return Ranking.of(self.scores, self.is_outlier)

    @property
    def set_episodes(self) -> list[Episode]:
        """Those about a vendor, a host or a load."""
        return self._set_episodes[0]

    @property
    def quieted_episodes(self) -> int:
        return self._set_episodes[1]

    @cached_property
    def _set_episodes(self) -> tuple[list[Episode], int]:
        return self.model.set_episodes(self.listed.cells.context)

    @cached_property
    def rows(self) -> np.ndarray:
        """The position in the table of each of the `scores`. History has none."""
        since = self.model.changes.since
        return since.rows if since else np.arange(len(self.scores))

    def episode_table(self) -> pl.DataFrame:
        return self.episodes.table() if self.episodes else episode_table(self.set_episodes)

    def by_turns(self, count: int) -> list[int]:
        """Places among the listed rows: each pattern's worst comes before any pattern's second."""
        first = self.patterns.explode("rows").unique("rows", keep="first") if self.grouped else None
        pattern = {} if first is None else dict(first.select("rows", "pattern").rows())
        seen: Counter[str | None] = Counter()
        turns = []
        for row, flagged in self.findings.table.select("row", "flagged").rows():
            seen[pattern.get(row)] += 1
            turns.append((not flagged, seen[pattern.get(row)]))
        return sorted(range(len(turns)), key=turns.__getitem__)[:count]

    @property
    def ids(self) -> list[str] | None:
        """The listed rows' ids, as they were typed."""
        schema, text = self.model.schema, self.listed.cells.text
        for column in schema.columns:
            if column.name == schema.id and column.name in text:
                return column.show(text[column.name])
        return None


def scan_table(
    model: Model,
    table: Table,
    *,
    top: int,
    for_report: bool = False,
    label: str | None = None,
    normal: str | None = None,
    out: Sink | None = None,
    cells: Sink | None = None,
    keep_columns: bool = False,
) -> ScanResult:
    """List the `top` oddest rows, and `for_report` further flagged rows up to `REPORT_ROWS`.

    `out` is given the findings table and `cells` the odd cells, a part at a time.
    """
    if any(column.name == label for column in model.schema.used):
        raise ColumnError(
            f"The model learned from {label!r}, so that cannot be the label. "
            "Fit again with --label (label=)."
        )
    table, grouper = model.match(table), _Grouper(model, cells)
    most = max(top, REPORT_ROWS * for_report)
    episodes = Episodes(model.usual, model.sensors) if model.sensors else None
    wants_reasons = episodes is None or for_report or bool(cells)  # episodes have their own

    def examine(assessment: Assessment, part: Slice) -> _Examined:
        found = None
        if out:
            found = model.findings(assessment, keep_columns=keep_columns)
            found = found.renumbered(part.rows, part.lines)
        elif (
            wants_reasons
            and grouper.wants_more
            and len(rows := np.flatnonzero(assessment.scores > model.threshold))
        ):
            # A reason costs far more than a score, so only flagged rows get one.
            found = model.findings(assessment.take(rows)).renumbered(part.rows[rows])
        labels = (
            _compact(part.frame[find_column(label, table.names)]) if label is not None else None
        )
        oddest = Shortlist.of(assessment, part, found, most)
        flagged = model.flagged(assessment) if episodes else None
        contrast = Contrast.of(assessment.cells, assessment.scores > model.threshold)
        return _Examined(
            assessment.scores, labels, found, oddest, flagged, contrast, assessment.quieted
        )

    scores, labels, oddest, rows = [], list[pl.Series](), None, 0
    parts, quieted = model.stream_silently(table, examine, model.driver().gather(table)), 0
    for part in track(parts, "Scoring", len(table) or None):
        scores.append(part.scores)
        labels += [] if part.labels is None else [part.labels]
        oddest = oddest.joined(part.oddest, most) if oddest else part.oddest
        rows += len(part.scores)
        quieted += part.quieted
        if episodes and part.flagged:
            episodes.add(part.flagged)
        grouper.contrast = grouper.contrast + part.contrast if grouper.contrast else part.contrast
        if part.findings:
            grouper.add(part.findings.flagged_cells, rows)
            if out:
                out(part.findings.table)
    grouper.flush(rows)

    assert oddest
    listed = oddest.best(max(top, int((oddest.assessment.scores > model.threshold).sum())))
    lines = listed.places["line"].to_numpy() if "line" in listed.places else None
    findings = model.findings(listed.assessment, all_rows=True)
    findings = findings.renumbered(listed.places["row"].to_numpy(), lines)
    return ScanResult(
        table,
        model,
        np.concatenate(scores),
        None if label is None else _outliers(pl.concat(labels), normal),
        listed.assessment,
        replace(findings, table=findings.table.with_columns(listed.places["rows"])),
        grouper.patterns,
        grouper.conditions,
        grouper.grouped,
        grouper.shift,
        episodes,
        quieted,
    )


class _Examined(NamedTuple):
    """What is kept of one slice."""

    scores: np.ndarray
    labels: pl.Series | None
    findings: Findings | None
    oddest: Shortlist
    flagged: Flagged | None
    contrast: Contrast
    quieted: int

    @property
    def steps(self) -> int:
        """For a progress bar."""
        return len(self.scores)


def _compact(labels: pl.Series) -> pl.Series:
    return labels.cast(pl.Categorical) if labels.dtype == pl.String else labels


def _outliers(labels: pl.Series, normal: str | None) -> np.ndarray:
    """`read_labels` of the distinct values: of every row, it would take 25 bytes a row."""
    values = labels.unique()
    try:
        odd = values.filter(read_labels(values, normal))
    except ColumnError:
        return read_labels(labels, normal)  # fails too, and names the right row
    return labels.is_in(odd.implode()).to_numpy()


class _Grouper:
    """Groups flagged rows into patterns, `GROUPED_ROWS` at a time so that memory is bounded."""

    def __init__(self, model: Model, sink: Sink | None) -> None:
        self.model, self.sink = model, sink
        self.held = pl.DataFrame(schema=CELLS)
        self.patterns, self.grouped = pl.DataFrame(), 0  # these describe the first group
        self.shift: str | None = None
        self.contrast: Contrast | None = None
        self.conditions: dict[str, str] = {}

    @property
    def wants_more(self) -> bool:
        return bool(self.sink) or not self.grouped

    def add(self, cells: pl.DataFrame, rows_so_far: int) -> None:
        self.held = pl.concat([self.held, cells])
        if self.held["row"].n_unique() >= GROUPED_ROWS:
            self.flush(rows_so_far)

    def flush(self, rows_so_far: int) -> None:
        cells, self.held = merge_patterns(self.held), self.held.clear()
        if self.sink:
            self.sink(cells)
        if not self.grouped:
            self.patterns, self.grouped = summarise_patterns(cells), cells["row"].n_unique()
            self.shift = self.model.shift(cells, rows_so_far)
            self.conditions = self.contrast.describe(self.patterns, cells) if self.contrast else {}
