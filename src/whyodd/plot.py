"""Plotly figures for notebooks: the report's charts, and those of the published articles.

`scores` is one number a row, higher being odder, or a dict of such arrays by name. `labels` marks
the outliers: anything but 0, false or no, or anything but `normal`. Rows count from 0.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import polars as pl
from plotly.subplots import make_subplots

from whyodd.columns import read_labels
from whyodd.detectors.base import BaseDetector
from whyodd.engine.scan import scan_table
from whyodd.engine.tables import Table
from whyodd.errors import WhyoddError
from whyodd.report import log_wording, score_charts
from whyodd.report.error_charts import Errors
from whyodd.report.style import TEMPLATE, Chart, plain
from whyodd.report.subspace_charts import Backdrop
from whyodd.report.summary import subspaces_of
from whyodd.report.timeline import MOST_EPISODES, Timeline
from whyodd.scoring.ranking import Ranking
from whyodd.settings import count

__all__ = [
    "errors",
    "histogram",
    "precision_recall",
    "roc",
    "scores_by_row",
    "subspace",
    "timeline",
]

TITLE_ROOM = 64


def roc(scores: Any, labels: Any, *, normal: str | None = None) -> go.Figure:
    """The ROC curve of each set of scores, with its AUC."""
    return go.Figure(score_charts.roc(_rankings(scores, labels, normal, "ROC AUC")))


def precision_recall(scores: Any, labels: Any, *, normal: str | None = None) -> go.Figure:
    """The precision-recall curve of each set of scores, with its average precision."""
    rankings = _rankings(scores, labels, normal, "Average precision")
    return go.Figure(score_charts.precision_recall(rankings))


def scores_by_row(scores: Any, labels: Any = None, *, normal: str | None = None) -> go.Figure:
    """Each row's score, coloured by label. A dict gives panels, such as before and after training.

    >>> len(scores_by_row({"before": [2, 1, 3], "after": [1, 1, 9]}, [0, 0, 1]).data)
    4
    """
    panels = {
        name: score_charts.by_row(values, _outliers(labels, normal, len(values)))
        for name, values in _named(scores, "").items()
    }
    figure = _panels(cols=len(panels), subplot_titles=list(map(plain, panels)))
    for place, panel in enumerate(panels.values(), start=1):
        _place(figure, panel, 1, place)
        figure.update_traces(showlegend=place == 1 and labels is not None, col=place)
    return figure.update_layout(margin_t=TITLE_ROOM, legend_y=1.08)


def histogram(
    detector: BaseDetector, table: Any, labels: Any = None, *, normal: str | None = None
) -> go.Figure:
    """How many rows of `table` have each score, on either side of the threshold."""
    scores = detector.outlier_score(table)
    is_outlier = _outliers(labels, normal, len(scores))
    return go.Figure(score_charts.histogram(scores, detector.threshold, is_outlier))


def errors(detector: BaseDetector, table: Any, rows: int | Sequence[int]) -> go.Figure:
    """One row's error by column, or several rows' overlaid. An `Autoencoder`'s have a sign."""
    model = detector.model()
    matched = model.match(Table(table))
    numbers = _chosen(len(matched), rows)
    assessment = model.assess_rows(matched, np.array(numbers))
    found = Errors.of(model, assessment)
    if len(numbers) > 1:
        return go.Figure(found.overlaid({f"Row {row}": place for place, row in enumerate(numbers)}))
    findings = model.findings(assessment, all_rows=True)
    at_fault, named = findings.cells["column"], findings.table["columns"][0]
    return go.Figure(found.of_row(0, at_fault.to_list(), named.to_list()))


