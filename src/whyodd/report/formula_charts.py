"""Actual against expected. A broken sum or product lies inside the crowd in any other chart."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from whyodd.checks.formulas import Formula, Formulas
from whyodd.columns import Column
from whyodd.columns.numbers import NumberColumn
from whyodd.columns.numerals import NumberStyle
from whyodd.engine.model import Model
from whyodd.report.axes import LEFT_OUT, Axis
from whyodd.report.style import MUTED
from whyodd.report.subspace_charts import Backdrop, ChartGroup, plane, strip
from whyodd.report.wording import counted

PERCENT = NumberColumn(name="", style=NumberStyle(suffix="%"), decimals=1, step=0.1)


def formula_charts(
    model: Model, backdrop: Backdrop, names: Collection[str], row: int
) -> ChartGroup | None:
    """For a marked `row` that breaks a formula in these columns, whose first is the culprit."""
    columns, culprit = model.schema.used, next(iter(names))
    for check in (check for check in model.checks if isinstance(check, Formulas)):
        for formula in check.formulas:
            terms = [columns[place].name for place in (formula.columns[0], *formula.inputs)]
            # A loose formula of two columns shows best in those columns themselves.
            is_hidden = len(terms) > 2 or formula.is_exact
            if is_hidden and terms[0] == culprit and set(terms) == set(names):
                return _charts(formula, columns, backdrop, row)
    return None


def _charts(
    formula: Formula, columns: Sequence[Column], backdrop: Backdrop, row: int
) -> ChartGroup | None:
    places, result = (formula.columns[0], *formula.inputs), columns[formula.columns[0]]
    # The crowd's readings of each column, and then the row's.
    terms = [
        np.append(crowd, marked[row])
        for crowd, marked in (backdrop.readings(columns[p]) for p in places)
    ]
    values = np.empty((max(places) + 1, len(terms[0])))  # the other lines are never read
    for place, readings in zip(places, terms, strict=True):
        values[place] = (readings - columns[place].centre) / columns[place].unit
    with np.errstate(all="ignore"):
        actual, expected = terms[0], formula.allowed(values).mean(0) * result.unit + result.centre
        miss, measure = actual - expected, replace(result, name=f"{result.name} minus expected")
        if formula.zeros is not None:
            miss = 100 * miss / np.abs(expected)
            measure = replace(PERCENT, name=f"{result.name} above or below expected")
    if not np.isfinite(miss[-1]):
        return None

    def axis(column: Column, readings: np.ndarray) -> Axis:
        return Axis.of(column, np.where(np.isfinite(miss), readings, np.nan)[:-1], readings[-1:])

    # Both are cut into the same bins, so that rows which keep the formula lie on the diagonal.
    both = Axis.of(
        result,
        np.where(np.isfinite(miss), [actual, expected], np.nan)[:, :-1].ravel(),
        np.array([actual[-1], expected[-1]]),
    )
    y, x = (
        replace(both, name=name, crowd=bins, marked=both.marked[[side]], least_size=both.size)
        for side, (name, bins) in enumerate(
            zip([result.name, f"expected {result.name}"], np.split(both.crowd, 2), strict=True)
        )
    )
    shown, hints = x.crowd != LEFT_OUT, backdrop.hints([columns[p].name for p in places], [row])
    charts = [plane(x, y, shown, hints)]
    line = {"color": MUTED, "dash": "dot", "width": 1}
    diagonal = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": line}
    charts[0]["layout"]["shapes"] = [{**diagonal, "xref": "x domain", "yref": "y domain"}]
    if isinstance(measure, NumberColumn):
        step = measure.step * measure.unit or 1e-6 * measure.unit
        charts.append(strip(axis(measure, np.rint(miss / step) * step), shown, hints))
    return ChartGroup(f"Actual against expected, among {counted(int(shown.sum()), 'row')}", charts)
