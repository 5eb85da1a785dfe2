"""A second view of rows, in which a direction counts the more, the less normal rows vary in it."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.networks.chunks import Array, namespace, product
from whyodd.networks.shapes import pad

MOST_AXES = 128
NOISE = 0.02  # added to every variance, so that no direction counts without bound


class Whitening(NamedTuple):
    axes: np.ndarray  # (features, axes): the directions in which rows vary most
    extra_gains: np.ndarray  # (axes, 1), along each of them
    gain: np.ndarray  # (), in every direction

    @classmethod
    def fit(cls, points: np.ndarray, rng: np.random.Generator) -> Self:
        """From centred points (features, rows)."""
        points = np.nan_to_num(points) / np.float32(np.sqrt(points.shape[1]))
        size = min(MOST_AXES, len(points))
        # The widest axes lie within what a few passes make of random directions.
        basis = rng.standard_normal((len(points), size), np.float32)
        for _ in range(3):
            basis = np.linalg.qr(points @ (points.T @ basis))[0]
        axes, spreads, _ = np.linalg.svd(basis.T @ points, full_matrices=False)
        rest = max(np.square(points).sum() - np.square(spreads).sum(), 0)
        gain = np.float32((rest / max(len(points) - size, 1) + NOISE) ** -0.5)
        extra_gains = pad((np.square(spreads) + NOISE) ** -0.5 - gain, size)[:, None]
        return cls(pad(basis @ axes, size, 1), extra_gains, np.array(gain))

    def apply(self, points: Array) -> Array:
        """(features, rows) -> the same shape. A missing cell stays so."""
        xp = namespace(points)
        along = product(self.axes.T, xp.where(xp.isnan(points), 0, points))
        return self.gain * points + product(self.axes, self.extra_gains * along)
