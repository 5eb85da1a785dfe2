"""What the tests of actors come to: episodes, and the evidence against each entry's rows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from whyodd.actors.activity import LIMIT, Activity, Keying
from whyodd.columns import Column

GROUP_KINDS = "burst", "spread", "rhythm", "hours"  # those that flag rows
FALSE_EPISODES = 0.02  # that a clean table may have, at the default false-alarm rate
DEFAULT_NATS = np.log(1000)  # which flag a row at that rate
LEAST_NATS = np.log(100)  # below which nothing is told, whatever the rate


class ActorFinding(NamedTuple):
    kind: str
    keying: Keying
    entries: np.ndarray  # of the activity, in time order. For a silence, one of its actor's
    nats: float
    story: str  # what the actor did, as in "has 300 rows in 90 seconds; ..."
    span: tuple[float, float] | None = None  # where the trouble is that rows are absent
    is_of_money: bool = False
    when: str = ""  # if it is about no actor, what its rows share: "on a Sunday"


@dataclass
class ActorFindings:
    activity: Activity
    columns: tuple[Column, ...]  # the schema's judged ones
    found: list[ActorFinding] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.owner = np.full(len(self.activity), -1, np.int32)  # the finding that each entry is in
        self.hints = np.zeros(len(self.activity), np.float32)  # nats that only rank the other rows

    def add(self, finding: ActorFinding) -> None:
        """An entry belongs to the first finding that takes it, so that one cause is told once."""
        if finding.span is None:
            self.owner[finding.entries[self.owner[finding.entries] < 0]] = len(self.found)
        self.found.append(finding)

    def are_new(self, entries: np.ndarray) -> bool:
        """Whether most of their rows are in no finding yet."""
        rows = self.activity["rows"][entries]
        return bool(2 * rows[self.owner[entries] < 0].sum() > rows.sum())

    def column(self, key: str) -> Column:
        return self.columns[self.activity.roles.keys[int(key)]]

    def subjects(self, finding: ActorFinding) -> list[tuple[str, str]]:
        """The column and the value of each key that a finding is about."""
        keys = [key for key in finding.keying if key != LIMIT]
        entry = finding.entries[0] if len(finding.entries) else None
        names = [
            "(not named in the model)" if entry is None else self.activity.name(key, entry)
            for key in keys
        ]
        return [(self.column(key).name, name) for key, name in zip(keys, names, strict=True)]

    def money(self, size: float) -> str:
        assert self.activity.roles.amount is not None
        column = self.columns[self.activity.roles.amount]
        return column.style.write(size, 2 * (size < 1000))  # type: ignore[attr-defined]


def among(nats: np.ndarray, tests: float) -> np.ndarray:
    """The evidence that is left once all the `tests` of a table are counted."""
    return nats - np.log(max(tests, 1) / FALSE_EPISODES) + DEFAULT_NATS
