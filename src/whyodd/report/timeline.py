"""A log's charts: the score over time, and each episode's sensors against their expected band."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from whyodd.checks.sensors import BAND, Sensors
from whyodd.columns.history import History
from whyodd.engine.model import Model
from whyodd.engine.scan import ScanResult
from whyodd.findings.episodes import Episode
from whyodd.report import log_wording, wording
from whyodd.report.pool import Pool
from whyodd.report.style import CROWD, MUTED, ODD, SPARSE, Chart, axis, chart, plain, rounded

MOST_EPISODES, MOST_SENSORS = 50, 3
SCORE_POINTS, SPANS = 1500, 120  # a sensor's chart has two points in each span of time
LEAST_MARGIN = 48  # rows before and after an episode
LOWEST_SCORE = 0.1


class Curve(NamedTuple):
    """One sensor near one episode. The arrays are (points,)."""

    times: np.ndarray
    measures: np.ndarray
    expected: np.ndarray
    spreads: np.ndarray

    def joined(self, other: "Curve") -> "Curve":
        return Curve(*map(np.append, self, other))

    def thinned(self, start: float, end: float) -> "Curve":
        """The lowest and the highest of each span, so that peaks survive. A blank one stays so."""
        spans = ((self.times - start) / (end - start) * SPANS).astype(int)
        orders = [np.lexsort((sign * self.measures, spans)) for sign in (1, -1)]
        kept = np.union1d(
            *(order[np.unique(spans[order], return_index=True)[1]] for order in orders)
        )
        kept = kept[np.argsort(self.times[kept], kind="stable")]
        return Curve(*(array[kept] for array in self))


@dataclass(frozen=True, eq=False)
class Timeline:
    model: Model
    episodes: Sequence[Episode]
    times: np.ndarray  # of the highest scores
    scores: np.ndarray
    curves: Sequence[dict[int, Curve]]  # for each episode, by sensor

    @classmethod
    def of(cls, scan: ScanResult, episodes: Sequence[Episode]) -> Self:
        """This takes a pass over the table."""
        model, check = scan.model, scan.model.require_log("A timeline")
        size = len(scan.scores) // SCORE_POINTS + 1
        starts = range(0, len(scan.scores), size)
        peaks = np.array([at + scan.scores[at : at + size].argmax() for at in starts], int)
        blank = Curve(*np.empty((4, 0)))
        times, curves = [], [dict.fromkeys(_sensors_of(model, e), blank) for e in episodes]
        for rows, history, *_ in model.driver().map(scan.table, lambda cells, _: cells.context):
            assert history
            times.append(history.times[np.isin(rows, scan.rows[peaks])])
            for episode, by_sensor in zip(episodes, curves, strict=True):
                start, end = _surrounding(check, episode)
                is_near = (history.times >= start) & (history.times <= end)
                near = history.take(np.flatnonzero(is_near & (history.machines == episode.key)))
                for sensor, curve in by_sensor.items() if len(near.times) else ():
                    by_sensor[sensor] = curve.joined(_curve(check, near, sensor)).thinned(
                        start, end
                    )
        known = np.concatenate(times)
        order = np.argsort(known, kind="stable")[: np.isfinite(known).sum()]
        return cls(model, episodes, known[order], scan.scores[peaks][order], curves)

    @property
    def check(self) -> Sensors:
        return self.model.require_log("A timeline")

    def overview(self) -> Chart:
        line = {
            "x": self._moments(self.times),
            "y": rounded(self.scores.clip(LOWEST_SCORE)),
            "mode": "lines",
            "line": {"color": CROWD, "width": 1},
            "hovertemplate": "%{x}<br>score %{y}<extra></extra>",
        }
        marks = {
            "x": self._moments(np.array([episode.start for episode in self.episodes])),
            "y": rounded([episode.score for episode in self.episodes]),
            "mode": "markers",
            "marker": {"color": ODD, "size": 7},
            "text": [plain(", ".join(episode.columns), 60) for episode in self.episodes],
            "hovertemplate": "%{x}<br>%{text}<extra></extra>",
        }
        threshold = {"type": "line", "xref": "paper", "x0": 0, "x1": 1}
        threshold |= dict.fromkeys(["y0", "y1"], self.model.threshold)
        threshold["line"] = {"color": MUTED, "width": 1, "dash": "dot"}
        return chart(
            [line, marks],
            xaxis={"type": self._axis_type},
            yaxis=axis("Score", type="log", dtick=1),
            shapes=[*self._shades(self.episodes), threshold],
            showlegend=False,
        )

    def detail(self, number: int) -> Chart:
        """One panel for each sensor, the first to go wrong on top."""
        curves, traces, axes = self.curves[number], [], {}
        for panel, (sensor, curve) in enumerate(curves.items()):
            column = self.check.log.columns(self.model.schema.judged)[sensor]
            by_steps, half = self.check.series.habits.wanders[sensor], BAND * curve.spreads
            suffix = str(panel + 1) * bool(panel)
            digits = int(
                np.clip(2 - np.log10(np.fmin.reduce(half, initial=1) * column.unit), 0, 12)
            )
            shared = {"x": self._moments(curve.times), "yaxis": f"y{suffix}", "mode": "lines"}
            band = {"line": {"width": 0}, "hoverinfo": "skip", "connectgaps": True}
            styles: list[Chart] = [
                band,
                band | {"fill": "tonexty", "fillcolor": SPARSE},
                {
                    "line": {"color": CROWD, "width": 1.3},
                    "hovertemplate": "%{x}<br>%{y}<extra></extra>",
                },
            ]
            floor = -np.inf if by_steps else self.check.floor(self.model.usual, sensor)
            low, high = (np.maximum(curve.expected + side, floor) for side in (-half, half))
            for values, style in zip((low, high, curve.measures), styles, strict=True):
                shown = (values * column.unit + column.centre * (not by_steps)).round(digits)
                y = [value if np.isfinite(value) else None for value in shown.tolist()]
                traces.append(shared | style | {"y": y})
            top, title = (
                1 - panel / len(curves),
                plain(column.name, 20) + "<br>step" * int(by_steps),
            )
            domain = [round(top - 0.92 / len(curves), 3), round(top, 3)]
            axes[f"yaxis{suffix}"] = axis(title, domain=domain, zeroline=False)
        return chart(
            traces,
            xaxis={"type": self._axis_type, "anchor": "free", "position": 0},
            shapes=self._shades([self.episodes[number]]),
            showlegend=False,
            **axes,
        )

    @property
    def _axis_type(self) -> str:
        return "date" if self.check.log.is_dated else "linear"

    def _moments(self, times: np.ndarray) -> list[float | None]:
        """Plotly reads text as it stands, but a number in the viewer's episode time zone."""
        if not self.check.log.is_dated:
            return [time if np.isfinite(time) else None for time in times.tolist()]
        unit = "s" if self.check.series.pace.usual >= 1 else "ms"
        moments = np.rint(times * 1e3).astype("datetime64[ms]")
        return np.datetime_as_string(moments, unit).tolist()  # type: ignore[call-overload]

    def _shades(self, episodes: Sequence[Episode]) -> list[Chart]:
        half = self.check.series.pace.usual / 2
        spans = (np.array([episode.start - half, episode.end + half]) for episode in episodes)
        shade = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "fillcolor": ODD}
        return [
            shade | {"x0": x0, "x1": x1, "opacity": 0.14, "line": {"width": 1, "color": ODD}}
            for x0, x1 in (self._moments(span) for span in spans if np.isfinite(span).all())
        ]


