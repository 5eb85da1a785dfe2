"""Joins all the evidence on a row into one score: a clean row passes s once in 10**s rows.

Rows are ranked by a blend of how far they lie from the crowd, how rare their values are and how
much their cells conflict. But that is where the normal values of a skewed column lie too. So the
ranking may spend only a part of the false alarms, and it takes a signal to lift a row past that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from whyodd.checks.check import Certain, Chance, Evidence, Measure, Signal
from whyodd.scoring.calibration import Calibration
from whyodd.series.alarm import alarm_nats, decisive

# A log drifts on from the rows that were fitted. So a row alone must score this much to be flagged:
IN_LOG = 5.0, 9.0  # by a signal that was calibrated on blocks of time, and by any other
RANK_SHARE = 0.15  # of the false alarms. The signals share the rest
SURPRISE_SHARE = 0.6  # of them, in a table where many rows clearly break its relations
RARITY_WEIGHT = 3.0  # of a logarithm of rarity, beside one of the distance
CONFLICT_WEIGHTS = 0.02, 3  # of a nat: where conflicts are mild, and where they stand out
STANDOUT = 8.2  # nats at which the weight is halfway between them
MILD = 0.013  # a belief in conflicts below which they hardly count
FIRM = 0.1  # and one from which they get `SURPRISE_SHARE`
CONVINCING = 2.8  # the score from which a signal says more about a row than its rank does
LIFT = 2.6  # the score that a signal can give in full to a row of the lowest rank


class Blend(NamedTuple):
    """Rarity and conflict count only where they are above the usual."""

    usual_conflict: float
    conflict_weight: float
    usual_rarity: float | None = None  # None leaves rarity out

    def oddness(self, evidence: Sequence[Evidence]) -> np.ndarray:
        rarity = np.log(np.maximum(_total(evidence, "rarity") / (self.usual_rarity or np.inf), 1))
        conflict = np.maximum(_total(evidence, "conflict") - self.usual_conflict, 0)
        far = _total(evidence, "distance") + RARITY_WEIGHT * rarity
        return far + self.conflict_weight * conflict


@dataclass(frozen=True, eq=False)
class Combiner:
    calibrations: Mapping[str, Calibration]  # by signal, and "rank" for the blend
    blend: Blend | None = None  # a published method has none
    in_log: bool = False
    leftover: float = 1.0  # the part of their shares that surprise leaves to the other signals

    @classmethod
    def fit(cls, evidence: Sequence[Evidence], trusted: bool) -> Self:
        """From the evidence on rows that the checks did not learn from."""
        learned = [signal for signal in _signals(evidence) if isinstance(signal, Measure)]
        if all(part.distance is None for part in evidence):
            if trusted:
                return cls({"error": Calibration.fit(learned[0].values, trusted)})
            # A network's errors are level in the crowd and rise steeply at its edge, which a
            # fitted tail understates about twofold.
            own = Calibration.of_any_shape(learned[0].values, of_logs=True)
            return cls({"error": own.at_share(0.5)})

        blend, belief = _fit_blend(evidence, trusted)
        # Every row has its rank, so there all count as normal.
        rank = Calibration.fit(blend.oddness(evidence), trusted=True)
        calibrations = {"rank": rank.at_share(RANK_SHARE)}
        shares = {s.name: _share(s) for s in _signals(evidence) if not isinstance(s, Certain)}
        leftover = 1.0
        if belief >= FIRM and "surprise" in shares:
            # False alarms are best spent where the outliers are. Their total stays the same.
            total = sum(shares.values())
            leftover = (total - SURPRISE_SHARE) / (total - shares["surprise"])
            shares = {name: leftover * share for name, share in shares.items()}
            shares["surprise"] = SURPRISE_SHARE
        for signal in learned:
            # A sum of nats has a tail of about scale 1, however mild the rows at hand are. A longer
            # one is the table's own, unless many rows clearly break its relations.
            curve = Calibration.fit(signal.values, trusted, least_scale=0.85)
            if not trusted and belief < MILD:
                curve = curve.capped(Calibration.of_any_shape(signal.values))
            calibrations[signal.name] = curve.at_share(shares.get(signal.name, 1))
        return cls(calibrations, blend, leftover=leftover)

    def __call__(self, evidence: Sequence[Evidence]) -> np.ndarray:
        signals = _signals(evidence)
        outright = np.max(
            [self._score(signal) for signal in signals if self._is_outright(signal)], 0
        )
        if self.blend is None:
            return outright
        by_chance = [signal for signal in signals if not self._is_outright(signal)]
        if self.in_log:
            return np.maximum(outright, self._of_a_log_row(by_chance))
        rank = self.calibrations["rank"](self.blend.oddness(evidence))
        scores = _lifted(rank, np.max([self._score(signal) for signal in by_chance], 0))
        # Of two rows that break a rule, the odder comes first.
        return np.maximum(outright + (outright > 0) * np.log1p(scores), scores)

    def _of_a_log_row(self, signals: list[Signal]) -> np.ndarray:
        """A log is ranked by its history. A row alone has a say only where it is far out."""
        levels = [self._score(signal) / IN_LOG[isinstance(signal, Chance)] for signal in signals]
        return alarm_nats(decisive(np.max(levels, 0))) / np.log(10)

    def errors(self, evidence: Sequence[Evidence]) -> np.ndarray:
        """The method's own measure of each row, before it is calibrated."""
        if self.blend:
            return np.exp(self.blend.oddness(evidence))
        return _total(evidence, "row_errors")

    def _is_outright(self, signal: Signal) -> bool:
        return isinstance(signal, Certain) or self.blend is None

    def _score(self, signal: Signal) -> np.ndarray:
        if calibration := self.calibrations.get(signal.name):
            return calibration(signal.values)
        nats = signal.values.astype(np.float64)
        if isinstance(signal, Chance):
            nats = nats - np.log(signal.tests / (_share(signal) * self.leftover))
        return np.maximum(nats, 0) / np.log(10)


