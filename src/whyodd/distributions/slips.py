"""Usual values in another unit: grams among kilograms, or cents among dollars.

Among skewed amounts such values shade into the tail, which would widen to take them in. So two
explanations are weighed: a long tail, against a short one with a shifted copy.
"""

import numpy as np

from whyodd.distributions.scales import Scale
from whyodd.distributions.tails import log_chance_of_picking
from whyodd.thresholds import COMMON_ROWS, HABIT

FACTORS = (10, 100, 1000, 1_000_000)


def unit_slips(ordered: np.ndarray, zero: float) -> list[np.ndarray]:
    """For each factor that some values are off by, which values those are."""
    first = np.searchsorted(ordered, zero + 1e-6 * abs(zero), "right")
    logs = np.log(ordered[first:] - zero)
    if len(logs) < 2 * COMMON_ROWS or np.mean(ordered < zero - 1e-6 * abs(zero)) > HABIT:
        return []  # these are no amounts
    found = []
    for shift in np.outer(np.log(FACTORS), [1, -1]).ravel():
        if (copy := _copy(logs, shift)) is not None:
            found.append(np.append(np.zeros(first, bool), copy))
    return found


def _copy(logs: np.ndarray, shift: float) -> np.ndarray | None:
    """Which of the sorted `logs` are a copy of the others, moved by `shift`; None if none are."""
    middle = logs[len(logs) // 2] + shift * np.array([0.5, 1.5])
    start, end = np.searchsorted(logs, np.sort(middle))
    if end - start < COMMON_ROWS:
        return None
    centre, spread = _centre_and_spread(np.delete(logs, slice(start, end)))
    if not 0 < 3 * spread < abs(shift):
        return None
    # Where the two overlap, a value goes to the one that it is likelier to come from.
    reach = abs(shift) / 2 - spread**2 * np.log(len(logs) / (end - start)) / abs(shift)
    outwards = (logs - centre - shift) * np.sign(shift)
    copy = (outwards > -reach) & (outwards < max(reach, 4 * spread))
    if (count := int(copy.sum())) < COMMON_ROWS:
        return None
    centre, spread = _centre_and_spread(logs[~copy])
    copy_centre, copy_spread = _centre_and_spread(logs[copy])
    standard_error = spread * np.sqrt(1 / count + 1 / (len(logs) - count))
    in_place = abs(copy_centre - shift - centre) < 5 * standard_error
    if not (in_place and spread / 3 < copy_spread < 3 * spread):
        return None
    # A large copy could be a real second peak. So a clear valley must part it from the rest, and
    # its centre must be known so well that it does not fit some power of ten by luck.
    in_valley = np.sum(np.abs(outwards + reach) < spread / 2)
    at_centre = np.sum(np.abs(outwards) < spread / 2)
    is_vague = 5 * standard_error > np.log(10) / 2
    if count > HABIT / 2 * len(logs) and (is_vague or 1.5 * in_valley > at_centre):
        return None
    undone = _log_density(np.sort(logs - shift * copy)) + log_chance_of_picking(count, len(logs))
    return copy if undone > _log_density(logs) else None


def _centre_and_spread(ordered: np.ndarray) -> tuple[float, float]:
    """The median, and the standard deviation that the quartiles imply."""
    low, centre, high = ordered[np.array([1, 2, 3]) * len(ordered) // 4]
    return centre, (high - low) / 1.349


def _log_density(logs: np.ndarray) -> float:
    return sum(tail.log_density() for tail in Scale(step=1e-6).group(logs).tails)
