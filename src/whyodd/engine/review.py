"""From a model and verdicts on a table's rows and patterns to a model that has learned them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from whyodd.checks.episode import Episode
from whyodd.engine.model import Model
from whyodd.engine.pattern_rows import cases_in, find_patterns
from whyodd.engine.tables import Slice, Table, tickets
from whyodd.errors import WhyoddError
from whyodd.findings.episodes import Episodes, Flagged
from whyodd.scoring.assessment import Assessment
from whyodd.verdicts.episodes import EpisodeVerdict
from whyodd.verdicts.feedback import Feedback

SAMPLE_ROWS, EPISODE_ROWS = 600, 200


def review(model: Model, table: Table, verdicts: Mapping[Any, bool]) -> Model:
    """`verdicts` are by a row's position, a pattern's name or an episode's reason.

    `table` is matched, and has been gone through once if it is a file.
    """
    on_rows, on_patterns = _checked(verdicts, len(table))
    if not (on_rows or on_patterns):
        return model
    checks_alone = replace(model, feedback=None)
    on_episodes = _on_episodes(checks_alone, table, on_rows, on_patterns)
    for episode, is_problem in on_episodes:
        if on_patterns.pop(episode.reason, None) is not None and episode.where and episode.rows:
            on_rows = {int(episode.first_row or 0): is_problem} | on_rows  # it stands for the rest
    patterns = find_patterns(model, table, on_patterns)
    for name, is_problem in on_patterns.items():
        # Each row of a problem is one too. A fine row with no fault to dismiss is taught as a row.
        rows = [row for row, odd_columns in patterns[name].items() if is_problem or not odd_columns]
        on_rows = {row: is_problem for row in rows if row not in on_rows} | on_rows

    feedback = model.feedback or _start(checks_alone, table)
    feedback = feedback.with_episodes(EpisodeVerdict.on(*pair) for pair in on_episodes)
    if on_rows:
        episodes = _episodes(checks_alone, table, on_rows) if model.sensors else {}
        # An episode's worst row stands for it, and the last verdict on any of its rows counts.
        said = {int(episodes.get(row, [row])[0]): verdict for row, verdict in on_rows.items()}
        by_worst = {int(episode[0]): episode for episode in episodes.values()}
        subjects = [by_worst.get(row, np.array([row])) for row in said]
        feedback = feedback.learned(
            model.schema,
            model.usual,
            checks_alone.assess_rows(table, np.concatenate(subjects)),
            np.array([len(subject) for subject in subjects]),
            np.array(list(said.values())),
        )
    fine = [name for name, is_problem in on_patterns.items() if not is_problem]
    seen = cases_in(checks_alone, table, {name: patterns[name] for name in fine})
    return replace(model, feedback=feedback.with_patterns(on_patterns, seen))


def _on_episodes(
    model: Model, table: Table, on_rows: Mapping[int, bool], by_text: Mapping[str, bool]
) -> list[tuple[Episode, bool]]:
    """An episode gets a verdict by its reason, or through a row that is flagged for that reason."""
    episodes, _ = model.set_episodes(model.driver().gather(table).context(np.zeros(0, int)))
    said = dict(by_text)
    if episodes and on_rows:
        findings = model.findings(model.assess_rows(table, np.array(list(on_rows)))).table
        told = list(zip(findings["reason"].fill_null(""), on_rows.values(), strict=True))
        said = {e.reason: v for e in episodes for reason, v in told if e.reason in reason} | said
    return [(episode, said[episode.reason]) for episode in episodes if episode.reason in said]


def _start(model: Model, table: Table) -> Feedback:
    sample = np.flatnonzero(tickets(0, 0, len(table)) < SAMPLE_ROWS / len(table))
    return Feedback.start(model.usual, model.assess_rows(table, sample))


def _episodes(model: Model, table: Table, rows: Iterable[int]) -> dict[int, np.ndarray]:
    """For each of `rows` that lies in an episode: rows from all over that, its worst first."""

    def look(assessment: Assessment, _: Slice) -> tuple[Flagged, np.ndarray]:
        assert assessment.cells.context.history
        return model.flagged(assessment), assessment.cells.context.history.machines

    parts = list(model.stream(table, look))
    episodes = Episodes(model.usual, model.require_log("episodes"))
    for some, _ in parts:
        episodes.add(some)
    flagged = pl.concat([some.table.select("row", "score") for some, _ in parts])
    places, scores = (series.to_numpy() for series in flagged)
    machines, found = np.concatenate([keys for _, keys in parts]), dict[int, np.ndarray]()
    for episode in episodes.finish():
        if episode.first_row is None or episode.last_row is None:
            continue
        span = range(episode.first_row, episode.last_row + 1)
        if asked := [row for row in rows if row in span and machines[row] == episode.key]:
            is_own = (
                (places >= span.start) & (places < span.stop) & (machines[places] == episode.key)
            )
            inside, worst = places[is_own], places[is_own][scores[is_own].argmax()]
            found |= dict.fromkeys(
                asked, np.append(worst, inside[:: len(inside) // EPISODE_ROWS + 1])
            )
    return found


def _checked(verdicts: Any, rows: int) -> tuple[dict[int, bool], dict[str, bool]]:
    """Those on rows, and those on patterns."""
    if not hasattr(verdicts, "items"):
        raise WhyoddError(
            f"verdicts cannot be a {type(verdicts).__name__}. Give a dict from a row's position, "
            "or a pattern's name, to True (a problem) or False (fine)."
        )
    on_rows, on_patterns = {}, {}
    for subject, verdict in verdicts.items():
        if not isinstance(verdict, Integral | np.bool_) or verdict not in (0, 1):
            what = f"the pattern {subject!r}" if isinstance(subject, str) else f"row {subject}"
            raise WhyoddError(
                f"The verdict on {what} cannot be {verdict!r}. "
                "Give True for a problem, or False for fine."
            )
        is_position = isinstance(subject, Integral) and not isinstance(subject, bool)
        if isinstance(subject, str):
            on_patterns[str(subject)] = bool(verdict)
        elif is_position and 0 <= int(subject) < rows:
            on_rows[int(subject)] = bool(verdict)
        else:
            raise WhyoddError(
                f"There is a verdict on row {subject!r}, which the table does not have. "
                f"Give positions from 0 to {rows - 1}."
            )
    return on_rows, on_patterns
