"""Writes a report as one HTML file that needs no network."""

import os
from collections.abc import Mapping
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import polars as pl
from markupsafe import Markup

from whyodd.engine.scan import ScanResult, scan_table
from whyodd.engine.tables import Slice, Table
from whyodd.files import atomic_path, check_output
from whyodd.report import score_charts, wording
from whyodd.report.methods import MEANINGS
from whyodd.report.printable import printable
from whyodd.report.style import DARK, SERIES
from whyodd.report.summary import summarise
from whyodd.scoring.ranking import Ranking
from whyodd.settings import count

if TYPE_CHECKING:
    from whyodd.detectors.base import BaseDetector


def write_report(
    detector: "BaseDetector",
    table: Any,
    path: str | os.PathLike[str],
    *,
    label: str | None = None,
    normal: str | None = None,
    top: int = 10,
    name: str = "table",
) -> None:
    """Write what a fitted detector finds in `table` as one HTML file that works offline.

    Parameters
    ----------
    label, normal
        A column that marks known outliers, and its value for normal rows if that is not 0, false
        or no. By default it is the detector's own `label`, if `table` has that column.
    top
        The oddest rows to list, flagged or not. Flagged rows are listed anyway, up to 500.
    name
        What the report calls the table.
    """
    check_output(path)
    model, rows = detector.model(), Table(table, name)
    if label is None and detector.label in rows.names:
        label = detector.label
    top = count("top", top, least=0)
    write_scan(path, scan_table(model, rows, top=top, for_report=True, label=label, normal=normal))


def write_scan(path: str | os.PathLike[str], scan: ScanResult, sample: Slice | None = None) -> None:
    """`sample` is the part of the table that the charts draw as a density, if one is at hand."""
    _write(path, "findings.html", summarise(scan, sample or scan.table.sample(seed=0)))


def write_comparison(
    path: str | os.PathLike[str],
    name: str,
    results: pl.DataFrame,
    rankings: Mapping[str, Ranking],
    is_outlier: np.ndarray,
) -> None:
    lines = wording.comparison_lines(results)
    ranked = {method: rankings[method] for method, *_ in lines}
    charts = {"roc": score_charts.roc(ranked), "precision": score_charts.precision_recall(ranked)}
    summary = {
        "name": name,
        "rows": len(is_outlier),
        "outliers": int(is_outlier.sum()),
        "titles": wording.COMPARISON_TITLES,
        "lines": lines,
        "colours": SERIES,
        "meanings": MEANINGS,
        "refusals": results.drop_nulls("refused").select("method", "refused").rows(),
        "data": {"charts": charts},
    }
    _write(path, "comparison.html", summary)


def _write(path: str | os.PathLike[str], template: str, summary: dict[str, Any]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("whyodd.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = wording.counted
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    plotly = Markup((files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"))
    page = environment.get_template(template).render(
        summary, plotly=plotly, dark=DARK, version=version("whyodd")
    )
    with atomic_path(path) as temporary:
        temporary.write_text(page, "utf-8")
