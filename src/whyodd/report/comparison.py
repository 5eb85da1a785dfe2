"""Every method on one labelled table, beside two of scikit-learn's."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from whyodd.columns import Schema, find_column, read_labels
from whyodd.detectors import METHODS, detector_class
from whyodd.engine.options import Options
from whyodd.engine.tables import Table, like
from whyodd.errors import WhyoddError
from whyodd.files import check_output
from whyodd.progress import track
from whyodd.report.page import write_comparison
from whyodd.scoring.ranking import Ranking, require_outliers
from whyodd.settings import one_of, seed_of

MOST_LEVELS = 50  # of a category, for the peers
PEERS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "iforest": lambda X, seed: -IsolationForest(random_state=seed).fit(X).score_samples(X),
    "lof": lambda X, _: -LocalOutlierFactor(min(20, len(X) - 1)).fit(X).negative_outlier_factor_,
}
RESULTS: dict[str, Any] = {
    "method": pl.String,
    "auc": pl.Float64,
    "average_precision": pl.Float64,
    "seconds": pl.Float64,
    "refused": pl.String,
}


def compare(
    table: Any,
    label: str,
    *,
    normal: str | None = None,
    methods: Sequence[str] = (),
    report: str | os.PathLike[str] | None = None,
    name: str = "table",
    **options: Any,
) -> Any:
    """Fit each method on `table`, and measure its ranking against the column `label`.

    Parameters
    ----------
    normal
        The label of normal rows, if it is not 0, false or no.
    methods
        By default all of whyodd's, and scikit-learn's "iforest" and "lof".
    report, name
        An HTML file to write, with the curves overlaid, and the table's name in it.
    options
        Given to every method: `random_state`, `ignore`, `categorical` and the like.

    Returns
    -------
    A frame like `table`, best first: `method`, `auc`, `average_precision`, `seconds` to fit and
    score, and `refused`, which says why a method did not take the table. A table too long to
    fit on whole is compared on the sample that every method fits on.

    >>> from whyodd.datasets import employees
    >>> compare(employees(), "is_outlier", methods=["default"])["auc"].item()
    1.0
    """
    known = [*METHODS, *PEERS]
    chosen = dict.fromkeys(one_of("method", method, known) for method in methods or known)
    if report is not None:
        check_output(report)
    whole, seed = Table(table), seed_of(options.pop("random_state", 0))
    frame = whole.sample(seed).frame
    is_outlier = read_labels(frame[find_column(label, frame.columns)], normal)
    require_outliers(is_outlier)
    options |= {"label": label, "random_state": seed}
    # With no column or too few rows to learn from, the table is at fault and not a method.
    schema = Schema.infer(frame, Options(**options).hints)

    lines: list[dict[str, Any]] = []
    rankings = {}
    for method in track(chosen, "Comparing", len(chosen)):
        # The detector is made first, so that importing its module is not timed.
        detector = None if method in PEERS else detector_class(method)(**options)
        start = time.perf_counter()
        try:
            if detector is None:
                scores = PEERS[method](_encoded(schema, frame), seed)
            else:
                scores = detector.fit(frame).outlier_score(frame)
        except WhyoddError as error:
            lines.append({"method": method, "refused": str(error)})
            continue
        seconds = time.perf_counter() - start
        ranking = rankings[method] = Ranking.of(scores, is_outlier)
        figures = {"auc": ranking.auc, "average_precision": ranking.average_precision}
        lines.append({"method": method, **figures, "seconds": seconds})
    results = pl.DataFrame(lines, RESULTS).sort(
        "auc", "average_precision", descending=True, nulls_last=True, maintain_order=True
    )
    if report is not None:
        write_comparison(report, name, results, rankings, is_outlier)
    return like(table, results)


def _encoded(schema: Schema, frame: pl.DataFrame) -> np.ndarray:
    """The usual preparation: numbers imputed and standardised, categories one-hot."""
    is_category = np.array([column.is_category for column in schema.used])
    numbers = SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    preparation = make_column_transformer(
        (make_pipeline(*numbers), ~is_category),
        (OneHotEncoder(max_categories=MOST_LEVELS, sparse_output=False), is_category),
    )
    return preparation.fit_transform(schema.parse(frame).values.T.astype(np.float64))
