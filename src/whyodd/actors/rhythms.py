"""Calls that come on the clock. They fill their windows far more evenly than chance could."""

import numpy as np

from whyodd.actors.activity import Activity, Keying, KeyWindows
from whyodd.actors.deviations import poisson_variance
from whyodd.actors.findings import LEAST_NATS, ActorFinding, ActorFindings, among
from whyodd.columns.calendars import DAY
from whyodd.columns.hashing import look_up, shortened
from whyodd.context.spans import duration, every
from whyodd.thresholds import COMMON_ROWS, HABIT

LEAST_BEATS = 12  # windows with like counts that make a rhythm
BITS = 24  # of the hashes by which a model knows the rhythms that it has seen
# A pause must not hide a rhythm, so a step from one window to the next counts for at most the
# first of these, in variances. The steps of counts that come by chance then average the second.
LARGEST_STEP, USUAL_STEP = 1.5, 0.65


def known_rhythms(activity: Activity) -> np.ndarray:
    """For a model to keep. They are no news in a later table."""
    codes = list(_rhythms(activity)[0])
    hashes = _all_windows(activity)[0].grouping.hashes[codes] if codes else np.zeros(0, np.uint64)
    return np.sort(shortened(hashes, BITS))


def find_rhythms(findings: ActorFindings, known: np.ndarray) -> None:
    activity, (rhythms, busy) = findings.activity, _rhythms(findings.activity)
    if busy < 2 * COMMON_ROWS or len(rhythms) > HABIT * busy:
        return  # these are meters or scheduled jobs, and a rhythm is the table's way
    windows = _all_windows(activity)[0]
    for code, nats in _one_sided(activity, windows, rhythms).items():
        span = windows.of_key(code)
        entries = windows.entries(span.start, span.stop - 1)
        rows, times = activity["rows"][entries].sum(), activity["start"][entries]
        is_known = look_up(known, windows.grouping.hashes[[code]], BITS)[0] >= 0
        # Nor is it news if it makes up much of the table.
        if not is_known and rows < HABIT * activity["rows"].sum() and findings.are_new(entries):
            wait = np.median(np.diff(times)) * len(entries) / activity["events"][entries].sum()
            story = f"has {rows:,} rows on the clock, about one every {every(wait)} "
            story += f"for {duration(np.ptp(times))}"
            # However clear a rhythm is, it is only as odd as rhythms are rare.
            worth = min(nats, 2 * np.log(busy / len(rhythms)) + np.log(nats) + 1)
            findings.add(ActorFinding("rhythm", windows.keying, entries, worth, story))


def _one_sided(
    activity: Activity, windows: KeyWindows, rhythms: dict[int, float]
) -> dict[int, float]:
    """Two hosts that call each other on the clock were both set up to, as for a heartbeat."""
    if len(windows.keying) < 2:
        return rhythms
    entries = {code: windows.entries(windows.of_key(code).start)[0] for code in rhythms}
    pairs = {code: (activity["0"][entry], activity["1"][entry]) for code, entry in entries.items()}
    return {code: rhythms[code] for code, pair in pairs.items() if pair[::-1] not in pairs.values()}


def _all_windows(activity: Activity) -> list[KeyWindows]:
    keying: Keying = ("0", "1")[: len(activity.roles.keys)]
    lengths = [length for length in activity.roles.windows if length < DAY and keying]
    return [activity.windows(keying, length) for length in lengths]


def _rhythms(activity: Activity) -> tuple[dict[int, float], int]:
    """The nats of each key that has one, and the number of keys that are busy enough to tell."""
    found: dict[int, float] = {}
    busy = 0
    for windows in _all_windows(activity):
        sizes, logs = np.bincount(windows.codes), np.log(np.maximum(windows.events, 1))
        means = np.bincount(windows.codes, logs) / np.maximum(sizes, 1)
        busy = max(busy, int(np.sum(sizes >= LEAST_BEATS)))
        is_tried = (sizes >= LEAST_BEATS) & (means > 0.5)  # lone rows are always alike
        later = 1 + np.flatnonzero((np.diff(windows.codes) == 0) & is_tried[windows.codes[1:]])
        codes = windows.codes[later]
        steps = (logs[later] - logs[later - 1]) ** 2 / (2 * poisson_variance(means[codes]))
        total = np.bincount(codes, steps.clip(max=LARGEST_STEP), len(sizes))
        # Counts are whole and may be equal by chance, so no ratio is taken to be below a tenth.
        ratio = total / np.maximum(sizes - 1, 1) / USUAL_STEP + 0.1
        nats = among((sizes - 1) / 2 * (ratio - 1 - np.log(ratio)), is_tried.sum())
        for code in np.flatnonzero(is_tried & (ratio < 0.55) & (nats > LEAST_NATS)).tolist():
            found[code] = max(float(nats[code]), found.get(code, 0))
    return found, busy
