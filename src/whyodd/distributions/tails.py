"""How a group of values thins out on one side of its median.

A tail is one of a few shapes, from a wall to Cauchy's, at some scale. A short column cannot tell
which, so chances are averaged over all of them, each by how well it fits. Distances are sorted,
and counted in bins of equal width in their logarithm: a scale is then a shift by some bins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import scipy

# Each shape's prior weight, set by hand with half on the normal law. Light shapes fall as
# exp(-distance ** power), and heavy ones as Student's t with so many degrees of freedom.
LIGHT = {4: 0.1, 2: 0.5, 1.5: 0.2, 1: 0.12}
HEAVY = {3: 0.05, 2: 0.02, 1: 0.01}
POWER_LAW = 1e-6  # a weight left to 1 / distance ** 2, so that far values keep their order
GAP = 1.5  # how many times as far out a group must lie, to be parted from a tail
TAIL_VALUES = 250  # the outermost values, which alone say how a tail goes on

_WIDTH = 1 / 16
_EDGES = np.exp(np.arange(0, 30, _WIDTH))  # in units; all that is nearer shares the first bin
_SCALES = np.arange(-24, 25)  # in bins
PRIOR = np.array([*LIGHT.values(), *HEAVY.values()])


@dataclass(frozen=True, eq=False)
class Tail:
    distances: np.ndarray
    unit: float  # about the median distance
    may_be_heavy: bool

    @cached_property
    def outer(self) -> tuple[float, "Tail"]:
        """Where the outermost values start, and their own tail from there."""
        if len(self.distances) <= TAIL_VALUES:
            return 0.0, self
        start = float(self.distances[-TAIL_VALUES - 1])
        excess = self.distances[-TAIL_VALUES:] - start
        unit = float(excess[TAIL_VALUES // 2]) or self.unit
        return start, Tail(excess, unit, self.may_be_heavy)

    @cached_property
    def log_likelihoods(self) -> np.ndarray:
        """Of each shape and scale (shapes, scales)."""
        bins, counts = self._binned
        return self._barred + np.tensordot(counts, _log_chances()[bins], 1)

    def log_density(self) -> float:
        """Of all the distances together, so that two readings of a column can be compared."""
        bins, counts = self._binned
        widths = np.diff(_EDGES, prepend=0)[bins] * self.unit
        return float(_averaged(self.log_likelihoods, PRIOR) - np.log(widths) @ counts)

    def count_before_gap(self, prior: np.ndarray) -> int:
        """How many of the distances belong to this tail. The rest are past a gap.

        Each cut is scored by the likelihood of a tail before it and a log-normal bump past it.
        The best cut stands if it beats one tail through all the distances.
        """
        (bins, counts), total = self._binned, len(self.distances)
        kept = counts.cumsum() - counts  # with a cut before each bin
        beyond, nearer = total - kept, np.append(self.unit, self.distances)[kept]
        # A tail only thins out. So a cut is tried only where the values past it bunch up again.
        quartile, median = (self.distances[kept + beyond // n] for n in (4, 2))
        cuts = np.flatnonzero((quartile > GAP * nearer) & (quartile**3 > nearer * median**2))
        if not len(cuts):
            return total

        by_bin = _log_chances()[bins] * counts[:, None, None]
        as_a_tail = _averaged(self._barred + (by_bin.cumsum(0) - by_bin)[cuts], prior)
        mean, square = (np.cumsum((counts * bins**n)[::-1])[::-1] / beyond for n in (1, 2))
        # The bump's deviation, in bins, is at least 0.5 in logs. `placed` is a prior on its centre.
        spread = np.sqrt(np.maximum(square - mean**2, 0) + (0.5 / _WIDTH) ** 2)
        as_a_bump = -(beyond - 1) * np.log(spread * np.sqrt(2 * np.pi * np.e))
        placed = np.log(_WIDTH / (1 + _WIDTH * mean) ** 1.5)
        together = as_a_tail + (as_a_bump + placed + log_chance_of_picking(beyond, total))[cuts]
        if together.max() < _averaged(self.log_likelihoods, prior):
            return total
        return int(kept[cuts[together.argmax()]])

    def expected_beyond(self, distances: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """How many values the shapes expect past each of `distances`, among the outermost."""
        start, outer = self.outer
        weights = outer.log_likelihoods + np.log(prior)[:, None]
        weights = np.exp(np.maximum(weights - weights.max(), -50))
        survival = np.tensordot(_survivals(), weights / weights.sum()) + POWER_LAW / _EDGES**2
        units = np.clip(distances - start, 1e-30, 1e200 * outer.unit) / outer.unit
        near = survival[0] ** np.minimum(units, 1)
        far = np.exp(np.interp(np.log(units), np.log(_EDGES), np.log(survival)))
        return (len(outer.distances) + 0.5) * np.where(units < 1, near, far)

    def seen_beyond(self, distances: np.ndarray) -> np.ndarray:
        """How many values lie past each of `distances`, the farthest one aside."""
        return len(self.distances) - np.searchsorted(self.distances, distances) - 1

    @cached_property
    def _binned(self) -> tuple[np.ndarray, np.ndarray]:
        below = np.searchsorted(self.distances, _EDGES[:-1] * self.unit * (1 + 1e-9), "right")
        counts = np.diff(below, prepend=0, append=len(self.distances))
        return np.flatnonzero(counts), counts[counts > 0]

    @property
    def _barred(self) -> np.ndarray:
        is_heavy = np.arange(len(PRIOR)) >= len(LIGHT)
        return np.where(is_heavy & (not self.may_be_heavy), -1e9, 0)[:, None]


def shared_prior(tails: Sequence[Tail]) -> np.ndarray:
    """The shapes' weights in one table. Fifty normal sensors vouch for each other's tails."""
    logs = np.array([_log_mean(tail.outer[1].log_likelihoods) for tail in tails])
    logs = logs.reshape(-1, len(PRIOR))
    fits, prior = np.exp(logs - logs.max(1, keepdims=True)), PRIOR
    for _ in range(10):
        posteriors = fits * prior / (fits @ prior)[:, None]
        prior = (posteriors.sum(0) + 4 * PRIOR) / (len(tails) + 4)  # as if from two more columns
    return prior


def log_chance_of_picking(picked: np.ndarray | int, total: int) -> np.ndarray:
    """Of these very values being the outliers, if their share is what it seems."""
    share = np.asarray(picked) / (total + 1)
    return picked * np.log(share) + (total - picked) * np.log1p(-share)


def _averaged(log_likelihoods: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """(..., shapes, scales) -> (...)"""
    return _log_mean(_log_mean(log_likelihoods) + np.log(prior * len(prior)))


def _log_mean(logs: np.ndarray) -> np.ndarray:
    top = logs.max(-1)
    return top + np.log(np.exp(np.maximum(logs - top[..., None], -50)).mean(-1))


@cache
def _survivals() -> np.ndarray:
    """The share of a tail that lies past each edge (edges, shapes, scales)."""
    steps = np.arange(len(_EDGES))[:, None] - _SCALES
    medians = np.exp(_WIDTH * np.arange(steps.min(), steps.max() + 1))
    light = [
        scipy.special.gammaincc(1 / p, scipy.special.gammainccinv(1 / p, 0.5) * medians**p)
        for p in LIGHT
    ]
    heavy = [
        2 * scipy.special.stdtr(freedom, scipy.special.stdtrit(freedom, 0.25) * medians)
        for freedom in HEAVY
    ]
    shares = np.stack([shape[steps - steps.min()] for shape in light + heavy], 1)
    return np.maximum(shares, 1e-100)  # subnormal numbers are slow


@cache
def _log_chances() -> np.ndarray:
    """Of each bin (bins, shapes, scales)."""
    return np.log(-np.diff(_survivals(), axis=0, prepend=1) + 1e-100)
