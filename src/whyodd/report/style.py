"""What every chart shares. A chart is Plotly's plain JSON, for a notebook or a page."""

import html
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from whyodd.report.printable import printable

Chart = dict[str, Any]

INK, MUTED, GRID, PAPER = "#1c2430", "#66707f", "#e6e9ee", "#ffffff"
ODD, INVOLVED, CROWD, PALE = "#d1402a", "#d99a1c", "#3b6ea8", "#aebfd4"
SPARSE, DENSE = "#d3e0f0", "#2c5c94"
SERIES = [CROWD, ODD, "#2a9178", INVOLVED, "#8256b0", "#3aa6c4", "#c2548f", "#7c8a2e", MUTED]
SHADES = [[0, SPARSE], [1, DENSE]]
# What a page puts in each colour's place under a dark theme.
DARK = {
    INK: "#e4e8ee",
    MUTED: "#9aa5b4",
    GRID: "#2c3542",
    PAPER: "#1a212b",
    ODD: "#ff7a63",
    CROWD: "#6fa3e0",
    PALE: "#566a85",
    SPARSE: "#2b3d55",
    DENSE: "#8dbcf5",
}

_AXIS = {
    "gridcolor": GRID,
    "zerolinecolor": PALE,
    "automargin": True,
    "ticklabeloverflow": "allow",
    "title": {"standoff": 8, "font": {"color": INK, "size": 13}},
}
_DEPTH_AXIS = {"title": {"font": {"color": INK, "size": 11}}}
TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, Segoe UI, Helvetica, Arial, sans-serif", "color": MUTED},
        "title": {"font": {"size": 15, "color": INK}, "x": 0, "xref": "paper"},
        "colorway": SERIES,
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "margin": {"l": 50, "r": 16, "t": 16, "b": 40},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hovermode": "closest",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "scene": {"xaxis": _DEPTH_AXIS, "yaxis": _DEPTH_AXIS, "zaxis": _DEPTH_AXIS},
    }
}


def chart(traces: list[Chart], **layout: Any) -> Chart:
    return {"data": traces, "layout": {"template": TEMPLATE, **layout}}


def axis(title: str, **rest: Any) -> Chart:
    """`title` is markup: pass text from a table through `plain` first."""
    return {"title": {"text": title}, **rest}


def plain(text: str, width: int = 80) -> str:
    """`text` cut to `width`, and escaped so that Plotly reads neither tags nor TeX in it."""
    return html.escape(_cut(text, width), quote=False).replace("$", "&#36;")


def plain_in_3d(text: str, width: int) -> str:
    """The axes of a 3D scene know tags but no entities, so tags are broken invisibly."""
    return _cut(text, width).replace("<", "<\N{ZERO WIDTH SPACE}")


def shortened(names: Sequence[str], width: int) -> list[str]:
    """`names` cut to `width`. Those that would then look alike keep the part where they differ.

    >>> shortened(["pump_pressure_left_bar", "pump_pressure_right_bar", "speed"], 12)
    ['pump…left_b…', 'pump…right_…', 'speed']
    """
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[_cut(name, width)].append(name)
    short, head = dict[str, str](), width // 3
    for cut, group in alike.items():
        short |= dict.fromkeys(group, cut)
        if len(group) > 1 and head:
            shared = next(
                n for n, letters in enumerate(zip_longest(*group)) if len(set(letters)) > 1
            )
            tails = shortened([name[shared:] for name in group], width - head - 1)
            short |= {name: f"{cut[:head]}…{tail}" for name, tail in zip(group, tails, strict=True)}
    return [short[name] for name in names]


def _cut(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def rounded(values: Any) -> list[float | None]:
    """Three digits are as many as a chart shows, and keep a page small."""
    return [float(f"{value:.3g}") if abs(value) < float("inf") else None for value in values]
