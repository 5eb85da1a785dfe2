"""Parts a run of flagged rows into faults. In an **interval**, one sensor is wrong."""

from typing import NamedTuple

import numpy as np

from whyodd.checks.sensors import BAND
from whyodd.columns.history import History
from whyodd.findings.stories import is_one_sided
from whyodd.series.views import View

WRONG, SURE = 8.0, 12.0  # nats at which an interval goes on, and that it must reach
PAUSE = 64  # rows in which an interval may seem well
SETTLED = 128  # rows without a new interval, after which a fault is steady
FEW = 3  # sensors. A fault that has reached more will reach others


class Interval(NamedTuple):
    sensor: int
    first: int  # these are positions in the run
    last: int
    is_rough: bool  # whether it is wrong in how it moves, whatever its level


class Stretch(NamedTuple):
    """One fault."""

    first: int
    last: int
    intervals: list[Interval]  # the first to go wrong is first


def split_run(history: History, is_alarm: np.ndarray, is_alone: np.ndarray) -> list[Stretch]:
    """A run is one fault, unless something new happens while that fault is steady.

    A row is flagged for its sensors' alarm, or because it is odd alone, or both.
    """
    if not is_alarm.any():
        return [Stretch(0, len(is_alarm) - 1, [])]
    groups: list[list[Interval]] = []
    for interval in _intervals(history):
        if not groups:
            groups.append([interval])
        elif _is_new_fault(interval, groups[0], history):
            is_near = len(groups) > 1 and interval.first <= _last(groups[-1]) + PAUSE
            groups[-1].append(interval) if is_near else groups.append([interval])
        else:
            groups[0].append(interval)
    later = [Stretch(group[0].first, _last(group), group) for group in groups[1:]]
    if not groups:
        return [Stretch(0, len(is_alarm) - 1, [])]
    # An alarm may outlast its fault by some rows, and those are left out.
    end = max(_last(groups[0]), *np.flatnonzero(is_alone)[-1:], 0)
    return [Stretch(0, int(end), groups[0]), *later]


def _intervals(history: History) -> list[Interval]:
    found = []
    sure = min(SURE, 0.9 * history.nats.max())  # the oddest sensor is named in any case
    # A sensor that is far off skews the forecasts of the others.
    peaks = history.blame.max(1, keepdims=True)
    is_echo = (history.view == View.MISS) & (peaks < peaks.max() / 2)
    for nats, is_rough in (history.nats * ~is_echo, False), (history.rough, True):
        for sensor in np.flatnonzero(nats.max(1) > sure).tolist():
            rows = np.flatnonzero(nats[sensor] > min(WRONG, sure))
            for part in np.split(rows, np.flatnonzero(np.diff(rows) > PAUSE) + 1):
                if len(clear := np.flatnonzero(nats[sensor, part] > sure)):
                    # Of the rows before that, only an unbroken run is more than chance.
                    lead = part[: clear[0] + 1]
                    first = lead[lead[-1] - lead == np.arange(len(lead))[::-1]][0]
                    last = _last_row_off(history, sensor, first, part[-1])
                    found.append(Interval(sensor, int(first), last, is_rough))
    return sorted(found, key=lambda i: (i.first, -history.blame[i.sensor, i.first]))


def _last_row_off(history: History, sensor: int, first: int, last: int) -> int:
    """The likeliest last row, if the sensor was off its level or frozen. Windows lag behind it."""
    frozen = np.flatnonzero(history.frozen[sensor, first : last + 1] > 1)
    if len(frozen) > (last - first) / 2:
        return int(first + frozen[-1])
    residuals = np.nan_to_num(history.residuals[sensor] / history.spreads[sensor])[first : last + 1]
    if not is_one_sided(residuals):
        return int(last)
    excess = np.sign(residuals.mean()) * residuals - min(abs(residuals.mean()) / 2, BAND)
    return int(first + np.cumsum(excess).argmax())


def _is_new_fault(interval: Interval, earlier: list[Interval], history: History) -> bool:
    sensors = sorted({other.sensor for other in earlier})
    if len(sensors) > FEW or interval.first - earlier[-1].first < SETTLED:
        return False
    if interval.sensor in sensors:
        # A sensor also jumps as its fault ends.
        return interval.is_rough and _last(earlier) > interval.first + SETTLED
    blame = history.blame[sensors].sum(0)
    before = np.median(blame[interval.first - SETTLED : interval.first - SETTLED // 2])
    is_worsening = np.median(blame[interval.first : interval.first + PAUSE]) > 1.5 * before
    return not is_worsening


def _last(intervals: list[Interval]) -> int:
    return max(interval.last for interval in intervals)
