"""From departures to an alarm level: 0 for a usual row, and 1 where one in 1,000 is flagged."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.series.gauges import QUICK, Departure
from whyodd.series.memory import Batch

# These were chosen on half of the public logs; see docs/log-model.md.
BLOCK = 64  # rows
PEAKS = 0.75  # the quantile of the blocks' peaks that is taken. The rest may hold faults
BROAD, NARROW = 2.25, 2.2  # times that peak, at which the level is 1
DWELL = 6  # rows for which the departure must be lower, before an alarm falls
ENDS, RETURNS = 0.35, 0.6  # a fault ends below ENDS, and resumes above RETURNS
SPIKE = 4.5  # a z-score
REFUTED = 24  # rows for which a refuted window stays out, since a forecast echoes a fault
AFTERMATH = 0.65  # the most for a row whose only fault is to follow one
RISES, SPAN, LINGER = 3, 96, 24  # an alarm that rises so often in so many rows stays up for so many
RECENT, MOST_UNREST = 512, 1.4  # see `_unrest`


class AlarmRange(NamedTuple):
    """A measure's usual value, and how far above that an alarm begins."""

    usual: float
    reach: float

    @classmethod
    def fit(cls, values: np.ndarray, margin: float, least: float) -> Self:
        """By the peaks of blocks of time, since one disturbance raises many rows."""
        size = max(min(BLOCK, len(values) // 5), 1)
        peaks = values[len(values) % size :].reshape(-1, size).max(1)
        usual = float(np.median(values))
        return cls(usual, margin * max(float(np.quantile(peaks, PEAKS)) - usual, least))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.usual) / self.reach


class Alarm(NamedTuple):
    typical: float  # departure in the short windows
    broad: AlarmRange  # of all sensors together
    narrow: AlarmRange  # of the one that is farthest out
    adapts: bool = False  # whether a row need only be as calm as the last few were

    @classmethod
    def fit(cls, departure: Departure, batch: Batch, adapts: bool) -> Self:
        quick = departure.mean(departure.lengths <= QUICK)
        typical = max(float(np.median(quick)), 0.05)
        unrest = _unrest(quick / typical, batch, adapts)
        broad = AlarmRange.fit(quick / unrest, BROAD, least=0.1)
        narrow = AlarmRange.fit(departure.narrow.max(0) / unrest, NARROW, least=1)
        return cls(typical, broad, narrow, adapts)

    def __call__(self, departure: Departure, batch: Batch) -> np.ndarray:
        short, long = departure.lengths <= QUICK, departure.lengths**0.25
        unrest = _unrest(departure.mean(short) / self.typical, batch, self.adapts)
        is_refuted = departure.is_refuted | (
            _after_spike(departure, batch) & (departure.lengths > 1)
        )
        # Noise lets a refuted window pass now and then, so it stays out for some rows.
        is_current = batch.sums("refuted", is_refuted, REFUTED).mean(REFUTED) == 0

        def level(weights: np.ndarray, counted: np.ndarray | bool = True) -> np.ndarray:
            """By the windows that are `counted`, with a weight for each length."""
            narrow = (departure.narrow * is_current * counted).max(0)
            broad = self.broad(departure.mean(weights * counted) / unrest)
            return np.maximum(broad, decisive(self.narrow(narrow / unrest)))

        levels = _hysteresis(level(short), level(long), batch)
        # The windows that still hold a fault which is over can only rank a row.
        present, any_refuted = level(long, is_current), ~is_current.all(0)
        ends = any_refuted & (present < ENDS) & (levels > 1)
        # The fewer windows a level rests on, the noisier it is.
        sureness = np.sqrt((is_current & short).sum(0) / short.sum())
        is_back = sureness * level(short, is_current & short) > RETURNS
        afresh = is_back | (levels < AFTERMATH / 2)
        is_over = batch.filled("over", np.select([ends, afresh], [1.0, 0.0], np.nan)) == 1
        faded = AFTERMATH * np.tanh(levels / AFTERMATH)
        ceilings = np.select(
            [is_over, any_refuted], [faded, np.maximum(present / ENDS, faded)], np.inf
        )
        current = np.minimum(levels, ceilings)
        return np.maximum(
            current,
            np.where(_comes_and_goes(current > 1, batch), np.minimum(levels, 1.05), -np.inf),
        )


def alarm_nats(levels: np.ndarray) -> np.ndarray:
    """Minus the log of the chance that a clean row is as high."""
    return np.logaddexp(0, levels * np.log(999))


def decisive(levels: np.ndarray) -> np.ndarray:
    """For a measure that flags well but ranks badly: it has a say only from about 1."""
    return 1 + np.minimum(4 * (levels - 1), 0.3 * (levels - 1))


def _hysteresis(raises: np.ndarray, holds: np.ndarray, batch: Batch) -> np.ndarray:
    """Each level is the one before, but at least `raises`, and at most the highest recent hold."""
    recent, places, starts = batch.with_past("holds", holds, DWELL)
    lately = recent[np.maximum(places - np.arange(DWELL)[:, None], starts)].max(0)
    bounds, step = np.stack([raises, np.maximum(lately, raises)]), 1
    bounds[:, batch.firsts] = batch.last("alarm", raises, 0).clip(*bounds[:, batch.firsts])
    while step < len(raises):  # two clips in a row make one, so the reach doubles in each pass
        bounds[:, step:] = bounds[:, :-step].clip(*bounds[:, step:])
        step *= 2
    return batch.keep("alarm", bounds[0])


def _after_spike(departure: Departure, batch: Batch) -> np.ndarray:
    """One odd row after calm ones is over with the next, though it may be too small to refute."""
    alone, farthest = departure.narrow[0], departure.narrow.max(0)
    spike = alone * (batch.before("farthest", farthest, default=0) < SPIKE)
    return batch.before("spike", spike) > np.maximum(1.4 * alone, SPIKE)


def _comes_and_goes(is_up: np.ndarray, batch: Batch) -> np.ndarray:
    """An alarm that keeps rising again is one fault, which stays flagged through its lulls."""
    rises = is_up & ~batch.before("up", is_up, default=False)
    sums = batch.sums("rises", np.stack([rises, is_up]), SPAN)
    return (sums.mean(SPAN)[0] * SPAN > RISES - 0.5) & (sums.mean(LINGER)[1] > 0)


def _unrest(departures: np.ndarray, batch: Batch, adapts: bool) -> np.ndarray:
    """A machine that has been unsettled for long must do somewhat more to raise an alarm.

    Daily figures have calm and stormy times, so there the last rows set the whole scale.
    """
    logs = batch.sums("unrest", np.log(departures + 1e-3).astype(np.float32), RECENT)
    if adapts:
        return np.exp(logs.mean(QUICK, ago=1)).clip(1)
    return np.exp(logs.mean(RECENT) / 2 - 0.1).clip(1, MOST_UNREST)