def _share(signal: Signal) -> float:
    return {"extreme": 0.5, "surprise": 0.2, "rarity": 0.05}.get(signal.name, 0.1)


def _lifted(rank: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """A row's score by its rank, raised to that of its strongest signal if that is convincing."""
    # A weak signal ranks rows worse than the blend does, so it fades out.
    faded = signal * -np.expm1(-(np.minimum(signal / CONVINCING, 2) ** 12))
    # A very strong one is extrapolated, and there the rank has its say again.
    most = LIFT + 3 * rank + faded / 6
    return np.maximum(rank, np.minimum(faded, most))


def _fit_blend(evidence: Sequence[Evidence], trusted: bool) -> tuple[Blend, float]:
    """Also the belief, from 0 to 1, that some rows really break the table's relations."""
    conflict, (least, most) = _total(evidence, "conflict"), CONFLICT_WEIGHTS
    usual = float(np.quantile(conflict, 0.8))
    if trusted:
        return Blend(usual, least), 0
    blend = Blend(usual, 0, float(np.quantile(_total(evidence, "rarity"), 0.9)) + 0.1)
    # Every table has mild conflicts, and far rows have stronger ones. But where rows that look
    # ordinary have conflicts that stand out, some really break the table's relations.
    far = blend.oddness(evidence)
    ordinary = np.sort(conflict[far <= np.quantile(far, 0.85)])
    standout = ordinary[-max(len(ordinary) // 100, 1) :].mean() - np.quantile(ordinary, 0.8)
    belief = float(1 - 1 / (1 + (standout / STANDOUT) ** 16))
    weight = least + most * belief
    return blend._replace(usual_conflict=usual * (1 - belief), conflict_weight=weight), belief


def _total(evidence: Sequence[Evidence], field: str) -> np.ndarray:
    """Over the checks that give this part of `Evidence`."""
    parts = [part for own in evidence if (part := getattr(own, field)) is not None]
    return sum(parts, np.zeros(len(_signals(evidence)[0].values)))


def _signals(evidence: Sequence[Evidence]) -> list[Signal]:
    return [signal for part in evidence for signal in part.signals]
