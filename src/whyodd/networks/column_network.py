"""The column autoencoder's network: each cell is rebuilt from other cells of its row.

Each slot (see `slots`) is encoded as a short vector. A small network of its own then rebuilds it,
as a distribution over its bins, from the vectors of its parents and never from itself.
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np

from whyodd.networks import Weights
from whyodd.networks.chunks import Array, namespace, product
from whyodd.networks.shapes import pad, padded_size
from whyodd.networks.slots import BINS, MOST_WINDOWS, Slots

CODE, HIDDEN = 3, 12  # units in a slot's code and hidden layer; chosen on the benchmark suites
PRIOR_WEIGHT = 2e-4  # the weight left to the column's own distribution; it bounds a conflict

Dot = Callable[[Array, Array], Array]  # training has no need of the slower, steady `product`


class DependencyGraph(NamedTuple):
    """The fixed part of the network: only the slots that are linked, and their parents."""

    slots: Slots
    parents: np.ndarray  # (slots, parents)
    parent_mask: np.ndarray  # (slots, parents): 1 for a real parent, and 0 for a spare place
    dropout: np.ndarray  # (slots, 1): how often training hides the slot in any row
    prior: np.ndarray  # (slots, BINS, 1): each slot's own distribution
    slots_of: np.ndarray  # (columns, windows). A spare place points past the end

    @classmethod
    def of(cls, slots: Slots, parents: np.ndarray, values: np.ndarray, drifts: np.ndarray) -> Self:
        """`parents` is -1 for none. A column that `drifts` has no reading in next month's rows."""
        linked = np.union1d(np.flatnonzero((parents >= 0).any(1)), parents[parents >= 0])
        size = padded_size(len(linked), 8)
        slots = Slots(*(pad(field, size) for field in slots.take(linked)))
        counts = slots.soft_bins(values[slots.column]).sum(2, keepdims=True)
        counts += 0.1 * slots.peak + 1e-9

        column = slots.column[: len(linked)]
        window = np.arange(len(linked)) - np.searchsorted(column, column)
        slots_of = np.full((len(values), MOST_WINDOWS if window.any() else 1), size, np.int32)
        slots_of[column, window] = np.arange(len(linked))
        return cls(
            slots,
            parents=pad(np.searchsorted(linked, parents[linked]).astype(np.int32), size),
            parent_mask=pad((parents[linked] >= 0).astype(np.float32), size),
            dropout=drifts[slots.column, None] / np.float32(3),
            prior=counts / counts.sum(1, keepdims=True),
            slots_of=slots_of,
        )

    def by_column(self, by_slot: np.ndarray) -> np.ndarray:
        """(slots, rows) -> (columns, rows). Only one slot of a column judges any one cell."""
        (firsts, *others), size = self.slots_of.T, len(by_slot)
        by_column = by_slot.take(firsts, 0, mode="clip")
        by_column[firsts == size] = 0
        for slots in others:
            by_column[slots < size] += by_slot[slots[slots < size]]
        return by_column

    @property
    def parent_columns(self) -> np.ndarray:
        """(slots, parents), with -1 for none."""
        return np.where(self.parent_mask > 0, self.slots.column[self.parents], -1)


def start(graph: DependencyGraph, is_category: np.ndarray, rng: np.random.Generator) -> Weights:
    """An untrained network, which predicts each column's own distribution."""
    size, parents = graph.parents.shape
    # A number's code starts as waves along its range, so that neighbouring bins begin alike.
    prior, waves = graph.prior.transpose(0, 2, 1), np.arange(1, CODE + 1)[:, None]
    smooth = 1.4 * np.cos(np.pi * waves * (prior.cumsum(2) - prior / 2)) / waves
    random = rng.normal(0, 0.5, smooth.shape)
    code = np.where(is_category[graph.slots.column, None, None], random, smooth)
    fan_in = np.sqrt(graph.parent_mask.sum(1).clip(1))[:, None, None]
    return {
        "code": code - (code * prior).sum(2, keepdims=True),  # (slots, CODE, BINS)
        "hidden": rng.normal(0, 0.3, (size, HIDDEN, parents * CODE)) / fan_in,
        "bias": rng.normal(0, 0.5, (size, HIDDEN, 1)),
        "output": np.zeros((size, BINS, HIDDEN)),
    }


def encode(network: Weights, graph: DependencyGraph, bins: Array, dot: Dot = product) -> Array:
    """(slots, BINS, rows) -> the codes of each slot's parents (slots, parents, CODE, rows)."""
    codes = dot(network["code"], bins).take(graph.parents, 0, mode="clip")
    codes *= graph.parent_mask[..., None, None]
    return codes


def hidden_layer(network: Weights, codes: Array, dot: Dot = product) -> Array:
    """(slots, parents, CODE, rows) -> (slots, HIDDEN, rows)"""
    hidden = dot(network["hidden"], codes.reshape(len(codes), -1, codes.shape[-1]))
    hidden += network["bias"]
    return hidden.clip(0, np.inf)


def logits_of(network: Weights, prior: Array, hidden: Array, dot: Dot = product) -> Array:
    """(slots, HIDDEN, rows) -> (slots, BINS, rows), within bounds that keep their `exp` finite."""
    logits = dot(network["output"], hidden)
    logits += namespace(hidden).log(prior)
    return logits.clip(-60, 60)


def judge(fitted: tuple[Weights, DependencyGraph], values: Array) -> tuple[Array, ...]:
    """Each slot's conflict (slots, rows), and each row's conflict and surprise, all in nats.

    Surprise is minus the log of a cell's chance given its row, less the usual surprise there.
    Conflict leaves out most of what the value owes to being rare in itself. Both are 0 for a
    missing cell, and for a column that has no parents.
    """
    (network, graph), xp = fitted, namespace(values)
    values, prior = values[graph.slots.column], graph.prior
    bins = graph.slots.soft_bins(values)
    logits = logits_of(network, prior, hidden_layer(network, encode(network, graph, bins)))
    odds = xp.exp(logits)
    total, alone = over_bins(odds), over_bins(prior * bins) + 1e-30
    usual, alone_nats = xp.log(total) - over_bins(odds * logits) / total, -xp.log(alone)
    nats = -xp.log(over_bins(odds * bins) / total + PRIOR_WEIGHT * alone) - usual
    nats = xp.where(graph.slots.in_window(values) & (graph.parent_mask[:, :1] > 0), nats, 0)
    rarity = xp.maximum(alone_nats - usual, 0)
    conflict = xp.maximum(nats - 0.75 * rarity, 0)
    # Surprise leaves out only the rarity past 3 nats (5% of rows), and allows each cell 1.5 nats.
    surprise = xp.maximum(nats - xp.minimum(xp.maximum(alone_nats - 3, 0), rarity) - 1.5, 0)
    return conflict, xp.sqrt(xp.square(conflict).sum(0)), surprise.sum(0)


def over_bins(array: Array) -> Array:
    """`array.sum(1)`, spelt out. The compiler then joins it with its neighbours in one pass."""
    return reduce(add, (array[:, place] for place in range(BINS)))
