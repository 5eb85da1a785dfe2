"""The phrases that the terminal and the report share."""

import numpy as np
import polars as pl

from whyodd.checks.episode import Episode
from whyodd.columns.calendars import DAY
from whyodd.engine.model import describe_quieted
from whyodd.engine.scan import ScanResult

COMPARISON_TITLES = ("Method", "ROC AUC", "Average precision", "Seconds")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    return f"{100 * share:.0f}%" if share >= 0.1 else f"{float(f'{100 * share:.2g}'):g}%"


def score(value: float) -> str:
    return f"{value:.1f}" if value < 1000 else f"{value:.0f}" if value < 1e5 else f"{value:.0e}"


def verdict(scan: ScanResult) -> str:
    """How many rows are flagged, and how many more would be without the model's verdicts."""
    return f"{flagged(scan)} {quieted(scan)}".rstrip()


def quieted(scan: ScanResult) -> str:
    """Empty for a model that has no verdicts."""
    said = describe_quieted(scan.quieted) if scan.model.feedback else ""
    if scan.quieted_episodes:
        said = f"{said.removesuffix('.')} and {counted(scan.quieted_episodes, 'episode')}."
    return said


def heading(episode: Episode) -> str:
    """Of an episode about a set of rows: "burst, 2026-01-02 11:00 to 2026-01-02 11:01"."""
    if np.isnan(episode.start):
        return episode.kind
    are_days = episode.start % DAY == episode.end % DAY == 0
    ends = np.array([episode.start, episode.end]).astype("datetime64[s]")
    moments = dict.fromkeys(np.datetime_as_string(ends, "D" if are_days else "m").tolist())
    return f"{episode.kind}, {' to '.join(moments).replace('T', ' ')}"


def flagged(scan: ScanResult) -> str:
    rows = counted(len(scan.scores), "row")
    if not scan.flagged:
        return f"No row is flagged, of {rows}."
    share = percent(scan.flagged / len(scan.scores))
    return f"{scan.flagged:,} of {rows} {'is' if scan.flagged == 1 else 'are'} flagged ({share})."


def chance(scan: ScanResult) -> str:
    rate = scan.model.false_alarms
    expected = rate * len(scan.scores)
    alarms = f"about {expected:,.0f}" if expected >= 1 else "fewer than 1"
    return f"Chance alone would flag {alarms}, at a false-alarm rate of {rate:g}."


def patterns_scope(scan: ScanResult) -> str:
    """Empty, unless there were too many flagged rows to group them all."""
    return f" in the first {scan.grouped:,} flagged rows" * (scan.grouped < scan.flagged)


def measures(scan: ScanResult) -> dict[str, str]:
    """How the scores and the flags agree with the label."""
    if scan.is_outlier is None:
        return {}
    outliers = int(scan.is_outlier.sum())
    hits = int((scan.is_outlier & scan.flags).sum())
    figures = {"Labelled outliers": f"{outliers:,}"}
    if ranking := scan.ranking:
        figures["ROC AUC"] = f"{ranking.auc:.3f}"
        figures["Average precision"] = f"{ranking.average_precision:.3f}"
    if scan.flagged:
        figures["Precision of the flags"] = f"{hits / scan.flagged:.3f}"
    if outliers:
        figures["Recall of the flags"] = f"{hits / outliers:.3f}"
    return figures


def comparison_lines(results: pl.DataFrame) -> list[tuple[str, ...]]:
    """The methods that gave a result, under `COMPARISON_TITLES`."""
    return [
        (method, f"{auc:.3f}", f"{precision:.3f}", f"{seconds:.1f}")
        for method, auc, precision, seconds, refused in results.iter_rows()
        if refused is None
    ]
