"""An autoencoder over windows, which sees shapes and relations between sensors.

A window is every sensor's level in each of its four quarters. It is encoded as the nearest of some
prototypes, and decoded as that prototype; see `networks.prototypes`.
"""

from typing import NamedTuple, Self

import numpy as np

from whyodd.networks.prototypes import Prototypes, Shape
from whyodd.series.blocks import blocks
from whyodd.series.memory import RollingSum

PARTS = 4
OF_A_BLOCK = Shape(members=1, prototypes=52, averaged=5)
BLOCK_ROWS = 600  # enough to draw those from


class WindowAutoencoder(NamedTuple):
    length: int  # in rows
    prototypes: np.ndarray  # (prototypes, parts x sensors)
    usual: float  # error

    @classmethod
    def fit(
        cls, levels: RollingSum, length: int, rng: np.random.Generator
    ) -> tuple[Self, np.ndarray]:
        """Also the errors of these rows, each block rebuilt from the others' prototypes."""
        windows = _windows(levels, length)
        parts = [windows[:, block] for block in blocks(windows.shape[1])]
        thinned = (part[:, :: part.shape[1] // BLOCK_ROWS + 1] for part in parts)
        points = np.vstack([Prototypes.fit(part, OF_A_BLOCK, rng).points for part in thinned])
        errors = np.concatenate(
            [
                _errors(np.vstack([*points[:k], *points[k + 1 :]]), part)
                for k, part in enumerate(parts)
            ]
        )
        usual = float(np.sqrt(np.square(errors).mean())) + 1e-3
        return cls(length, np.vstack([*points]), usual), errors / usual

    def __call__(self, levels: RollingSum) -> np.ndarray:
        """Each row's error, where 1 is usual."""
        return _errors(self.prototypes, _windows(levels, self.length)) / self.usual


def _windows(levels: RollingSum, length: int) -> np.ndarray:
    part = length // PARTS
    return np.vstack([levels.mean(part, ago=k * part) for k in range(PARTS)])


def _errors(prototypes: np.ndarray, windows: np.ndarray) -> np.ndarray:
    closeness = prototypes @ windows
    closeness -= np.square(prototypes).sum(1, keepdims=True) / 2
    return np.sqrt(np.maximum(np.square(windows).sum(0) - 2 * closeness.max(0), 0))
