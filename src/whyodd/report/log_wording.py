"""What the terminal and the report say of a log."""

import datetime as dt
from itertools import compress

import numpy as np

from whyodd.checks.episode import Episode
from whyodd.checks.sensors import Sensors
from whyodd.context.spans import duration, every
from whyodd.engine.model import Model
from whyodd.engine.scan import ScanResult
from whyodd.report import wording

MOST_MACHINES, MOST_NAMES = 5, 3


def summary(model: Model) -> list[tuple[str, list[str]]]:
    """How the log was read: each role, and the columns that have it. Empty for any other table."""
    if (check := model.sensors) is None:
        return []
    log, series, names = check.log, check.series, [column.name for column in model.schema.judged]
    time = " and ".join(names[place] for place in (log.time, log.clock) if place is not None)
    masks = {f"{name} cycle": mask for name, mask in series.baseline.cycles().items()}
    masks["judged by steps"] = series.habits.wanders
    sensors = [column.name for column in log.columns(model.schema.judged)]
    roles = {
        "a log in time order": [f"{time}, a row every {every(series.pace.usual, log.is_dated)}"],
        "one series for each": [] if log.by is None else [names[log.by]],
        "one reading a line": []
        if log.tag is None
        else [f"{len(sensors)} sensors in {names[log.tag]}"],
        "mode": list(dict.fromkeys(names[place] for place, _ in log.modes)),
    } | {role: list(compress(sensors, mask)) for role, mask in masks.items()}
    return [(role, columns) for role, columns in roles.items() if columns]


def when(model: Model, episode: Episode) -> str:
    """Its start and its length: "2026-01-12 02:40, for 17 hours"."""
    check = model.require_log("episodes")
    seconds = episode.end - episode.start
    length = f", for {duration(seconds, check.log.is_dated)}" if seconds > 0 else ""
    return "at " * bool(np.isnan(episode.start)) + _moment(check, episode.start) + length


def _moment(check: Sensors, time: float) -> str:
    if np.isnan(time):
        return "an unknown time"
    if not check.log.is_dated:
        return f"{time:.10g}"
    text = str(np.datetime64(round(time), "s")).replace("T", " ")
    return text[: 16 if check.series.pace.usual >= 60 else 19].removesuffix(
        " 00:00" * check.series.pace.is_slow
    )


def where(episode: Episode) -> str:
    first, last = episode.first_row, episode.last_row
    rows = f"row {first}" if first == last else f"rows {first} to {last}"
    rows = "no rows" if first is None else rows
    return rows if episode.machine is None else f"{episode.machine}, {rows}"


def weightiest(episodes: list[Episode], count: int) -> list[Episode]:
    """The highest and longest ones, still oldest first."""
    weights = [-episode.score * np.log2(2 + episode.rows) for episode in episodes]
    return [episodes[place] for place in np.sort(np.argsort(weights, kind="stable")[:count])]


def worst_machines(scan: ScanResult) -> tuple[str, list[tuple[str, str, str]]]:
    """A title, and the score, name and state of the first few machines that are flagged now."""
    if scan.episodes is None or (check := scan.model.require_log("")).log.by is None:
        return "", []
    machines = scan.episodes.machines(scan.model.threshold)
    unwell, lines = machines.drop_nulls("reason"), []
    for name, score, since, columns, reason in unwell.head(MOST_MACHINES).rows():
        start = since.replace(tzinfo=dt.UTC).timestamp() if since and check.log.is_dated else since
        names = ", ".join(columns[:MOST_NAMES])
        names += f" and {len(columns) - MOST_NAMES} more" * (len(columns) > MOST_NAMES)
        is_silent = columns == [scan.model.schema.judged[check.log.time].name]
        names = reason if is_silent else names
        state = f"since {_moment(check, np.nan if start is None else start)}: {names}"
        lines.append((wording.score(score), str(name), state))
    return f"Visit first: {len(unwell):,} of {len(machines):,} machines are flagged now", lines
