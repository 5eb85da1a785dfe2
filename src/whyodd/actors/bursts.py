"""Windows in which an actor has far too many rows or targets, or far too much money."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import scipy

from whyodd.actors.activity import LIMIT, Activity, Keying, KeyWindows
from whyodd.actors.deviations import Deviations, Moments, normal_nats
from whyodd.actors.findings import LEAST_NATS, ActorFinding, ActorFindings, among
from whyodd.actors.roles import MONTH, WEEK, WINDOWS, Roles, window_numbers
from whyodd.columns.calendars import DAY
from whyodd.context.spans import duration
from whyodd.thresholds import COMMON_ROWS

LEAST_EVENTS = 3
SIZE_WEIGHT = 3  # chosen on half of the labelled event records
MOST_BURSTS = 5000  # windows that are looked into, the clearest first


class WindowTotals(NamedTuple):
    """One total of a derived table."""

    windows: KeyWindows
    measure: str  # "events", "money", or the key whose distinct values are counted
    totals: np.ndarray

    @property
    def name(self) -> str:
        """Saved models know it by this."""
        return f"{self.measure} by {' '.join(self.windows.keying)} in {self.windows.length}"

    @property
    def logs(self) -> np.ndarray:
        return np.log(np.where(self.totals > 0, self.totals, np.nan))


def all_series(activity: Activity) -> Iterator[WindowTotals]:
    """One at a time, as each can be as long as the table."""
    for length in activity.roles.windows:
        for keying, measure in _measures(activity.roles, length):
            windows = activity.windows(keying, length)
            if len(windows.codes):
                yield WindowTotals(windows, measure, _totals(activity, windows, measure))


def _measures(roles: Roles, length: int) -> list[tuple[Keying, str]]:
    """What is totalled in windows of one length, and by which keys."""
    keys = [str(number) for number in range(len(roles.keys))]
    found: list[tuple[Keying, str]] = [((key,), "events") for key in keys[:2]]
    if roles.is_timed and len(keys) > 1:
        found += [(("0", "1"), "events"), (("1",), "0"), *((("0",), key) for key in keys[1:])]
    if keys and roles.amount is not None and length >= DAY:
        found.append((("0",), "money"))
    return found


def _totals(activity: Activity, windows: KeyWindows, measure: str) -> np.ndarray:
    if measure == "events":
        return windows.events
    if measure == "money":
        # One large amount is for other checks, so the window's other amounts must bear it out.
        largest = windows.added(activity["largest"], np.maximum)
        rest = windows.added(activity["money"]) - largest
        is_asked = windows.events >= LEAST_EVENTS
        return rest + np.where(is_asked, np.minimum(largest / 2, 2 * rest), largest / 2)
    return activity.distinct(windows, measure)


class _Candidate(NamedTuple):
    nats: float
    sharpness: float  # highest for the window and the key that hold a burst and little else
    series: WindowTotals
    window: int
    expected: float


def find_bursts(findings: ActorFindings, past: Mapping[str, Moments]) -> None:
    activity = findings.activity
    kinds = sum(len(_measures(activity.roles, length)) for length in activity.roles.windows)
    candidates = list(_splits(activity))
    for series in all_series(activity):
        candidates += _judged(findings, series, past.get(series.name), kinds)
    chosen: list[_Candidate] = []
    taken = ActorFindings(activity, findings.columns)
    for candidate in sorted(candidates, key=lambda each: -each.sharpness)[:MOST_BURSTS]:
        windows, entries = candidate.series.windows, _entries(candidate)
        events = activity["events"][entries]
        usual = candidate.expected if candidate.series.measure == "events" else 0
        if 2 * events[taken.owner[entries] >= 0].sum() < events.sum() - usual:
            taken.add(ActorFinding("burst", windows.keying, entries, candidate.nats, ""))
            chosen.append(candidate)
    for run in sorted(_runs(activity, chosen), key=lambda run: -run[0].sharpness):
        findings.add(_finding(findings, run))


def _entries(candidate: _Candidate) -> np.ndarray:
    return candidate.series.windows.entries(candidate.window)


def _judged(
    findings: ActorFindings, series: WindowTotals, past: Moments | None, kinds: int
) -> list[_Candidate]:
    """The windows that stand out. The table has `kinds` of series, which share the false alarms."""
    windows, logs = series.windows, series.logs
    asked = np.flatnonzero((windows.events >= LEAST_EVENTS) & np.isfinite(logs))
    if not len(asked) or (past is None and np.ptp(windows.numbers) + 1 < COMMON_ROWS):
        return []
    is_money, moments = series.measure == "money", Moments.of(windows, logs, past)
    found = Deviations.of(windows, logs, moments, asked, counts=not is_money)
    # A window that is also far larger than any of the table's others counts for more.
    ordinary = np.maximum(np.nanquantile(series.totals, 0.99), np.e * found.expected)
    size = np.log(series.totals[asked] / ordinary).clip(0)
    surprise = found.surprise(len(logs))
    if findings.activity.roles.is_timed:
        surprise += SIZE_WEIGHT * (size - 1)
        # In traffic, a busy window also ranks its rows. A ledger's rows each have more to say.
        hints = np.zeros(len(logs), np.float32)
        hints[asked] = surprise.clip(0)
        np.maximum(findings.hints, windows.spread(hints, len(findings.hints)), out=findings.hints)
    elif windows.length < MONTH:  # clerks enter a ledger in batches, so a burst must outdo those
        surprise = among(surprise, len(logs)) + np.log(kinds)
    beyond_chance = among(
        normal_nats(found.in_all if is_money else found.by_chance), kinds * len(logs)
    )
    nats = np.minimum(beyond_chance, surprise - np.log(kinds))
    totals = series.totals[asked] if not is_money else np.minimum(windows.events[asked], 3)
    sharpness = totals * np.log(series.totals[asked] / found.expected)
    return [
        _Candidate(nats[place], sharpness[place], series, asked[place], found.expected[place])
        for place in np.flatnonzero(nats > LEAST_NATS)
    ]


def _splits(activity: Activity) -> Iterator[_Candidate]:
    """Several amounts just under one round sum, which the actor seldom comes near otherwise."""
    roles = activity.roles
    for length in (DAY, WEEK) if roles.keys and roles.amount is not None else ():
        near, whole = activity.windows(("0", LIMIT), length), activity.windows(("0",), length)
        if not len(asked := np.flatnonzero(near.events >= LEAST_EVENTS)):
            continue
        counts, limits = near.events[asked], near.added(activity[LIMIT], np.maximum)
        actors = whole.spread(np.bincount(whole.codes, whole.events)[whole.codes], len(activity))
        of_actor = near.added(actors, np.maximum)[asked] - counts
        of_pair = np.bincount(near.codes, near.events)[near.codes[asked]] - counts
        of_limit = (
            np.array([near.events[limits == limit].sum() for limit in limits[asked]]) - counts
        )
        # The actor's own share of such amounts, or the table's where that is larger.
        expected = np.maximum(of_pair, (of_actor + 1) * (of_limit + 1) / whole.events.sum())
        rates = expected / len(np.unique(whole.numbers))
        nats = -np.log(scipy.special.pdtrc(counts - 1, rates) + 1e-300)
        # Where many actors are paid in batches of like amounts, that is the table's way.
        nats = np.minimum(
            among(nats, 2 * len(whole.events)), 2 * np.log(len(near.events) / len(asked))
        )
        series = WindowTotals(near, "events", near.events)
        for place in np.flatnonzero(nats > LEAST_NATS):
            sharpness = counts[place] * np.log(counts[place] / rates[place])
            yield _Candidate(nats[place], sharpness, series, asked[place], rates[place])


def _runs(activity: Activity, chosen: list[_Candidate]) -> list[list[_Candidate]]:
    """Windows of one key that follow one another are one episode. The clearest leads it."""

    def place(candidate: _Candidate) -> tuple[Keying, int, float]:
        windows = candidate.series.windows
        start = activity["start"][_entries(candidate)].min()
        return windows.keying, windows.codes[candidate.window], start

    runs: list[list[_Candidate]] = []
    last_key, reach = None, -np.inf
    for candidate in sorted(chosen, key=place):
        *key, start = place(candidate)
        length = candidate.series.windows.length
        if key != last_key or start > reach + length:
            runs.append([])
            reach = -np.inf
        runs[-1].append(candidate)
        last_key, reach = key, max(reach, activity["end"][_entries(candidate)].max() + length)
    return [sorted(run, key=lambda candidate: -candidate.sharpness) for run in runs]


def _finding(findings: ActorFindings, run: list[_Candidate]) -> ActorFinding:
    activity, series = findings.activity, run[0].series
    windows, entries = series.windows, np.unique(np.concatenate(list(map(_entries, run))))
    rows, nats = activity["rows"][entries].sum(), max(candidate.nats for candidate in run)
    tick = max(activity.roles.clock.tick, 1)
    span = duration(activity["end"][entries].max() - activity["start"][entries].min() + tick)
    if LIMIT in windows.keying:
        limit, total = activity[LIMIT][entries[0]], activity["money"][entries].sum()
        story = f"has {rows:,} amounts just under {findings.money(limit)} in {span}, "
        story += f"which add up to {findings.money(total)}"
        return ActorFinding("burst", windows.keying, entries, nats, story, is_of_money=True)

    kind, what = "burst", f"{rows:,} rows"
    if series.measure == "money":
        what += f" that add up to {findings.money(activity['money'][entries].sum())}"
    if (other := _spread_over(activity, series, entries)) is not None:
        kind, count = "spread", len(np.unique(activity[other][entries]))
        what += f" with {count:,} different values of {findings.column(other).name}"
        series = WindowTotals(windows, other, activity.distinct(windows, other))
    story = f"has {what} in {span}; {_usually(findings, series, run)}"
    return ActorFinding(
        kind, windows.keying, entries, nats, story, is_of_money=series.measure == "money"
    )


def _spread_over(activity: Activity, series: WindowTotals, entries: np.ndarray) -> str | None:
    """The key of which nearly every row of a burst has a value of its own, if there is one."""
    if series.measure != "events":
        return None if series.measure == "money" else series.measure
    if len(series.windows.keying) > 1 or not activity.roles.is_timed:
        return None
    others = [
        str(n) for n in range(len(activity.roles.keys)) if str(n) not in series.windows.keying
    ]
    counts = {other: len(np.unique(activity[other][entries])) for other in others}
    widest = max(counts, key=counts.__getitem__, default=None)
    return widest if widest and 2 * counts[widest] > activity["events"][entries].sum() else None


def _usually(findings: ActorFindings, series: WindowTotals, run: list[_Candidate]) -> str:
    """What nine in ten of the key's other windows stay within, or else of all keys' windows."""
    windows, activity = series.windows, findings.activity
    totals = windows.added(activity["money" if series.measure == "money" else "rows"])
    totals = totals if series.measure in ("money", "events") else series.totals
    of_key = windows.of_key(windows.codes[run[0].window])
    told = window_numbers(
        activity["start"][np.concatenate(list(map(_entries, run)))], windows.length
    )
    others = totals[of_key][~np.isin(windows.numbers[of_key], told)]
    who = "it usually has" if len(others) >= 2 else "others usually have"
    most = np.quantile(others if len(others) >= 2 else totals, 0.9, method="lower")
    size = findings.money(most) if series.measure == "money" else f"{most:,}"
    return f"{who} up to {size} in {WINDOWS[windows.length]}"
