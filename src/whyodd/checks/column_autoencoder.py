"""Conflicts: cells that the rest of their row speaks against. See `networks.column_network`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whyodd.checks.check import Check, Evidence, Expectations, Measure, Priority
from whyodd.checks.conflicts import Conflicts
from whyodd.checks.durations import Durations
from whyodd.checks.formulas import Formulas
from whyodd.checks.keys import Keys
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Cells
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.networks import Weights, column_network, column_training, folds
from whyodd.networks.chunks import Results, in_chunks, is_compiled, sized_for
from whyodd.networks.co_occurrences import pair_codes
from whyodd.networks.column_network import DependencyGraph
from whyodd.networks.column_training import BATCH
from whyodd.networks.predictions import predict
from whyodd.networks.shapes import padded_columns
from whyodd.stored import stored_as
from whyodd.threads import in_parallel
from whyodd.thresholds import COMMON_ROWS

STEPS = 40, 200  # the fewest and the most in each of two rounds; between them, nine epochs
TRAINING_CELLS = 30_000_000  # the most that a round may go through
TRAINING_COST = 2  # of a cell, beside that of scoring one
SUSPECT = 2.5  # nats of conflict above the upper quartile; chosen on the benchmark suites


@stored_as(graph="wiring")
@dataclass(frozen=True, eq=False)
class ColumnAutoencoder(Check):
    priority = Priority.CONFLICT

    graph: DependencyGraph
    networks: tuple[Weights, ...]  # one for each fold
    seen: np.ndarray | None = None  # see `networks.co_occurrences`

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        links, values = training.links, training.values[:, : STEPS[1] * BATCH]
        column, parents = links.slots.column.tolist(), links.parents.copy()
        accounted_for = training.accounted_for(Keys, Durations, Formulas)
        for slot, place in np.argwhere(parents >= 0):
            if (column[slot], column[parents[slot, place]]) in accounted_for:
                parents[slot, place] = -1
        if not (parents >= 0).any():
            return None
        parents = np.take_along_axis(parents, np.argsort(parents < 0, 1, kind="stable"), 1)
        some = values[:, :STRUCTURE_ROWS]
        graph = DependencyGraph.of(links.slots, parents, some, training.drifts)
        masks = [mask[: values.shape[1]] for mask in training.train_masks]
        rng = training.rng("column autoencoder")
        untrained = [column_network.start(graph, training.levels > 0, rng) for _ in masks]

        # A relation that shows in no pair takes about three times as long to learn.
        wanted = np.clip(9 * values.shape[1] // BATCH, *STEPS) * (3 if links.in_groups else 1)
        cells = len(masks) * len(graph.parents) * BATCH  # in a step
        steps = int(max(min(wanted, TRAINING_CELLS // cells), 25))

        def trained(check: Self, is_normal: np.ndarray) -> Self:
            generators = rng.spawn(len(masks))

            def train(fold: int) -> Weights:
                network, rows = check.networks[fold], values[:, masks[fold] & is_normal]
                return column_training.train(network, graph, rows, steps, generators[fold])

            jobs = training.jobs if is_compiled() else 1  # NumPy's small steps hold Python's lock
            return cls(graph, tuple(in_parallel(train, range(len(masks)), jobs)))

        with sized_for(TRAINING_COST * 2 * steps * cells):
            is_normal = np.ones_like(masks[0])
            first = trained(cls(graph, tuple(untrained)), is_normal)
            # The second round goes without the first one's suspects, and so unlearns them.
            if not training.trusted:
                is_normal = ~first._suspects(values)
            seen = pair_codes(graph, values[:, is_normal][:, :STRUCTURE_ROWS])
            return replace(trained(first, is_normal), seen=seen)

    def assess(self, cells: Cells) -> Evidence:
        by_cell, conflict, surprise = self._judge(padded_columns(cells.values))
        signals = (Measure("surprise", surprise),)
        return Evidence(by_cell[: len(cells.values)], signals, conflict=conflict)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        values = padded_columns(cells.values)
        fold = folds.fold_of(values, len(self.networks))[places[:, 1]]
        found: Expectations = [None] * len(places)
        conflicts = Conflicts(self.graph, self.seen, usual)
        for number, network in enumerate(self.networks):
            asked = np.flatnonzero(fold == number)
            for start in range(0, len(asked), 256):  # each cell tries every subset of its parents
                batch = asked[start : start + 256]
                columns, rows = places[batch].T
                predictions = predict(network, self.graph, columns, values[:, rows])
                for place, prediction in zip(batch, predictions, strict=True):
                    found[place] = conflicts.expectation(prediction, values[:, places[place, 1]])
        return found

    def dependencies(self) -> list[tuple[int, int]]:
        columns, parents = self.graph.slots.column, self.graph.parent_columns
        return [(columns[slot], parents[slot, place]) for slot, place in np.argwhere(parents >= 0)]

    def _judge(self, values: np.ndarray) -> Results:
        def judge(fold: int, part: np.ndarray) -> Results:
            return in_chunks(column_network.judge, (self.networks[fold], self.graph), part)

        by_slot, conflict, surprise = folds.by_fold(judge, values, len(self.networks))
        return self.graph.by_column(by_slot), conflict, surprise

    def _suspects(self, values: np.ndarray) -> np.ndarray:
        by_cell, conflict, _ = self._judge(values)
        suspects = conflict > np.quantile(conflict, 0.75) + SUSPECT
        by_cell = by_cell[:, suspects]
        at_fault = np.where(by_cell > by_cell.max(0) / 2, values[:, suspects], np.nan)
        # A conflict that several rows share exactly is part of the table.
        suspects[suspects] = folds.copies(at_fault) < COMMON_ROWS
        return suspects
