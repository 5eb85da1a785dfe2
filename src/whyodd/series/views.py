"""Three views of each sensor, all 0 on average: its level, its forecast's miss, its roughness."""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from whyodd.series.baseline import Habits
from whyodd.series.blocks import mean_of_known, ridge, zeroed
from whyodd.series.readings import Steps
from whyodd.series.rolling import RollingSum

LAGS = 1, 4, 16  # a forecast reads every sensor's means over so many rows
HEEDED = 10.0  # usual spreads. A wilder reading would skew the forecasts of all other sensors
PENALTY = 10.0
LIMIT = 1e5  # in usual spreads. Running sums would lose their precision to more


class View(IntEnum):
    LEVEL = 0
    MISS = 1
    ROUGHNESS = 2


class Views(NamedTuple):
    """From a measure less its baseline, the residual, to (views, sensors, rows)."""

    units: np.ndarray  # (views, sensors, 1): what 1 is in each view
    forecast: np.ndarray  # (sensors, lags x sensors)

    @classmethod
    def fit(cls, steps: Steps, residuals: np.ndarray, habits: Habits) -> tuple[Self, np.ndarray]:
        """Also the views of these rows, block by block as if they were new."""
        # A sensor that never moved here is measured in a small part of its column's unit.
        spread = np.sqrt(mean_of_known(np.square(residuals))).clip(1e-3 * ~habits.wanders[:, None])
        moves = np.abs(habits.strides(steps))
        units = np.stack([spread, spread, mean_of_known(moves)]).clip(1e-9)
        levels = residuals / units[View.LEVEL]
        weights, forecasts = ridge(
            _past(levels, RollingSum(max(LAGS) + 1)), zeroed(levels), PENALTY
        )
        views = cls(units, weights.astype(np.float32))
        return views, views._stacked(levels, forecasts, moves)

    def __call__(
        self, residuals: np.ndarray, strides: np.ndarray, rolling: RollingSum
    ) -> np.ndarray:
        levels = (residuals / self.units[View.LEVEL]).clip(-LIMIT, LIMIT).astype(np.float32)
        return self._stacked(levels, self.forecast @ _past(levels, rolling), np.abs(strides))

    def _stacked(self, levels: np.ndarray, forecasts: np.ndarray, moves: np.ndarray) -> np.ndarray:
        # No forecast is fair to a sensor whose last reading is unknown.
        misses = np.where(np.isnan(moves), np.nan, levels - forecasts)
        roughness = np.minimum(moves / self.units[View.ROUGHNESS], LIMIT) - 1
        return np.stack([levels, misses, roughness], dtype=np.float32)


def _past(levels: np.ndarray, rolling: RollingSum) -> np.ndarray:
    sums = rolling.extend(zeroed(levels).clip(-HEEDED, HEEDED))
    return np.vstack([sums.mean(lag, ago=1) for lag in LAGS])
