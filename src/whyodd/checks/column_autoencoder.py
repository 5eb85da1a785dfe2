"""Conflicts: cells that the rest of their row speaks against. See `networks.column_network`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whyodd.checks.check import Check, Evidence, Expectation, Signal
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Cells
from whyodd.context.usual import Ranges, Usual, likeliest
from whyodd.networks import Weights, column_network, folds
from whyodd.networks.column_network import BATCH, Wiring
from whyodd.networks.predictions import Prediction, predict
from whyodd.networks.shapes import in_chunks, padded_columns
from whyodd.threads import in_parallel
from whyodd.thresholds import COMMON_ROWS

STEPS = 40, 200  # the fewest and the most in each of two rounds; between them, nine epochs
TRAINING_CELLS = 30_000_000  # the most that a round may go through
SUSPECT = 2.5  # nats of conflict above the upper quartile


@dataclass(frozen=True, eq=False)
class ColumnAutoencoder(Check):
    wiring: Wiring
    networks: tuple[Weights, ...]  # one for each fold

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        links, values = training.links, training.values[:, : STEPS[1] * BATCH]
        column, parents = links.slots.column.tolist(), links.parents.copy()
        for slot, place in np.argwhere(parents >= 0):
            if (column[slot], column[parents[slot, place]]) in training.settled:
                parents[slot, place] = -1
        if not (parents >= 0).any():
            return None
        parents = np.take_along_axis(parents, np.argsort(parents < 0, 1, kind="stable"), 1)
        wiring = Wiring.of(links.slots, parents, values[:, :STRUCTURE_ROWS], training.drifts)
        masks = [mask[: values.shape[1]] for mask in training.train_masks]
        untrained = [column_network.start(wiring, training.levels > 0, training.rng) for _ in masks]

        # A relation that shows in no pair takes about three times as long to learn.
        wanted = np.clip(9 * values.shape[1] // BATCH, *STEPS) * (3 if links.in_groups else 1)
        affordable = TRAINING_CELLS // (len(masks) * len(wiring.parents) * BATCH)
        steps = int(max(min(wanted, affordable), 25))
        first = cls(wiring, tuple(untrained))._trained(values, masks, steps, training.rng)
        # The second round goes without the rows that the first finds suspect, and unlearns them.
        if not training.trusted:
            normal = ~first._suspects(values)
            masks = [mask & normal for mask in masks]
        return first._trained(values, masks, steps, training.rng)

    def assess(self, cells: Cells) -> Evidence:
        by_cell, conflict, surprise = self._judge(padded_columns(cells.values))
        signals = (Signal("surprise", surprise, 0.2),)
        return Evidence(by_cell[: len(cells.values)], signals, conflict=conflict)

    def expect(self, cells: Cells, places: np.ndarray, usual: Usual) -> list[Expectation | None]:
        values = padded_columns(cells.values)
        fold = folds.fold_of(values, len(self.networks))[places[:, 1]]
        found: list[Expectation | None] = [None] * len(places)
        for number, network in enumerate(self.networks):
            own = np.flatnonzero(fold == number)
            for start in range(0, len(own), 256):
                columns, rows = places[batch := own[start : start + 256]].T
                predictions = predict(network, self.wiring, columns, values[:, rows])
                for place, prediction in zip(batch, predictions, strict=True):
                    column, row = places[place]
                    cited = [column, *prediction.given]
                    if prediction.given and self._tells_apart(cited, values[:, row], usual):
                        found[place] = Expectation(
                            _ranges(prediction, usual), prediction.given, kind="conflict"
                        )
        return found

    def dependencies(self) -> list[tuple[int, int]]:
        columns, parents = self.wiring.slots.column, self.wiring.parent_columns
        return [(columns[slot], parents[slot, place]) for slot, place in np.argwhere(parents >= 0)]

    def _tells_apart(self, columns: list[int], row: np.ndarray, usual: Usual) -> bool:
        """Whether these cells' levels have bins of their own. Of the rest, nothing is known."""
        for column in columns:
            if (own := usual.columns[column]).is_category:
                last = self.wiring.slots.knot[self.wiring.slots.column == column].max()
                is_shared = last < len(own.counts) - 1 - (own.counts[-1] == 0)
                if row[column] >= min(last + (not is_shared), len(own.levels)):
                    return False
        return True

    def _judge(self, values: np.ndarray) -> tuple[np.ndarray, ...]:
        def judge(fold: int, part: np.ndarray) -> tuple[np.ndarray, ...]:
            return in_chunks(column_network.judge, (self.networks[fold], self.wiring), part)

        return folds.by_fold(judge, values, len(self.networks))

    def _trained(
        self, values: np.ndarray, masks: list[np.ndarray], steps: int, rng: np.random.Generator
    ) -> Self:
        generators = rng.spawn(len(masks))

        def train(fold: int) -> Weights:
            own = values[:, masks[fold]]
            return column_network.train(
                self.networks[fold], self.wiring, own, steps, generators[fold]
            )

        return type(self)(self.wiring, tuple(in_parallel(train, range(len(masks)))))

    def _suspects(self, values: np.ndarray) -> np.ndarray:
        by_cell, conflict, _ = self._judge(values)
        suspects = conflict > np.quantile(conflict, 0.75) + SUSPECT
        by_cell = by_cell[:, suspects]
        at_fault = np.where(by_cell > by_cell.max(0) / 2, values[:, suspects], np.nan)
        # A conflict that several rows share exactly is part of the table.
        suspects[suspects] = folds.copies(at_fault) < COMMON_ROWS
        return suspects


def _ranges(prediction: Prediction, usual: Usual) -> Ranges:
    """A column's likeliest values. Nothing, if they cannot be named."""
    slots, chances, _ = prediction
    column = usual.columns[slots.column[0]]
    if column.is_category:
        levels = slots.knot[..., 0]
        own = slots.in_window(levels) & (slots.peak[..., 0] > 0)
        likely = levels[own][likeliest(chances[own])].tolist()
        is_shared = levels.max() < len(column.counts) - 1 - (column.counts[-1] == 0)
        unnamed = min(levels.max() + (not is_shared), len(column.levels))
        return () if max(likely) >= unnamed else tuple((level, level) for level in likely)

    # Bins are coarse, so their chances are spread over the quantiles of the normal rows.
    grid = usual.quantiles[slots.column[0]]
    bins = slots.soft_bins(grid[None], np)[0]
    if chances[0][bins.max(1) > 0].sum() < 0.5:
        return ()
    weights = (chances[0] / np.maximum(bins.sum(1), 1)) @ bins
    likely = weights >= weights[likeliest(weights)[-1]]
    edges = np.flatnonzero(np.diff(likely, prepend=False, append=False))
    return tuple(zip(grid[edges[::2]].tolist(), grid[edges[1::2] - 1].tolist(), strict=True))
