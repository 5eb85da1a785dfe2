"""What the column autoencoder expected in a cell, and on the fewest possible grounds."""

from typing import NamedTuple

import numpy as np

from whyodd.networks import Weights, column_network
from whyodd.networks.column_network import DependencyGraph
from whyodd.networks.dependence import PARENTS
from whyodd.networks.slots import Slots

RARER = 3  # times as rare as elsewhere that the cited cells must make a value
# (parents, subsets): 1 where a subset has the parent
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
        weights = {name: array[slot] for name, array in network.items()}
        inputs = codes[slot, :, :, cell][..., None] * shown[:, :, None]
        hidden = column_network.hidden_layer(weights, inputs)
        odds = np.exp(column_network.logits_of(weights, graph.prior[slot], hidden))
        return odds / odds.sum(1, keepdims=True)

    real = graph.slots_of[columns] < len(values)
    windows = graph.slots_of[columns] * real
    judges = graph.slots.in_window(values)[windows, each[:, None]] & real
    slot = windows[each, judges.argmax(1)]

    # Cite the fewest parents that still make the value about as surprising as all of them do.
    seen = bins[slot, :, each][..., None]
    by_subset = (chances(slot, each, _SUBSETS[None]) * seen).sum(1)
    alone = (graph.prior[slot] * seen).sum(1)
    against = -np.log(by_subset / alone + column_network.PRIOR_WEIGHT)  # (cells, subsets), in nats
    explained = np.minimum(against / against[:, -1:].clip(0.1), 1)  # the last subset has them all
    cost = _SUBSETS.sum(0) / (PARENTS - 1)
    best = (explained - cost + 1e-3 * against).argmax(1)
    # A value that is about as rare in any row follows from nothing.
    cited = (_SUBSETS.T[best] > 0) & (against[each, best, None] > np.log(RARER))
    parent_columns = graph.parent_columns
    given = np.where(cited, parent_columns[slot], -1)

    cell, window = np.nonzero(real)
    slot = windows[cell, window]
    shown = (parent_columns[slot][:, :, None] == given[cell][:, None]).any(2)
    by_cell = np.split(chances(slot, cell, shown[..., None])[..., 0], real.sum(1).cumsum()[:-1])
    grounds = [tuple(sorted(set(parents) - {-1})) for parents in given.tolist()]
    return [Prediction(graph.slots.take(windows[i][real[i]]), by_cell[i], grounds[i]) for i in each]
