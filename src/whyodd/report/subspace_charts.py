"""Charts of where a row lies among the others. Those others appear only as counts in bins."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.columns import Column, Schema, find_column
from whyodd.errors import ColumnError
from whyodd.report.axes import LEFT_OUT, Axis, readings
from whyodd.report.style import (
    CROWD,
    GRID,
    INK,
    ODD,
    PALE,
    PAPER,
    SHADES,
    Chart,
    axis,
    chart,
    plain,
    plain_in_3d,
    shortened,
)
from whyodd.report.wording import counted

CROWD_ROWS = 10_000  # enough to shade a grid; every marked row bins them again
NEAR = 0.2  # of an axis: how far a row may lie from another and still be like it
LEAST_ALIKE = 30
TITLE_LETTERS, LABEL_LETTERS = 30, 16
CUBES = 12  # along each side of a 3D chart
_MIDDLE = {"x": "center", "y": "middle"}


class ChartGroup(NamedTuple):
    caption: str
    charts: list[Chart]  # of three columns: 3D, then its three projections


class Backdrop:
    """A sample of a table, and some marked rows to place among it."""

    def __init__(
        self, schema: Schema, sample: pl.DataFrame, flagged: np.ndarray, marked: pl.DataFrame
    ) -> None:
        # Outliers would shade the very gaps that they lie in, unless the whole table has shifted.
        sample = sample.filter(~flagged) if flagged.mean() < 0.5 else sample
        self._sample = sample.sample(min(len(sample), CROWD_ROWS), seed=0)
        self._marked = marked
        self._columns = {column.name: column for column in schema.used}
        self._readings: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def charts(self, names: Sequence[str], rows: list[int]) -> ChartGroup:
        """The marked `rows` in these columns. Columns past the third only narrow the crowd."""
        if not names:
            raise ColumnError("There is no column to draw. Name one or more with columns=.")
        axes = [self._axis(find_column(name, self._columns), rows) for name in names]
        titles = shortened(names, TITLE_LETTERS)
        axes = [replace(side, name=title) for side, title in zip(axes, titles, strict=True)]
        drawn, others = axes[:3], axes[3:]
        shown = alike = np.all([side.crowd != LEFT_OUT for side in drawn], 0)
        for other in others:
            reach = max(0.5, NEAR * other.size * other.ordered)
            near = np.abs(other.crowd - other.marked[0]) <= reach
            alike = alike & near & (other.crowd != LEFT_OUT)
        caption = f"Among {counted(int(shown.sum()), 'row')}"
        if others and alike.sum() >= LEAST_ALIKE:
            shown = alike
            caption = f"Among {alike.sum():,} rows that are like it in {', '.join(names[3:])}"

        hints = self.hints(names, rows)
        if len(drawn) == 1:
            return ChartGroup(caption, [strip(drawn[0], shown, hints)])
        planes = [plane(x, y, shown, hints) for y, x in combinations(drawn, 2)]
        return ChartGroup(
            caption, planes if len(drawn) == 2 else [_cloud(drawn, shown, hints), *planes]
        )

    def can_draw(self, name: str) -> bool:
        """An id or free text has no axis."""
        return name in self._columns and name in self._sample

    def hints(self, names: Sequence[str], rows: list[int]) -> list[str]:
        """What pointing at each of the marked `rows` shows."""
        cells = [self._columns[name].show(self._marked[name][rows]) for name in names]
        return [
            "<br>".join(plain(f"{name}: {cell}") for name, cell in zip(names, row, strict=True))
            for row in zip(*cells, strict=True)
        ]

    def readings(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        """Of the crowd, and of the marked rows."""
        if (name := column.name) not in self._readings:
            crowd, marked = (readings(column, part[name]) for part in (self._sample, self._marked))
            self._readings[name] = crowd, marked
        return self._readings[name]

    def _axis(self, name: str, rows: list[int]) -> Axis:
        column = self._columns[name]
        crowd, marked = self.readings(column)
        return Axis.of(column, crowd, marked[rows], column.show(self._marked[name][rows]))


def strip(x: Axis, rows: np.ndarray, hints: list[str]) -> Chart:
    counts = np.bincount(x.crowd[rows], minlength=x.size).tolist()
    bars = {"type": "bar", "y": counts, "marker": {"color": PALE}, **_hover("y")}
    marks = _marks(hints, x=x.marked.tolist(), y=[0] * len(hints), cliponaxis=False)
    return chart(
        [bars, marks],
        xaxis=_scale(x),
        yaxis=axis("Rows", rangemode="nonnegative"),
        annotations=_breaks(x, "x"),
        bargap=0.06,
        showlegend=False,
    )


def plane(x: Axis, y: Axis, rows: np.ndarray, hints: list[str]) -> Chart:
    counts = np.bincount((y.crowd * x.size + x.crowd)[rows], minlength=x.size * y.size)
    density = {
        "type": "heatmap",
        "z": [[count or None for count in line] for line in counts.reshape(y.size, -1).tolist()],
        "zmin": 0,
        # The fullest bins share the darkest shade, which leaves shades for the rest.
        "zmax": float(np.quantile([2, *counts[counts > 1]], 0.9)),
        "colorscale": SHADES,
        "showscale": False,
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
        **_hover("z"),
    }
    marks = _marks(hints, x=x.marked.tolist(), y=y.marked.tolist(), cliponaxis=False)
    return chart(
        [density, marks],
        xaxis=_scale(x),
        yaxis=_scale(y),
        annotations=_breaks(x, "x") + _breaks(y, "y"),
        showlegend=False,
    )


def _cloud(axes: list[Axis], rows: np.ndarray, hints: list[str]) -> Chart:
    """One ball for each filled cube of a coarser grid, sized by its rows."""
    sides = [-(-side.size // CUBES) if side.ordered else 1 for side in axes]
    places = [side.crowd[rows] // bins for side, bins in zip(axes, sides, strict=True)]
    shape = [side.size for side in axes]
    cubes, counts = np.unique(np.ravel_multi_index(places, shape), return_counts=True)
    centres = (np.array(np.unravel_index(cubes, shape)).T + 0.5) * sides - 0.5
    sizes = np.rint(4 + 14 * (counts / counts.max(initial=1)) ** 0.5).astype(int)
    balls = {
        "type": "scatter3d",
        "mode": "markers",
        **dict(zip("zxy", centres.T.tolist(), strict=True)),
        "customdata": counts.tolist(),
        "marker": {"size": sizes.tolist(), "color": CROWD, "opacity": 0.35, "line": {"width": 0}},
        **_hover("customdata"),
    }
    named = dict(zip("zxy", axes, strict=True))
    marks = _marks(hints, 7, type="scatter3d", **{k: a.marked.tolist() for k, a in named.items()})
    look = {"showgrid": True, "gridcolor": GRID, "showline": False, "tickfont": {"size": 10}}
    scene = {f"{key}axis": _scale(side, plain_in_3d) | look for key, side in named.items()}
    camera = {"eye": {"x": 1.6, "y": -1.85, "z": 0.8}, "center": {"x": -0.1, "y": -0.1, "z": -0.15}}
    return chart(
        [balls, marks],
        scene=scene | {"aspectmode": "cube", "camera": camera},
        margin=dict.fromkeys("lrtb", 0),
        showlegend=False,
    )


def _marks(hints: list[str], size: int = 13, **trace: object) -> Chart:
    marker = {"color": ODD, "size": size, "line": {"color": PAPER, "width": 2}}
    hover = {"hovertext": hints, "hoverinfo": "text"}
    return {"type": "scatter", "mode": "markers", "marker": marker, **hover, **trace}


def _hover(field: str) -> Chart:
    return {"hovertemplate": f"Rows: %{{{field}:,}}<extra></extra>"}


def _breaks(scale: Axis, side: str) -> list[Chart]:
    """The sign of a broken axis, drawn across it."""
    across = {"x": "y", "y": "x"}[side]
    sign = {"text": "//", "showarrow": False, "font": {"color": INK, "size": 15}}
    sign |= {across: 0, f"{across}ref": f"{across} domain", f"{across}anchor": _MIDDLE[across]}
    return [{**sign, side: gap, "textangle": -90 * (side == "y")} for gap in scale.breaks]


def _scale(scale: Axis, escaped: Callable[[str, int], str] = plain) -> Chart:
    labels = shortened(list(scale.ticks.values()), LABEL_LETTERS)
    return axis(
        escaped(scale.name, 2 * TITLE_LETTERS) + " (log scale)" * scale.is_log,
        range=[-0.6, scale.size - 0.4],
        tickvals=list(scale.ticks),
        ticktext=[escaped(text, LABEL_LETTERS) for text in labels],
        showgrid=False,
        zeroline=False,
        showline=True,
        linecolor=PALE,
    )
