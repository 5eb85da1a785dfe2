"""From a signal to scores that read as false-alarm rates.

A quantile of the signal would flag a fixed share of every table. So the normal rows are found
first: the bulk, widened over every row that its tail can explain. That tail then says how often a
normal row is as odd as any given one.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from whyodd.distributions.groups import Sample, sort_out
from whyodd.distributions.tails import PRIOR

# These were set by hand, and are checked on clean tables by `benchmarks/flags.py`.
TAIL = 0.2  # the share of the normal rows that an exponential tail is fitted to
WIDEN_AT = 0.5  # a row joins the normal ones if this many of them are expected to be as odd
FEW_ROWS = 6  # a tail that rests on so few rows is taken to be twice as long
FAR = 4.0  # nats above a signal that is mostly constant, past which rows are no tail of it
KNOTS = 24
RATES = 10 ** -np.arange(0.75, 5.1, 0.25)  # at which trusted rows' quantiles bound the curve


@dataclass(frozen=True)
class Calibration:
    """A rising curve from signals to scores: a clean row passes score s once in 10**s rows."""

    signals: list[float]
    log_odds: list[float]  # that a clean row is below each of `signals`
    scale: float  # of the exponential tail past the last of them

    @classmethod
    def fit(cls, signals: np.ndarray, trusted: bool, least_scale: float = 1e-3) -> "Calibration":
        """`trusted` says that every row is normal. The tail is no shorter than `least_scale`."""
        ordered = np.sort(signals.astype(np.float64))
        normal = ordered if trusted else _normal_rows(ordered, least_scale)
        start, scale = _tail(normal, least_scale)
        knots = np.unique(normal[np.linspace(0, start, KNOTS).astype(int)])
        below = np.minimum(np.searchsorted(normal, knots, "right"), start + 1)
        log_odds = scipy.special.logit(below / (len(normal) + 1))
        if trusted:
            # At most a share r of new rows pass the order statistic of rank (1 - r)(n + 1).
            rates = RATES[(len(normal) + 1) * RATES >= 1]
            rates = rates[-scipy.special.logit(rates) > log_odds[-1]]
            seen = normal[np.ceil((1 - rates) * (len(normal) + 1) - 1e-9).astype(int) - 1]
            # So wherever that lies past the fitted tail, the curve moves out to it.
            tail = knots[-1] + scale * (-scipy.special.logit(rates) - log_odds[-1])
            knots = np.append(knots, tail + np.maximum.accumulate(np.maximum(seen - tail, 0)))
            log_odds = np.append(log_odds, -scipy.special.logit(rates))
        return cls(knots.tolist(), log_odds.tolist(), scale)

    @classmethod
    def of_any_shape(cls, signals: np.ndarray, of_logs: bool = False) -> "Calibration":
        """As `Margins` fits a column: a long tail is normal, and only a gap makes outliers."""
        ordered = np.sort(signals.astype(np.float64))
        least_width = 3 * of_logs  # a network's errors come in lumps, so a gap has to be wide
        sample = Sample(ordered, of_logs=of_logs, least_width=least_width, habit=1)
        groups = sort_out({0: sample}, trusted=False)[0].groups
        if groups[0].is_steady:
            # A signal that is mostly 0 has a tail only if some rows lie just above that.
            groups = [g for g in groups if g.values[len(g.values) // 10] < groups[0].centre + FAR]
        top = max(groups, key=lambda group: group.centre)
        upper, rows = top.tails[1], sum(len(group.values) for group in groups) + 1
        distances = upper.unit * np.geomspace(0.1, 1e3, 3 * KNOTS)
        beyond = np.maximum(upper.expected_beyond(distances, PRIOR), upper.seen_beyond(distances))
        # Up to the centre the rows above each knot are counted. Past it, the tail gives them.
        lower = np.unique(ordered[ordered <= top.centre][:: len(ordered) // KNOTS + 1])
        counted = np.maximum(rows - 0.5 - np.searchsorted(ordered, lower), beyond[0])
        knots, above = np.append(lower, top.centre + distances), np.append(counted, beyond)
        return cls(knots.tolist(), np.log(rows / above - 1).tolist(), scale=float(distances[-1]))

    def at_share(self, share: float) -> "Calibration":
        """For a signal that may spend only this share of the false alarms."""
        return replace(self, log_odds=(np.array(self.log_odds) + np.log(share)).tolist())

    def capped(self, other: "Calibration") -> "Calibration":
        """The lower of two curves."""
        knots = np.union1d(self.signals, other.signals)
        log_odds = np.minimum(self._log_odds(knots), other._log_odds(knots))
        return Calibration(knots.tolist(), log_odds.tolist(), max(self.scale, other.scale))

    def __call__(self, signals: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, self._log_odds(signals.astype(np.float64))) / np.log(10)

    def _log_odds(self, signals: np.ndarray) -> np.ndarray:
        outside = signals - np.clip(signals, self.signals[0], self.signals[-1])
        return np.interp(signals, self.signals, self.log_odds) + outside / self.scale


def _normal_rows(ordered: np.ndarray, least_scale: float) -> np.ndarray:
    """Starts from the rows within Tukey's upper fence."""
    low, high = np.quantile(ordered, [0.25, 0.75])
    kept = int(np.searchsorted(ordered, high + 1.5 * (high - low), "right"))
    while True:
        start, scale = _tail(ordered[:kept], least_scale)
        reach = ordered[start] + scale * np.log((kept - start) / WIDEN_AT)
        widened = int(np.searchsorted(ordered, reach, "right"))
        if widened <= kept:
            return ordered[:kept]
        kept = widened


def _tail(ordered: np.ndarray, least_scale: float) -> tuple[int, float]:
    """The rank at which the tail starts, and its scale."""
    start = max(min(int((1 - TAIL) * len(ordered)), len(ordered) - 4) - 1, 0)
    excess = ordered[start:] - ordered[start]
    # A quantile, since a mean would grow with each outlier let in, and then let in more.
    scale = np.quantile(excess, 0.75) / np.log(4)
    return start, max(float(scale), least_scale) * (1 + FEW_ROWS / len(excess))
