"""A row as a point, for the row autoencoder: one feature a number, and one a level."""

from typing import NamedTuple, Self

import numpy as np
import scipy

from whyodd.networks import MOST_FEATURES
from whyodd.networks.chunks import Array, namespace
from whyodd.networks.shapes import pad, padded_size, present

KNOTS = 10
MOST_LEVELS = 48
FARTHEST = 100  # units, so that one absurd value does not set the scale
RANK_SHARE = 0.6  # of a number's feature, beside its z-score; chosen on the benchmark suites
NUMBER, LEVEL, BLANK = range(3)  # what a feature stands for


class Features(NamedTuple):
    column: np.ndarray  # (features,), ascending
    kind: np.ndarray  # (features, 1), as are the next four
    weight: np.ndarray
    mean: np.ndarray
    first: np.ndarray  # the levels that it stands for
    last: np.ndarray
    # A number goes through a line plus a few ramps. See `_curve`.
    slope: np.ndarray  # (columns, 1)
    knots: np.ndarray  # (columns, KNOTS, 1)
    rises: np.ndarray

    @classmethod
    def fit(cls, ordered: np.ndarray, levels: np.ndarray, drifts: np.ndarray) -> Self:
        """From (columns, rows), each sorted with NaN last."""
        width, rows = ordered.shape
        most = int(np.clip(MOST_FEATURES // max((levels > 0).sum(), 1), 2, MOST_LEVELS))
        ramps, slope = np.zeros((2, width, KNOTS, 1), np.float32), np.zeros((width, 1), np.float32)
        found = []
        for column, values in enumerate(map(present, ordered)):
            if size := min(levels[column], most):
                counts = np.bincount(np.minimum(values, size - 1).astype(int), minlength=size)
                for level, share in enumerate((counts + 0.5) / (len(values) + 1)):
                    last = level if level < size - 1 else np.inf
                    found.append((column, LEVEL, _level_weight(share), share, level, last))
            elif len(values) and values[0] < values[-1]:
                ramps[:, column, :, 0], slope[column], weight, mean = _curve(values)
                found.append((column, NUMBER, weight, mean, 0, 0))
            else:
                found.append((column, NUMBER, 0, 0, 0, 0))
            # Having no reading is a state of its own, unless time alone brings it about.
            if 0 < len(values) < rows and not drifts[column]:
                share = 1 - len(values) / rows
                found.append((column, BLANK, _level_weight(share * (1 - share)), share, 0, 0))
        table = pad(np.array(found, np.float32), padded_size(len(found), 8)).T[..., None].copy()
        return cls._make([table[0, :, 0].astype(np.int32), *table[1:], slope, *ramps])

    def encode(self, values: Array) -> Array:
        """(columns, rows) -> (features, rows), NaN where the cell is missing."""
        xp, numbers = namespace(values), values.clip(-FARTHEST, FARTHEST) * self.slope
        for k in range(KNOTS - 1):
            start, end = self.knots[:, k], self.knots[:, k + 1]
            numbers += self.rises[:, k] * (xp.minimum(xp.maximum(values, start), end) - start)
        cells = values[self.column]
        has_level = ((cells >= self.first) & (cells <= self.last)) + 0 * cells  # NaN stays NaN
        points = xp.where(self.kind == LEVEL, has_level, numbers[self.column])
        points = xp.where(self.kind == BLANK, xp.isnan(cells), points)
        return xp.where(self.weight > 0, (points - self.mean) * self.weight, 0)


def _level_weight(share: float) -> float:
    """A level lies as far out as it is surprising, so a column's usual ones weigh little."""
    return -np.log(share) / 4


def _curve(values: np.ndarray) -> tuple[np.ndarray, float, float, float]:
    """A blend of the z-score and the normal score of the rank, as a line plus a few ramps.

    Ranks spread out a skewed column's bulk, and z-scores keep its extremes extreme.
    Returns the ramps, the slope, the feature's weight and about its mean.
    """
    thinned = values[:: len(values) // 5000 + 1]
    values = thinned if thinned[0] < thinned[-1] else values
    distinct, counts = np.unique(values, return_counts=True)
    scores = scipy.special.ndtri((np.cumsum(counts) - counts / 2) / len(values))
    scores /= np.sqrt(np.cov(scores, fweights=counts, ddof=0))
    places = np.arange(len(distinct))
    if len(distinct) > KNOTS:
        # Even steps of the score. A jump at a much-repeated value gets a knot on either side.
        path = np.append(0, np.cumsum(np.minimum(np.diff(scores), 6 / KNOTS)))
        low, high = path[np.searchsorted(np.cumsum(counts), [3, len(values) - 2])]
        places = np.unique(np.searchsorted(path, np.linspace(low, high, KNOTS) - 1e-9))
    knots = np.pad(distinct[places], (0, KNOTS - len(places)), "edge")
    rises = pad(np.diff(scores[places]) / np.diff(distinct[places]).clip(1e-20), KNOTS)

    tamed = values.astype(np.float64).clip(-FARTHEST, FARTHEST)
    weight = 0.5 if len(distinct) == 2 else 1  # more like a level
    slope = (1 - RANK_SHARE) / max(tamed.std(), 1e-3)
    mean = slope * tamed.mean() - RANK_SHARE * scores[places[0]]
    return np.stack([knots, RANK_SHARE * rises]), slope, weight, mean
