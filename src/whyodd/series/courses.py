"""What a sensor does over a machine's whole life: it keeps its level, wanders, or wears one way.

Each function takes (sensors, rows) of one machine, less their cycles, and answers for each sensor.
"""

import numpy as np

from whyodd.series.blocks import block_means, mean_of_known, zeroed

WANDERING, WALKING = (
    0.3,
    0.7,
)  # see `_variogram_ratio`. A random walk has 0.1 as a rule, and noise 1
YOUTH = 0.4  # the most of its life in which a machine that wears is taken to be healthy
LEAST_YOUTH = 150  # rows
STEADY = 0.95
AGES = 12  # blocks that a life is cut into
ONE_WAY = 0.8  # a rank correlation of the blocks with age


def wanders(values: np.ndarray, trusted: bool, is_slow: bool) -> np.ndarray:
    """Whether the rows are too few to have seen a sensor's range."""
    if is_slow:  # daily figures grow and come in waves, and neither is a fault
        return _variogram_ratio(values, 1) < WALKING
    lag = max(values.shape[1] // 32, 1)
    found = _variogram_ratio(values, lag) < np.where(_adds_up(values), WALKING, WANDERING)
    if not trusted:  # a fault that lasts looks like wandering, but not all along
        for half in np.array_split(values, 2, 1):
            found &= _variogram_ratio(half, lag // 2 + 1) < WALKING
    return found


def wears(values: np.ndarray, is_slow: bool) -> np.ndarray:
    """Whether it is steady at first, and then moves ever farther one way."""
    rows = values.shape[1]
    if rows < 4 * AGES:
        return np.zeros(len(values), bool)
    means = block_means(zeroed(values), AGES)
    ranks = means.argsort(1).argsort(1)
    is_one_way = np.abs(np.corrcoef(np.arange(AGES), ranks)[0, 1:]) > ONE_WAY
    early, late = np.abs(means[:, AGES // 2] - means[:, [0, -1]].T)
    # A machine that is running in slows down. Sales grow evenly, so there it must speed up.
    keeps_on = late > early * (3 if is_slow else 0.5)
    youth = values[:, : rows // 5]
    return is_one_way & keeps_on & (_variogram_ratio(youth, 1) > 0.5)


def youth(values: np.ndarray) -> int:
    """How many of a wearing machine's first rows count as healthy. It may wear from the start."""
    rows = int(YOUTH * values.shape[1]) + 1
    while rows > 2 * LEAST_YOUTH and _variogram_ratio(values[:, :rows], 1).min() < STEADY:
        rows //= 2
    return rows


def _adds_up(values: np.ndarray) -> np.ndarray:
    """Steps that add up, as a random walk's do, may have stayed near by luck."""
    lag = max(values.shape[1] // 32, 1)
    return lag * _variogram_ratio(values, 1) < 2 * _variogram_ratio(values, lag)


def _variogram_ratio(values: np.ndarray, lag: int) -> np.ndarray:
    """The share of each sensor's variance that shows within `lag` rows."""
    near = mean_of_known(np.square(values[:, lag:] - values[:, :-lag])) / 2
    whole = mean_of_known(np.square(values - mean_of_known(values)))
    return np.divide(near, whole, out=np.ones_like(near), where=whole > 0)[:, 0]
