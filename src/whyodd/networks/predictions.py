"""What the column autoencoder expected in a cell, and on the fewest possible grounds."""

from typing import NamedTuple

import numpy as np

from whyodd.networks import Weights, column_network
from whyodd.networks.column_network import DependencyGraph
from whyodd.networks.dependence import PARENTS
from whyodd.networks.slots import Slots

RARER = 3  # times as rare as elsewhere that the cited cells must make a value
_SUBSETS = (np.arange(2**PARENTS) >> np.arange(PARENTS)[:, None] & 1).astype(np.float32)


class Prediction(NamedTuple):
    slots: Slots  # those of the cell's column
    chances: np.ndarray  # (slots, BINS)
    given: tuple[int, ...]  # the columns that it rests on


def predict(
    network: Weights, graph: DependencyGraph, columns: np.ndarray, values: np.ndarray
) -> list[Prediction]:
    """`values` holds one row for each of `columns`."""
    each, values = np.arange(len(columns)), values[graph.slots.column]
    bins = graph.slots.soft_bins(values)
    codes = column_network.encode(network, graph, bins)

    def chances(slot: np.ndarray, cell: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """Distributions (cells, BINS, subsets) given only some (cells, parents, subsets)."""
        own = {name: array[slot] for name, array in network.items()}
        inputs = codes[slot, :, :, cell][..., None] * shown[:, :, None]
        hidden = column_network.hidden_layer(own, inputs)
        odds = np.exp(column_network.logits_of(own, graph.prior[slot], hidden))
        return odds / odds.sum(1, keepdims=True)

    real = graph.slots_of[columns] < len(values)
    windows = graph.slots_of[columns] * real
    judges = graph.slots.in_window(values)[windows, each[:, None]] & real
    slot = windows[each, judges.argmax(1)]

    # Cite the fewest parents that still make the value about as surprising as all of them do.
    own = bins[slot, :, each][..., None]
    ratio = (chances(slot, each, _SUBSETS[None]) * own).sum(1) / (graph.prior[slot] * own).sum(1)
    against = -np.log(ratio + column_network.PRIOR_WEIGHT)
    merit = np.minimum(against / against[:, -1:].clip(0.1), 1) - _SUBSETS.sum(0) / (PARENTS - 1)
    best = (merit + 1e-3 * against).argmax(1)
    # A value that is about as rare in any row follows from nothing.
    cited = (_SUBSETS.T[best] > 0) & (against[each, best, None] > np.log(RARER))
    parent_columns = graph.parent_columns
    given = np.where(cited, parent_columns[slot], -1)

    cell, window = np.nonzero(real)
    slot = windows[cell, window]
    shown = (parent_columns[slot][:, :, None] == given[cell][:, None]).any(2)
    by_cell = np.split(chances(slot, cell, shown[..., None])[..., 0], real.sum(1).cumsum()[:-1])
    return [
        Prediction(
            graph.slots.take(windows[i][real[i]]),
            by_cell[i],
            tuple(sorted(set(given[i].tolist()) - {-1})),
        )
        for i in each
    ]
