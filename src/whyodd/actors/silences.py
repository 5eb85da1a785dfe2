"""An actor that had many rows in every window has none, while the table goes on."""

from collections.abc import Mapping

import numpy as np

from whyodd.actors.activity import Activity, KeyWindows
from whyodd.actors.bursts import WindowTotals
from whyodd.actors.deviations import Moments, poisson_rate
from whyodd.actors.findings import LEAST_NATS, ActorFinding, ActorFindings, among
from whyodd.actors.roles import WINDOWS
from whyodd.columns.hashing import shortened
from whyodd.context.spans import duration
from whyodd.thresholds import COMMON_ROWS, HABIT


def find_silences(findings: ActorFindings, past: Mapping[str, Moments]) -> None:
    activity, told = findings.activity, set[int]()
    for length in reversed(activity.roles.windows):
        windows = activity.windows(("0",), length)
        if not len(windows.codes):
            return
        series = WindowTotals(windows, "events", windows.events)
        numbers, places = np.unique(windows.numbers, return_inverse=True)
        volumes = np.bincount(places, windows.events)
        is_open = volumes >= np.median(volumes) / 3  # as a holiday or a part of a day is not
        logs = np.where(is_open[places], series.logs, np.nan)
        moments = Moments.of(windows, logs, past.get(series.name))
        firsts = places[np.flatnonzero(np.diff(windows.codes, prepend=-1))]
        missed = is_open[::-1].cumsum()[::-1][firsts] - np.bincount(windows.codes, is_open[places])
        is_busy = _are_busy(moments)
        absent = np.flatnonzero(is_busy & (missed > 0))
        for code in set(absent.tolist()) - told if _are_few(len(absent), is_busy.sum()) else ():
            later = numbers[firsts[code] :][is_open[firsts[code] :]]
            gap = np.flatnonzero(~np.isin(later, windows.numbers[windows.of_key(code)]))
            is_one_run = np.ptp(gap) < len(gap) <= 2 * moments.sums[0, code]
            chances = is_busy.sum() * is_open.sum()
            nats = _nats(moments, code, len(gap), chances, len(absent))
            if is_one_run and nats > LEAST_NATS:
                told.add(code)
                findings.add(_silence(activity, windows, code, later[gap[0]], nats))


def find_missing(findings: ActorFindings, past: Mapping[str, Moments]) -> None:
    """Actors that a later table lacks altogether. The model cannot name them."""
    activity = findings.activity
    start, end = activity["start"].min(), activity["end"].max()
    lengths = [
        length
        for length in activity.roles.windows
        if length <= 1.1 * (end - start) + activity.roles.clock.tick
    ]
    if not lengths:
        return
    windows = activity.windows(("0",), lengths[-1])
    if (known := past.get(WindowTotals(windows, "events", windows.events).name)) is None:
        return
    is_busy = _are_busy(known) & (known.sums[0] >= (1 - HABIT) * known.sums[0].max(initial=0))
    is_here = np.isin(known.hashes, shortened(windows.grouping.hashes, known.bits))
    absent = np.flatnonzero(is_busy & ~is_here)
    for code in absent.tolist() if _are_few(len(absent), is_busy.sum()) else ():
        nats = _nats(known, code, 1, known.sums[0, is_busy].sum(), len(absent))
        story = (
            f"that had about {np.exp(known.means[code]):,.0f} rows in {WINDOWS[windows.length]} "
        )
        story += "at fit has none"
        findings.add(
            ActorFinding("silence", ("0",), np.zeros(0, int), nats, story, span=(start, end))
        )


def _are_busy(moments: Moments) -> np.ndarray:
    return (poisson_rate(moments.means) >= COMMON_ROWS) & (moments.sums[0] >= 2)


def _are_few(absent: int, busy: int) -> bool:
    """If they are not, then actors come and go in this table."""
    return busy >= COMMON_ROWS and absent <= max(HABIT * busy, 1)


def _nats(moments: Moments, code: int, windows: int, chances: int, absent: int) -> float:
    """The least of three: against chance, against the actor's swings, and against other actors."""
    mean, variance = moments.means[code], moments.squares[code] / moments.sums[0, code]
    by_swings = (mean + 1) ** 2 / (variance + 0.1) / 2 + np.log(windows)
    by_chance = float(among(np.exp(mean) * windows, chances))
    return min(by_chance, by_swings, 2 * np.log(chances / absent))


def _silence(
    activity: Activity, windows: KeyWindows, code: int, missed: int, nats: float
) -> ActorFinding:
    """`missed` is the number of the first window without the actor."""
    span = windows.of_key(code)
    after = span.start + int(np.searchsorted(windows.numbers[span], missed))
    last = windows.entries(after - 1)
    start, end = activity["end"][last].max(), activity["end"].max()
    if after < span.stop:
        end = activity["start"][windows.entries(after)].min()
    usual = np.median(windows.added(activity["rows"])[span])
    story = f"has no row for {duration(end - start)}; "
    story += f"it usually has {usual:,.0f} in {WINDOWS[windows.length]}"
    return ActorFinding("silence", ("0",), last[:1], nats, story, span=(start, end))
