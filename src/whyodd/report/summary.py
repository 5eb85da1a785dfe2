"""Everything that the report says, as plain data. Only listed rows give their values."""

from collections import defaultdict
from typing import Any

import numpy as np

from whyodd.columns import Kind
from whyodd.detectors import METHODS
from whyodd.engine.scan import REPORT_ROWS, ScanResult
from whyodd.engine.tables import Slice
from whyodd.findings import Findings
from whyodd.report import score_charts, wording
from whyodd.report.error_charts import Errors
from whyodd.report.formula_charts import formula_charts
from whyodd.report.listing import MOST_PATTERNS, Listing
from whyodd.report.log_wording import weightiest
from whyodd.report.pool import Pool
from whyodd.report.subspace_charts import Backdrop
from whyodd.report.timeline import summarise_log

MOST_SUBSPACES, MOST_COLUMNS, MOST_EPISODES = 3, 2000, 100
CHART_BYTES = 3_000_000  # Plotly itself takes nearly half of the report's 10 MB


def summarise(scan: ScanResult, sample: Slice) -> dict[str, Any]:
    model, pool, listing = scan.model, Pool(), Listing(scan)
    overview = {"scores": score_charts.histogram(scan.scores, model.threshold, scan.is_outlier)}
    if ranking := scan.ranking:
        overview["roc"] = score_charts.roc({"ROC AUC": ranking})
        overview["precision"] = score_charts.precision_recall({"Average precision": ranking})
    rows, log = _rows(listing), summarise_log(scan, pool)
    columns = [column for column in model.schema.columns if column.kind is not Kind.IGNORED]
    dependencies = model.dependencies if model.method == "default" else None
    return {
        "name": scan.table.name,
        "method": METHODS[model.method],
        "verdict": wording.flagged(scan),
        "quieted": wording.quieted(scan),
        "chance": wording.chance(scan),
        "flagged": scan.flagged,
        "threshold": f"{model.threshold:.3g}",
        "shift": scan.shift,
        "notes": model.schema.notes,
        "measures": wording.measures(scan),
        "patterns": _patterns(scan, rows),
        "pattern_count": len(scan.patterns),
        "patterns_scope": wording.patterns_scope(scan),
        "has_id": bool(scan.ids),
        "context": [column.name for column in listing.context],
        "place": "Line" if "line" in scan.findings.table else "Row",
        "rows": rows,
        "log": log,
        "episodes": [
            {
                "heading": wording.heading(episode),
                "reason": episode.reason,
                "score": wording.score(episode.score),
            }
            for episode in weightiest(scan.set_episodes, MOST_EPISODES)
        ],
        "episode_count": len(scan.set_episodes),
        "columns": columns[:MOST_COLUMNS],
        "column_count": len(columns),
        "ignored": len(model.schema.columns) - len(columns),
        "dependencies": dependencies
        and {name: ", ".join(found) for name, found in dependencies.items()},
        "data": {
            "charts": {name: pool.add(chart) for name, chart in overview.items()},
            "details": _details(scan, sample, pool),
            "log": log and {key: log[key] for key in ("overview", "details", "worst")},
            "pool": pool.parts,
            "name": scan.table.name,
            "downloads": listing.downloads(),
            "storage": listing.storage_key(),
        },
    }


def subspaces_of(findings: Findings) -> dict[int, list[list[str]]]:
    """Each row's sets of columns, in the order in which its findings name them.

    Columns that are each odd alone make one set: most methods cannot tell which belong together.
    """
    related = defaultdict(list)
    for row, names in findings.cells.select("row", "subspace").unique(maintain_order=True).rows():
        if len(names) > 1:
            related[row].append(names)
    found = {}
    for row, columns in findings.table.select("row", "columns").iter_rows():
        alone = set(columns).difference(*related[row])
        sets = [[name for name in columns if name in names] for names in [*related[row], alone]]
        found[row] = sorted(filter(None, sets), key=lambda names: columns.index(names[0]))
    return found


def _rows(listing: Listing) -> list[dict[str, Any]]:
    scan = listing.scan
    return [
        {
            "row": found["row"],
            "place": found.get("line", found["row"]),
            "details": details,
            "more": found.get("rows", 1) - 1,
            "score": found["score"],
            "shown_score": wording.score(found["score"]),
            "flagged": found["flagged"],
            "columns": found["columns"],
            "reason": found["reason"] or "",
            "is_outlier": scan.is_outlier is not None
            and scan.is_outlier[scan.rows.searchsorted(found["row"])],
            "patterns": [],
        }
        for found, details in zip(listing.table.to_dicts(), listing.details(), strict=True)
    ]


def _patterns(scan: ScanResult, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each of `rows` is told the numbers of its patterns."""
    patterns = []
    for number, (name, members) in enumerate(scan.patterns.head(MOST_PATTERNS).iter_rows()):
        members = set(members)
        listed = [row for row in rows if row["row"] in members]
        for row in listed:
            row["patterns"].append(number)
        # The best example is a row that is odd in this way alone.
        example = min(listed, key=lambda row: len(row["columns"]), default={"reason": ""})
        patterns.append(
            {
                "name": name,
                "rows": len(members),
                "listed": len(listed),
                "example": example["reason"],
                "condition": scan.conditions.get(name),
            }
        )
    return patterns


def _details(scan: ScanResult, sample: Slice, pool: Pool) -> list[Any]:
    """The charts of each listed row, oddest first, for as many as there is room."""
    listed = scan.listed.take(np.arange(min(len(scan.listed.scores), REPORT_ROWS)))
    if not len(listed.scores):
        return []
    errors = Errors.of(scan.model, listed)
    backdrop = Backdrop(
        scan.model.schema,
        sample.frame,
        np.isin(sample.rows, scan.rows[scan.flags]),
        listed.cells.text,
    )
    subspaces, details = subspaces_of(scan.findings), []
    found = scan.findings.table.head(REPORT_ROWS).select("row", "columns")
    for place, (row, columns) in enumerate(found.iter_rows()):
        if pool.size > CHART_BYTES:
            break
        faults, views = scan.findings.cells.filter(row=row), []
        repeated = faults.filter(kind="repeat")["column"]  # its values are ordinary in any chart
        for names in subspaces[row][:MOST_SUBSPACES]:
            if names := [
                name for name in names if backdrop.can_draw(name) and name not in repeated
            ]:
                view = formula_charts(scan.model, backdrop, names, place) or backdrop.charts(
                    names, [place]
                )
                views.append({"title": ", ".join(names), **view._asdict()})
        at_fault = faults["column"].to_list()
        details.append(
            pool.add({"errors": errors.of_row(place, at_fault, columns), "views": views})
        )
    return details
