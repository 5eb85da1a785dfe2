"""Three views of each sensor, all 0 on average: its level, its forecast's miss, its roughness."""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from whyodd.series.blocks import mean_of_known, ridge, zeroed
from whyodd.series.memory import Batch
from whyodd.series.spread import Spread, filled

LAGS = 1, 4, 16  # a forecast reads every sensor's means over so many rows
HEEDED = 10.0  # usual spreads. A wilder reading would skew the forecasts of all other sensors
PENALTY = 2.0
LIMIT = 1e5  # in usual spreads. Running sums would lose their precision to more


class View(IntEnum):
    LEVEL = 0
    MISS = 1
    ROUGHNESS = 2


class Measured(NamedTuple):
    """Each is (sensors, rows)."""

    residuals: np.ndarray  # a measure less its baseline
    moves: np.ndarray  # the size of the step from the row before
    is_resting: np.ndarray  # it holds a value as it often does, and so is not too smooth


class Views(NamedTuple):
    """From what was measured to (views, sensors, rows)."""

    units: np.ndarray  # (views, sensors, 1): what 1 is in each view
    forecast: np.ndarray  # (sensors, lags x sensors)

    @classmethod
    def fit(cls, measured: Measured, batch: Batch) -> tuple[Self, np.ndarray]:
        """Also the views of these rows, block by block as if they were new."""
        spread = np.sqrt(mean_of_known(np.square(measured.residuals)))
        move = mean_of_known(np.where(measured.is_resting, np.nan, measured.moves))
        # A sensor that never moved here is measured in a small part of its column's unit.
        spread, move = (np.where(move > 0, size, 1e-3) for size in (spread, move))
        units = np.stack([spread, spread, move]).clip(1e-9)
        levels = measured.residuals / units[View.LEVEL]
        weights, forecasts = ridge(_past(levels, batch), zeroed(levels), PENALTY)
        views = cls(units, weights.astype(np.float32))
        return views, views._stacked(levels, forecasts, measured)

    def __call__(self, measured: Measured, batch: Batch, spreads: Spread) -> np.ndarray:
        levels = measured.residuals / self.units[View.LEVEL]
        levels = levels.clip(-LIMIT, LIMIT).astype(np.float32)
        # A blank would skew the forecasts of the sensors that follow it.
        past = _past(filled(levels, spreads.whitening[0, View.LEVEL]), batch)
        return self._stacked(levels, self.forecast @ past, measured)

    def _stacked(self, levels: np.ndarray, forecasts: np.ndarray, measured: Measured) -> np.ndarray:
        # No forecast is fair to a sensor whose last reading is unknown.
        misses = np.where(np.isnan(measured.moves), np.nan, levels - forecasts)
        roughness = np.minimum(measured.moves / self.units[View.ROUGHNESS], LIMIT) - 1
        roughness[measured.is_resting] = 0
        return np.stack([levels, misses, roughness], dtype=np.float32)


def _past(levels: np.ndarray, batch: Batch) -> np.ndarray:
    heeded = zeroed(levels).clip(-HEEDED, HEEDED).astype(np.float32)
    sums = batch.sums("levels", heeded, max(LAGS))
    return np.vstack([sums.mean(lag, ago=1) for lag in LAGS])
