"""From a model and verdicts on some rows of a table to a model that has learned from them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from whyodd.engine.model import Model
from whyodd.engine.tables import Slice, Table, tickets
from whyodd.errors import WhyoddError
from whyodd.findings.episodes import Episodes, Flagged
from whyodd.scoring.assessment import Assessment
from whyodd.verdicts.feedback import Feedback

SAMPLE_ROWS, EPISODE_ROWS = 600, 200


def review(model: Model, table: Table, verdicts: Mapping[int, bool]) -> Model:
    """`table` is matched, and has been gone through once if it is a file."""
    given = _checked(verdicts, len(table))
    if not given:
        return model
    checks_alone, sample = replace(model, feedback=None), np.empty(0, int)
    if model.feedback is None:
        sample = np.flatnonzero(tickets(0, 0, len(table)) < SAMPLE_ROWS / len(table))
    subjects = _episodes(checks_alone, table, given) if model.sensors else {}
    subjects = {row: subjects.get(row, np.array([row])) for row in given}
    found = checks_alone.assess_rows(table, np.concatenate([sample, *subjects.values()]))
    feedback = model.feedback or Feedback.start(model.usual, found.take(np.arange(len(sample))))
    feedback = feedback.learned(
        model.schema,
        model.usual,
        found.take(np.arange(len(sample), len(found.scores))),
        np.array([len(rows) for rows in subjects.values()]),
        np.array(list(given.values())),
    )
    return replace(model, feedback=feedback)


def _episodes(model: Model, table: Table, rows: Iterable[int]) -> dict[int, np.ndarray]:
    """For each of `rows` that lies in an episode: rows from all over that, its worst first."""

    def look(assessment: Assessment, _: Slice) -> tuple[Flagged, np.ndarray]:
        assert assessment.cells.context.history
        return model.flagged(assessment), assessment.cells.context.history.machines

    parts = list(model.stream(table, look))
    episodes = Episodes(model.usual, model.require_log("episodes"))
    for own, _ in parts:
        episodes.add(own)
    flagged = pl.concat([own.table.select("row", "score") for own, _ in parts])
    places, scores = (series.to_numpy() for series in flagged)
    machines, found = np.concatenate([own for _, own in parts]), dict[int, np.ndarray]()
    for episode in episodes.finish():
        span = range(episode.first_row, episode.last_row + 1)
        if asked := [row for row in rows if row in span and machines[row] == episode.key]:
            is_own = (
                (places >= span.start) & (places < span.stop) & (machines[places] == episode.key)
            )
            own, worst = places[is_own], places[is_own][scores[is_own].argmax()]
            found |= dict.fromkeys(asked, np.append(worst, own[:: len(own) // EPISODE_ROWS + 1]))
    return found


def _checked(verdicts: Any, rows: int) -> dict[int, bool]:
    if not hasattr(verdicts, "items"):
        raise WhyoddError(
            f"verdicts cannot be a {type(verdicts).__name__}. Give a dict from a row's position "
            "to True (a problem) or False (fine)."
        )
    for row, verdict in verdicts.items():
        if not isinstance(row, Integral) or isinstance(row, bool) or not 0 <= int(row) < rows:
            raise WhyoddError(
                f"There is a verdict on row {row!r}, which the table does not have. "
                f"Give positions from 0 to {rows - 1}."
            )
        if not isinstance(verdict, Integral | np.bool_) or verdict not in (0, 1):
            raise WhyoddError(
                f"The verdict on row {row} cannot be {verdict!r}. "
                "Give True for a problem, or False for fine."
            )
    return {int(row): bool(verdict) for row, verdict in verdicts.items()}