def subspace(
    detector: BaseDetector, table: Any, rows: int | Sequence[int], columns: Sequence[str] = ()
) -> go.Figure:
    """Where `rows` lie among the others: in 1D, in 2D, or in 3D beside its 2D projections.

    By default the `columns` are those in which the first of the rows is oddest.
    """
    model = detector.model()
    matched = model.match(Table(table))
    chosen = model.assess_rows(matched, np.array(numbers := _chosen(len(matched), rows)))
    sample, flags = matched.sample(seed=0), detector.predict(table) == -1
    backdrop = Backdrop(model.schema, sample.frame, flags[sample.rows], chosen.cells.text)
    names = [columns] if isinstance(columns, str) else list(columns)
    if not names:
        findings = model.findings(chosen.take(np.arange(1)), all_rows=True)
        names = list(filter(backdrop.can_draw, next(iter(subspaces_of(findings)[0]), [])))
    caption, (main, *projections) = backdrop.charts(names, list(range(len(numbers))))
    figure = go.Figure(main)
    if projections:
        specs: list[list[Any]] = [[{"type": "scene", "rowspan": 3}, {}], [None, {}], [None, {}]]
        figure = _panels(
            rows=3, cols=2, specs=specs, column_widths=[0.68, 0.32], vertical_spacing=0.14
        )
        figure.add_traces(main["data"], 1, 1)
        figure.update_layout(scene=main["layout"]["scene"], showlegend=False, height=720)
        for place, projection in enumerate(projections, start=1):
            _place(figure, projection, place, 2)
    return figure.update_layout(margin_t=TITLE_ROOM, title=plain(caption, 120))


def timeline(detector: BaseDetector, table: Any, episode: int | None = None) -> go.Figure:
    """A log's score over time, with its episodes marked.

    Given an `episode`, by its place in `detector.episodes(table)`: its sensors against their
    expected band, with the time before and after.
    """
    model = detector.model()
    model.require_log("A timeline")
    scan = scan_table(model, Table(table), top=1)
    episodes = scan.episodes.finish() if scan.episodes else []
    if episode is None:
        marked = log_wording.weightiest(episodes, MOST_EPISODES)
        return go.Figure(Timeline.of(scan, marked).overview())
    if count("episode", episode, least=0) >= len(episodes):
        raise WhyoddError(f"There is no episode {episode}: the log has {len(episodes)}, from 0.")
    figure = go.Figure(Timeline.of(scan, [episodes[episode]]).detail(0))
    return figure.update_layout(margin_t=TITLE_ROOM, title=plain(episodes[episode].reason, 120))


def _panels(**grid: Any) -> go.Figure:
    return make_subplots(figure=go.Figure(layout={"template": TEMPLATE}), **grid)


def _place(figure: go.Figure, chart: Chart, row: int, column: int) -> None:
    figure.add_traces(chart["data"], row, column)
    figure.update_xaxes(chart["layout"]["xaxis"], row=row, col=column)
    figure.update_yaxes(chart["layout"]["yaxis"], row=row, col=column)


def _named(scores: Any, default: str) -> dict[str, np.ndarray]:
    named = scores if isinstance(scores, Mapping) else {default: scores}
    return {str(name): np.asarray(values, float) for name, values in named.items()}


def _outliers(labels: Any, normal: str | None, rows: int) -> Any:
    if labels is None:
        return None
    if len(labels) != rows:
        raise WhyoddError(f"There are {len(labels):,} labels for {rows:,} rows. Give one a row.")
    return read_labels(pl.Series("labels", np.asarray(labels).tolist(), strict=False), normal)


def _rankings(scores: Any, labels: Any, normal: str | None, default: str) -> dict[str, Ranking]:
    return {
        name: Ranking.of(values, _outliers(labels, normal, len(values)))
        for name, values in _named(scores, default).items()
    }


def _chosen(count: int, rows: int | Sequence[int]) -> list[int]:
    numbers = np.ravel(rows).tolist()
    if not numbers or not all(type(row) is int and abs(row + 0.5) < count for row in numbers):
        raise WhyoddError(f"rows cannot be {rows!r}. Give row numbers from 0 to {count - 1}.")
    return [row % count for row in numbers]
