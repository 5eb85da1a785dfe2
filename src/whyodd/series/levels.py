"""Which level counts as normal: a new machine's own, and a new one that has lasted."""

from typing import NamedTuple

import numpy as np

from whyodd.columns.calendars import DAY
from whyodd.series.blocks import zeroed
from whyodd.series.gauges import QUICK
from whyodd.series.memory import Batch
from whyodd.series.model import SeriesModel
from whyodd.series.views import View

LASTING = 2 * DAY  # for which a new level must hold
LASTING_ROWS = 384, 768  # the least and the most rows that this may be
# In usual spreads. A sensor may creep by so much, or step by so much, and still be well.
CREEP, STEP = 3.0, 12.0
LEAST_STEP = 2.0
DEAD = -0.95  # a roughness


class Shift(NamedTuple):
    views: np.ndarray  # (views, sensors, rows): what now counts as 0 in each
    settles: np.ndarray  # (sensors, rows): whether a new level counts from the next row on


def early_level(measures: np.ndarray, places: np.ndarray, batch: Batch, rows: int) -> np.ndarray:
    """A machine that the fit never saw is held to the mean of its first `rows`."""
    is_counted = ~np.isnan(measures) & (places < rows)
    sums, counts = batch.total("early", np.stack([np.where(is_counted, measures, 0), is_counted]))
    return sums / np.maximum(counts, 1)


def lasting_shift(
    series: SeriesModel, views: np.ndarray, places: np.ndarray, frozen: np.ndarray, batch: Batch
) -> Shift:
    """A level becomes normal if it is steady, plausible and read by a live sensor."""
    third = int(np.clip(LASTING / series.pace.usual, *LASTING_ROWS)) // 3
    sums = batch.sums("lasting", views, 3 * third)
    new, middle, old = (sums.mean(third, ago=part * third) for part in range(3))
    low, high = np.minimum(new, old), np.maximum(new, old)
    level, noise = middle.clip(low, high), np.sqrt(series.gauges.spreads.variance[-1])
    span = np.maximum(high, middle) - np.minimum(low, middle)
    # Wear moves one way. A level that only sways may do so by more.
    is_steady = (span < 3 * noise) | ((level != middle) & (span < np.abs(level) / 2))
    has_stepped = batch.total("steps", (high - low)[View.LEVEL] > LEAST_STEP) > 0
    is_plausible = np.abs(level[View.LEVEL]) < np.where(has_stepped, STEP, CREEP)
    is_live = (new[View.ROUGHNESS] > DEAD) & (frozen < 1)
    counts = is_steady & is_plausible & is_live & (places >= 3 * third)
    latest = zeroed(batch.filled("new level", np.where(counts, level, np.nan)))
    shift = batch.before("shift", latest, default=0)
    # The old level stays normal too, so a row is held to the nearer one.
    is_nearer = shift * (2 * sums.mean(QUICK) - shift) > 0
    return Shift(shift * is_nearer, (np.abs(latest - shift) > 3 * noise).any(0))
