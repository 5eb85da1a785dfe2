"""All that the checks have against a batch of rows. Scores, reasons and charts read this."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyodd.checks.check import Check, Evidence
from whyodd.columns import Cells


@dataclass(frozen=True, eq=False)
class Assessment:
    cells: Cells
    checks: tuple[Check, ...]
    evidence: tuple[Evidence, ...]  # one for each check
    scores: np.ndarray  # (rows,)
    is_quieted: np.ndarray | None = None  # (rows,): flagged, had no verdict quieted it

    @property
    def quieted(self) -> int:
        return 0 if self.is_quieted is None else int(self.is_quieted.sum())

    @cached_property
    def objections(self) -> np.ndarray:
        """The nats against each cell (judged columns, rows)."""
        zeros = np.zeros((len(self.cells.columns), len(self.cells)), np.float32)
        return _added(zeros, (part.cells for part in self.evidence))

    @cached_property
    def cell_scores(self) -> np.ndarray:
        """(judged columns, rows): the objections, plus each cell's part in its row's error."""
        pairs = zip(self.checks, self.evidence, strict=True)
        errors = (check.errors(self.cells, evidence) for check, evidence in pairs)
        return _added(self.objections.copy(), errors)

    def joined(self, other: "Assessment") -> "Assessment":
        evidence = tuple(map(Evidence.joined, self.evidence, other.evidence))
        scores = np.append(self.scores, other.scores)
        cells, is_quieted = self.cells.joined(other.cells), None
        if self.is_quieted is not None and other.is_quieted is not None:
            is_quieted = np.append(self.is_quieted, other.is_quieted)
        return Assessment(cells, self.checks, evidence, scores, is_quieted)

    def take(self, rows: np.ndarray) -> "Assessment":
        evidence = tuple(part.take(rows) for part in self.evidence)
        is_quieted = None if self.is_quieted is None else self.is_quieted[rows]
        cells = self.cells.take(rows)
        part = Assessment(cells, self.checks, evidence, self.scores[rows], is_quieted)
        if "cell_scores" in vars(self):  # they are costly, so those at hand are passed on
            vars(part)["cell_scores"] = self.cell_scores[:, rows]
        return part


def _added(total: np.ndarray, parts: Iterable[np.ndarray | None]) -> np.ndarray:
    for part in parts:
        if part is not None:
            total[: len(part)] += part
    return total
