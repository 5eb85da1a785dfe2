"""A fitted model: all that is needed to judge rows, and all that a model file holds."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl

from whyodd.checks.check import Check
from whyodd.checks.sensors import Sensors
from whyodd.columns import Cells, Schema
from whyodd.columns.cells import Context
from whyodd.columns.history import History
from whyodd.context.drift import with_strays_judged
from whyodd.context.usual import Usual
from whyodd.engine.following import follow
from whyodd.engine.matching import Changes, match
from whyodd.engine.surroundings import Surroundings
from whyodd.engine.tables import Rows, Slice, Table
from whyodd.errors import WhyoddError
from whyodd.findings import Findings, describe_shift
from whyodd.findings.episodes import Episodes, Flagged
from whyodd.findings.tables import tabulate
from whyodd.networks.chunks import sized_for
from whyodd.networks.features import MOST_LEVELS
from whyodd.scoring.assessment import Assessment
from whyodd.scoring.combiner import Combiner
from whyodd.settings import amount
from whyodd.threads import in_parallel, one_blas_thread
from whyodd.verdicts.feedback import Feedback
from whyodd.verdicts.resemblance import SIMILAR

T = TypeVar("T")
C = TypeVar("C", bound=Check)

log = logging.getLogger("whyodd")


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    parameters: Mapping[str, Any]  # as they were at fit. `false_alarms` and `n_jobs` act after it
    schema: Schema
    has_names: bool  # whether the fitted table had column names
    checks: tuple[Check, ...]
    combiner: Combiner
    quantiles: np.ndarray  # see `Usual`
    strays: np.ndarray  # see `context.drift`
    rows: int  # that it was fitted on
    flagged_share: float  # of those
    feedback: Feedback | None = None  # what verdicts have taught it
    changes: Changes = Changes()  # noqa: RUF009  # for the table at hand; they are not saved

    @property
    def false_alarms(self) -> float:
        return self.parameters["false_alarms"]

    @property
    def threshold(self) -> float:
        return threshold_of(self.false_alarms)

    @property
    def usual(self) -> Usual:
        return Usual(self.schema.judged, self.quantiles)

    @property
    def dependencies(self) -> dict[str, tuple[str, ...]]:
        """For each column that has any, the columns that it is rebuilt from, closest first."""
        names = [column.name for column in self.schema.judged]
        parents: dict[int, dict[int, None]] = {}
        for child, parent in (pair for check in self.checks for pair in check.dependencies()):
            parents.setdefault(child, {})[parent] = None
        return {names[own]: tuple(names[p] for p in found) for own, found in parents.items()}

    @property
    def effort(self) -> int:
        """To judge a row, counted in numbers. A category takes the networks longer than one."""
        return sum(1 + min(len(column.levels), MOST_LEVELS) // 8 for column in self.schema.used)

    def check(self, kind: type[C]) -> C:
        return next(check for check in self.checks if isinstance(check, kind))

    @property
    def sensors(self) -> Sensors | None:
        """The check that follows a log in time; None if the fitted table was no log."""
        return next((check for check in self.checks if isinstance(check, Sensors)), None)

    def require_log(self, what: str) -> Sensors:
        if self.sensors is None:
            raise WhyoddError(
                f"{what} needs a log in time order, and the fitted table was not taken for one. "
                "Name its time column with --time (time=), and fit again."
            )
        return self.sensors

    def for_use(
        self, false_alarms: float | None, changes: Changes, n_jobs: int | None = None
    ) -> "Model":
        """The same model at another rate, on other threads, or for a table that has changed."""
        rate = self.false_alarms if false_alarms is None else false_alarms
        parameters = {**self.parameters, "false_alarms": rate, "n_jobs": n_jobs}
        return replace(self, parameters=parameters, changes=changes)

    def match(self, table: Table) -> Table:
        """`table` with its columns under their fitted names, as the methods below need them."""
        table = table.with_jobs(self.parameters.get("n_jobs"))
        return match(table, self.schema, self.has_names, self.changes)

    def parse(self, frame: pl.DataFrame) -> Cells:
        cells = self.schema.parse(frame, without=self.changes.dropped(self.schema))
        return with_strays_judged(self.schema, cells, self.strays)

    def assess(self, frame: pl.DataFrame, context: Context | None = None) -> Assessment:
        """Without a `context`, the rows know of no others."""
        return self.judge(self.parse(frame), context)

    def judge(self, cells: Cells, context: Context | None) -> Assessment:
        cells = replace(cells, context=context) if context else cells
        cells = self.sensors.prepared(cells) if self.sensors else cells
        with one_blas_thread:
            evidence = tuple(check.assess(cells) for check in self.checks)
            found = Assessment(cells, self.checks, evidence, self.combiner(evidence))
            if self.feedback is None:
                return found
            return self.feedback.adjusted(self.schema, self.usual, found, self.threshold)

    def stream(self, table: Table, then: Callable[[Assessment, Slice], T]) -> Iterator[T]:
        """Assess each slice of a table once, and give what `then` makes of it.

        At the end, a note says how many findings the verdicts have quieted.
        """
        quieted = 0
        for result, count in self.stream_silently(
            table, lambda found, part: (then(found, part), found.quieted)
        ):
            quieted += count
            yield result
        self.note_quieted(quieted)

    def note_quieted(self, rows: int) -> None:
        if self.feedback:
            log.log(logging.WARNING if rows else logging.INFO, describe_quieted(rows))

    def stream_silently(self, table: Table, then: Callable[[Assessment, Slice], T]) -> Iterator[T]:
        """`stream` without the note, for a caller that shows no findings or counts for itself."""
        context_of = self.surroundings(table)

        def of_slice(part: Slice, cells: Cells, history: History | None = None) -> T:
            # A file's length is known by now, unless there was no reason to go through it.
            with sized_for(max(len(table), part.end) * self.effort), one_blas_thread:
                return then(self.judge(cells, context_of(part)._replace(history=history)), part)

        if self.sensors is None:
            return table.map(lambda part: of_slice(part, self.parse(part.frame)))
        followed = follow(self.sensors, table, self.parse)
        return in_parallel(lambda own: of_slice(*own), followed, table.jobs)

    def assess_rows(self, table: Table, rows: np.ndarray) -> Assessment:
        """Of some `rows` of a table, in that order, as a pass through all of it would see them."""
        if self.sensors:
            parts = self.stream_silently(
                table, lambda found, part: found.take(np.flatnonzero(np.isin(part.rows, rows)))
            )
        else:
            context_of = self.surroundings(table)
            slices = table.map(lambda part: part.among(rows))
            parts = (self.assess(own.frame, context_of(own)) for own in slices if len(own.rows))
        found = reduce(Assessment.joined, parts)
        return found.take(np.searchsorted(found.cells.context.rows, rows))

    def surroundings(self, table: Rows) -> Surroundings:
        """What the rows of a table need from one another. This takes a pass over it."""
        return Surroundings.of(self.schema, self.checks, table)

    def findings(
        self, assessment: Assessment, *, all_rows: bool = False, keep_columns: bool = False
    ) -> Findings:
        options = {"all_rows": all_rows, "keep_columns": keep_columns}
        return tabulate(self.schema, self.usual, assessment, self.threshold, **options)

    def flagged(self, assessment: Assessment) -> Flagged:
        """What `Episodes` needs of some rows of a log."""
        return Flagged.of(self.require_log("episodes"), assessment, self.threshold, self.findings)

    def episodes(self, table: Table) -> Episodes:
        episodes = Episodes(self.usual, self.require_log("episodes"))
        for flagged in self.stream(table, lambda assessment, _: self.flagged(assessment)):
            episodes.add(flagged)
        return episodes

    def shift(self, flagged_cells: pl.DataFrame, rows: int) -> str | None:
        """A note, if a table of `rows` rows is flagged far above the fitted rate."""
        if self.sensors:  # one fault flags many rows
            return None
        own = flagged_cells.filter(pl.col("kind") != SIMILAR)  # verdicts are no shift
        return describe_shift(own, rows, max(self.flagged_share, self.false_alarms))


def describe_quieted(rows: int) -> str:
    return f"Verdicts have quieted {rows:,} finding{'s' * (rows != 1)}."


def threshold_of(false_alarms: float) -> float:
    """The score above which a row is flagged."""
    return float(-np.log10(amount("false_alarms", false_alarms, below=1)))
