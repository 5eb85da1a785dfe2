"""How far a window's total lies above its key's other windows, or above other keys if it has few.

Totals are compared by their logarithms. Two things make a count vary: chance, which is Poisson's,
and the key's own ups and downs. A count must stand out against both.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
import scipy

from whyodd.actors.activity import KeyWindows
from whyodd.columns.hashing import bits_for, look_up, shortened
from whyodd.thresholds import COMMON_ROWS

PRIOR_WINDOWS = 10  # the other keys count for so many windows in a key's spread
LEAST_VARIANCE = 0.01  # totals that are 10% apart are alike, however large
TAIL_START, TAIL_SCALE = 2.0, 0.5  # in deviations: about those of a normal curve
CROWD = 10  # keys in one window, which can say that the whole table was busy


class Moments(NamedTuple):
    """Of the logarithms of each key's totals. A model keeps these for later tables."""

    hashes: np.ndarray  # (keys,) sorted
    sums: np.ndarray  # (3, keys): the windows, and the sums of the logarithms and of their squares
    bits: int = 64

    @classmethod
    def of(cls, windows: KeyWindows, logs: np.ndarray, past: "Moments | None" = None) -> Self:
        """`logs` has NaN for a window that does not count."""
        hashes, known = windows.grouping.hashes, np.isfinite(logs)
        powers = known, np.where(known, logs, 0), np.where(known, logs**2, 0)
        sums = np.array([np.bincount(windows.codes, power, len(hashes)) for power in powers])
        return cls(hashes, sums + past.of_keys(hashes) if past else sums)

    def of_keys(self, hashes: np.ndarray) -> np.ndarray:
        """The `sums` of these keys; 0 for one that is not known."""
        places = look_up(self.hashes, hashes, self.bits)
        return np.hstack([self.sums, np.zeros((3, 1))])[:, places]

    def kept(self) -> "Moments":
        """For a model: only the keys with several windows, under short hashes."""
        is_kept = self.sums[0] >= COMMON_ROWS - 2
        bits = min(bits_for(is_kept.sum()), 36)
        return Moments(
            shortened(self.hashes[is_kept], bits), self.sums[:, is_kept].astype(np.float32), bits
        )

    @property
    def means(self) -> np.ndarray:
        return self.sums[1] / np.maximum(self.sums[0], 1)

    @property
    def squares(self) -> np.ndarray:
        """The summed squares of each key's deviations from its mean."""
        return np.maximum(self.sums[2] - self.sums[1] * self.means, 0)


class Deviations(NamedTuple):
    """Each array has one entry for each of the windows that were asked about."""

    expected: np.ndarray  # the key's usual total
    by_chance: np.ndarray  # deviations, were chance all that makes the totals vary
    in_all: np.ndarray  # with the key's own ups and downs

    @classmethod
    def of(
        cls,
        windows: KeyWindows,
        logs: np.ndarray,
        moments: Moments,
        asked: np.ndarray,
        counts: bool,
    ) -> Self:
        """Each `asked` window is left out of its key's `moments`. Money is no `counts`."""
        sizes, means = moments.sums[0], moments.means
        freedom, has_any = np.maximum(sizes - 1, 0), sizes > 0
        noise = poisson_variance(means) * counts
        within = moments.squares.sum() / max(freedom.sum(), 1) + LEAST_VARIANCE
        swing = max(within - freedom @ noise / max(freedom.sum(), 1), LEAST_VARIANCE)
        centre, between = means[has_any].mean(), means[has_any].var() + LEAST_VARIANCE

        codes, value = windows.codes[asked], logs[asked]
        others = Moments(codes, moments.sums[:, codes] - [value**0, value, value**2])
        trust = others.sums[0] * between / (others.sums[0] * between + within)
        # Some keys are a thousand times as busy as most, so none is shrunk downwards.
        usual = np.maximum(centre + trust * (others.means - centre), others.means)
        usual += _busyness(windows, logs, means)[asked]
        doubt, freedom = (1 - trust) * between, np.maximum(others.sums[0] - 1, 0)
        own_swing = others.squares - freedom * poisson_variance(others.means) * counts
        swings = (PRIOR_WINDOWS * swing + own_swing) / (PRIOR_WINDOWS + freedom)

        lift = value - usual
        # Squared deviations combine as the conductances of a chain do: the weakest link decides.
        chance = lift**2 / _poisson_deviance(np.exp(value), poisson_rate(usual)) if counts else 0
        variances = chance + doubt, chance + doubt + np.maximum(swings, LEAST_VARIANCE)
        return cls(np.exp(usual), *(lift / np.sqrt(variance) for variance in variances))

    def surprise(self, windows: int) -> np.ndarray:
        """Nats for `in_all`, among so many `windows`.

        Real records come in batches, so the tail is learned. A few wild windows do not widen it.
        """
        excess = self.in_all[self.in_all > TAIL_START] - TAIL_START
        seen = np.quantile(excess, 0.75) / np.log(4) if len(excess) else 0
        trust = len(excess) / (len(excess) + 4 * COMMON_ROWS)
        scale = trust * seen + (1 - trust) * TAIL_SCALE
        at_start = np.log((windows + 50) / (len(excess) + 1))
        in_tail = at_start + (self.in_all - TAIL_START) / scale
        return np.where(self.in_all > TAIL_START, in_tail, at_start * self.in_all / TAIL_START)


def normal_nats(deviations: np.ndarray) -> np.ndarray:
    return -scipy.special.log_ndtr(-deviations)


def poisson_variance(mean_logs: np.ndarray) -> np.ndarray:
    """Of the logarithm of a Poisson count that is not 0, given the mean of that logarithm."""
    _, means, variances = _poisson_table()
    return np.where(
        mean_logs < means[-1], np.interp(mean_logs, means, variances), np.exp(-mean_logs)
    )


def poisson_rate(mean_logs: np.ndarray) -> np.ndarray:
    """The mean of that count, with its zeros."""
    rates, means, _ = _poisson_table()
    return np.where(mean_logs < means[-1], np.interp(mean_logs, means, rates), np.exp(mean_logs))


def _poisson_deviance(counts: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The square of about as many deviations of a normal curve, given that a count is not 0."""
    deviance = counts * np.log(counts / rates) - counts + rates + np.log(-np.expm1(-rates))
    return 2 * np.maximum(deviance, 1e-9)


@cache
def _poisson_table() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rates, counts = np.geomspace(0.01, 60, 80), np.arange(1, 150)
    chances = np.exp(np.outer(np.log(rates), counts) - scipy.special.gammaln(counts + 1))
    chances /= chances.sum(1, keepdims=True)
    means = chances @ np.log(counts)
    return rates, means, chances @ np.log(counts) ** 2 - means**2


def _busyness(windows: KeyWindows, logs: np.ndarray, means: np.ndarray) -> np.ndarray:
    """How far all keys lie above their means in each window, as they do at a month's end."""
    places, lifts = windows.numbers - windows.numbers.min(), logs - means[windows.codes]
    if places.max() > 100 * len(places):  # a stray date must not size an array
        places = np.unique(places, return_inverse=True)[1]
    keys = np.bincount(places, np.isfinite(lifts))
    sums = np.bincount(places, np.nan_to_num(lifts).clip(-2, 2))
    usual = np.where(keys >= CROWD, np.maximum(sums, 0) / np.maximum(keys, 1), 0)
    # Among only a few keys, one burst would lift the mean. So what all of them share counts.
    least = np.full(len(keys), np.inf)
    np.minimum.at(least, places, np.where(np.isnan(lifts), np.inf, lifts))
    return np.maximum(usual, np.where(keys >= 3, least, 0))[places]
