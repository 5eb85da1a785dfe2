"""Charts of the scores of a whole table."""

from collections.abc import Mapping

import numpy as np

from whyodd.report.style import CROWD, INK, ODD, PALE, Chart, axis, chart, plain
from whyodd.scoring.ranking import Ranking

BINS_TO_THRESHOLD = 12
_UNIT = {"range": [-0.02, 1.02], "dtick": 0.2, "zeroline": False}


def roc(rankings: Mapping[str, Ranking]) -> Chart:
    guess = {"x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": {"color": PALE, "dash": "dot", "width": 1}}
    return chart(
        [_curve(name, ranking.auc, ranking.roc) for name, ranking in rankings.items()],
        xaxis=axis("Share of normal rows flagged", **_UNIT),
        yaxis=axis("Share of outliers found", **_UNIT),
        shapes=[{"type": "line", **guess}],
        showlegend=True,
    )


def precision_recall(rankings: Mapping[str, Ranking]) -> Chart:
    return chart(
        [
            _curve(name, ranking.average_precision, ranking.precision_recall, shape="vh")
            for name, ranking in rankings.items()
        ],
        xaxis=axis("Recall: share of outliers found", **_UNIT),
        yaxis=axis("Precision", **_UNIT),
        showlegend=True,
    )


def _curve(name: str, area: float, points: np.ndarray, shape: str = "linear") -> Chart:
    x, y = points.tolist()
    name = f"{plain(name)} {area:.3f}"
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "x": x,
        "y": y,
        "line": {"shape": shape},
    }


def by_row(scores: np.ndarray, is_outlier: np.ndarray | None) -> Chart:
    """Every row is a point, so this chart is for notebooks and not for the report."""
    groups = {"Row": (np.ones(len(scores), bool), CROWD)}
    if is_outlier is not None:
        groups = _by_label(is_outlier)
    traces = [
        {
            "type": "scattergl" if len(scores) > 5000 else "scatter",
            "mode": "markers",
            "name": name,
            "x": np.flatnonzero(rows),
            "y": scores[rows],
            "marker": {"color": colour, "size": 5, "opacity": 0.75},
        }
        for name, (rows, colour) in groups.items()
    ]
    return chart(traces, xaxis=axis("Row", zeroline=False), yaxis=axis("Score"))


def histogram(scores: np.ndarray, threshold: float, is_outlier: np.ndarray | None) -> Chart:
    """Bins end at the threshold, and the last holds every score past three times that."""
    width, bins = threshold / BINS_TO_THRESHOLD, 3 * BINS_TO_THRESHOLD
    edges = [-np.inf, *(width * np.arange(1, bins + 1)), np.inf]
    spans = [f"{width * low:.3g} to {width * (low + 1):.3g}" for low in range(bins)]
    groups = {"Not flagged": (scores <= threshold, CROWD), "Flagged": (scores > threshold, ODD)}
    traces = [
        {
            "type": "bar",
            "name": name,
            "x0": width / 2,
            "dx": width,
            "y": [int(count) or None for count in np.histogram(scores[rows], edges)[0]],
            "customdata": [*spans, f"over {3 * threshold:.3g}"],
            "hovertemplate": "%{y:,} with a score %{customdata}",
            "marker": {"color": colour},
            "width": width * (0.5 if colour == ODD and is_outlier is not None else 0.92),
        }
        for name, (rows, colour) in (
            groups if is_outlier is None else _by_label(is_outlier)
        ).items()
    ]
    marks = [threshold * times for times in range(4)]
    names = ["0", f"{marks[1]:.3g} (threshold)", f"{marks[2]:.3g}", f"{marks[3]:.3g}+"]
    line = {"x0": threshold, "x1": threshold, "y0": 0, "y1": 1, "yref": "paper"}
    decades = np.log10(max(len(scores), 10))
    return chart(
        traces,
        xaxis=axis("Score", tickvals=marks, ticktext=names, range=[0, width * (bins + 1)]),
        yaxis=axis("Rows (log scale)", type="log", dtick=1, range=[-0.4, float(decades)]),
        shapes=[{"type": "line", **line, "line": {"color": INK, "dash": "dot", "width": 1}}],
        barmode="overlay",
        showlegend=True,
    )


def _by_label(is_outlier: np.ndarray) -> dict[str, tuple[np.ndarray, str]]:
    return {"Labelled normal": (~is_outlier, CROWD), "Labelled outlier": (is_outlier, ODD)}