def summarise_log(scan: ScanResult, pool: Pool) -> dict[str, Any] | None:
    """What the report says of a log. None for any other table."""
    if scan.episodes is None:
        return None
    every = scan.episodes.finish()
    listed = log_wording.weightiest(every, MOST_EPISODES)
    timeline = Timeline.of(scan, listed)
    return {
        "count": len(every),
        "roles": log_wording.summary(scan.model),
        "episodes": [
            {
                "when": log_wording.when(scan.model, episode),
                "where": log_wording.where(episode),
                "score": wording.score(episode.score),
                "columns": ", ".join(episode.columns),
                "reason": episode.reason,
            }
            for episode in listed
        ],
        "worst": listed.index(log_wording.weightiest(listed, 1)[0]) if listed else None,
        "overview": pool.add(timeline.overview()),
        "details": [pool.add(timeline.detail(number)) for number in range(len(listed))],
    }


def _sensors_of(model: Model, episode: Episode) -> list[int]:
    """Those at fault; the first few of all, if the fault is no sensor's."""
    names = [column.name for column in model.require_log("").log.columns(model.schema.judged)]
    at_fault = [names.index(name) for name in episode.columns if name in names]
    return (at_fault or list(range(len(names))))[:MOST_SENSORS]


def _surrounding(check: Sensors, episode: Episode) -> tuple[float, float]:
    margin = max(episode.end - episode.start, LEAST_MARGIN * check.series.pace.usual)
    return episode.start - margin, episode.end + margin


def _curve(check: Sensors, history: History, sensor: int) -> Curve:
    line = sensor
    if check.log.tags:
        history, line = history.take(history.tags == sensor), 0
    measures = (history.changes if check.series.habits.wanders[sensor] else history.values)[line]
    return Curve(history.times, measures, measures - history.residuals[line], history.spreads[line])
