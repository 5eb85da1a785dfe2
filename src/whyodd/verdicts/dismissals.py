"""Which later faults a reviewer's "fine" covers.

Said of a row, it covers a broken rule for that very value, and a matter of degree for the same
levels and up to some size. Said of a pattern, it covers any value and any level.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from whyodd.checks.check import CLEAR
from whyodd.scoring.assessment import Assessment
from whyodd.verdicts.cases import ALARM, Case, Story

FAR_WORSE = 3  # times the largest miss that was fine
ANY_VALUE = -1  # in place of a hash, where a whole pattern of broken rules is fine


def widened(case: Case) -> Case:
    """The case as a verdict on its pattern keeps it."""
    return case._replace(levels=(), value=None if case.value is None else ANY_VALUE)


class Dismissals:
    def __init__(self, fine: Iterable[Case], problems: Iterable[Case] = ()) -> None:
        self._fine, self._problems = _Index(fine), _Index(problems)

    def cover(self, story: Story) -> bool:
        """One of its faults must be known to be fine, and none may be in doubt."""
        answers = [self._is_fine(case) for case in story]
        return True in answers and False not in answers

    def _is_fine(self, case: Case) -> bool | None:
        """None if no verdict speaks of it, and it may be only the other side of a conflict."""
        if any(problem.size <= case.size for problem in self._problems.about(case)):
            return False
        if sizes := [fine.size for fine in self._fine.about(case)]:
            return case.size <= FAR_WORSE * max(sizes)
        return None if case.given and case.value is None else False


class _Index:
    """The cases of some verdicts, to be looked up."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._cases: dict[tuple[str, int | None], list[Case]] = defaultdict(list)
        for case in set(cases):
            self._cases[case.column, case.value].append(case)

    def about(self, case: Case) -> list[Case]:
        """Those that speak of `case`."""
        valueless = [known for known in self._like(case, None) if _same_levels(known, case)]
        if case.value is None:
            return valueless
        # Release 0.2.0 kept no values. Its levels serve, where they name every cell of the rule.
        named = [known for known in valueless if _names_every_cell(known)]
        same = [known._replace(size=case.size) for known in (*named, *self._like(case, case.value))]
        return same + self._like(case, ANY_VALUE)

    def _like(self, case: Case, value: int | None) -> list[Case]:
        return [known for known in self._cases.get((case.column, value), ()) if known.is_like(case)]


def _same_levels(known: Case, case: Case) -> bool:
    names = dict(case.levels)
    return all(name not in names or (name, level) in case.levels for name, level in known.levels)


def _names_every_cell(case: Case) -> bool:
    is_valueless = case.kind == "repeat" or (case.kind == "blank" and not case.given)
    return not is_valueless and {case.column, *case.given} <= dict(case.levels).keys()


def aftermath(rows: Assessment, flagged: np.ndarray) -> Iterator[tuple[int, int]]:
    """A log's alarm outlasts its cause. Each row with no cause of its own, and the row before."""
    if (history := rows.cells.context.history) is None:
        return
    signals = [signal for evidence in rows.evidence for signal in evidence.signals]
    is_weak = (history.alarms >= ALARM) & (history.nats.max(0) < 3 * CLEAR)
    is_weak &= np.max([signal.values for signal in signals if signal.name == "rule"], 0) < CLEAR
    order = flagged[np.lexsort((history.places[flagged], history.machines[flagged]))]
    for before, row in pairwise(order.tolist()):
        follows = history.places[row] == history.places[before] + 1
        if follows and is_weak[row] and history.machines[row] == history.machines[before]:
            yield row, before
