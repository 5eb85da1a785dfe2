"""Robust summaries of a column's readings. Each takes them finite and sorted."""

import math

import numpy as np

from whyodd.columns.calendars import DAY
from whyodd.thresholds import COMMON_ROWS, PRIVACY_FLOOR

_NINES = [10.0**digits - 1 for digits in range(2, 11)]
# Surveys count down from the nines: 99 for no answer, 98 for "don't know" and 97 for a refusal.
_ANSWERS = [nines - less for nines in _NINES[:4] for less in (1, 2)]
CODES = frozenset(
    [*_NINES, *(-nines for nines in _NINES), 999.9, 9999.9, -99.9, -99.99, -999.9, -999.25]
) | {-1, -9, -200, -888, -998, -8888, -32768, 888, 8888, *_ANSWERS}


def centre_and_unit(ordered: np.ndarray, fallback: float = 1.0) -> tuple[float, float]:
    """The median and a spread that is never zero, both rounded so that they quote no row."""
    if not len(ordered):
        return 0.0, fallback
    median = float(ordered[(len(ordered) - 1) // 2])
    low, high = _inner_range(ordered, 0.25)
    spread = (high - low) / 1.349  # the standard deviation, were the readings normal
    if not spread:
        # Mostly one value: the usual distance of the others is the only scale there is.
        with np.errstate(over="ignore"):
            distances = np.sort(np.abs(ordered[ordered != median] - median))
        spread = float(distances[(len(distances) - 1) // 2]) if len(distances) else fallback
    unit = float(f"{min(max(spread, 1e-290), 1e290):.2g}")
    if _count(ordered, median) >= PRIVACY_FLOOR or abs(median) > 1e300:
        return median + 0.0, unit
    return round(median, 2 - math.floor(math.log10(unit))) + 0.0, unit


def usual_decimals(ordered: np.ndarray) -> int | None:
    """How many decimals nearly all readings are written with; None if they are continuous."""
    some = ordered[:: len(ordered) // 200 + 1]
    some = some[(some != 0) & (np.abs(some) < 1e15)]
    if not len(some):
        return 0 if np.all(ordered == np.rint(ordered)) else None
    powers = 10.0 ** np.arange(7)[:, None]
    rounded = np.rint(some * powers) / powers  # (decimals, readings)
    exact = (np.abs(rounded - some) <= 1e-14 * np.abs(some)) | (rounded.astype(np.float32) == some)
    enough = exact.sum(axis=1) >= 0.98 * len(some)
    return int(enough.argmax()) if enough.any() else None


def usual_tick(ordered: np.ndarray) -> int:
    """The day, hour, minute or second that nearly all moments fall on; 0 if none."""
    ticks = (DAY, 3600, 60, 1)
    return next((t for t in ticks if np.sum(ordered % t == 0) >= 0.98 * len(ordered)), 0)


def period(ordered: np.ndarray, tick: float) -> tuple[float, float]:
    """The whole ticks that the readings cover, leaving out strays."""
    low, high = _inner_range(ordered, 0.05)
    reach = max(high - low, tick)
    bulk = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    return float(bulk[0] // tick * tick), float((bulk[-1] // tick + 1) * tick)


def quietest_time(ordered: np.ndarray) -> float:
    """Where to cut the clock so that a night shift stays in one piece; midnight if that will do."""
    skipped = max(len(ordered) // 20, 1)  # a few strays do not make an hour busy
    twice = np.append(ordered, ordered + DAY)
    starts, ends = twice[: len(ordered)], twice[skipped + 1 : len(ordered) + skipped + 1]
    lulls = ends - starts
    if lulls.max() < 2 * lulls[ends >= DAY].max():
        # Even so, the evening may thin out only after midnight.
        hours = np.bincount((ordered % DAY // 3600).astype(int), minlength=24)
        around = hours + np.roll(hours, 1)  # each full hour
        runs_on = min(hours[0], hours[-1]) >= max(COMMON_ROWS, 3 * around.min())
        return 3600.0 * int(around.argmin()) if runs_on else 0.0
    # Strays may lie within the lull, but its middle is far from the usual times all the same.
    return float((starts + lulls / 2)[lulls.argmax()] % DAY // 3600 * 3600)


def split_codes(ordered: np.ndarray) -> tuple[np.ndarray, tuple[float, ...]]:
    """The true readings, and the values that stand for "no reading", such as -200 or 999."""
    if len(ordered):
        for code in {float(ordered[0]), float(ordered[-1])} & CODES:
            family = [code, *(answer for answer in _ANSWERS if 0 < code - answer <= 2)]
            is_code = np.isin(ordered, family)
            rest, others = split_codes(ordered[~is_code])
            repeats = is_code.sum() >= max(COMMON_ROWS, 0.001 * len(ordered))
            if repeats and _stands_apart(code, rest):
                return rest, tuple(sorted({*ordered[is_code].tolist(), *others}))
    return ordered, ()


def _stands_apart(code: float, rest: np.ndarray) -> bool:
    values = np.unique(rest)
    if len(values) < 5:  # -1, 0, 1 or 9, 49, 99 are scales, not readings and a code
        return False
    low, high = _inner_range(rest, 0.01)
    gap = min(abs(code - float(values[0])), abs(code - float(values[-1])))
    if gap > 2 * max(high - low, float(values[-2]) - float(values[1]) if low == high else 0):
        return True
    # A negative code among amounts that cannot be negative need not be as far away.
    return code < 0 <= values[0] and gap > 10 * float(np.median(np.diff(values)))


def _inner_range(ordered: np.ndarray, share: float) -> tuple[float, float]:
    """The readings that have about `share` of the others beyond them, at each end."""
    skipped = min(math.ceil(share * (len(ordered) - 1)), (len(ordered) - 1) // 2)
    return float(ordered[skipped]), float(ordered[-1 - skipped])


def _count(ordered: np.ndarray, value: float) -> int:
    return int(ordered.searchsorted(value, "right") - ordered.searchsorted(value, "left"))
