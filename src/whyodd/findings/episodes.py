"""A log's flagged rows as episodes: when each began and ended, the sensors at fault, and why."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.checks.episode import Episode
from whyodd.checks.sensors import Sensors
from whyodd.columns import Column
from whyodd.columns.history import History
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.findings.episode_table import episode_table
from whyodd.findings.intervals import Stretch, split_run
from whyodd.findings.reasons import NONE
from whyodd.findings.stories import story
from whyodd.findings.tables import Findings
from whyodd.scoring.assessment import Assessment
from whyodd.series.alarm import alarm_nats

LULL = 32  # unflagged rows that an episode may hold
MOST_STORIES = 3
HELD_ROWS = 100_000  # flagged rows, beyond which the episodes that have ended are told


class Flagged(NamedTuple):
    """Flagged rows."""

    history: History
    # row, score, is_alarm and machine; and columns and reason, where a row is odd in itself.
    table: pl.DataFrame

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
        own = alarm_nats(history.alarms) / np.log(10)
        has_names = by is not None and cells.has(by)
        table = pl.DataFrame(
            {"row": cells.context.rows, "score": flagged.scores, "is_alarm": own > threshold}
        ).with_columns(machine=cells.typed(by or 0) if has_names else None)
        # A reason costs far more than a score, and the sensors' own are told of whole episodes.
        rules = [s.values for e in flagged.evidence for s in e.signals if s.name == "rule"]
        alone = np.flatnonzero((own <= threshold) | (np.max(rules, 0) / np.log(10) > threshold))
        told = explain(flagged.take(alone)).renumbered(cells.context.rows[alone]).table
        told = told.select("row", "columns", "reason")
        return cls(history, table.join(told, "row", "left", maintain_order="left"))

    def take(self, rows: np.ndarray) -> "Flagged":
        return Flagged(self.history.take(rows), self.table[rows])


class Episodes:
    """Gathers a log's flagged rows, a slice at a time."""

    def __init__(self, usual: ReferenceQuantiles, sensors: Sensors) -> None:
        self._usual, self._columns, self._sensors = usual, usual.columns, sensors
        self._held: list[Flagged] = []
        self._told: list[Episode] = []
        self._most = HELD_ROWS

    def add(self, flagged: Flagged) -> None:
        self._held.append(flagged)
        if sum(len(part.table) for part in self._held) > self._most:
            self._tell(is_last=False)
            self._most = HELD_ROWS + 2 * len(self._held[0].table)

    def finish(self) -> list[Episode]:
        """Oldest first."""
        self._tell(is_last=True)
        return sorted(self._told, key=lambda own: (np.fmin(own.start, np.inf), own.first_row))

    def table(self) -> pl.DataFrame:
        log, episodes, machines = self._sensors.log, self.finish(), None
        if log.by is not None:
            name, kind = self._columns[log.by].name, self._held[0].table["machine"].dtype
            machines = pl.Series(name, [episode.machine for episode in episodes], dtype=kind)
        return episode_table(episodes, log.is_dated, machines)

    def _tell(self, is_last: bool) -> None:
        history = History.join([part.history for part in self._held])
        held = Flagged(history, pl.concat([p.table for p in self._held], how="vertical_relaxed"))
        order = np.lexsort((history.places, history.machines))
        machines, places = history.machines[order], history.places[order]
        starts = np.flatnonzero((machines[1:] != machines[:-1]) | (np.diff(places) > LULL + 1)) + 1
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
        is_alarm = run.table["is_alarm"].any()
        for stretch in split_run(run.history) if is_alarm else [Stretch(0, len(run.table) - 1, [])]:
            own = run.take(np.arange(stretch.first, stretch.last + 1))
            names, reason = self._causes(own, stretch)
            rows, times = own.table["row"].to_numpy(), own.history.times
            yield Episode(
                int(rows.min()),
                int(rows.max()),
                float(np.fmin.reduce(times)),
                float(np.fmax.reduce(times)),
                len(rows),
                float(own.table["score"].to_numpy().max()),
                names,
                reason,
                "level",
                None,
                own.table["machine"][0],
                int(own.history.machines[0]),
                float(np.fmax(own.history.waits[0], 0)),
            )

    def _causes(self, own: Flagged, stretch: Stretch) -> tuple[list[str], str]:
        """The columns at fault, the first to go wrong first, and a sentence on the first few."""
        sensors = {
            self._column(interval.sensor).name: interval.sensor for interval in stretch.intervals
        }
        onsets = [(s.first - stretch.first, self._column(s.sensor).name) for s in stretch.intervals]
        # A column's reason is that of its highest row, or of the last row of a silence.
        reasons: dict[str, str] = {}
        silent = np.nan_to_num(own.history.steady * np.isnan(own.history.values))
        alone = own.table.with_row_index("place").with_columns(silent=silent.sum(0))
        alone = alone.drop_nulls("reason").sort("silent", "score")
        for place, names, reason in alone.select("place", "columns", "reason").rows():
            onsets += [(place, name) for name in names]
            reasons = {name: told for name, told in reasons.items() if name not in names}
            reasons |= dict.fromkeys(names[:1], reason.partition(". ")[0] if names[1:] else reason)
        names = list(dict.fromkeys(name for _, name in sorted(onsets, key=itemgetter(0))))
        sentences = [
            story(self._sensors, self._usual, sensors[name], own.history)
            if name in sensors
            else reasons[name]
            for name in [name for name in names if name in sensors or name in reasons][
                :MOST_STORIES
            ]
        ]
        return names, ". ".join(dict.fromkeys(sentences)) or NONE

    def _column(self, sensor: int) -> Column:
        return self._columns[self._sensors.log.sensors[sensor]]
