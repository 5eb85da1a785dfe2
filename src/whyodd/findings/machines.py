"""How each machine of a log stands at its end: which to visit first, and which have gone quiet."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from whyodd.checks.episode import Episode
from whyodd.checks.gaps import gap_nats
from whyodd.checks.sensors import Sensors
from whyodd.columns import Column
from whyodd.context.log import Log
from whyodd.context.spans import duration, every
from whyodd.findings.episode_table import episode_table
from whyodd.scoring.assessment import Assessment

FIELDS = "score", "since", "columns", "reason"
LATE = 3.0  # times the longest usual wait. The machines of one export seldom end at one moment


def last_rows(log: Log, assessment: Assessment) -> pl.DataFrame:
    """The newest row of each machine, or of each of its tags."""
    cells, history = assessment.cells, assessment.cells.context.history
    assert history
    rows = {"key": history.machines, "tag": history.tags, "place": history.places}
    table = pl.DataFrame(rows | {"time": history.times, "score": assessment.scores})
    has_names = log.by is not None and cells.has(log.by)
    return newest(table.with_columns(machine=cells.typed(log.by or 0) if has_names else None))


def newest(rows: pl.DataFrame) -> pl.DataFrame:
    known = rows.filter(pl.col("time").is_finite(), pl.col("tag") >= 0)
    return known.filter(pl.col("place") == pl.col("place").max().over("key", "tag"))


def stoppages(last: pl.DataFrame, check: Sensors, judged: Sequence[Column]) -> Iterator[Episode]:
    """Machines and tags that stop while the others go on."""
    log, pace = check.log, check.series.pace
    if not log.is_dated or last.is_empty():  # each machine counts its own cycles
        return
    end, limit = last["time"].to_numpy().max(), LATE * pace.longest
    machines = last.sort("time").unique("key", keep="last", maintain_order=True)
    stopped = machines.filter(pl.col("time") < end - limit).with_columns(tag=-1, end=end)
    if len(stopped) > max(len(machines) / 2, 2):  # they come and go as a rule, as patients do
        stopped = stopped.clear()
    tags = last.with_columns(end=pl.col("time").max().over("key"))
    # Some tags report more seldom than others.
    wait = pl.col("end").sub("time") / pl.lit(pl.Series(log.rarities or [1.0])).gather("tag")
    tags = tags.filter(wait > limit)
    fields = "key", "machine", "tag", "time", "end"
    for key, machine, tag, start, until in (*stopped[fields].rows(), *tags[fields].rows()):
        name = judged[log.time].name if tag < 0 else log.tags[tag].name
        reason = (
            f"{machine if tag < 0 else name} has reported nothing for the last "
            f"{duration(until - start)}; it usually does every {every(pace.usual)}"
        )
        score = float(gap_nats(until - start, pace) / np.log(10))
        yield Episode(
            None, None, start, until, 0, score, [name], reason, "silence", None, machine, key
        )


def machine_table(
    last: pl.DataFrame, episodes: Sequence[Episode], threshold: float, log: Log, by: str | None
) -> pl.DataFrame:
    """A machine's score is that of its last row. If that is flagged, its episode tells why."""
    latest = {episode.key: episode for episode in sorted(episodes, key=lambda e: e.end)}
    machines = last.group_by("key", maintain_order=True).agg(pl.first("machine"), pl.max("score"))
    states = []
    for key, _, score in machines.rows():
        episode = latest.get(key)
        if episode and episode.first_row is None:
            states.append(episode._replace(score=max(score, episode.score)))
        elif episode and score > threshold:
            states.append(episode._replace(score=score))
        else:
            states.append(Episode(None, None, np.nan, np.nan, 0, score, [], "", ""))
    table = episode_table(states, log.is_dated).with_columns(
        pl.col("reason").replace("", None), since="start"
    )[FIELDS]
    if by is not None:
        table.insert_column(0, machines["machine"].alias(f"input_{by}" if by in FIELDS else by))
    return table.sort("score", descending=True, maintain_order=True)
