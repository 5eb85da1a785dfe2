"""Subspaces: the sets of columns in which one row is odd, and those that many rows share."""

import math
from collections import Counter
from dataclasses import dataclass

import polars as pl

from whyodd.checks.check import CLEAR
from whyodd.findings.faults import NEAR_TOP, Fault

ALIKE = 0.6  # subspaces that share this much of their columns are one pattern


@dataclass
class Subspace:
    """Faults that are one story. The first is the likeliest culprit; the rest contradict it."""

    faults: list[Fault]

    @property
    def columns(self) -> list[int]:
        odd = [fault.column for fault in self.faults]
        return list(dict.fromkeys([*odd, *self.faults[0].given]))

    def is_culprit(self, fault: Fault) -> bool:
        """Whether this cell is clearly the wrong one, and not those that it contradicts."""
        return all(other is fault or other.strength + 0.5 < fault.strength for other in self.faults)


def subspaces(faults: list[Fault]) -> list[Subspace]:
    """Group one row's faults, strongest first."""
    explained = [fault for fault in faults if fault.expected]
    groups: list[Subspace] = []
    for fault in sorted(explained or faults, key=lambda fault: -fault.strength):
        for group in groups:
            lead = group.faults[0]
            if fault.column in lead.given:
                group.faults.append(fault)
                break
            if any(member.column in fault.given for member in group.faults):
                break  # an odd value misleads the columns that rest on it
        else:
            groups.append(Subspace([fault]))
    # Beside a clear story, a weak one is no part of the reason.
    strengths = [math.hypot(*(fault.strength for fault in group.faults)) for group in groups]
    cut = min(CLEAR, NEAR_TOP * max(strengths))
    return [group for group, strength in zip(groups, strengths, strict=True) if strength >= cut]


def merge_patterns(cells: pl.DataFrame) -> pl.DataFrame:
    """Name each odd cell's `pattern` after the most frequent subspace that is like its own.

    `cells` is `Findings.cells`, or those of several batches joined. Its `subspace` is dropped,
    and its `is_sure` becomes the last column, `apply`.
    """
    rows = Counter(map(tuple, cells.unique(["row", "subspace"])["subspace"].to_list()))
    leaders: dict[str, list[tuple[str, ...]]] = {}  # column -> the patterns that hold it
    names = {}
    for subspace in sorted(rows, key=lambda subspace: (-rows[subspace], -len(subspace), subspace)):
        rivals = [leader for column in subspace for leader in leaders.get(column, ())]
        leader = max(rivals, key=lambda rival: _likeness(rival, subspace), default=())
        if _likeness(leader, subspace) < ALIKE:
            leader = subspace
            for column in subspace:
                leaders.setdefault(column, []).append(subspace)
        names[subspace] = ", ".join(leader)
    patterns = [names[tuple(subspace)] for subspace in cells["subspace"].to_list()]
    apply = pl.col("is_sure") & pl.col("suggested").is_not_null()
    return (
        cells.with_columns(subspace=pl.Series(patterns, dtype=pl.String), apply=apply)
        .rename({"subspace": "pattern"})
        .drop("is_sure", "cause", strict=False)
    )


def _likeness(first: tuple[str, ...], second: tuple[str, ...]) -> float:
    return len(set(first) & set(second)) / len(set(first) | set(second))


def summarise_patterns(cells: pl.DataFrame) -> pl.DataFrame:
    """From merged cells: each `pattern` with its `rows` (a list), the most frequent first."""
    patterns = cells.group_by("pattern").agg(rows=pl.col("row").unique().sort())
    return patterns.sort(pl.col("rows").list.len(), "pattern", descending=[True, False])
