"""Joins all the evidence on a row into one score. One clean row in 10**s scores above s.

The blend ranks rows well, but the normal values of a skewed column rank high too. Signals flag
well, but a weak one says little about a row's rank. So each gets a share of the false alarms, and
is scored against that share. A row has its rank's score, unless a signal gives it more.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from whyodd.checks.check import Certain, Chance, Evidence, Measure, Signal
from whyodd.scoring.blend import Blend, belief_in_conflicts, total
from whyodd.scoring.calibration import Calibration
from whyodd.series.alarm import alarm_nats, decisive

BUDGET = 0.75  # of the false alarms. The rest is a margin, since every tail is an estimate
# Signals share the budget by these weights, which were set by hand. Summed rarity gets little,
# since on real tables it flags many right rows.
WEIGHTS = {"extreme": 50, "rank": 20, "rarity": 1}
OTHER_WEIGHT = 10  # of any other signal
BELIEVED_WEIGHT = 200  # more for surprise, at full belief in conflicts
# Model files of format 2 stored no shares, and had these.
FORMAT_2_SHARES = {"extreme": 0.5, "miss": 0.1, "amount": 0.1, "duration": 0.1}

# For `lifted`. They were chosen on the benchmark suites.
WEAK, STRONG = 2.25, 3.0  # scores. The second is the default threshold
EXTRAPOLATED = 0.25  # the part of a score above `STRONG` that counts whatever the row's rank

# A log drifts on from the rows that were fitted. So a row alone must score this much to be flagged:
LOG_MEASURE_SCORE = 5.0  # by a `Measure`, which was calibrated on blocks of time
LOG_CHANCE_SCORE = 9.0  # by a `Chance`


@dataclass(frozen=True, eq=False)
class Combiner:
    calibrations: Mapping[str, Calibration]  # of "rank" and each `Measure`, at its share
    blend: Blend | None = None  # a published method has none
    in_log: bool = False
    shares: Mapping[str, float] = field(default_factory=FORMAT_2_SHARES.copy)

    @classmethod
    def fit(cls, evidence: Sequence[Evidence], trusted: bool) -> Self:
        """From the evidence on rows that the checks did not learn from."""
        signals = [signal for signal in _signals(evidence) if not isinstance(signal, Certain)]
        if all(part.distance is None for part in evidence):
            return cls._of_published_method(signals[0], trusted)
        belief = 0 if trusted else belief_in_conflicts(evidence)
        blend = Blend() if trusted else Blend.fit(evidence, belief)
        shares = shares_of(["rank", *(signal.name for signal in signals)], belief)
        # Outliers have a rank like any other row, so none is set aside here.
        curves = {"rank": Calibration.fit(blend.oddness(evidence), trusted=True)}
        for signal in signals:
            if isinstance(signal, Measure):
                curves[signal.name] = _calibration(signal, trusted, belief)
        calibrations = {name: curve.at_share(shares[name]) for name, curve in curves.items()}
        return cls(calibrations, blend, shares=shares)

    @classmethod
    def _of_published_method(cls, error: Signal, trusted: bool) -> Self:
        if trusted:
            curve, share = Calibration.fit(error.values, trusted), 1.0
        else:  # a network's errors rise steeply past the bulk, about twice as often as a tail says
            curve, share = Calibration.of_any_shape(error.values, of_logs=True), 0.5
        return cls({error.name: curve.at_share(share)}, shares={error.name: share})

    def __call__(self, evidence: Sequence[Evidence]) -> np.ndarray:
        signals = _signals(evidence)
        certain = np.max([self._score(s) for s in signals if isinstance(s, Certain)], 0)
        by_chance = [signal for signal in signals if not isinstance(signal, Certain)]
        if self.in_log and self.blend:
            return np.maximum(certain, self._of_a_log_row(by_chance))
        scores = np.max([self._score(signal) for signal in by_chance], 0)
        if self.blend:
            scores = lifted(self.calibrations["rank"](self.blend.oddness(evidence)), scores)
        # Of two rows that break one rule, the odder comes first. The tie is broken downwards, so
        # that two scores below a threshold never add up to a flag.
        return np.maximum(certain - 1e-4 / (1 + scores), scores)

    def _of_a_log_row(self, signals: list[Signal]) -> np.ndarray:
        """A log is ranked by its history. A row alone has a say only where it is far out."""
        needed = [LOG_CHANCE_SCORE if isinstance(s, Chance) else LOG_MEASURE_SCORE for s in signals]
        levels = [self._score(s) / score for s, score in zip(signals, needed, strict=True)]
        return alarm_nats(decisive(np.max(levels, 0))) / np.log(10)

    def errors(self, evidence: Sequence[Evidence]) -> np.ndarray:
        """The method's measure of each row, before it is calibrated."""
        return np.exp(self.blend.oddness(evidence)) if self.blend else total(evidence, "row_errors")

    def _score(self, signal: Signal) -> np.ndarray:
        if calibration := self.calibrations.get(signal.name):
            return calibration(signal.values)
        nats = signal.values.astype(np.float64)
        if isinstance(signal, Chance):  # Bonferroni's correction
            nats -= np.log(signal.tests / self.shares[signal.name])
        return np.maximum(nats, 0) / np.log(10)


def shares_of(names: Sequence[str], belief: float) -> dict[str, float]:
    """The part of the false alarms that each of a model's signals may spend.

    >>> shares_of(["extreme", "rank", "new"], belief=0)  # weights of 50, 20 and 10
    {'extreme': 0.46875, 'rank': 0.1875, 'new': 0.09375}
    """
    weights = {name: float(WEIGHTS.get(name, OTHER_WEIGHT)) for name in names}
    if "surprise" in weights:  # false alarms are best spent where the outliers are
        weights["surprise"] += BELIEVED_WEIGHT * belief
    whole = sum(weights[name] for name in names)
    return {name: BUDGET * weight / whole for name, weight in weights.items()}


def lifted(rank: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """A row's score, from that of its rank and that of its strongest signal.

    A signal is phased in between `WEAK` and `STRONG`. Beyond that its chance is extrapolated, so
    the excess counts in full only as far as the rank bears it out. The result is never above the
    larger of the two, and so keeps the false-alarm rate.

    >>> lifted(rank=np.array([1, 1, 1, 1, 1, 0]), signal=np.array([2, 2.75, 3, 4, 11, 11])).tolist()
    [1.0, 2.0, 3.0, 4.0, 6.0, 5.0]
    """
    excess = np.maximum(signal - STRONG, 0)
    credited = np.minimum(excess, rank + EXTRAPOLATED * excess)
    return np.maximum(rank, np.interp(signal, [WEAK, STRONG], [0, STRONG]) + credited)


def _calibration(signal: Measure, trusted: bool, belief: float) -> Calibration:
    # A sum of nats has a tail of about scale 1, however mild the rows at hand are.
    curve = Calibration.fit(signal.values, trusted, least_scale=0.85)
    if trusted or (signal.name == "surprise" and belief > 0):
        return curve
    # Nothing says that the rows in a long tail are outliers, so that tail is taken to be normal.
    return curve.capped(Calibration.of_any_shape(signal.values))


def _signals(evidence: Sequence[Evidence]) -> list[Signal]:
    return [signal for part in evidence for signal in part.signals]
