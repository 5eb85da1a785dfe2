"""Charts of where in a row its error lies."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from whyodd.checks.published import Reconstruction
from whyodd.engine.model import Model
from whyodd.report.style import INVOLVED, ODD, PALE, Chart, axis, chart, plain, rounded, shortened
from whyodd.scoring.assessment import Assessment

MOST_BARS, MOST_TICKS = 150, 27


@dataclass(frozen=True, eq=False)
class Errors:
    """Some rows' errors, by column or, where they have a sign, by encoded entry."""

    names: list[str]
    values: np.ndarray  # (rows, names)
    title: str

    @classmethod
    def of(cls, model: Model, rows: Assessment) -> Self:
        if model.method == "autoencoder":
            check = model.check(Reconstruction)
            errors = np.nan_to_num(check.signed_errors(rows.cells))
            return cls(check.encoding.names(model.schema.used), errors, "Signed error")
        return cls([column.name for column in model.schema.judged], rows.cell_scores.T, "Error")

    def of_row(self, row: int, at_fault: Collection[str], named: Collection[str]) -> Chart:
        """One row as bars. Of the columns that its reason has `named`, some are `at_fault`."""
        shown = self._largest([row])
        sizes = np.abs(self.values[row, shown])
        faulty, involved = np.zeros((2, len(shown)), bool)
        for column in named:
            is_entry = np.array([_is_entry_of(column, self.names[place]) for place in shown], bool)
            involved |= is_entry
            if column in at_fault:
                faulty |= is_entry & (sizes >= sizes[is_entry].max(initial=0) / 2)
        # An odd value misleads the columns that rest on it, so their bars can be as tall.
        involved |= sizes > sizes[faulty].min(initial=np.inf)
        bars = {
            "type": "bar",
            "y": rounded(self.values[row, shown]),
            "marker": {
                "color": np.maximum(faulty, involved / 2).tolist(),
                "colorscale": [[0, PALE], [0.5, INVOLVED], [1, ODD]],
                "cmin": 0,
                "cmax": 1,
            },
            **self._hover(shown),
        }
        return self._chart([bars], shown, (sizes + 1) * (faulty | involved))

    def overlaid(self, rows: Mapping[str, int]) -> Chart:
        """Several rows as lines, each under its name."""
        shown = self._largest(list(rows.values()))
        lines = [
            {
                "type": "scatter",
                "mode": "lines",
                "name": plain(name),
                "y": rounded(self.values[row, shown]),
                **self._hover(shown),
            }
            for name, row in rows.items()
        ]
        return self._chart(lines, shown, np.zeros(len(shown)))

    def _largest(self, rows: list[int]) -> np.ndarray:
        """Of a very wide table, the columns with the most error, still in their order."""
        return np.sort(np.argsort(-np.abs(self.values[rows]).max(0), kind="stable")[:MOST_BARS])

    def _hover(self, shown: np.ndarray) -> Chart:
        return {"hovertext": [plain(self.names[place]) for place in shown], "hoverinfo": "text+y"}

    def _chart(self, traces: list[Chart], shown: np.ndarray, emphasis: np.ndarray) -> Chart:
        # Where there is no room to name every bar, those at fault are named first.
        gap, ticks = -(-len(shown) // MOST_TICKS), list[int]()
        for place in np.argsort(-emphasis, kind="stable").tolist():
            if all(abs(place - tick) >= gap for tick in ticks):
                ticks.append(place)
        ticks.sort()
        names = list(map(plain, shortened([self.names[shown[tick]] for tick in ticks], 18)))
        columns = {"tickvals": ticks, "ticktext": names, "tickfont": {"size": 11}}
        if len(shown) < len(self.names):
            columns |= axis(f"The {len(shown)} largest of {len(self.names):,}")
        columns |= {"showgrid": False, "zeroline": False, "tickangle": -60 if len(ticks) > 4 else 0}
        return chart(traces, xaxis=columns, yaxis=axis(self.title), bargap=0.2)


def _is_entry_of(column: str, entry: str) -> bool:
    return entry == column or entry.startswith(f"{column}=")
