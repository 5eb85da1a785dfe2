"""What the terminal and the report say of a log."""

import numpy as np

from whyodd.context.spans import duration, every
from whyodd.engine.model import Model
from whyodd.findings.episodes import Episode


def summary(model: Model) -> list[tuple[str, list[str]]]:
    """How the log was read: each role, and the columns that have it. Empty for any other table."""
    if (check := model.sensors) is None:
        return []
    log, series, names = check.log, check.series, [column.name for column in model.schema.judged]
    time = " and ".join(names[place] for place in (log.time, log.clock) if place is not None)
    daily, weekly = series.baseline.cycles()
    masks = {"daily cycle": daily, "weekly cycle": weekly, "judged by steps": series.habits.wanders}
    roles = {
        "a log in time order": [f"{time}, a row every {every(series.pace.usual, log.is_dated)}"],
        "one series for each": [] if log.by is None else [names[log.by]],
        "mode": list(dict.fromkeys(names[place] for place, _ in log.modes)),
    } | {role: [names[p] for p in np.compress(mask, log.sensors)] for role, mask in masks.items()}
    return [(role, columns) for role, columns in roles.items() if columns]


def when(model: Model, episode: Episode) -> str:
    """Its start and its length: "2026-01-12 02:40, for 17 hours"."""
    check = model.require_log("episodes")
    if np.isnan(episode.start):
        return "at an unknown time"
    start = f"{episode.start:.10g}"
    if check.log.is_dated:
        start = str(np.datetime64(round(episode.start), "s")).replace("T", " ")
        start = start[: 16 if check.series.pace.usual >= 60 else 19]
    seconds = episode.end - episode.start
    return start + f", for {duration(seconds, check.log.is_dated)}" * (seconds > 0)


def where(episode: Episode) -> str:
    first, last = episode.first_row, episode.last_row
    rows = f"row {first}" if first == last else f"rows {first} to {last}"
    return rows if episode.machine is None else f"{episode.machine}, {rows}"


def weightiest(episodes: list[Episode], count: int) -> list[Episode]:
    """The highest and longest ones, still oldest first."""
    weights = [-own.score * np.log2(2 + own.rows) for own in episodes]
    return [episodes[place] for place in np.sort(np.argsort(weights, kind="stable")[:count])]
