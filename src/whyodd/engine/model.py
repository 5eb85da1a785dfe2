"""A fitted model: all that is needed to judge rows, and all that a model file holds."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from whyodd.actors.findings import GROUP_KINDS
from whyodd.checks.check import Check
from whyodd.checks.episode import Episode
from whyodd.checks.sensors import Sensors
from whyodd.columns import Cells, Schema
from whyodd.columns.cells import Context
from whyodd.context.drift import with_strays_judged
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.engine.driver import Driver
from whyodd.engine.matching import Changes, match
from whyodd.engine.tables import Slice, Table
from whyodd.errors import WhyoddError
from whyodd.findings import Findings, describe_shift
from whyodd.findings.episode_table import episode_table
from whyodd.findings.episodes import Episodes, Flagged
from whyodd.findings.tables import tabulate
from whyodd.networks.chunks import sized_for
from whyodd.networks.features import MOST_LEVELS
from whyodd.scoring.assessment import Assessment
from whyodd.scoring.combiner import Combiner
from whyodd.settings import amount
from whyodd.stored import stored_as
from whyodd.threads import one_blas_thread
from whyodd.verdicts.feedback import Feedback
from whyodd.verdicts.resemblance import SIMILAR

T = TypeVar("T")
C = TypeVar("C", bound=Check)

log = logging.getLogger("whyodd")


@stored_as(has_names="named_columns")
@dataclass(frozen=True, eq=False)
class Model:
    method: str
    parameters: Mapping[str, Any]  # as they were at fit. `false_alarms` and `n_jobs` act after it
    schema: Schema
    has_names: bool  # whether the fitted table had column names
    checks: tuple[Check, ...]
    combiner: Combiner
    quantiles: np.ndarray  # see `ReferenceQuantiles`
    strays: np.ndarray  # see `context.drift`
    rows: int  # that it was fitted on
    flagged_share: float  # of those
    feedback: Feedback | None = None  # what verdicts have taught it
    changes: Changes = field(default=Changes(), metadata={"stored": False})  # for the table at hand

    @property
    def false_alarms(self) -> float:
        return self.parameters["false_alarms"]

    @property
    def threshold(self) -> float:
        return threshold_of(self.false_alarms)

    @property
    def usual(self) -> ReferenceQuantiles:
        return ReferenceQuantiles(self.schema.judged, self.quantiles)

    @property
    def dependencies(self) -> dict[str, tuple[str, ...]]:
        """For each column that has any, the columns that it is rebuilt from, closest first."""
        names = [column.name for column in self.schema.judged]
        parents: dict[int, dict[int, None]] = {}
        for child, parent in (pair for check in self.checks for pair in check.dependencies()):
            parents.setdefault(child, {})[parent] = None
        return {names[child]: tuple(names[p] for p in found) for child, found in parents.items()}

    @property
    def effort(self) -> int:
        """To judge a row, counted in numbers. A category takes the networks longer than one."""
        return sum(1 + min(len(column.levels), MOST_LEVELS) // 8 for column in self.schema.used)

    def check(self, kind: type[C]) -> C:
        """For a front that shows what is particular to one method."""
        return next(check for check in self.checks if isinstance(check, kind))

    @property
    def sensors(self) -> Sensors | None:
        """The check that follows a log in time; None if the fitted table was no log."""
        running = (check.running_total for check in self.checks)
        return cast(Sensors | None, next(filter(None, running), None))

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

    def driver(self, for_episodes: bool = True) -> Driver:
        checks = [check for check in self.checks if for_episodes or check.judges_rows]
        without, since = self.changes.dropped(self.schema), self.changes.since
        return Driver(self.schema, checks, self.parse, without, since.time if since else -np.inf)

    def judge(self, cells: Cells) -> Assessment:
        """The `cells` come from a driver."""
        with one_blas_thread:
            evidence = tuple(check.assess(cells) for check in self.checks)
            found = Assessment(cells, self.checks, evidence, self.combiner(evidence))
            if self.feedback is None:
                return found
            return self.feedback.adjusted(self.schema, self.usual, found, self.threshold)

    def stream(
        self, table: Table, then: Callable[[Assessment, Slice], T], **how: Any
    ) -> Iterator[T]:
        """`stream_silently`, with a note at the end on how many findings verdicts have quieted."""
        quieted = 0
        for result, count in self.stream_silently(
            table, lambda found, part: (then(found, part), found.quieted), **how
        ):
            quieted += count
            yield result
        self.note_quieted(quieted)

    def note_quieted(self, rows: int) -> None:
        if self.feedback:
            log.log(logging.WARNING if rows else logging.INFO, describe_quieted(rows))

    def stream_silently(
        self,
        table: Table,
        then: Callable[[Assessment, Slice], T],
        driver: Driver | None = None,
        **how: Any,
    ) -> Iterator[T]:
        """Assess each slice of a table once, and give what `then` makes of it.

        A `driver` is given if the caller has gathered the totals. `how` is for `Driver.map`.
        """

        def of_slice(cells: Cells, part: Slice) -> T:
            # A file's length is known by now, unless there was no reason to go through it.
            with sized_for(max(len(table), part.end) * self.effort), one_blas_thread:
                return then(self.judge(cells), part)

        if self.changes.since:
            how.setdefault("only", self.changes.since.rows)
        driver = driver or self.driver(for_episodes=False).gather(table)
        return driver.map(table, of_slice, **how)

    def assess_rows(self, table: Table, rows: np.ndarray) -> Assessment:
        """Of some `rows` of a table, in that order, as a pass through all of it would see them."""
        parts = self.stream_silently(table, lambda found, _: found, only=rows)
        found = reduce(Assessment.joined, parts)
        return found.take(np.searchsorted(found.cells.context.rows, rows))

    def findings(
        self, assessment: Assessment, *, all_rows: bool = False, keep_columns: bool = False
    ) -> Findings:
        options = {"all_rows": all_rows, "keep_columns": keep_columns}
        return tabulate(self.schema, self.usual, assessment, self.threshold, **options)

    def flagged(self, assessment: Assessment) -> Flagged:
        """What `Episodes` needs of some rows of a log."""
        return Flagged.of(self.require_log("episodes"), assessment, self.threshold, self.findings)

    def episodes(self, table: Table) -> pl.DataFrame:
        """The table of a log's faults, and of whatever else is odd about sets of rows."""
        if self.sensors is None:
            return self.episodes_by(self.driver().gather(table))
        return self.log_episodes(table, "episodes").table()

    def log_episodes(self, table: Table, what: str) -> Episodes:
        episodes = Episodes(self.usual, self.require_log(what))
        for flagged in self.stream(table, lambda assessment, _: self.flagged(assessment)):
            episodes.add(flagged)
        return episodes

    def episodes_by(self, driver: Driver) -> pl.DataFrame:
        """The table of the episodes that follow from the totals which a driver has gathered."""
        episodes, quieted = self.set_episodes(driver.context(np.zeros(0, int)))
        if quieted:
            log.warning(describe_quieted(quieted, "episode"))
        return episode_table(episodes)

    def set_episodes(self, context: Context) -> tuple[list[Episode], int]:
        """Those that follow from a table's totals, oldest first; and how many verdicts quiet."""
        found = [each for check in self.checks for each in check.episodes(self.schema, context)]
        found = [
            each for each in found if each.score > self.threshold and not each.end < context.since
        ]
        loads = [each for each in found if each.where is None]
        explained = [load for load in loads if sum(each.explains(load) for each in found) == 1]
        found = [each for each in found if each not in explained]  # one cause is told once
        standing = [each for each in found if not (self.feedback and self.feedback.quiets(each))]
        standing.sort(key=lambda episode: (np.fmin(episode.start, np.inf), -episode.score))
        return standing, len(found) - len(standing)

    def shift(self, flagged_cells: pl.DataFrame, rows: int) -> str | None:
        """A note, if a table of `rows` rows is flagged far above the fitted rate."""
        if self.sensors:  # one fault flags many rows
            return None
        # Neither what verdicts have taught nor the rows of one episode are a shift.
        single = flagged_cells.filter(~pl.col("kind").is_in([SIMILAR, *GROUP_KINDS]))
        return describe_shift(single, rows, max(self.flagged_share, self.false_alarms))


def describe_quieted(count: int, what: str = "finding") -> str:
    return f"Verdicts have quieted {count:,} {what}{'s' * (count != 1)}."


def threshold_of(false_alarms: float) -> float:
    """The score above which a row is flagged."""
    return float(-np.log10(amount("false_alarms", false_alarms, below=1)))
