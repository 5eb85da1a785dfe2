"""The cells that a row shares with the rows marked as problems. They are its reason."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Priority
from whyodd.columns import Cells
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.verdicts.bins import TAILS, Bins, binned, places_of

SIMILAR = "similar"  # the kind of such a finding
NEAR = 0.5  # in normal scores: numbers this close count as shared
MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Resemblance(Check):
    priority = Priority.VERDICT

    bins: tuple[Bins, ...]
    counts: tuple[np.ndarray, ...]  # for each column (2, bins): the fine rows, then the problems

    @classmethod
    def start(cls, bins: tuple[Bins, ...]) -> Self:
        return cls(bins, tuple(np.zeros((2, len(column.shares)), np.int32) for column in bins))

    def counted(self, cells: Cells, is_problem: np.ndarray, times: int = 1) -> Self:
        """With these rows counted, or with `times=-1` taken back."""
        counts = tuple(tally.copy() for tally in self.counts)
        for tally, codes in zip(counts, binned(self.bins, cells), strict=True):
            np.add.at(tally, (is_problem[codes >= 0].astype(int), codes[codes >= 0]), times)
        return replace(self, counts=tuple(tally.clip(0) for tally in counts))

    def assess(self, cells: Cells) -> Evidence:
        nats, places = np.zeros_like(cells.values), places_of(cells)
        for bins, bin_nats, codes in zip(
            self.bins, self._nats, binned(self.bins, cells), strict=True
        ):
            if bins.name in places:
                nats[places[bins.name]] = np.where(codes >= 0, bin_nats[codes], 0)
        return Evidence(nats)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        rows = cells.take(places[:, 1])
        nats, found = self.assess(rows).cells, Expectations()
        assert nats is not None
        for row, row_nats in enumerate(nats.T):
            best = np.argsort(-row_nats, kind="stable")[:MOST_NAMED]
            named = best[row_nats[best] >= row_nats[best[0]] / 2].tolist()
            facts = ", ".join(
                f"{cells.columns[c].name} is {cells.columns[c].show(rows.typed(c)[[row]])[0]}"
                for c in named
            )
            statement = f"similar to rows that were marked as problems: {facts}"
            found.append(Expectation(given=tuple(named[1:]), kind=SIMILAR, statement=statement))
        return found

    @cached_property
    def _nats(self) -> list[np.ndarray]:
        """For each bin: how unlikely it is that so many of the problems lie near it by chance."""
        found = []
        for bins, counts in zip(self.bins, self.counts, strict=True):
            near = np.eye(len(bins.shares))
            if len(bins.edges):
                usual = slice(len(TAILS), len(near) - 1 - len(TAILS))  # a far bin is near no other
                at = bins.positions[usual]
                near[usual, usual] = np.abs(at - at[:, None]) <= NEAR
            else:
                near[-2, -2] = 0  # two rare levels are not the same level
            fine, problems = counts @ near
            # What the fine rows share as well sets no problem apart.
            chance = np.maximum(bins.shares @ near, fine / (counts[0].sum() + 2)).clip(max=1)
            found.append(
                -np.log(scipy.special.bdtrc(problems - 1, counts[1].sum(), chance).clip(1e-300))
            )
        return found
