"""A first payment to a new vendor that is far above other first payments."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.actors.activity import Activity, KeyOrder
from whyodd.actors.deviations import normal_nats
from whyodd.actors.findings import LEAST_NATS, ActorFinding, ActorFindings, among
from whyodd.columns.hashing import bits_for, look_up, shortened
from whyodd.thresholds import COMMON_ROWS

SETTLED = 0.25  # the share of a table's rows after which an actor that first appears is new
LEAP = 2.5  # times nearly all other first payments


class Newcomers(NamedTuple):
    known: np.ndarray  # the sorted hashes of the fitted table's actors
    bits: int
    centre: float  # of the logarithms of first payments
    spread: float
    high: float  # that 98% of them stay within

    @classmethod
    def fit(cls, activity: Activity) -> Self | None:
        if activity.roles.amount is None or not activity.roles.keys:
            return None
        grouping, firsts = _firsts(activity)
        # Where few are new, the first payments of the old ones must do.
        is_new = firsts >= SETTLED * len(activity)
        amounts = activity["largest"][firsts[is_new] if is_new.sum() >= 50 else firsts]
        if len(logs := np.log(amounts[amounts > 0])) < 4 * COMMON_ROWS:
            return None
        centre, upper, high = np.quantile(logs, [0.5, 0.9, 0.98], method="lower").round(1).tolist()
        bits, spread = bits_for(len(firsts)), max(upper - centre, 0.1) / 1.28
        return cls(shortened(grouping.hashes, min(bits, 36)), min(bits, 36), centre, spread, high)

    def find(self, findings: ActorFindings, is_later: bool) -> None:
        activity = findings.activity
        grouping, firsts = _firsts(activity)
        if is_later:
            firsts = firsts[look_up(self.known, grouping.hashes, self.bits) < 0]
        else:
            firsts = firsts[firsts >= SETTLED * len(activity)]
        logs = np.log(np.maximum(activity["largest"][firsts], 1e-9))
        # A newcomer is rare, so it may have the false alarms of many rows.
        nats = among(normal_nats((logs - self.centre) / self.spread), len(firsts) / 10)
        for place in np.flatnonzero((nats > LEAST_NATS) & (logs > self.high + np.log(LEAP))):
            entries, size = firsts[[place]], findings.money(np.exp(logs[place]))
            story = f"is new, and its first amount is {size}; "
            story += f"98% of first amounts are at most {findings.money(np.exp(self.high))}"
            if findings.are_new(entries):
                findings.add(
                    ActorFinding("burst", ("0",), entries, nats[place], story, is_of_money=True)
                )


def _firsts(activity: Activity) -> tuple[KeyOrder, np.ndarray]:
    """Also the entry in which each actor first appears."""
    grouping = activity.windows(("0",), activity.roles.windows[0]).grouping
    return grouping, grouping.order[np.flatnonzero(np.diff(grouping.codes, prepend=-1))]
