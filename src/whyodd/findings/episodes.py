"""A log's flagged rows as episodes: when each began and ended, the sensors at fault, and why."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.checks.episode import Episode
from whyodd.checks.sensors import Sensors
from whyodd.columns.history import History
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.findings.episode_table import episode_table
from whyodd.findings.intervals import Stretch, split_run
from whyodd.findings.machines import last_rows, machine_table, newest, stoppages
from whyodd.findings.reasons import NONE
from whyodd.findings.stories import Story, story
from whyodd.findings.tables import Findings
from whyodd.scoring.assessment import Assessment
from whyodd.series.alarm import alarm_nats

LULL = 32  # unflagged rows that an episode may hold
FEW_ROWS = 2
MOST_STORIES = 3
HELD_ROWS = 100_000  # flagged rows, beyond which the episodes that have ended are told
SETTLED = "The new level has lasted, and counts as normal from here on"


class Flagged(NamedTuple):
    """Flagged rows."""

    history: History
    # row, score, is_alarm and machine; and columns, reason and kind, where a row is odd in itself.
    table: pl.DataFrame
    last_rows: pl.DataFrame  # of each machine, flagged or not; see `machines.last_rows`

    @classmethod
    def of(
        cls,
        sensors: Sensors,
        assessment: Assessment,
        threshold: float,
        explain: Callable[[Assessment], Findings],
    ) -> Self:
        flagged = assessment.take(np.flatnonzero(assessment.scores > threshold))
        cells, by = flagged.cells, sensors.log.by
        history = cells.context.history
        assert history
        is_alarm = alarm_nats(history.alarms) / np.log(10) > threshold
        has_names = by is not None and cells.has(by)
        table = pl.DataFrame(
            {"row": cells.context.rows, "score": flagged.scores, "is_alarm": is_alarm}
        ).with_columns(machine=cells.typed(by or 0) if has_names else None)
        # A reason costs far more than a score, and those of sensors are told of whole episodes.
        rules = [s.values for e in flagged.evidence for s in e.signals if s.name == "rule"]
        alone = np.flatnonzero(~is_alarm | (np.max(rules, 0) / np.log(10) > threshold))
        found = explain(flagged.take(alone)).renumbered(cells.context.rows[alone])
        kinds = found.cells.select("row", "kind").unique("row", keep="first")
        told = found.table.select("row", "columns", "reason").join(kinds, "row", "left")
        table = table.join(told, "row", "left", maintain_order="left")
        return cls(history, table, last_rows(sensors.log, assessment))

    def take(self, rows: np.ndarray) -> "Flagged":
        return self._replace(history=self.history.take(rows), table=self.table[rows])


class Episodes:
    """Gathers a log's flagged rows, a slice at a time."""

    def __init__(self, usual: ReferenceQuantiles, sensors: Sensors) -> None:
        self._usual, self._sensors, self._log = usual, sensors, sensors.log
        self._names = [column.name for column in sensors.log.columns(usual.columns)]
        self._by = None if self._log.by is None else usual.columns[self._log.by].name
        self._held: list[Flagged] = []
        self._told: list[Episode] = []
        self._last_rows = pl.DataFrame()
        self._most = HELD_ROWS

    def add(self, flagged: Flagged) -> None:
        self._last_rows = newest(pl.concat([self._last_rows, flagged.last_rows], how="diagonal"))
        self._held.append(flagged._replace(last_rows=pl.DataFrame()))
        if sum(len(part.table) for part in self._held) > self._most:
            self._tell(is_last=False)
            self._most = HELD_ROWS + 2 * len(self._held[0].table)

    def finish(self) -> list[Episode]:
        """Oldest first."""
        self._tell(is_last=True)
        stopped = stoppages(self._last_rows, self._sensors, self._usual.columns)
        episodes = [e._replace(where=self._where(e.machine)) for e in (*self._told, *stopped)]
        return sorted(episodes, key=lambda e: (np.fmin(e.start, np.inf), e.first_row or 0, e.key))

    def table(self) -> pl.DataFrame:
        episodes, machines = self.finish(), None
        if self._by is not None:
            kind = self._last_rows["machine"].dtype
            machines = pl.Series(self._by, [episode.machine for episode in episodes], dtype=kind)
        return episode_table(episodes, self._log.is_dated, machines)

    def machines(self, threshold: float) -> pl.DataFrame:
        """One line for each machine, worst first."""
        return machine_table(self._last_rows, self.finish(), threshold, self._log, self._by)

    def _where(self, machine: Any) -> str | None:
        return None if machine is None else f"{self._by} is {machine}"

    def _tell(self, is_last: bool) -> None:
        history = History.join([part.history for part in self._held])
        table = pl.concat([part.table for part in self._held], how="vertical_relaxed")
        held, order = (
            Flagged(history, table, pl.DataFrame()),
            np.lexsort((history.places, history.machines)),
        )
        machines, places = history.machines[order], history.places[order]
        # Across a lull, only rows that are flagged for one cause belong together.
        cause = pl.when("is_alarm").then(pl.lit("")).otherwise(pl.col("columns").list.first())
        causes = table.select(cause.fill_null("")).to_series().to_numpy()[order]
        lulls = np.where(causes[1:] == causes[:-1], LULL, FEW_ROWS)
        starts = np.flatnonzero((machines[1:] != machines[:-1]) | (np.diff(places) > lulls + 1)) + 1
        runs, unfinished = np.split(order, starts) if len(order) else [], [order[:0]]
        for number, run in enumerate(runs):
            # A machine's newest run may go on in the next slice, and so may its oldest.
            near = (runs[k][0] for k in (number - 1, number + 1) if 0 <= k < len(runs))
            is_inner = sum(history.machines[row] == history.machines[run[0]] for row in near) == 2
            if is_last or is_inner:
                self._told += self._of_run(held.take(run))
            else:
                unfinished.append(run)
        self._held = [held.take(np.concatenate(unfinished))]

    def _of_run(self, run: Flagged) -> Iterator[Episode]:
        wide, steps = run.history, np.arange(len(run.table))
        if self._log.tags:
            wide, steps = run.history.widened(len(self._names))
        is_alarm = np.bincount(steps, run.table["is_alarm"].to_numpy()) > 0
        is_alone = np.bincount(steps, run.table["reason"].is_not_null().to_numpy()) > 0
        for stretch in split_run(wide, is_alarm, is_alone):
            lines = np.flatnonzero((steps >= stretch.first) & (steps <= stretch.last))
            flagged, history = run.take(lines), wide.take(slice(stretch.first, stretch.last + 1))
            rows, times = flagged.table["row"].to_numpy(), flagged.history.times
            first_row, start = _onset(flagged, history, stretch, self._sensors)
            alone = flagged.table.with_columns(place=steps[lines])
            names, stories = self._causes(alone, flagged.history, wide, stretch, start)
            sentences = list(dict.fromkeys(found.sentence for found in stories)) or [NONE]
            at_fault = [interval.sensor for interval in stretch.intervals]
            if len(lines) > LULL and wide.settles[at_fault, stretch.last - LULL :].any():
                sentences.append(SETTLED)
            yield Episode(
                int(min(first_row, rows.min())),
                int(max(first_row, rows.max())),
                float(np.fmin.reduce(times, initial=start)),
                float(np.fmax.reduce(times)),
                len(rows),
                float(flagged.table["score"].to_numpy().max()),
                names,
                ". ".join(sentences),
                stories[0].kind if stories else "level",
                machine=flagged.table["machine"][0],
                key=int(history.machines[0]),
            )

    def _causes(
        self, flagged: pl.DataFrame, lines: History, run: History, stretch: Stretch, start: float
    ) -> tuple[list[str], list[Story]]:
        """The columns at fault, the first to go wrong first, and a sentence on the first few."""
        onsets = [(interval.first, self._names[interval.sensor]) for interval in stretch.intervals]
        # A column's reason is that of its highest row, or of the last row of a silence.
        stories: dict[str, Story] = {}
        alone = flagged.with_columns(absent=lines.absent.sum(0), tag=lines.tags)
        alone = alone.drop_nulls("reason").sort("absent", "score")
        for place, names, reason, kind, tag in alone[
            "place", "columns", "reason", "kind", "tag"
        ].rows():
            names = [self._names[tag]] if self._log.tags and kind == "silence" else names
            onsets += [(place, name) for name in names]
            stories = {name: told for name, told in stories.items() if name not in names}
            told = Story(kind or "unusual", reason.partition(". ")[0] if names[1:] else reason)
            stories |= dict.fromkeys(names[:1], told)
        names = list(dict.fromkeys(name for _, name in sorted(onsets, key=itemgetter(0))))
        sensors = {self._names[interval.sensor]: interval.sensor for interval in stretch.intervals}
        told_of = [name for name in names if name in sensors or name in stories][:MOST_STORIES]
        for name in sensors.keys() & told_of:
            intervals = [i for i in stretch.intervals if i.sensor == sensors[name]]
            rows = run.take(slice(intervals[0].first, max(i.last for i in intervals) + 1))
            since = start if intervals[0] is stretch.intervals[0] else rows.times[0]
            stories[name] = story(self._sensors, self._usual, sensors[name], rows, since)
        return names, [stories[name] for name in told_of]


def _onset(
    flagged: Flagged, history: History, stretch: Stretch, sensors: Sensors
) -> tuple[int, float]:
    """The row and the time at which a fault began, which may be before its first flag."""
    row, time = flagged.table["row"][0], history.times[0]
    if history.waits[0] > sensors.series.pace.longest:
        return row, time - history.waits[0]
    if flagged.table["kind"][0] == "silence":
        absent = flagged.history.absent[:, 0]
        return row, time - absent[
            absent > 0
        ].min()  # a sensor that is often off has been for longer
    if flagged.table["is_alarm"][0] and stretch.first == 0:
        return int(history.onset_rows[0]), history.onsets[0]
    return row, time
