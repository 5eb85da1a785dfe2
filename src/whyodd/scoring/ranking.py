"""How well scores put the labelled outliers first."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from whyodd.errors import ColumnError

EXACT_ROWS = 500_000  # past this, scores that agree to 5 digits are counted together
CURVE_STEPS = 300


@dataclass(frozen=True, eq=False)
class Ranking:
    auc: float
    average_precision: float
    roc: np.ndarray  # (2, points): false-alarm rate, recall
    precision_recall: np.ndarray  # (2, points): recall, precision

    @classmethod
    def of(cls, scores: np.ndarray, is_outlier: np.ndarray) -> Self:
        from sklearn import metrics  # slow to import, and only a label needs it

        require_outliers(is_outlier)
        rows = None
        if len(scores) > EXACT_ROWS:
            scores, is_outlier, rows = _counted(scores, is_outlier)
        alarms, found, _ = metrics.roc_curve(is_outlier, scores, sample_weight=rows)
        precision, recall, _ = metrics.precision_recall_curve(
            is_outlier, scores, sample_weight=rows
        )
        return cls(
            float(metrics.auc(alarms, found)),
            float(metrics.average_precision_score(is_outlier, scores, sample_weight=rows)),
            _thinned(alarms, found),
            _thinned(recall[::-1], precision[::-1]),
        )


def require_outliers(is_outlier: np.ndarray) -> None:
    if not is_outlier.any():
        raise ColumnError(
            "The label marks no row as an outlier, so there is no ranking to measure. "
            "Check --label and --normal (label=, normal=)."
        )


def _counted(scores: np.ndarray, is_outlier: np.ndarray) -> list[np.ndarray]:
    """Distinct scores and labels with their rows: scikit-learn makes many copies of its input."""
    table = pl.DataFrame({"score": scores, "is_outlier": is_outlier})
    keys = pl.col("score").round_sig_figs(5), "is_outlier"
    parts = [part.group_by(*keys).len() for part in table.iter_slices(EXACT_ROWS)]
    return [series.to_numpy() for series in pl.concat(parts).group_by(*keys).sum().iter_columns()]


def _thinned(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The points of a curve that a chart can tell apart."""
    curve = np.array([x, y])
    moved = np.diff(np.rint(curve * CURVE_STEPS), prepend=-1).any(0)
    moved[-1] = True
    return curve[:, moved].round(4)
