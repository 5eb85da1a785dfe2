"""How the sensors' means over one window vary together, in one view."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.series.blocks import block_means, blocks, zeroed

FLOOR = 0.06  # of a row's variance. It bounds what an exact relation can claim
SHRINKAGE = 2.0  # windows for each sensor, at which the correlations count half
SLOW_BLOCKS = 8


class Spread(NamedTuple):
    """Stacked spreads have further axes in front."""

    centre: np.ndarray  # (sensors, 1)
    variance: np.ndarray  # (sensors, 1)
    freedom: np.ndarray  # (sensors, 1): the independent windows that the variance rests on
    whitening: np.ndarray  # (sensors, sensors), scaled so that the usual distance is 1

    @classmethod
    def fit(cls, means: np.ndarray, length: int) -> tuple[Self, np.ndarray]:
        """Also the distances of these rows, block by block as if they were new."""
        parts = blocks(means.shape[1])
        held_out = np.concatenate(
            [cls._of(np.delete(means, part, 1), length).distance(means[:, part]) for part in parts]
        )
        usual = np.float32(np.sqrt(np.square(held_out).mean()) + 1e-3)
        spread = cls._of(means, length)
        return spread._replace(whitening=spread.whitening / usual), held_out / usual

    @classmethod
    def _of(cls, means: np.ndarray, length: int) -> Self:
        sensors, rows = means.shape
        centre = means.mean(1, keepdims=True)
        centred = means - centre
        covariance = (centred @ centred.T).astype(np.float64) / rows
        variance = np.diag(covariance) + 1e-12
        # What differs from one part of the fit to the next will differ as much again later.
        slow = block_means(centred, SLOW_BLOCKS).var(1)
        extra = slow + FLOOR / length
        shrinkage = 1 / (1 + rows / length / (SHRINKAGE * sensors))
        shrunk = (1 - shrinkage) * covariance + np.diag(
            shrinkage * variance + extra + 1e-4 * variance
        )
        whitening = np.linalg.inv(np.linalg.cholesky(shrunk)) / np.sqrt(sensors)
        between = block_means(centred, 2 * SLOW_BLOCKS).var(1) + 1e-12
        freedom = (2 * SLOW_BLOCKS * (variance / between - 1) + 2).clip(2, max(rows / length, 2))
        arrays = centre, (variance + extra)[:, None], freedom[:, None], whitening
        return cls(*(array.astype(np.float32) for array in arrays))

    def distance(self, means: np.ndarray) -> np.ndarray:
        """Mahalanobis's, (rows,). It sees a broken relation between sensors."""
        whitened = self.whitening @ (means - self.centre)
        return np.sqrt(np.einsum("...sr,...sr->...r", whitened, whitened))

    def squares(self, means: np.ndarray) -> np.ndarray:
        """Each sensor's squared z-score."""
        return np.square(means - self.centre) / self.variance

    def nats(self, squares: np.ndarray) -> np.ndarray:
        """By Student's t, so that a slow sensor, of which the fit saw little, says little."""
        return np.log(1 + squares / self.freedom) * (self.freedom / 2)


def filled(values: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(sensors, rows), with each NaN at about what the row's other sensors make likeliest."""
    rows = np.flatnonzero(np.isnan(values).any(0))
    if not len(rows):
        return values
    # Conjugate gradients, for all rows at once.
    precision, is_blank = whitening.T.astype(np.float64) @ whitening, np.isnan(values[:, rows])
    guess = zeroed(values[:, rows]).astype(np.float64)
    direction = slope = -(precision @ guess) * is_blank
    for _ in range(min(is_blank.sum(0).max(), 8)):
        bend, steepness = (precision @ direction) * is_blank, np.square(slope).sum(0) + 1e-20
        size = steepness / ((direction * bend).sum(0) + 1e-20)
        guess, slope = guess + size * direction, slope - size * bend
        direction = slope + np.square(slope).sum(0) / steepness * direction
    values = values.copy()
    values[:, rows] = guess
    return values
